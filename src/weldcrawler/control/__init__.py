"""How the robot moves: kinematics, the path, steering, velocity limits and the wheel loop."""
