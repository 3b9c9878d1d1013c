# What one camera frame shows of the seam. The stamp is the frame's capture time.
std_msgs/Header header
bool found
# From 0 to 1. A seam is found from 0.5 up.
float32 confidence
# The main seam in the image, as x0, y0, x1, y1, ... in pixels. Empty when none is found.
float32[] pixels
# The middle of every bead in view, on the wall, as x0, y0, width0, x1, ... in metres in the
# header's frame. The follower picks the ones that continue its path.
float32[] beads
# The corners of the wall area in view, as x0, y0, x1, y1, ... in the same frame.
float32[] view
