"""Sectioned and generated spot welds, for training and scoring a thermal model."""
