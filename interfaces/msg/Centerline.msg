# What one camera frame shows of the seam, in its pixels. The stamp is the frame's.
std_msgs/Header header
uint32 width
uint32 height
bool found
# From 0 to 1. A seam is found from 0.5 up.
float32 confidence
# The picture is the same as the one before it, so the camera has stopped.
bool frozen
# The main seam, as x0, y0, x1, y1, ... Empty when none is found.
float32[] centerline
# Lines from edge to edge across every bead in view, each as xa, ya, xb, yb.
# The follower picks the ones that continue its path.
float32[] chords
