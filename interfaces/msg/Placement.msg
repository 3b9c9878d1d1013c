# A resumed survey's word on whether the robot's place on the map is known.
std_msgs/Header header
bool known
Fix fix
