"""The wall as pictures, painted a square at a time as the camera comes to them."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.sim.flaws import flaw
from weldcrawler.sim.scenery import PLATE_PIXELS, PLATE_TILE, beside, photo_strip, steps
from weldcrawler.sim.world import Seam, World
from weldcrawler.textures import steel
from weldcrawler.textures.endless_plate import EndlessPlate

PIXEL = PLATE_TILE / PLATE_PIXELS
CELL, MARGIN = 512, 384  # pixels: a square is a cell, and enough around it for any view
PIECE, OVERLAP = 0.05, 0.002  # m of bead that are painted at a time
SKY = 230, 204, 178


class Strip(NamedTuple):
    """A bead's picture, which repeats along its rows."""

    pixels: Image
    size: Floats  # m along and across
    half_width: float  # m to each side that are painted


class Canvas:
    """Rows run up the wall and columns to the right."""

    def __init__(self, world: World, photos: Path, seed: int) -> None:
        self._world, rng = world, np.random.default_rng(seed)
        plate = steel.plate(world.surface, (PLATE_PIXELS, PLATE_PIXELS), rng)
        self._plate = EndlessPlate(cv2.convertScaleAbs(plate * 255))
        self._strips = [self._strip(seam, photos, plate.mean((0, 1)), rng) for seam in world.seams]
        self._square = lru_cache(4)(self._paint)

    def around(self, place: complex) -> tuple[Image, complex]:
        """A picture that holds the place well inside, and the place of its first pixel."""
        column, row = (
            math.floor(x / PIXEL / CELL) * CELL - MARGIN for x in (place.real, place.imag)
        )
        return self._square(column, row), complex(column, row) * PIXEL

    def _strip(self, seam: Seam, photos: Path, wall: Floats, rng: np.random.Generator) -> Strip:
        if seam.photo:
            pixels, size = photo_strip(photos, seam.photo)
        else:
            drawn = steel.bead(self._world.surface, wall, rng)
            across = np.linspace(-steel.TILE_ACROSS, steel.TILE_ACROSS, len(drawn.colour))[:, None]
            # The lamp is at the camera, so the crest is bright and the flanks fall away.
            shade = (1.25 - 0.55 * np.minimum(across**2, 1)) * (1 + 0.12 * drawn.ripple)
            pixels = cv2.convertScaleAbs(drawn.colour * shade[..., None] * 255)
            size = seam.width * np.array([steel.TILE_ALONG, steel.TILE_ACROSS])
        shape = np.round(size / PIXEL).astype(int)
        pixels = cv2.resize(pixels, shape.tolist(), interpolation=cv2.INTER_AREA)
        return Strip(pixels, size, (seam.photo.width if seam.photo else seam.width) / 2)

    def _paint(self, column: int, row: int) -> Image:
        side, world, wall = CELL + 2 * MARGIN, self._world, self._world.wall
        square = self._plate.window(column, row, side)
        u, v = ((first + np.arange(side)) * PIXEL for first in (column, row))
        square[(v < 0) | (v > wall.height)] = SKY
        if not wall.diameter:
            square[:, (u < 0) | (u > wall.span)] = SKY
        middle = complex(u[side // 2], v[side // 2])

        def in_pixels(places: Floats) -> Floats:
            """Of one short thing, or a row of them; each stays in one piece round a shell."""
            first = places[..., :1]
            return (wall.nearest(first - middle) + places - first) / PIXEL + side // 2 * (1 + 1j)

        def fill(outline: Floats, grey: float) -> None:
            if abs((points := in_pixels(outline))[0] - side // 2 * (1 + 1j)) < side:
                corners = (points[:, None].view(float) * 16).round().astype(np.int32)
                cv2.fillPoly(square, [corners], (grey,) * 3, cv2.LINE_AA, 4)

        for scratch in world.scratches:
            along = steps(0, scratch.length(wall), 0.02)
            edges = beside(wall, scratch, along, np.array([-0.5, 0.5]) * scratch.width)
            for one, other in itertools.pairwise(edges):
                fill(np.r_[one, other[::-1]], 215)
        for seam, strip in zip(world.seams, self._strips, strict=True):
            for start, end in seam.stretches(wall):
                along = steps(start, end, PIECE if len(seam.points) < 20 else PIECE / 4)
                places = seam.at(wall, along)
                pieces = in_pixels(np.column_stack([places[:-1], places[1:]]))
                for n in np.flatnonzero(np.abs(pieces[:, 0] - side // 2 * (1 + 1j)) < 0.85 * side):
                    _lay(square, strip, pieces[n, 0], pieces[n, 1], along[n])
        for seam in world.seams:
            for along, across, grey in (flaw(defect, seam) for defect in seam.defects):
                grid = beside(wall, seam, along, across)
                fill(np.r_[grid[:, 0], grid[::-1, -1]], grey)
        return square


def _lay(square: Image, strip: Strip, start: complex, end: complex, along: float) -> None:
    """Paint a straight piece of bead, whose ends are given in pixels."""
    length, half, overlap = abs(end - start), strip.half_width / PIXEL, OVERLAP / PIXEL / 2
    direction = (end - start) / length
    corners = start + direction * np.add.outer(
        [-overlap, length + overlap], [-1j * half, 1j * half]
    )
    columns, rows = (
        np.arange(max(int(x.min()) - 1, 0), min(int(x.max()) + 2, len(square)), dtype=np.float32)
        for x in (corners.real, corners.imag)
    )
    if not (len(columns) and len(rows)):
        return
    local = ((columns + 1j * rows[:, None] - start) / direction).astype(np.complex64)
    height, width = strip.pixels.shape[:2]
    x = (local.real + np.float32(along / PIXEL)) * np.float32(PIXEL * width / strip.size[0]) % width
    y = np.float32((height - 1) / 2) - local.imag
    bead = cv2.remap(strip.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    inside = (local.real > -overlap) & (local.real < length + overlap)
    share = (np.clip(half + 0.5 - np.abs(local.imag), 0, 1) * inside).astype(np.float32)
    window = square[int(rows[0]) : int(rows[-1]) + 1, int(columns[0]) : int(columns[-1]) + 1]
    window[:] = cv2.blendLinear(bead, window, share, 1 - share)
