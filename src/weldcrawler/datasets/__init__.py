"""Reads labelled data sets as labelling tools save them, and scores models on them."""
