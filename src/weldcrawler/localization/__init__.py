"""Where the robot is: odometry, visual odometry, the map correction and the seam graph."""
