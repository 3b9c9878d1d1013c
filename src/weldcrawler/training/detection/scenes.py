"""Photos without boxes that teach a surface detector where welds are, and where they are not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weldcrawler import media
from weldcrawler.arrays import Image
from weldcrawler.errors import InputError
from weldcrawler.inspection.views import photo_view
from weldcrawler.seam.labels import train_and_val

WALL_SIDE = 512
HELD_OUT = {"val", "valid", "validation", "test"}  # names of folders that are not trained on


@dataclass(frozen=True)
class SceneFolders:
    walls: Sequence[Path] = ()  # sound seams, with the bead outlined
    no_weld: Sequence[Path] = ()  # steel with no weld
    beads: Sequence[Path] = ()  # welds of any quality


@dataclass(frozen=True)
class Scenes:
    """The training photos of `SceneFolders`. A wall has the bead's mask as a fourth channel."""

    walls: Sequence[Image] = ()
    no_weld: Sequence[Image] = ()
    beads: Sequence[Image] = ()


def photo_files(root: Path, held_out: bool = False) -> list[Path]:
    """The photos below `root` that are for training, or else those in a val or test folder."""
    if not (files := media.files_in(root, media.IMAGE_SUFFIXES)):
        raise InputError(root, "holds no photos")
    return [
        file
        for file in files
        if held_out == bool(HELD_OUT.intersection(map(str.lower, file.relative_to(root).parts)))
    ]


def read_scenes(folders: SceneFolders, side: float) -> Scenes:
    """Photos other than walls are held with about `side` x `side` pixels."""

    def photos(roots: Sequence[Path]) -> list[Image]:
        files = (file for root in roots for file in photo_files(root))
        return [photo_view(media.read_image(file), side) for file in files]

    samples = (sample for root in folders.walls for sample in train_and_val(root)[0])
    walls = [photo_view(np.dstack(sample.load()), WALL_SIDE) for sample in samples]
    return Scenes(walls, photos(folders.no_weld), photos(folders.beads))
