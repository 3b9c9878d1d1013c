"""Reads the photos without boxes that teach a surface detector where welds are, and are not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR, ImageBGRA
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.inspection.surface.photo_search import resize_for_network

HELD_OUT = {"val", "valid", "validation", "test"}  # names of folders that are not trained on
MAX_PHOTOS = 3000  # of each kind; they are held in memory


@dataclass(frozen=True)
class SceneFolders:
    walls: Sequence[Path] = ()  # sound seams, with the bead outlined
    no_weld: Sequence[Path] = ()  # steel with no weld
    beads: Sequence[Path] = ()  # welds of any quality

    def names(self) -> dict[str, list[str]]:
        """For a model's metadata."""
        return {key: [root.resolve().name for root in roots] for key, roots in vars(self).items()}


@dataclass(frozen=True)
class Scenes:
    """The training photos of `SceneFolders`. A wall has the bead's mask as a fourth channel."""

    walls: Sequence[ImageBGRA] = ()
    no_weld: Sequence[ImageBGR] = ()
    beads: Sequence[ImageBGR] = ()


def _training_files(root: Path) -> list[Path]:
    files = [
        file
        for file in media.files_in(root, media.IMAGE_SUFFIXES)
        if not HELD_OUT.intersection(map(str.lower, file.relative_to(root).parts))
    ]
    if not 0 < len(files) <= MAX_PHOTOS:
        raise InputError(root, f"holds {len(files)} training photos; give 1 to {MAX_PHOTOS}")
    return files


def read_scenes(folders: SceneFolders, side: float) -> Scenes:
    """Reads each photo with about `side` x `side` pixels."""

    def photos(roots: Sequence[Path]) -> list[ImageBGR]:
        files = [file for root in roots for file in _training_files(root)]
        return [resize_for_network(media.read_image(file), side) for file in files]

    samples = [sample for root in folders.walls for sample in train_and_val(root)[0]]
    walls = [resize_for_network(np.dstack(sample.load()), side) for sample in samples]
    return Scenes(walls, photos(folders.no_weld), photos(folders.beads))
