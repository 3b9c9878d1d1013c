"""Flat, unlit pictures of beads on steel, whose true centrelines are known."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Polyline
from weldcrawler.textures import steel


def draw_wall(
    shape: tuple[int, int],
    beads: Iterable[tuple[Polyline, float]],
    surface: steel.Surface = "bare",
    seed: int = 1,
) -> tuple[ImageBGR, ImageGrey]:
    """Returns a picture and its mask. Each bead is its points (x + iy) and width, in pixels."""
    rng = np.random.default_rng(seed)
    tile = steel.plate_texture(surface, (512, 512), rng)
    picture = np.pad(
        tile, ((0, max(shape[0] - 512, 0)), (0, max(shape[1] - 512, 0)), (0, 0)), "wrap"
    )
    picture = picture[: shape[0], : shape[1]]
    mask = np.zeros(shape, np.uint8)
    for points, width in beads:
        texture = steel.bead_texture(surface, tile.mean((0, 1)), rng).colour
        distance = np.r_[0, np.abs(np.diff(points)).cumsum()]
        along = np.arange(0, distance[-1], 0.4)
        across = np.arange(-width / 2, width / 2 + 0.01, 0.5)
        line = np.interp(along, distance, points)
        places = line[:, None] + 1j * np.exp(1j * np.angle(np.gradient(line)))[:, None] * across
        scale = len(texture) / steel.TILE_ACROSS / width
        colours = texture[
            (across * scale + len(texture) / 2).astype(int),
            (along[:, None] * scale).astype(int) % texture.shape[1],
        ]
        x = places.real.round().astype(int)
        y = places.imag.round().astype(int)
        inside = (x >= 0) & (y >= 0) & (x < shape[1]) & (y < shape[0])
        picture[y[inside], x[inside]] = colours[inside]
        mask[y[inside], x[inside]] = 255
    return cv2.convertScaleAbs(picture * 255), mask


def photo(seed: int = 1, degrees: float = 20, width: float = 36) -> tuple[ImageBGR, ImageGrey]:
    """Returns a 640x480 picture with a straight bead through its middle, and its mask."""
    line = (319.5 + 239.5j) + np.array([-450, 450]) * np.exp(1j * np.radians(degrees))
    return draw_wall((480, 640), [(line, width)], seed=seed)


def off_line(points: FloatArray, degrees: float = 20) -> FloatArray:
    """Returns the distances in pixels of N x 2 points from the bead in `photo`."""
    places = np.asarray(points) @ (1, 1j) - (319.5 + 239.5j)
    return np.abs((places * np.exp(-1j * np.radians(degrees))).imag)
