"""Cuts a scan's points into cross-sections along a track. All of them are handled at once."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.inspection.depth.tracing import Track
from weldcrawler.inspection.depth.view import HeightMap

PLATE = 15.0  # mm beside the bead
SMOOTHING = 3.0  # mm along it, of the sections' frames


class Sections(NamedTuple):
    """Each array has a row for each station. Those with columns have one for each of `across`."""

    across: Floats  # mm from the middle, along the chord between the mask's edges
    heights: Floats  # above that chord
    gaps: Floats  # mm between the measured points on either side; infinite beyond the last
    foreign: Floats  # the share of points that the mask calls bead
    half_width: Floats  # of the mask
    frames: Floats  # the middle, then the across and up directions, in the height map
    step: float
    points: tuple[Floats, Floats]  # those near the toes: their stations, and across + i height

    def places(self, profile: Floats) -> Floats:
        """3 x N in the height map, of one point across + i height in each section."""
        middle, across, up = self.frames
        return (middle + profile.real[:, None] * across + profile.imag[:, None] * up).T


def _smoothed(values: Floats, sigma: float) -> Floats:
    """Along the first axis, with the ends kept on their trend."""
    reach = min(round(3 * sigma), len(values) - 1)
    padded = np.pad(values, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return cv2.GaussianBlur(padded, (1, 2 * reach + 1), 0, sigmaY=sigma)[
        reach : reach + len(values)
    ]


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _frames(track: Track, scan: HeightMap, step: float) -> tuple[Floats, Floats, Floats]:
    level, edges = cv2.blur(scan.heights, (3, 3)).ravel(), []
    for edge in (track.left, track.right):
        places = np.array([edge.real, edge.imag])
        edges.append(
            _smoothed(np.r_[places, [level[scan.cells(places)]]].T, max(SMOOTHING / step, 0.7))
        )
    middle, chord = (edges[0] + edges[1]) / 2, edges[1] - edges[0]
    along = _unit(_smoothed(np.gradient(middle, axis=0), max(SMOOTHING / step, 0.7)))
    chord -= along * (chord * along).sum(1, keepdims=True)
    frames = np.array([middle, _unit(chord), np.cross(along, _unit(chord))], np.float32)
    return frames, along, np.linalg.norm(chord, axis=1) / 2


def _stations(scan: HeightMap, middle: Floats, along: Floats, reach: float) -> Floats:
    """For each cell, the station whose plane it lies in; -1 for none."""
    cells, elsewhere = scan.cells(middle.T), np.ones(scan.heights.shape, np.uint8)
    elsewhere.flat[cells] = 0
    distance, labels = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    label = labels.astype(int)
    (lookup := np.zeros(label.max() + 1, int))[label.flat[cells]] = np.arange(len(cells))
    row, column = np.nonzero(distance * scan.pitch < reach + 2)
    places = np.c_[(column + 0.5) * scan.pitch, (row + 0.5) * scan.pitch, scan.heights[row, column]]
    station, steps = lookup[label[row, column]], np.linalg.norm(np.gradient(middle, axis=0), axis=1)
    for _ in range(4):  # the nearest as seen is not the nearest in space
        ahead = ((places - middle[station]) * along[station]).sum(1) / steps[station]
        station, before = (
            (station + np.round(ahead).clip(-8, 8).astype(int)).clip(0, len(cells) - 1),
            station,
        )
    result = np.full(scan.heights.shape, -1, np.int32)
    result[row, column] = np.where(np.abs(ahead) < np.where(station == before, 0.6, 2), before, -1)
    return result.ravel()


def cut(
    track: Track, scan: HeightMap, cells: Floats, bead: Floats, step: float, width: float
) -> Sections:
    """`cells` are those of the scan's points. `width` is that of a section's bins."""
    frames, along, half_width = _frames(track, scan, step)
    count, side = len(half_width), int((half_width.max() + PLATE) / width)
    across = np.arange(-side, side + 1) * width
    station = _stations(scan, frames[0], along, side * width)[cells]
    near = np.flatnonzero(station >= 0)
    station, points = station[near], scan.points.take(near, 1)
    s, h = (
        sum(points[i] * axes[:, i].take(station) for i in range(3))
        - (frames[0] * axes).sum(1).take(station)
        for axes in frames[1:]
    )
    column = (s / width + (side + 1.5)).clip(0, 2 * side + 2).astype(np.int32)
    index, shape = station * (2 * side + 3) + column, (count, 2 * side + 3)
    number, *sums = (
        np.bincount(index, values, shape[0] * shape[1]).reshape(shape)[:, 1:-1]
        for values in (None, s, h, bead.ravel().take(cells[near]) > 0.5)
    )
    mean_s, mean_h, foreign = np.array(sums) / np.maximum(number, 1)
    heights, gaps = np.zeros(number.shape), np.full(number.shape, np.inf)
    for row, full in enumerate(number > 0):
        if len(known := mean_s[row, full]) > 1:
            heights[row] = np.interp(across, known, mean_h[row, full])
            gaps[row] = np.r_[np.inf, np.diff(known), np.inf][np.searchsorted(known, across)]
    length = float(np.linalg.norm(np.diff(frames[0], axis=0), axis=1).mean())
    edge = np.abs(np.abs(s) - half_width.astype(np.float32).take(station)) < PLATE / 2
    beside = station[edge], s[edge] + 1j * h[edge]
    return Sections(across, heights, gaps, foreign, half_width, frames, length, beside)
