"""Reads the labelled radiographs that the film network is trained and scored on."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from tqdm import tqdm

from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.inspection.xray.marks import remove_marks
from weldcrawler.training.detection.data import BoxData, read_box_data, require_boxes
from weldcrawler.training.xray.flaw_map import LABELS, ROUND
from weldcrawler.training.xray.real_samples import Frame, prepare_frame
from weldcrawler.training.xray.targets import FlawClasses

LARGEST_ROUND = 28  # pixels, as searched: a new class gets boxes if its usual one is this short


class NoWeldsError(InputError):
    """The radiographs are mostly of something else, such as castings."""


def read_frames(
    roots: list[Path], generated: bool, sound: list[str] | None, forward: Forward
) -> BoxData[Frame]:
    """Reads the data sets, leaving out the training images in which `forward` finds no weld.

    With `generated`, every generated kind of flaw is a class too.
    """

    def prepare(pixels: RawImage, boxes: FloatArray) -> Frame | None:
        return prepare_frame(forward, remove_marks(pixels), boxes)

    data = read_box_data(roots, XrayInspector, prepare, sound, LABELS if generated else ())
    count = f"{data.skipped} of {data.skipped + len(data.examples)} training images"
    if data.skipped > len(data.examples):
        raise NoWeldsError(roots[0], f"no weld is found in {count}")
    if data.skipped:
        tqdm.write(f"no weld is found in {count}, so those are left out")
    if not generated:
        require_boxes(data, roots[0])
    return data


def flaw_classes(data: BoxData[Frame]) -> FlawClasses:
    """Decides which classes get boxes and which masks: as generated, or else by their size."""
    is_round = {normalised_class_name(label): kind in ROUND for kind, label in enumerate(LABELS)}
    boxes = np.vstack([np.zeros((0, 5)), *(frame.boxes for frame in data.examples)])
    round_names = []
    for label, name in enumerate(data.classes):
        own = boxes[boxes[:, 4] == label]
        small = len(own) and np.median((own[:, 2:4] - own[:, :2]).max(1)) <= LARGEST_ROUND
        if is_round.get(normalised_class_name(name), small):
            round_names.append(name)
    return FlawClasses(data.classes, round_names)
