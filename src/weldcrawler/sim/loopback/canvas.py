"""A flat picture of the whole wall, painted one tile at a time as the camera comes to it."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, Points, Polyline
from weldcrawler.sim.meshes import PLATE_TILE_PIXELS, PLATE_TILE_SIZE, photo_strip, subdivide
from weldcrawler.sim.wall import Wall
from weldcrawler.sim.world import Scratch, Seam, World
from weldcrawler.textures import steel
from weldcrawler.textures.endless_plate import EndlessPlate

PIXEL_SIZE = PLATE_TILE_SIZE / PLATE_TILE_PIXELS  # m
TILE_SPACING = 512  # pixels
TILE_MARGIN = 384  # pixels more on each side, so that one tile holds any view
TILE_SIDE = TILE_SPACING + 2 * TILE_MARGIN
TILE_CENTRE = TILE_SIDE // 2 * (1 + 1j)
SEGMENT_LENGTH = 0.05  # m of bead that are painted at a time
SEGMENT_OVERLAP = 0.002  # m
SKY_COLOUR = 230, 204, 178
SCRATCH_GREY = 215


def fill_polygon(image: ImageBGR, corners: FloatArray, grey: float) -> None:
    """Paints a polygon whose N x 2 corners may lie between pixels."""
    fraction_bits = 4
    fixed_point = (corners * 2**fraction_bits).round().astype(np.int32)
    cv2.fillPoly(image, [fixed_point], (grey, grey, grey), cv2.LINE_AA, fraction_bits)


class BeadStrip(NamedTuple):
    """A bead's picture, which repeats along its rows."""

    pixels: ImageBGR
    size: FloatArray  # m along and across
    half_width: float  # m to each side that are painted


class WallCanvas:
    """The wall's picture, whose rows run up the wall and whose columns run to the right."""

    def __init__(self, world: World, photos: Path, seed: int) -> None:
        """`photos` is the folder that the world's photo files are relative to."""
        self._world = world
        rng = np.random.default_rng(seed)
        plate = steel.plate_texture(world.surface, (PLATE_TILE_PIXELS, PLATE_TILE_PIXELS), rng)
        self._plate = EndlessPlate(cv2.convertScaleAbs(plate * 255))
        self._strips = [self._strip(seam, photos, plate.mean((0, 1)), rng) for seam in world.seams]
        self._cached_tile = lru_cache(4)(self._paint_tile)

    def tile_around(self, place: complex) -> tuple[ImageBGR, complex]:
        """Returns a tile that holds the place well inside, and the place of its first pixel."""
        column, row = (
            math.floor(metres / PIXEL_SIZE / TILE_SPACING) * TILE_SPACING - TILE_MARGIN
            for metres in (place.real, place.imag)
        )
        return self._cached_tile(column, row), complex(column, row) * PIXEL_SIZE

    def _strip(
        self, seam: Seam, photos: Path, wall_colour: FloatArray, rng: np.random.Generator
    ) -> BeadStrip:
        if seam.photo:
            pixels, size = photo_strip(photos, seam.photo)
        else:
            bead = seam.texture(self._world.surface, wall_colour, rng)
            across = np.linspace(-steel.TILE_ACROSS, steel.TILE_ACROSS, len(bead.colour))[:, None]
            # The lamp is at the camera, so the crest is bright and the flanks fall away.
            shade = (1.25 - 0.55 * np.minimum(across**2, 1)) * (1 + 0.12 * bead.ripple)
            pixels = cv2.convertScaleAbs(bead.colour * shade[..., None] * 255)
            size = seam.width * np.array([steel.TILE_ALONG, steel.TILE_ACROSS])
        shape = np.round(size / PIXEL_SIZE).astype(int)
        pixels = cv2.resize(pixels, shape.tolist(), interpolation=cv2.INTER_AREA)
        return BeadStrip(pixels, size, (seam.photo.width if seam.photo else seam.width) / 2)

    def _paint_tile(self, column: int, row: int) -> ImageBGR:
        world = self._world
        wall = world.wall
        image = self._plate.window(column, row, TILE_SIDE)
        u = (column + np.arange(TILE_SIDE)) * PIXEL_SIZE
        v = (row + np.arange(TILE_SIDE)) * PIXEL_SIZE
        image[(v < 0) | (v > wall.height)] = SKY_COLOUR
        if not wall.diameter:
            image[:, (u < 0) | (u > wall.span)] = SKY_COLOUR
        painter = _TilePainter(image, wall, complex(u[TILE_SIDE // 2], v[TILE_SIDE // 2]))
        for scratch in (each for each in world.scratches if not each.chalk):
            painter.paint_scratch(scratch)
        for seam, strip in zip(world.seams, self._strips, strict=True):
            painter.paint_bead(seam, strip)
        for chalk in (each for each in world.scratches if each.chalk):
            painter.paint_scratch(chalk)
        return image


class _TilePainter:
    """Paints scratches and beads on one tile, whose middle is at the place `centre`."""

    def __init__(self, image: ImageBGR, wall: Wall, centre: complex) -> None:
        self._image = image
        self._wall = wall
        self._centre = centre

    def paint_scratch(self, scratch: Scratch) -> None:
        along = subdivide(0, scratch.length(self._wall), 0.02)
        edges = scratch.grid(self._wall, along, np.array([-0.5, 0.5]) * scratch.width)
        for one, other in itertools.pairwise(edges):
            self._fill(np.r_[one, other[::-1]], SCRATCH_GREY)

    def paint_bead(self, seam: Seam, strip: BeadStrip) -> None:
        is_curved = len(seam.points) >= 20
        for start, end in seam.stretches(self._wall):
            along = subdivide(start, end, SEGMENT_LENGTH / 4 if is_curved else SEGMENT_LENGTH)
            places = seam.at(self._wall, along)
            starts, ends = self._to_pixels(np.column_stack([places[:-1], places[1:]])).T
            for n in np.flatnonzero(np.abs(starts - TILE_CENTRE) < 0.85 * TILE_SIDE):
                self._paint_segment(strip, starts[n], ends[n], along[n])

    def _to_pixels(self, places: Points) -> Points:
        """Converts places to the tile's pixels. Each row stays in one piece round a shell."""
        first = places[..., :1]
        offsets = self._wall.shortest_offset(first - self._centre) + places - first
        return offsets / PIXEL_SIZE + TILE_CENTRE

    def _fill(self, outline: Polyline, grey: float) -> None:
        points = self._to_pixels(outline)
        if abs(points[0] - TILE_CENTRE) < TILE_SIDE:
            fill_polygon(self._image, points[:, None].view(float), grey)

    def _paint_segment(self, strip: BeadStrip, start: complex, end: complex, along: float) -> None:
        """Paints a straight piece of bead between two pixels, `along` metres into its seam."""
        length = abs(end - start)
        half_width = strip.half_width / PIXEL_SIZE
        overlap = SEGMENT_OVERLAP / PIXEL_SIZE / 2
        direction = (end - start) / length
        corners = start + direction * np.add.outer(
            [-overlap, length + overlap], [-1j * half_width, 1j * half_width]
        )
        columns = _covering_pixels(corners.real)
        rows = _covering_pixels(corners.imag)
        if not (len(columns) and len(rows)):
            return
        # Each pixel's position along the segment (real) and to its left (imaginary).
        local = ((columns + 1j * rows[:, None] - start) / direction).astype(np.complex64)
        height, width = strip.pixels.shape[:2]
        scale = np.float32(PIXEL_SIZE * width / strip.size[0])
        x = (local.real + np.float32(along / PIXEL_SIZE)) * scale % width
        y = np.float32((height - 1) / 2) - local.imag
        bead = cv2.remap(strip.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        inside = (local.real > -overlap) & (local.real < length + overlap)
        opacity = (np.clip(half_width + 0.5 - np.abs(local.imag), 0, 1) * inside).astype(np.float32)
        window = self._image[int(rows[0]) :, int(columns[0]) :][: len(rows), : len(columns)]
        window[:] = cv2.blendLinear(bead, window, opacity, 1 - opacity)


def _covering_pixels(coordinates: FloatArray) -> FloatArray:
    """Returns the tile's rows, or columns, that span these coordinates with one to spare."""
    first = max(int(coordinates.min()) - 1, 0)
    stop = min(int(coordinates.max()) + 2, TILE_SIDE)
    return np.arange(first, stop, dtype=np.float32)
