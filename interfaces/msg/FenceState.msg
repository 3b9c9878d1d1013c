# The fence as the gate has it. Sent on each change.
std_msgs/Header header
# enforced; none (no work area, or no odometry); unlocated (the robot's place is not known); recovery
string status
# Of the area that the robot's midpoint stays in: left, right, bottom and top, in metres.
float64[4] edges
# How far any part of the robot can reach past those edges.
float64 outline
