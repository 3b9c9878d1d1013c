"""Turns a point cloud to face the viewer, and resamples it as a height map.

Every choice is made from the cloud's own shape, so its pose in the file does not matter.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Mask
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth.scan import sampled

MIN_PITCH = 0.5  # mm along a cell's side
MAX_CELLS = 600 * 600  # a larger scan gets larger cells
MAX_STRAY = 3.0  # mm off the surface, beyond which a point is left out
VIEW_SAMPLE = 100_000  # points from which the view direction is chosen
PATCHES = 16  # along the scan, each of which gives one normal


@dataclass(frozen=True)
class HeightMap:
    """A scan's heights on a square grid, with its points in the same frame. Lengths are in mm."""

    points: FloatArray  # 3 x N in mm: x along the columns and y down the rows from 0, z outward
    heights: FloatArray  # with holes filled in
    seen: Mask  # the cells that have points, or lie between scan lines
    inside: Mask  # the cells within the scan's outline
    pitch: float  # a cell's side
    spacing: float  # between points, or between scan lines
    noise: float  # the standard deviation of the points' heights
    axes: FloatArray  # with `origin`, from the cloud's frame to this one
    origin: FloatArray
    kept: Mask  # which of the cloud's points are in `points`

    def turned_over(self) -> HeightMap:
        """The same scan as seen from its other side."""
        flip = np.array([[1], [1], [-1]], np.float32)
        return replace(
            self,
            points=self.points * flip,
            heights=-self.heights,
            axes=self.axes * flip,
            origin=self.origin * flip,
        )

    def cells(self, places: FloatArray) -> IntArray:
        """The flat index of the cell that holds each place."""
        return _cells(places, self.pitch, self.heights.shape)

    def to_cloud(self, places: FloatArray) -> FloatArray:
        """Converts 3 x N places to the cloud's frame."""
        return self.axes.T @ (places + self.origin)


def _cells(places: FloatArray, pitch: float, shape: tuple[int, ...]) -> IntArray:
    column, row = (
        (axis * (1 / pitch)).clip(0, side - 1).astype(np.int32)
        for axis, side in zip(places[:2], shape[::-1], strict=True)
    )
    return row * shape[1] + column


def _principal_axes(points: FloatArray) -> FloatArray:
    """The principal axes as rows, longest first, each pointing to the side with the longer tail."""
    centred = points - points.mean(1, keepdims=True)
    axes = np.linalg.eigh(centred @ centred.T)[1].T[::-1]
    along = axes @ centred
    return axes * np.where(np.einsum("ij,ij,ij->i", along, along, along) < 0, -1, 1)[:, None]


def _normals(points: FloatArray, size: float) -> FloatArray:
    """The normal of each flat patch, so that they count by area and not by density of points."""
    voxel = np.floor(points / size).astype(np.int64)
    _, patch, count = np.unique([1, 2**20, 2**40] @ voxel, return_inverse=True, return_counts=True)
    centred = points - np.array([np.bincount(patch, axis) / count for axis in points])[:, patch]
    moments = np.array([[np.bincount(patch, a * b) for a in centred] for b in centred]).T
    spread, axes = np.linalg.eigh(moments[count >= 6])
    least, middle, most = spread.T
    return axes[(least < 0.25 * middle) & (middle > 0.1 * most), :, 0]


def _view_direction(points: FloatArray) -> FloatArray:
    """The direction from which no part of the surface is seen edge-on, and most of it shows."""
    size = max(float(np.ptp(points[0])), 1e-6) / PATCHES
    normals = _normals(points, size)
    # Each candidate is a first direction, its steps of descent, and a weight that breaks ties.
    candidates: list[tuple[tuple[float, ...], int, float]]
    candidates = [((0, 0, 1), 0, 0.85), ((0, 0, 1), 20, 1.05)]
    candidates += [((x, y, 0.7), 20, 1) for x, y in itertools.product((-1, 1), (-1, 1))]
    scores = []
    views = []
    for start, steps, weight in candidates:
        view = np.array(start) / np.linalg.norm(start)
        for _ in range(steps if len(normals) >= 8 else 0):  # downhill on the sum of 1 / cosine
            cosines = normals @ view
            view = view + 0.5 * (cosines / (cosines**2 + 0.08) ** 1.5) @ normals / len(normals)
            view /= np.linalg.norm(view)
        across = np.linalg.svd(view[None])[2][1:]
        cells = np.floor(across * (2 / size) @ points)
        shown = 1 + np.count_nonzero(np.diff(np.sort(cells[0] + 2**20 * cells[1])))
        scores.append(shown * weight)
        views.append(view)
    return views[scores.index(max(scores))]


def _frame(points: FloatArray, outward: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """The height map's axes as rows, and the corners of the box that holds all but far strays."""
    sample = sampled(points, VIEW_SAMPLE)
    reach = np.linalg.norm(sample - sample.mean(1, keepdims=True), axis=0)
    sample = sample[:, reach <= 2 * np.percentile(reach, 95)]
    axes = _principal_axes(sample)
    up = _view_direction(axes @ (sample - sample.mean(1, keepdims=True))) @ axes
    if outward is not None and abs(up @ outward) < 0.1 * np.linalg.norm(outward):
        raise InputError("outward", "that direction lies along the surface, not out of it")
    if outward is not None and up @ outward < 0:
        up = -up
    right = _principal_axes(sample - up[:, None] * (up @ sample))[0]
    axes = np.array([right, np.cross(right, up), up])  # rows run down, so this is as seen
    low, high = np.percentile(axes[:2] @ sample, [0.2, 99.8], axis=1)
    margin = 0.03 * (high - low) + 1
    return axes.astype(np.float32), np.array([low - margin, high + margin])


def _fill_holes(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Keeps `values` where they have weight, and continues them smoothly where they have none."""
    if weights.all() or max(values.shape) < 3:
        return values
    size = [(side + 1) // 2 for side in values.shape[::-1]]
    total, weight = (
        cv2.resize(a, size, interpolation=cv2.INTER_AREA) for a in (values * weights, weights)
    )
    coarse = _fill_holes(total / np.maximum(weight, 1e-12), weight)
    result = np.where(weights > 0, values, cv2.resize(coarse, values.shape[::-1]))
    for _ in range(4):  # on a slope, the coarse means are off-centre
        result = np.where(weights > 0, values, cv2.blur(result, (3, 3)))
    return result


def cell_means(
    values: FloatArray, cells: IntArray, shape: tuple[int, ...]
) -> tuple[FloatArray, FloatArray]:
    """The mean of the values in each cell, interpolated where it has none, and their count."""
    total, count = (
        np.bincount(cells, w, shape[0] * shape[1]).reshape(shape).astype(np.float32)
        for w in (values, None)
    )
    return _fill_holes(total / np.maximum(count, 1), np.minimum(count, 1)), count


def _noise(points: FloatArray, heights: FloatArray, pitch: float) -> float:
    """The standard deviation of the points about the smoothed surface."""
    x, y, z = sampled(points, 30_000).astype(np.float32)
    where = (x / pitch - 0.5)[None], (y / pitch - 0.5)[None]
    surface = cv2.remap(
        cv2.blur(heights, (3, 3)), *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return 1.4826 * float(np.median(np.abs(z - surface[0])))


def _coverage(count: FloatArray, pitch: float) -> tuple[Mask, Mask, float]:
    """From each cell's count of points: the cells seen, the scan's outline and the spacing."""
    occupied = (count > 0).view(np.uint8)
    hull = cv2.convexHull(cv2.findNonZero(occupied))
    inside = cv2.fillConvexPoly(np.zeros(count.shape, np.uint8), hull, 1) > 0
    # Between scan lines a cell is on average a quarter of their spacing from the nearest.
    distance = cv2.distanceTransform((count == 0).view(np.uint8), cv2.DIST_L2, 3)
    line_spacing = 4 * pitch * float(np.median(distance[inside]))
    point_spacing = pitch / math.sqrt(count[count > 0].mean())
    spacing = min(max(line_spacing, point_spacing), 6.0)
    reach = 2 * math.ceil(0.7 * spacing / pitch + 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    seen = inside & (cv2.morphologyEx(occupied, cv2.MORPH_CLOSE, disc) > 0)
    return seen, inside, spacing


def _heights_at_cell_centres(
    points: FloatArray, cells: IntArray, surface: FloatArray, pitch: float
) -> FloatArray:
    """Each point's height once it is moved along the surface's slope to its cell's centre."""
    x, y, z = points
    for axis, slopes in zip((y, x), np.gradient(cv2.blur(surface, (3, 3))), strict=True):
        within = axis / np.float32(pitch)
        z = z - slopes.ravel()[cells] * (within - np.floor(within) - np.float32(0.5))
    return z


def build_height_map(cloud: FloatArray, outward: FloatArray | None) -> HeightMap:
    """The height map of 3 x N points in mm. `outward` points out of the metal, if that is known."""
    axes, (low, high) = _frame(cloud, outward)
    origin = np.array([*low, 0], np.float32)[:, None]
    points = axes @ cloud
    points -= origin
    size = high - low
    if not 5 < size.min() <= size.max() < 20_000:
        raise InputError("scan", f"it is {size[0]:.3g} by {size[1]:.3g} mm; check its units")
    pitch = max(MIN_PITCH, math.sqrt(size.prod() / MAX_CELLS), size.max() / 20_000)
    shape = math.ceil(size[1] / pitch), math.ceil(size[0] / pitch)
    x, y, z = points
    kept = (x >= 0) & (y >= 0) & (x < size[0]) & (y < size[1])
    cells = _cells(points, pitch, shape)
    rough, _ = cell_means(z[kept], cells[kept], shape)
    noise = _noise(points, rough, pitch)
    despiked = cv2.medianBlur(cv2.medianBlur(rough, 5), 5)
    kept &= np.abs(z - despiked.ravel()[cells]) < MAX_STRAY + pitch + 4 * noise
    if np.count_nonzero(kept) < len(kept) / 2:
        raise InputError("scan", "its points do not lie on one surface")
    if not kept.all():
        points = np.compress(kept, points, 1)
        cells = cells[kept]
    heights, count = cell_means(_heights_at_cell_centres(points, cells, rough, pitch), cells, shape)
    seen, inside, spacing = _coverage(count, pitch)
    return HeightMap(points, heights, seen, inside, pitch, spacing, noise, axes, origin, kept)
