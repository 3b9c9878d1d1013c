"""Reads the labelled radiographs that the film network is trained and scored on."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.detector_evaluation import load_images, merge_classes
from weldcrawler.datasets.samples import split_train_val
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.inspection.xray.marks import unmarked
from weldcrawler.training.detection.job import MAX_MEMORY_GB, defect_classes
from weldcrawler.training.xray.flaws import LABELS, ROUND
from weldcrawler.training.xray.samples import Classes
from weldcrawler.training.xray.windows import Frame, prepared

LARGEST_ROUND = 28  # a new class gets boxes if its usual one is this short, as it is searched


class NoWeldsError(InputError):
    """The radiographs are mostly of something else, such as castings."""


@dataclass
class Data:
    defects: dict[str, bool]  # every class, in order
    frames: list[Frame] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)  # of each frame
    val: list[tuple[Capture, Floats]] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)  # each folder's training images

    @property
    def boxes(self) -> Floats:
        return np.vstack([np.zeros((0, 5)), *(frame.boxes for frame in self.frames)])

    @property
    def classes(self) -> Classes:
        """A kind that is generated keeps its form, and the size of its labels decides another's."""
        forms = {same_class(label): kind in ROUND for kind, label in enumerate(LABELS)}
        boxes, rounds = self.boxes, []
        for label, name in enumerate(self.defects):
            own = boxes[boxes[:, 4] == label]
            small = len(own) and np.median((own[:, 2:4] - own[:, :2]).max(1)) <= LARGEST_ROUND
            if forms.get(same_class(name), small):
                rounds.append(name)
        return Classes([*self.defects], rounds)


def load(roots: list[Path], generated: bool, sound: list[str] | None, forward: Forward) -> Data:
    """`forward` finds the welds. With `generated`, every generated kind is a class too."""
    sets = [read_boxes(root, XrayInspector.suffixes) for root in roots]
    classes = merge_classes(*(labels.classes for labels in sets), LABELS if generated else [])
    data, memory, weldless = Data(defect_classes(classes, sound)), 0, 0
    if not any(data.defects.values()):
        raise InputError("--sound", "no class is a defect, so the model could never find one")
    for labels in sets:
        labels.samples.print_notes()
        train, kept = split_train_val(labels.samples)
        samples = tqdm(train + kept, "reading", unit="image", leave=False, disable=None)
        used = []
        for number, (capture, boxes) in enumerate(
            load_images(XrayInspector, labels, samples, classes)
        ):
            if number >= len(train):
                data.val.append((capture, boxes))
                memory += capture.pixels.nbytes
            elif frame := prepared(forward, unmarked(XrayInspector.checked(capture.pixels)), boxes):
                data.frames.append(frame)
                used.append(train[number])
                memory += frame.pixels.nbytes
            else:
                weldless += 1
            if memory > MAX_MEMORY_GB * 1e9:
                raise InputError(labels.root, f"its images pass the limit of {MAX_MEMORY_GB} GB")
        data.groups += [f"{labels.root}/{sample.group}" for sample in used]
        name = labels.root.resolve().name
        data.sources[str(labels.root) if name in data.sources else name] = [
            sample.image.name for sample in used
        ]
    count = f"{weldless} of {weldless + len(data.frames)} training images"
    if weldless > len(data.frames):
        raise NoWeldsError(roots[0], f"no weld is found in {count}")
    if weldless:
        tqdm.write(f"no weld is found in {count}, so those are left out")
    if not generated and not len(data.boxes):
        raise InputError(roots[0], "no training image has a box")
    return data
