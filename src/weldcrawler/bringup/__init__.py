"""Starting a real robot: its configuration, calibration and checks."""
