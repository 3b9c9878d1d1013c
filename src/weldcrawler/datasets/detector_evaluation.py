"""Runs a detector over labelled images."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from weldcrawler.core.arrays import Floats
from weldcrawler.datasets.box_labels import BoxSet
from weldcrawler.datasets.box_scores import Comparison
from weldcrawler.datasets.labelled import Labelled
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.detector import Detector
from weldcrawler.inspection.interface import Capture


def united(*lists: list[str]) -> list[str]:
    """Every class once, in the order and spelling in which it first comes."""
    names: dict[str, str] = {}
    for name in (name for names in lists for name in names):
        names.setdefault(same_class(name), name)
    return list(names.values())


def loaded(
    kind: type[Detector], data: BoxSet, samples: Iterable[Labelled], classes: list[str]
) -> Iterator[tuple[Capture, Floats]]:
    for sample in samples:
        embedded = sample.embedded_image()
        capture = kind.decode(embedded, sample.label) if embedded else kind.read(sample.image)
        height, width = capture.pixels.shape[:2]
        yield capture, data.boxes(sample, (height, width), classes)


def compare(
    detector: Detector, images: Iterable[tuple[Capture, Floats]], classes: list[str]
) -> Comparison:
    """`classes` starts with the detector's own. An image that it cannot assess counts as missed."""
    pairs = [(detector.boxes(capture).boxes, truth) for capture, truth in images]
    return Comparison(classes, [found for found, _ in pairs], [truth for _, truth in pairs])
