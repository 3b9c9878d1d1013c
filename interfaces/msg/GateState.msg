std_msgs/Header header
# disarmed, armed, manual (the operator is driving) or estop
string mode
# Why the gate is braking. Empty while a command passes.
string reason
