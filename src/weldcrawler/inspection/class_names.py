"""Compares the names of classes, which each data set spells in its own way."""


def same_class(name: str) -> str:
    """What is left of a class's name when spellings that mean the same are made alike."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
