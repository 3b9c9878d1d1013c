# A way out of a node. Arms are numbered from 0, through all nodes in order.
# A unit vector: u, v.
float64[2] direction
# Metres at its start that the camera has not seen.
float64 unseen
# Why it was not driven further: end, fence, lost, weak or impassable. Empty if it can be.
string stop
