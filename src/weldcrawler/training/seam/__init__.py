"""The seam model: a small DeepLabv3+ that segments the bead."""
