# A place on a seam, with the ways out of it.
float64 u
float64 v
bool junction
GraphArm[] arms
