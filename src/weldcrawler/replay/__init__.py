"""Runs perception and control over a bag again, and finds where they differ from the recording."""
