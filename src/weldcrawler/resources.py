"""Finds the models, config and worlds that ship with the package."""

from pathlib import Path


def resource(relative: str) -> Path:
    """A shipped file or folder, in a checkout or under a colcon install's share/crawler."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent, parent / "share" / "crawler"):
            if (root / "config" / "robot.yaml").is_file():
                return root / relative
    raise FileNotFoundError("the crawler's config/ and models/ folders are not installed")
