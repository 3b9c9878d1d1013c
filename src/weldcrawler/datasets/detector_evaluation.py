"""Runs a detector over labelled images."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from weldcrawler.core.arrays import FloatArray
from weldcrawler.datasets.box_labels import BoxDataset
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.datasets.samples import Sample
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.detector import Detector
from weldcrawler.inspection.interface import Capture


def merge_classes(*lists: list[str]) -> list[str]:
    """Every class of the lists once, in the order and spelling in which it first comes."""
    names: dict[str, str] = {}
    for name in (name for names in lists for name in names):
        names.setdefault(normalised_class_name(name), name)
    return list(names.values())


def load_images(
    kind: type[Detector], data: BoxDataset, samples: Iterable[Sample], classes: list[str]
) -> Iterator[tuple[Capture, FloatArray]]:
    """Reads each sample's image as the detector `kind` would, and gives it with its boxes."""
    for sample in samples:
        embedded = sample.embedded_image()
        capture = kind.decode(embedded, sample.label) if embedded else kind.read(sample.image)
        height, width = capture.pixels.shape[:2]
        yield capture, data.boxes(sample, (height, width), classes)


def evaluate_detector(
    detector: Detector, images: Iterable[tuple[Capture, FloatArray]], classes: list[str]
) -> BoxEvaluation:
    """Runs a detector on labelled images. One that it cannot assess counts as missed.

    `classes` starts with the detector's own.
    """
    pairs = [(detector.boxes(capture).boxes, truth) for capture, truth in images]
    return BoxEvaluation(classes, [found for found, _ in pairs], [truth for _, truth in pairs])
