"""Compares the names of classes, which each data set spells in its own way."""


def same_class(name: str) -> str:
    """Normalises a class's name, so that `Lack of fusion` and `lack-of-fusion` are equal."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
