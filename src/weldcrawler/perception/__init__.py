"""From a camera frame to the seam's centreline, and from pixels to metres on the wall."""
