"""Runs the network on a height map: where the bead is, and what kind of joint."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.inference import Network
from weldcrawler.core.resources import resource
from weldcrawler.inspection.depth.view import HeightMap

JOINTS = "none", "butt", "fillet", "lap"
WIDEST = 56  # cells
NEIGHBOURHOOD, STRIDE = 8, 32  # cells; the grid is padded to a multiple of the second


class Segments(NamedTuple):
    bead: Floats  # each cell's probability
    joint: Floats  # that of each of JOINTS

    def evidence(self, scan: HeightMap) -> float:
        return float((self.bead[scan.seen] ** 4).sum() * (1.05 - self.joint[0]))


def network_input(heights: Floats, seen: Flags, pitch: float) -> Floats:
    """x, y and z in cells, each less its local mean, and whether the cell was seen.

    The network then cannot learn where in a scan the seams of its training lay, or at what tilt.
    """
    y, x = np.mgrid[: len(heights), : heights.shape[1]].astype(np.float32)
    weight = seen.astype(np.float32)
    places = cv2.merge([x, y, heights / np.float32(pitch), np.ones_like(x)]) * weight[..., None]
    local: Floats = places
    for _ in range(2):
        local = cv2.blur(local, (2 * NEIGHBOURHOOD + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    result = (places - local / np.maximum(local[..., 3:], 1e-6) * weight[..., None]).clip(-8, 8)
    result[..., 3] = weight
    return result * np.array([0.25, 0.25, 1, 1], np.float32)


class Segmenter:
    def __init__(self, model: Path | None = None, threads: int = 1) -> None:
        self._network = Network(model or resource("models/depth.onnx"), "depth", threads)
        self.metadata = self._network.metadata

    def __call__(self, scan: HeightMap) -> Segments:
        """A bead wider than any in training is found at half the scale."""
        fine = self._segment(scan.heights, scan.seen, scan.pitch, scan.inside)
        size = [(side + 1) // 2 for side in scan.heights.shape[::-1]]
        heights, seen, inside = (
            cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for plane in (scan.heights, scan.seen, scan.inside)
        )
        bead, joint = self._segment(heights, seen > 0.9, 2 * scan.pitch, inside > 0)
        mask = ((bead > 0.5) | (inside == 0)).view(np.uint8)
        width = 4 * (cv2.distanceTransform(mask, cv2.DIST_L2, 3) * (bead > 0.5)).max()
        coarse = Segments(cv2.resize(bead, scan.heights.shape[::-1]) * scan.inside, joint)
        return (
            coarse if width > WIDEST and coarse.evidence(scan) > 1.2 * fine.evidence(scan) else fine
        )

    def _segment(self, heights: Floats, seen: Flags, pitch: float, inside: Flags) -> Segments:
        rows, columns = heights.shape
        padding = (0, -rows % STRIDE), (0, -columns % STRIDE), (0, 0)
        image = np.pad(network_input(heights, seen, pitch), padding)
        joint, logits = np.split(self._network(image), [len(JOINTS)])
        bead = (1 + np.tanh(logits.reshape(image.shape[:2])[:rows, :columns] / 2)) / 2
        joint = np.exp(joint - joint.max())
        return Segments(bead * inside, joint / joint.sum())
