std_msgs/Header header
# disarmed, armed, manual (the operator is driving), recovery, fault or estop
string mode
# Why the gate is braking. Empty while a command passes.
string reason
# What keeps the robot from driving itself, or the fault that is latched. Empty if nothing does.
# low_adhesion, no_adhesion, no_odometry, no_battery, lifted, unlocated;
# low_battery, stall, slip, drive, clock
string hazard
