# Wheel slip, as the camera has measured it. Both figures are sums since its stage started.
std_msgs/Header header
# Metres that the robot has moved and the odometry has not: u, v.
float64[2] offset
# Metres of driving that the camera could check.
float64 checked
