"""The schemas of what users configure: parameters, the robot, the job and the calibration."""
