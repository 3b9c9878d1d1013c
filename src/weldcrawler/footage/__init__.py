"""Turns a hand-held video or a folder of photos into a run, with no robot."""
