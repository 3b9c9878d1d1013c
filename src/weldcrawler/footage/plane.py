"""Lays a track's keyframes on the steel's plane, with the camera's tilt and distance taken out.

A place on the plane is x + iy as seen from the camera's side, with y upwards.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.findings.footprint import distance_inside
from weldcrawler.footage.alignment import Homography, to_pixels, transformed
from weldcrawler.footage.keyframes import Keyframe, Track, neighbours
from weldcrawler.perception.camera_view import WallView

NEIGHBOURS = 4  # keyframes each way, from which the tilt is taken
MIN_BASELINE = 0.08  # of the camera's distance; less movement does not show the tilt
MIN_FACING = 0.5  # the cosine of the greatest tilt
PROBE = 0.01  # frames over which a homography's magnification is measured
Y_UP = np.diag([1.0, -1, 1])


@dataclass(frozen=True)
class PlaneView(WallView):
    """A picture of a flat wall."""

    to_wall: Homography  # from frame coordinates
    pixel_counts: tuple[int, int]
    outline: Polyline  # within any black border, in frame coordinates

    @property
    def size(self) -> tuple[int, int]:
        return self.pixel_counts

    @property
    def middle(self) -> complex:
        return complex(transformed(self.to_wall, 0j))

    @property
    def spacing(self) -> float:
        """The shorter side, on the wall, of the pixel in the middle."""
        places = transformed(self.to_wall, np.array([0, 1, 1j]) / max(self.size))
        sides = places[1:] - places[0]
        return float(np.linalg.svd([sides.real, sides.imag], compute_uv=False)[1])

    def on_wall(self, pixels: FloatArray) -> Points:
        places = np.asarray(pixels, float).reshape(-1, 2) @ np.array([1, 1j])
        return transformed(self.to_wall @ np.linalg.inv(to_pixels(self.size)), places)

    def pixels(self, places: Points) -> FloatArray:
        found = transformed(to_pixels(self.size) @ np.linalg.inv(self.to_wall), places)
        return np.stack([found.real, found.imag], -1)

    def shows(self, places: Points) -> Mask:
        return distance_inside(self.outline, transformed(np.linalg.inv(self.to_wall), places)) > 0

    def resized(self, size: tuple[int, int]) -> PlaneView:
        return replace(self, pixel_counts=size)

    def moved(self, factor: complex, offset: complex = 0j) -> PlaneView:
        """The view in which a place that was z is `factor` * z + `offset`."""
        return replace(self, to_wall=_similarity(factor, offset) @ self.to_wall)


def _similarity(factor: complex, offset: complex) -> Homography:
    row = np.array([factor, 1j * factor, offset])
    return np.array([row.real, row.imag, (0, 0, 1)])


def _normal(keyframe: Keyframe, lens: FloatArray) -> FloatArray:
    """The plane's direction from the camera. One that never moved is taken to face it."""
    total = np.array([0, 0, MIN_BASELINE**2])
    for _, homography in neighbours(keyframe, NEIGHBOURS):
        _, _, moves, normals = cv2.decomposeHomographyMat(homography, lens)
        normal = max(normals, key=lambda each: each[2, 0]).ravel()  # the others lie sideways
        baseline = np.linalg.norm(moves[0])
        if baseline > MIN_BASELINE and normal[2] > MIN_FACING:
            total = total + normal * baseline**2
    return total / np.linalg.norm(total)


def _rectifier(keyframe: Keyframe, lens: FloatArray) -> Homography:
    """From a keyframe to the plane, in units of the camera's height over it."""
    normal = _normal(keyframe, lens)
    axis = np.cross(normal, (0, 0, 1))
    turn, _ = cv2.Rodrigues(axis / np.sinc(np.arccos(normal[2]) / np.pi))
    return Y_UP @ turn @ np.linalg.inv(lens)


def _step(to_parent: Homography, middle: complex, parent_middle: complex) -> Homography:
    """The similarity that stands for a homography between two rectified keyframes.

    What is left of the tilt magnifies the steel by some m across the camera's path, and by m
    squared along it. That would add up over the keyframes, so the scale is taken in a way that
    cancels it.
    """
    travel = transformed(np.linalg.inv(to_parent), parent_middle) - middle
    between = middle + travel / 2
    probe = PROBE * np.exp(1j * np.angle(travel))
    places = transformed(to_parent, between + probe * np.array([0, -1, 1, -1j, 1j]))
    along = (places[2] - places[1]) / (2 * probe)
    across = ((places[4] - places[3]) / (2j * probe) / along).real * abs(along)
    is_travel = abs(travel) > MIN_BASELINE
    scale = across**2 / abs(along) if is_travel else np.sqrt(across * abs(along))
    factor = complex(scale * along / abs(along))
    return _similarity(factor, complex(places[0] - factor * between))


def lay_out(track: Track, focal_length: float) -> dict[Keyframe, PlaneView]:
    """The view of each keyframe's picture. The unit is a pixel in the middle of the first shot."""
    lens = np.diag([focal_length, focal_length, 1])
    rectifiers = {keyframe: _rectifier(keyframe, lens) for keyframe in track.keyframes}
    placements: dict[Keyframe, Homography] = {}  # from each one's own plane to the track's
    for keyframe, rectifier in rectifiers.items():
        middle = complex(transformed(rectifier, 0j))
        parent = keyframe.parent
        if parent is None:
            distance = np.sqrt(1 + abs(middle) ** 2)  # along the camera's axis
            factor = complex(max(keyframe.picture.size) * focal_length / distance)
            placements[keyframe] = _similarity(factor, -factor * middle)
            continue
        to_parent = rectifiers[parent] @ np.linalg.inv(rectifier @ keyframe.from_parent)
        parent_middle = complex(transformed(rectifiers[parent], 0j))
        placements[keyframe] = placements[parent] @ _step(to_parent, middle, parent_middle)
    return {
        keyframe: PlaneView(
            placement @ rectifiers[keyframe] @ np.linalg.inv(keyframe.picture.from_keyframe),
            keyframe.picture.size,
            keyframe.picture.outline,
        )
        for keyframe, placement in placements.items()
    }
