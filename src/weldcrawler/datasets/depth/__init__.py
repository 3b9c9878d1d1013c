"""Labelled and generated depth scans, for training and scoring the weld segmenter."""
