"""Runs the depth network on a height map, to find the bead and the kind of joint."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.core.inference import Network
from weldcrawler.core.resources import resource
from weldcrawler.inspection.depth.height_map import HeightMap
from weldcrawler.inspection.depth.joints import Joint

JOINTS = tuple(Joint)
MAX_TRAINED_WIDTH = 56  # cells across the widest bead in training
NEIGHBOURHOOD = 8  # cells on each side, over which the input's local mean is taken
STRIDE = 32  # cells; the input is padded to a multiple of this


class Segmentation(NamedTuple):
    """The network's answer for one height map."""

    bead: FloatArray  # each cell's probability of being bead
    joint: FloatArray  # the probability of each of JOINTS

    def probability(self, joint: Joint) -> float:
        return self.joint[JOINTS.index(joint)]

    def evidence(self, height_map: HeightMap) -> float:
        """How much confident bead there is, for choosing between segmentations of one scan."""
        return float(
            (self.bead[height_map.seen] ** 4).sum() * (1.05 - self.probability(Joint.NONE))
        )


def network_input(heights: FloatArray, seen: Mask, pitch: float) -> FloatArray:
    """The network's four channels: x, y and z in cells, less their local means, and `seen`.

    The network then cannot learn where in a scan the seams of its training lay, or at what tilt.
    """
    y, x = np.mgrid[: len(heights), : heights.shape[1]].astype(np.float32)
    weight = seen.astype(np.float32)
    places = cv2.merge([x, y, heights / np.float32(pitch), np.ones_like(x)]) * weight[..., None]
    local: FloatArray = places
    for _ in range(2):
        local = cv2.blur(local, (2 * NEIGHBOURHOOD + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    result = (places - local / np.maximum(local[..., 3:], 1e-6) * weight[..., None]).clip(-8, 8)
    result[..., 3] = weight
    return result * np.array([0.25, 0.25, 1, 1], np.float32)


class Segmenter:
    """Segments height maps, with the shipped model unless one is given."""

    def __init__(self, model: Path | None = None, threads: int = 1) -> None:
        self._network = Network(model or resource("models/depth.onnx"), "depth", threads)
        self.metadata = self._network.metadata

    def __call__(self, height_map: HeightMap) -> Segmentation:
        """Segments at full scale, or at half scale for a bead wider than any in training."""
        fine = self._segment(
            height_map.heights, height_map.seen, height_map.pitch, height_map.inside
        )
        size = [(side + 1) // 2 for side in height_map.heights.shape[::-1]]
        heights, seen, inside = (
            cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for plane in (height_map.heights, height_map.seen, height_map.inside)
        )
        bead, joint = self._segment(heights, seen > 0.9, 2 * height_map.pitch, inside > 0)
        mask = ((bead > 0.5) | (inside == 0)).view(np.uint8)
        width = 4 * (cv2.distanceTransform(mask, cv2.DIST_L2, 3) * (bead > 0.5)).max()
        coarse = Segmentation(
            cv2.resize(bead, height_map.heights.shape[::-1]) * height_map.inside, joint
        )
        if width > MAX_TRAINED_WIDTH and coarse.evidence(height_map) > 1.2 * fine.evidence(
            height_map
        ):
            return coarse
        return fine

    def _segment(self, heights: FloatArray, seen: Mask, pitch: float, inside: Mask) -> Segmentation:
        rows, columns = heights.shape
        padding = (0, -rows % STRIDE), (0, -columns % STRIDE), (0, 0)
        image = np.pad(network_input(heights, seen, pitch), padding)
        joint, logits = np.split(self._network(image), [len(JOINTS)])
        bead = (1 + np.tanh(logits.reshape(image.shape[:2])[:rows, :columns] / 2)) / 2
        joint = np.exp(joint - joint.max())
        return Segmentation(bead * inside, joint / joint.sum())
