"""Simulation: worlds, Gazebo, the loopback engine, and scoring against ground truth."""
