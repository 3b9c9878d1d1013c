# The seams that a run has found so far. Places are in metres, in the map frame.
std_msgs/Header header
string run
Weld[] welds
Junction[] junctions
SkippedSeam[] skipped
# All since the run began or resumed.
LoopClosure[] closures
# Where the run began, and then where it was resumed each time. x is u and y is v.
geometry_msgs/Point[] starts
# What a survey resumes from. It has no nodes in a run that follows one seam.
SeamGraph graph
