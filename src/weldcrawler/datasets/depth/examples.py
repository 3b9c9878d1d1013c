"""Labelled height maps, for training and for scoring: generated ones, and the user's."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.datasets.depth import generated
from weldcrawler.inspection.depth.scan import Scan, to_cloud
from weldcrawler.inspection.depth.segmenter import JOINTS, Segments
from weldcrawler.inspection.depth.view import HeightMap, gridded, height_map

SHARES = 0.06, 0.4, 0.33, 0.21  # of JOINTS
IMAGES = {".png", ".tif", ".tiff", ".npy"}


class Example(NamedTuple):
    scan: HeightMap
    bead: Flags
    joint: int  # in JOINTS


def _example(points: Floats, outward: Floats | None, bead: Flags, joint: str) -> Example:
    scan = height_map(points, outward)
    share = gridded(bead[scan.kept].astype(float), scan.cells(scan.points), scan.heights.shape)[0]
    return Example(scan, (share > 0.5) & scan.inside, JOINTS.index(joint))


def generate(count: int, seed: int, shapes: list[str]) -> Iterator[Example]:
    rng = np.random.default_rng(seed)
    while count:
        joint = str(rng.choice(JOINTS, p=SHARES))
        made = generated.rough_scan(rng, shapes, joint)
        if len(made.points) <= 500:
            continue
        try:
            example = _example(made.points.T.astype(np.float32), made.outward, made.bead, joint)
        except InputError:  # a rare strip that is more curved than it is long
            continue
        count -= 1
        yield example


def _label(file: Path, shape: tuple[int, ...]) -> Flags:
    if (picture := file.with_suffix(".mask.png")).exists():
        if (mask := media.read_pixels(picture, colour=False)).shape != shape:
            raise InputError(picture, "is not the size of its scan")
        return mask > 0
    if not (outlines := file.with_suffix(".json")).exists():
        raise InputError(file, f"has neither {picture.name} nor LabelMe's {outlines.name}")
    mask = np.zeros(shape, np.uint8)
    try:
        for outline in json.loads(read_bytes(outlines, 100))["shapes"]:
            if outline.get("shape_type", "polygon") != "polygon":
                raise InputError(outlines, f"has a {outline['shape_type']}; draw polygons")
            cv2.fillPoly(mask, [np.round(outline["points"]).astype(np.int32)], 1)
    except (ValueError, KeyError, TypeError, cv2.error):
        raise InputError(outlines, "not a LabelMe file") from None
    return mask > 0


def read_examples(root: Path, read: Callable[[Path], Scan]) -> Iterator[Example]:
    """Depth images in folders that are named after their joint, each with its label beside it."""
    files = [file for file in media.files_in(root, IMAGES) if not file.name.endswith(".mask.png")]
    if not files:
        raise InputError(root, f"holds no depth images in folders named {', '.join(JOINTS)}")
    for file in files:
        if (joint := file.parent.name.lower()) not in JOINTS:
            raise InputError(file, f"is not in a folder named {', '.join(JOINTS)}")
        image = (scan := read(file)).pixels
        bead = np.zeros(image.shape, bool) if joint == "none" else _label(file, image.shape)
        try:
            cloud = to_cloud(scan)
            if cloud.seen is None:
                raise InputError(file, "is a cloud, and only depth images can be labelled")
            yield _example(cloud.points, cloud.outward, bead[cloud.seen], joint)
        except InputError as error:
            raise InputError(file, error.cause) from None


def score(segment: Callable[[HeightMap], Segments], examples: Iterable[Example]) -> dict[str, Any]:
    """As in the paper: each seen cell is background, or bead of the scan's kind of joint."""
    confusion, right = np.zeros((len(JOINTS),) * 2), []
    for scan, bead, joint in examples:
        found = segment(scan)
        said = 1 + int(found.joint[1:].argmax())
        np.add.at(confusion, (bead[scan.seen] * joint, (found.bead[scan.seen] > 0.5) * said), 1)
        right.append(int(found.joint.argmax()) == joint)
    hits, present = confusion.diagonal(), confusion.sum(1) > 0
    union = confusion.sum(0) + confusion.sum(1) - hits
    return {
        "scans": len(right),
        "mean_accuracy": round(float((hits[present] / confusion.sum(1)[present]).mean()), 4),
        "miou": round(float((hits[present] / union[present]).mean()), 4),
        "joints_right": round(float(np.mean(right)), 4),
    }
