# One stretch of bead, straightened along its centreline at 0.2 mm a pixel. Lengths are in metres.
# The centreline runs along the picture's middle row, with its left side at the top.
uint8[] jpeg
# Evenly spaced from the picture's left edge to its right one, as x0, y0, x1, y1, ...
float32[] centerline
# Of the picture: along the bead, and across it.
float64 length
float64 width
float64 bead_width
# The size on the wall of the coarsest camera pixel that it was made from.
float64 resolution
