# Seam that is known or thought to be there, and that the robot has not driven.
float64[] u
float64[] v
string reason
# The bead stops at the first point, and goes on from the last.
bool is_break
