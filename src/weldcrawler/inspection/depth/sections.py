"""Cuts a scan's points into cross-sections along a bead, all at once."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Points, Polyline
from weldcrawler.inspection.depth.height_map import HeightMap
from weldcrawler.inspection.depth.tracing import BeadEdges

PLATE_WIDTH = 15.0  # mm on each side of the bead that a section includes
SMOOTHING = 3.0  # mm along the bead over which the sections' frames are smoothed


class Sections(NamedTuple):
    """The cross-sections of one bead.

    Each array has a row for each station, and some have a column for each value of `across`.
    """

    across: FloatArray  # mm from the middle, along the chord between the mask's edges
    heights: FloatArray  # above that chord
    gaps: FloatArray  # mm between the measured points on either side; infinite beyond the last
    bead_share: FloatArray  # of the points, that the mask calls bead
    half_width: FloatArray  # of the mask
    frames: FloatArray  # the middle, then the across and up directions, in the height map
    step: float  # mm between stations
    toe_points: tuple[
        IntArray, Points
    ]  # those near the toes: their stations, and across + i height

    def to_height_map(self, profile: Points) -> FloatArray:
        """Converts one point of each section, across + i height, to 3 x N in the height map."""
        middle, across, up = self.frames
        return (middle + profile.real[:, None] * across + profile.imag[:, None] * up).T


def _smoothed(values: FloatArray, sigma: float) -> FloatArray:
    """Blurs along the first axis, keeping the ends on their trend."""
    reach = min(round(3 * sigma), len(values) - 1)
    padded = np.pad(values, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    blurred = cv2.GaussianBlur(padded, (1, 2 * reach + 1), 0, sigmaY=sigma)
    return blurred[reach : reach + len(values)]


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _frames(
    edges: BeadEdges, height_map: HeightMap, step: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """At each station: the section's frame, the bead's direction and the mask's half width."""
    heights = cv2.blur(height_map.heights, (3, 3)).ravel()
    sigma = max(SMOOTHING / step, 0.7)

    def on_surface(edge: Polyline) -> FloatArray:
        places = np.array([edge.real, edge.imag])
        return _smoothed(np.r_[places, [heights[height_map.cells(places)]]].T, sigma)

    left = on_surface(edges.left)
    right = on_surface(edges.right)
    middle = (left + right) / 2
    chord = right - left
    along = _unit(_smoothed(np.gradient(middle, axis=0), sigma))
    chord -= along * (chord * along).sum(1, keepdims=True)
    frames = np.array([middle, _unit(chord), np.cross(along, _unit(chord))], np.float32)
    return frames, along, np.linalg.norm(chord, axis=1) / 2


def _stations(
    height_map: HeightMap, middle: FloatArray, along: FloatArray, reach: float
) -> IntArray:
    """For each cell, the station whose plane it lies in; -1 for none."""
    cells = height_map.cells(middle.T)
    elsewhere = np.ones(height_map.heights.shape, np.uint8)
    elsewhere.flat[cells] = 0
    distance, labels = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    label = labels.astype(int)
    lookup = np.zeros(label.max() + 1, int)
    lookup[label.flat[cells]] = np.arange(len(cells))
    row, column = np.nonzero(distance * height_map.pitch < reach + 2)
    places = np.c_[
        (column + 0.5) * height_map.pitch,
        (row + 0.5) * height_map.pitch,
        height_map.heights[row, column],
    ]
    station = lookup[label[row, column]]
    steps = np.linalg.norm(np.gradient(middle, axis=0), axis=1)
    for _ in range(4):  # the nearest as seen is not the nearest in space
        ahead = ((places - middle[station]) * along[station]).sum(1) / steps[station]
        before = station
        station = (before + np.round(ahead).clip(-8, 8).astype(int)).clip(0, len(cells) - 1)
    result = np.full(height_map.heights.shape, -1, np.int32)
    result[row, column] = np.where(np.abs(ahead) < np.where(station == before, 0.6, 2), before, -1)
    return result.ravel()


def cut_sections(
    edges: BeadEdges,
    height_map: HeightMap,
    cells: IntArray,
    bead: FloatArray,
    step: float,
    bin_width: float,
) -> Sections:
    """Sorts the points near a bead into sections and bins. `cells` holds each point's cell."""
    frames, along, half_width = _frames(edges, height_map, step)
    middle, across_axes, up_axes = frames
    side_bins = int((half_width.max() + PLATE_WIDTH) / bin_width)
    across = np.arange(-side_bins, side_bins + 1) * bin_width
    station = _stations(height_map, middle, along, side_bins * bin_width)[cells]
    near = np.flatnonzero(station >= 0)
    station = station[near]
    points = height_map.points.take(near, 1)

    def coordinate(axes: FloatArray) -> FloatArray:
        projected = sum(points[i] * axes[:, i].take(station) for i in range(3))
        return projected - (middle * axes).sum(1).take(station)

    offset = coordinate(across_axes)
    height = coordinate(up_axes)
    # A spare bin at each end collects the points that lie beyond the section.
    shape = len(half_width), 2 * side_bins + 3
    column = (offset / bin_width + (side_bins + 1.5)).clip(0, 2 * side_bins + 2).astype(np.int32)
    index = station * shape[1] + column
    counts, *sums = (
        np.bincount(index, values, shape[0] * shape[1]).reshape(shape)[:, 1:-1]
        for values in (None, offset, height, bead.ravel().take(cells[near]) > 0.5)
    )
    mean_offset, mean_height, bead_share = np.array(sums) / np.maximum(counts, 1)
    heights = np.zeros(counts.shape)
    gaps = np.full(counts.shape, np.inf)
    for row, filled in enumerate(counts > 0):
        known = mean_offset[row, filled]
        if len(known) > 1:
            heights[row] = np.interp(across, known, mean_height[row, filled])
            gaps[row] = np.r_[np.inf, np.diff(known), np.inf][np.searchsorted(known, across)]
    mean_step = float(np.linalg.norm(np.diff(middle, axis=0), axis=1).mean())
    from_edge = np.abs(np.abs(offset) - half_width.astype(np.float32).take(station))
    near_toe = from_edge < PLATE_WIDTH / 2
    toe_points = station[near_toe], offset[near_toe] + 1j * height[near_toe]
    return Sections(across, heights, gaps, bead_share, half_width, frames, mean_step, toe_points)
