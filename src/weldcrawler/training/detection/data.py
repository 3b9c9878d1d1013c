"""Reads the images with boxes that a detector is trained and scored on, into memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from weldcrawler.core.arrays import FloatArray, IntArray, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.datasets.detector_evaluation import load_images, merge_classes
from weldcrawler.datasets.samples import split_train_val
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.detector import Detector
from weldcrawler.inspection.interface import Capture

MAX_MEMORY_GB = 8  # of images
SOUND = {"good", "good_weld", "good_welding", "ok", "normal", "sound", "no_defect"}
LOWEST_VAL_SCORE = 0.01  # of the boxes that count while training is under way


class BoxedImage(Protocol):
    """A training image as a network wants it. The last column of `boxes` is the class."""

    @property
    def image(self) -> NDArray[Any]: ...

    @property
    def boxes(self) -> FloatArray: ...


ExampleT = TypeVar("ExampleT", bound=BoxedImage)


@dataclass
class BoxData(Generic[ExampleT]):
    """The classes, training examples and val images of one or more data sets."""

    defects: dict[str, bool]  # every class in order, and whether it is a defect
    examples: list[ExampleT] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)  # of each example
    val: list[tuple[Capture, FloatArray]] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)  # each folder's training images
    skipped: int = 0  # training images that gave no example

    @property
    def classes(self) -> list[str]:
        return list(self.defects)

    def class_counts(self) -> IntArray:
        """The number of training boxes of each class."""
        return class_counts(self.examples, len(self.defects))

    def validate(self, search: Callable[[RawImage, float], FloatArray]) -> dict[str, float]:
        """Scores `search`, which finds an image's boxes down to a lowest score, on val."""
        if not self.val:
            return {"mAP50": 0}
        found = [search(capture.pixels, LOWEST_VAL_SCORE) for capture, _ in self.val]
        truth = [boxes for _, boxes in self.val]
        return {"mAP50": BoxEvaluation(self.classes, found, truth).map50()}


def class_counts(examples: Sequence[BoxedImage], classes: int) -> IntArray:
    """The number of boxes of each class."""
    labels = np.concatenate([[], *(example.boxes[:, -1] for example in examples)])
    return np.bincount(labels.astype(int), minlength=classes)


def defect_classes(classes: list[str], sound: list[str] | None) -> dict[str, bool]:
    """Whether each class is a defect: all are but those in `sound`, which defaults to SOUND."""
    for name in sound or []:
        if normalised_class_name(name) not in map(normalised_class_name, classes):
            raise InputError(name, f"--sound: no such class among {', '.join(classes)}")
    harmless = SOUND if sound is None else set(map(normalised_class_name, sound))
    return {name: normalised_class_name(name) not in harmless for name in classes}


def read_box_data(
    roots: list[Path],
    kind: type[Detector],
    prepare: Callable[[RawImage, FloatArray], ExampleT | None],
    sound: list[str] | None,
    extra_classes: Sequence[str] = (),
) -> BoxData[ExampleT]:
    """Reads every image and label, so that a bad one is named before training starts.

    `prepare` turns a training image and its boxes into an example, or gives None to skip it.
    """
    datasets = [read_boxes(root, kind.suffixes) for root in roots]
    classes = merge_classes(*(dataset.classes for dataset in datasets), list(extra_classes))
    data: BoxData[ExampleT] = BoxData(defect_classes(classes, sound))
    if classes and not any(data.defects.values()):
        source = "--sound" if sound else roots[0]
        raise InputError(source, "no class is a defect, so the model could never find one")
    memory = 0
    for dataset in datasets:
        dataset.samples.print_notes()
        train, val = split_train_val(dataset.samples)
        samples = tqdm(train + val, "reading", unit="image", leave=False, disable=None)
        used = []
        for number, (capture, boxes) in enumerate(load_images(kind, dataset, samples, classes)):
            if number >= len(train):
                data.val.append((capture, boxes))
                memory += capture.pixels.nbytes
            elif example := prepare(kind.prepare_pixels(capture.pixels), boxes):
                data.examples.append(example)
                used.append(train[number])
                memory += example.image.nbytes
            else:
                data.skipped += 1
            if memory > MAX_MEMORY_GB * 1e9:
                raise InputError(dataset.root, f"its images pass the limit of {MAX_MEMORY_GB} GB")
        data.groups += [f"{dataset.root}/{sample.group}" for sample in used]
        name = dataset.root.resolve().name
        key = str(dataset.root) if name in data.sources else name
        data.sources[key] = [sample.image.name for sample in used]
    return data


def require_boxes(data: BoxData[Any], root: Path) -> None:
    """Refuses training data in which nothing is labelled."""
    if not data.class_counts().any():
        raise InputError(root, "no training image has a box")
