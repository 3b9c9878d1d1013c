"""Compares the names of classes, which each data set spells in its own way."""


def normalised_class_name(name: str) -> str:
    """Normalises a class's name, so that `Lack of fusion` and `lack-of-fusion` are equal."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
