std_msgs/Header header
# The run that is being recorded, as in RunState. Empty for none.
string run
# Why it cannot record, such as a full disk. Empty if it can.
string trouble
# The stamp, in seconds, of the newest frame that the surface inspector has judged; 0 for none.
float64 inspected
# That frame was too blurred to count.
bool blurred
