"""Turns a cloud to face the viewer, and lays it on a grid.

Every choice is made from the cloud's own shape, so its pose in the file does not matter.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth.scan import sampled

PITCH, MAX_CELLS = 0.5, 600 * 600  # mm, unless the scan is so large that it needs more cells
STRAY = 3.0  # mm off the surface
SAMPLE, VOXELS = 100_000, 16  # points that choose the view; patches along the scan


@dataclass(frozen=True)
class HeightMap:
    points: Floats  # 3 x N in mm: x along the columns and y down the rows from 0, z outward
    heights: Floats  # with holes filled in
    seen: Flags
    inside: Flags  # the scan's outline
    pitch: float
    spacing: float  # mm between points, or between scan lines
    noise: float
    axes: Floats  # with `origin`, from the cloud's frame to this one
    origin: Floats
    kept: Flags  # of the cloud's points

    def turned_over(self) -> HeightMap:
        flip = np.array([[1], [1], [-1]], np.float32)
        return replace(
            self,
            points=self.points * flip,
            heights=-self.heights,
            axes=self.axes * flip,
            origin=self.origin * flip,
        )

    def cells(self, places: Floats) -> Floats:
        return _cells(places, self.pitch, self.heights.shape)

    def in_cloud(self, places: Floats) -> Floats:
        return self.axes.T @ (places + self.origin)


def _cells(places: Floats, pitch: float, shape: tuple[int, ...]) -> Floats:
    """Flat indices."""
    column, row = (
        (axis * (1 / pitch)).clip(0, side - 1).astype(np.int32)
        for axis, side in zip(places[:2], shape[::-1], strict=True)
    )
    return row * shape[1] + column


def _principal(points: Floats) -> Floats:
    """Axes as rows, longest first, each pointing to the side with the longer tail."""
    centred = points - points.mean(1, keepdims=True)
    axes = np.linalg.eigh(centred @ centred.T)[1].T[::-1]
    along = axes @ centred
    return axes * np.where(np.einsum("ij,ij,ij->i", along, along, along) < 0, -1, 1)[:, None]


def _normals(points: Floats, size: float) -> Floats:
    """One for each flat patch, so that they count by area and not by how densely it was scanned."""
    voxel = np.floor(points / size).astype(np.int64)
    _, patch, count = np.unique([1, 2**20, 2**40] @ voxel, return_inverse=True, return_counts=True)
    centred = points - np.array([np.bincount(patch, axis) / count for axis in points])[:, patch]
    moments = np.array([[np.bincount(patch, a * b) for a in centred] for b in centred]).T
    spread, axes = np.linalg.eigh(moments[count >= 6])
    least, middle, most = spread.T
    return axes[(least < 0.25 * middle) & (middle > 0.1 * most), :, 0]


def _facing(points: Floats) -> Floats:
    """The direction from which no part of the surface is seen edge-on, and most of it shows."""
    size = max(float(np.ptp(points[0])), 1e-6) / VOXELS
    normals, views = _normals(points, size), []
    slanted = ((start, 20, 1) for start in itertools.product((-1, 1), (-1, 1), (0.7,)))
    for start, steps, favour in (((0, 0, 1), 0, 0.85), ((0, 0, 1), 20, 1.05), *slanted):
        view = np.array(start) / np.linalg.norm(start)
        for _ in range(steps if len(normals) >= 8 else 0):  # downhill on the sum of 1 / cosine
            cosines = normals @ view
            view = view + 0.5 * (cosines / (cosines**2 + 0.08) ** 1.5) @ normals / len(normals)
            view /= np.linalg.norm(view)
        across = np.linalg.svd(view[None])[2][1:]
        cells = np.floor(across * (2 / size) @ points)
        shown = 1 + np.count_nonzero(np.diff(np.sort(cells[0] + 2**20 * cells[1])))
        views.append((shown * favour, view))
    return max(views, key=lambda found: found[0])[1]


def _frame(points: Floats, outward: Floats | None) -> tuple[Floats, Floats]:
    """Axes as rows, and the corners of the box that holds all but far strays."""
    sample = sampled(points, SAMPLE)
    reach = np.linalg.norm(sample - sample.mean(1, keepdims=True), axis=0)
    sample = sample[:, reach <= 2 * np.percentile(reach, 95)]
    axes = _principal(sample)
    up = _facing(axes @ (sample - sample.mean(1, keepdims=True))) @ axes
    if outward is not None and abs(up @ outward) < 0.1 * np.linalg.norm(outward):
        raise InputError("outward", "that direction lies along the surface, not out of it")
    up = -up if outward is not None and up @ outward < 0 else up
    right = _principal(sample - up[:, None] * (up @ sample))[0]
    axes = np.array([right, np.cross(right, up), up])  # rows run down, so this is as seen
    low, high = np.percentile(axes[:2] @ sample, [0.2, 99.8], axis=1)
    margin = 0.03 * (high - low) + 1
    return axes.astype(np.float32), np.array([low - margin, high + margin])


def filled(values: Floats, weights: Floats) -> Floats:
    """`values` where there is weight, and smoothly continued where there is none."""
    if weights.all() or max(values.shape) < 3:
        return values
    size = [(side + 1) // 2 for side in values.shape[::-1]]
    total, weight = (
        cv2.resize(a, size, interpolation=cv2.INTER_AREA) for a in (values * weights, weights)
    )
    coarse = filled(total / np.maximum(weight, 1e-12), weight)
    result = np.where(weights > 0, values, cv2.resize(coarse, values.shape[::-1]))
    for _ in range(4):  # on a slope, the coarse means are off-centre
        result = np.where(weights > 0, values, cv2.blur(result, (3, 3)))
    return result


def gridded(values: Floats, cells: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each cell's mean, filled in where it has none, and its count."""
    total, count = (
        np.bincount(cells, w, shape[0] * shape[1]).reshape(shape).astype(np.float32)
        for w in (values, None)
    )
    return filled(total / np.maximum(count, 1), np.minimum(count, 1)), count


def _noise(points: Floats, heights: Floats, pitch: float) -> float:
    """From the points' scatter about the smoothed surface."""
    x, y, z = sampled(points, 30_000).astype(np.float32)
    where = (x / pitch - 0.5)[None], (y / pitch - 0.5)[None]
    surface = cv2.remap(
        cv2.blur(heights, (3, 3)), *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return 1.4826 * float(np.median(np.abs(z - surface[0])))


def height_map(cloud: Floats, outward: Floats | None) -> HeightMap:
    axes, (low, high) = _frame(cloud, outward)
    origin = np.array([*low, 0], np.float32)[:, None]
    points, size = axes @ cloud, high - low
    points -= origin
    if not 5 < size.min() <= size.max() < 20_000:
        raise InputError("scan", f"it is {size[0]:.3g} by {size[1]:.3g} mm; check its units")
    pitch = max(PITCH, math.sqrt(size.prod() / MAX_CELLS), size.max() / 20_000)
    shape = math.ceil(size[1] / pitch), math.ceil(size[0] / pitch)
    x, y, z = points
    kept, cells = (x >= 0) & (y >= 0) & (x < size[0]) & (y < size[1]), _cells(points, pitch, shape)
    heights = gridded(z[kept], cells[kept], shape)[0]
    noise = _noise(points, heights, pitch)
    kept &= (
        np.abs(z - cv2.medianBlur(cv2.medianBlur(heights, 5), 5).ravel()[cells])
        < STRAY + pitch + 4 * noise
    )
    if np.count_nonzero(kept) < len(kept) / 2:
        raise InputError("scan", "its points do not lie on one surface")
    points = points if kept.all() else np.compress(kept, points, 1)
    # A point on a slope is moved along that slope to its cell's middle.
    (x, y, z), cells, smooth = points, cells[kept], cv2.blur(heights, (3, 3))
    for axis, slopes in zip((y, x), np.gradient(smooth), strict=True):
        within = axis / np.float32(pitch)
        z = z - slopes.ravel()[cells] * (within - np.floor(within) - np.float32(0.5))
    heights, count = gridded(z, cells, shape)
    hull = cv2.convexHull(cv2.findNonZero((count > 0).view(np.uint8)))
    inside = cv2.fillConvexPoly(np.zeros(shape, np.uint8), hull, 1) > 0
    # Between scan lines a cell is on average a quarter of their spacing from the nearest.
    distance = cv2.distanceTransform((count == 0).view(np.uint8), cv2.DIST_L2, 3)
    dense = pitch / math.sqrt(count[count > 0].mean())
    spacing = min(max(4 * pitch * float(np.median(distance[inside])), dense), 6.0)
    reach = 2 * math.ceil(0.7 * spacing / pitch + 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    seen = inside & (cv2.morphologyEx((count > 0).view(np.uint8), cv2.MORPH_CLOSE, disc) > 0)
    return HeightMap(points, heights, seen, inside, pitch, spacing, noise, axes, origin, kept)
