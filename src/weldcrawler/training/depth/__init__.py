"""The depth model: it segments the bead in a height map, and names the joint."""
