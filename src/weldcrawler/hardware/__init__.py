"""Drivers for the robot's parts. `mock/` has the pins and chips that tests use."""
