"""Generated pictures of steel and weld beads, for simulation, mock cameras and training."""
