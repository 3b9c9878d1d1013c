# The seams that a run has found so far, in the map frame.
std_msgs/Header header
string run
# JSON: welds, junctions, skipped and closures, as in survey.json, and the graph that resumes it.
string content
