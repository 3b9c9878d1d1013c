"""Labelled height maps, generated or read from a user's folder, and a segmenter's scores."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.depth import generated
from weldcrawler.datasets.formats import labelme
from weldcrawler.datasets.formats.annotation import ShapeRole
from weldcrawler.datasets.formats.text import read_json
from weldcrawler.datasets.samples import MALFORMED
from weldcrawler.inspection.depth.height_map import HeightMap, build_height_map, cell_means
from weldcrawler.inspection.depth.joints import Joint
from weldcrawler.inspection.depth.scan import Scan, to_cloud
from weldcrawler.inspection.depth.segmenter import JOINTS, Segmentation

JOINT_SHARES = 0.06, 0.4, 0.33, 0.21  # of generated scans, in the order of JOINTS
IMAGE_SUFFIXES = {".png", ".tif", ".tiff", ".npy"}


class Example(NamedTuple):
    """A height map with its true bead mask and kind of joint."""

    height_map: HeightMap
    bead: Mask
    joint: int  # in JOINTS


def _example(points: FloatArray, outward: FloatArray | None, bead: Mask, joint: Joint) -> Example:
    scan = build_height_map(points, outward)
    cells = scan.cells(scan.points)
    share = cell_means(bead[scan.kept].astype(float), cells, scan.heights.shape)[0]
    return Example(scan, (share > 0.5) & scan.inside, JOINTS.index(joint))


def generate(count: int, seed: int, shapes: list[str]) -> Iterator[Example]:
    """Yields `count` rough scans whose beads have these shapes."""
    rng = np.random.default_rng(seed)
    while count:
        joint = Joint(rng.choice(JOINTS, p=JOINT_SHARES))
        made = generated.rough_scan(rng, shapes, joint)
        if len(made.points) <= 500:
            continue
        try:
            example = _example(made.points.T.astype(np.float32), made.outward, made.bead, joint)
        except InputError:  # a rare strip that is more curved than it is long
            continue
        count -= 1
        yield example


def _read_mask(file: Path, shape: tuple[int, ...]) -> Mask:
    """The bead's mask for a depth image, from the PNG or the LabelMe file beside it."""
    picture = file.with_suffix(".mask.png")
    if picture.exists():
        mask = media.read_pixels(picture, colour=False)
        if mask.shape != shape:
            raise InputError(picture, "is not the size of its scan")
        return mask > 0
    outlines = file.with_suffix(".json")
    if not outlines.exists():
        raise InputError(file, f"has neither {picture.name} nor LabelMe's {outlines.name}")
    mask = np.zeros(shape, np.uint8)
    try:
        for region in labelme.read_shapes(read_json(outlines)):
            if region.bitmap:
                raise ValueError("a painted mask; draw polygons, or save the mask as a PNG")
            corners = np.round(region.polygons[0]).astype(np.int32)
            cv2.fillPoly(mask, [corners], int(region.role is ShapeRole.OBJECT))
    except MALFORMED as error:
        raise InputError(outlines, f"not a LabelMe file of outlines: {error}") from None
    return mask > 0


def read_examples(root: Path, read: Callable[[Path], Scan]) -> Iterator[Example]:
    """Reads depth images from folders named after their joint, each with its label beside it."""
    files = [
        file for file in media.files_in(root, IMAGE_SUFFIXES) if not file.name.endswith(".mask.png")
    ]
    if not files:
        raise InputError(root, f"holds no depth images in folders named {', '.join(JOINTS)}")
    for file in files:
        folder = file.parent.name.lower()
        if folder not in JOINTS:
            raise InputError(file, f"is not in a folder named {', '.join(JOINTS)}")
        joint = Joint(folder)
        scan = read(file)
        shape = scan.pixels.shape
        bead = np.zeros(shape, bool) if joint is Joint.NONE else _read_mask(file, shape)
        try:
            cloud = to_cloud(scan)
            if cloud.seen is None:
                raise InputError(file, "is a cloud, and only depth images can be labelled")
            yield _example(cloud.points, cloud.outward, bead[cloud.seen], joint)
        except InputError as error:
            raise InputError(file, error.cause) from None


def score(
    segment: Callable[[HeightMap], Segmentation], examples: Iterable[Example]
) -> dict[str, Any]:
    """Scores a segmenter as the paper does: a cell is background, or bead of one kind of joint."""
    confusion = np.zeros((len(JOINTS),) * 2)
    right = []
    for scan, bead, joint in examples:
        found = segment(scan)
        predicted = 1 + int(found.joint[1:].argmax())
        np.add.at(
            confusion, (bead[scan.seen] * joint, (found.bead[scan.seen] > 0.5) * predicted), 1
        )
        right.append(int(found.joint.argmax()) == joint)
    hits = confusion.diagonal()
    present = confusion.sum(1) > 0
    union = confusion.sum(0) + confusion.sum(1) - hits
    return {
        "scans": len(right),
        "mean_accuracy": round(float((hits[present] / confusion.sum(1)[present]).mean()), 4),
        "miou": round(float((hits[present] / union[present]).mean()), 4),
        "joints_right": round(float(np.mean(right)), 4),
    }
