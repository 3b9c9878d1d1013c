"""Seam tracking for a magnetic wall-climbing weld inspection robot."""
