# A strip for each bead in one camera frame. The stamp is the frame's. Places are on the unrolled
# wall, in metres ahead (x) and to the left (y) of the robot's midpoint.
std_msgs/Header header
# The border of the wall that the frame shows, anticlockwise, as x0, y0, x1, y1, ...
float32[] view
WeldStrip[] strips
# Why the frame cannot count as inspected, such as "blurred" or "frozen". Empty if it can.
string fault
