# Where the odom frame lies on the map of the wall. Gravity keeps their axes parallel.
std_msgs/Header header
# Add this to a place in the odom frame: u, v in metres.
float64[2] offset
# Metres that the result may be off by, and what the odometry said of itself at the time.
float64 uncertainty
float64 basis
