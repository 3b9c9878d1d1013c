"""Trains and exports the models. This is the only package that imports torch."""
