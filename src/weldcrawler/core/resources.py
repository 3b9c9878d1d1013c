"""Finds the models, config, worlds and interfaces that ship with the package."""

import re
from pathlib import Path


def resource(relative: str) -> Path:
    """A shipped file or folder, in a checkout or under the share/crawler of pip or colcon."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent, parent / "share" / "crawler"):
            if (root / "config" / "robot.yaml").is_file():
                return root / relative
    raise FileNotFoundError("the crawler's config/ and models/ folders are not installed")


def version() -> str:
    """The package's version, from package.xml."""
    return re.findall("<version>(.+)</version>", resource("package.xml").read_text())[0]
