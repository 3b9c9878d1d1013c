# A rectangle on the map that the robot's midpoint must stay in.
std_msgs/Header header
# Left, right, bottom and top, in metres. An edge that is not given is infinite.
float64[4] edges
