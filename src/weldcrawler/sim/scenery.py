"""Meshes and textures of the wall and what is on it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.media import read_image, shrunk, write_image
from weldcrawler.sim.flaws import Flaw, flaw
from weldcrawler.sim.world import Line, Photo, Seam, Wall, World
from weldcrawler.textures import steel

PLATE_TILE, PLATE_PIXELS = 0.5, 1024  # metres and pixels along each side of the wall's texture
PIECE = 0.4  # beads are cut into meshes this long, so that those out of view cost nothing
RIPPLE = 0.0002  # m from the cap to a crest
LIFT = 0.0002  # of flat things above the wall, to keep them in front of it


class Mesh(NamedTuple):
    file: Path
    texture: Path | None  # none: it is for collisions


def _write_mesh(path: Path, grid: Floats, texture: Floats) -> Path:
    """A grid of points as OBJ. From the front, its second axis is to the left of its first."""
    normals = np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-18
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2]) + 1
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], -1).repeat(3)
    blocks = (
        ("v %.6f %.6f %.6f\n", grid, 3),
        ("vn %.3f %.3f %.3f\n", normals, 3),
        ("vt %.5f %.5f\n", texture, 2),
        ("f" + " %d/%d/%d" * 3 + "\n", faces, 9),
    )
    path.write_text(
        "".join(row * (x.size // n) % tuple(x.ravel().tolist()) for row, x, n in blocks)
    )
    return path


def beside(wall: Wall, line: Line, along: Floats, across: Floats) -> Floats:
    """The places at each distance along a line and to its left."""
    heading = line.at(wall, along + 0.01) - line.at(wall, along - 0.01)
    return line.at(wall, along)[:, None] + 1j * np.exp(1j * np.angle(heading))[:, None] * across


def _ribbon(wall: Wall, line: Line, along: Floats, across: Floats, out: Floats | float) -> Floats:
    return wall.to_space(beside(wall, line, along, across), out)


def photo_strip(folder: Path, photo: Photo) -> tuple[Image, Floats]:
    """The photo and its mirror image, and the metres that they span along and across."""
    pixels = shrunk(read_image(folder / photo.file), 2048)
    size = photo.width * np.array([2 * pixels.shape[1] / pixels.shape[0], 1])
    return np.hstack([pixels, pixels[:, ::-1]]), size


def steps(low: float, high: float, step: float) -> Floats:
    return np.linspace(low, high, max(2, math.ceil((high - low) / step) + 1))


def _coordinates(x: Floats, y: Floats) -> Floats:
    return np.stack(np.broadcast_arrays(x[:, None], y), -1)


class Scenery:
    def __init__(self, world: World, photos: Path, folder: Path, seed: int) -> None:
        """`photos` is the folder that the world's photo files are named from."""
        self._world, self._photos, self._folder = world, photos, folder
        self._rng = np.random.default_rng(seed)
        self._plate = steel.plate(world.surface, (PLATE_PIXELS, PLATE_PIXELS), self._rng)
        self._files = 0

    def meshes(self) -> Iterator[Mesh]:
        wall = self._world.wall
        u, v = (
            steps(0, wall.span, math.sqrt((wall.diameter or 2e4) * 2e-4)),
            steps(0, wall.height, 2),
        )
        plate = self._texture(self._plate * 255)
        yield self._mesh(wall.to_space(u[:, None] + 1j * v), _coordinates(u, v) / PLATE_TILE, plate)
        for seam in self._world.seams:
            yield from self._bead(seam)
        for scratch in self._world.scratches:
            along, across = (
                steps(0, scratch.length(wall), 0.01),
                np.array([-0.5, 0.5]) * scratch.width,
            )
            shine = self._texture(215 + 20 * steel.cloud((8, 256), self._rng, 1.0))
            yield self._mesh(
                _ribbon(wall, scratch, along, across, LIFT), _coordinates(along * 5, across), shine
            )

    def _path(self, suffix: str) -> Path:
        self._files += 1
        return self._folder / f"{self._files:04d}{suffix}"

    def _texture(self, pixels: Floats) -> Path:
        write_image(path := self._path(".png"), cv2.convertScaleAbs(pixels))
        return path

    def _mesh(self, grid: Floats, coordinates: Floats, texture: Path | None) -> Mesh:
        return Mesh(_write_mesh(self._path(".obj"), grid, coordinates), texture)

    def _bead(self, seam: Seam) -> Iterator[Mesh]:
        wall = self._world.wall
        across = on_cap = np.linspace(-0.5, 0.5, 9) * seam.width
        if seam.photo:
            pixels, tile = photo_strip(self._photos, seam.photo)
            texture, ripple = self._texture(pixels), np.zeros((1, 1))
            margin = steps(seam.width / 2, seam.photo.width / 2, 0.015)[1:]
            across, step = np.r_[-margin[::-1], on_cap, margin], 0.005
        else:
            drawn = steel.bead(self._world.surface, self._plate.mean((0, 1)), self._rng)
            texture, ripple = self._texture(drawn.colour * 255), drawn.ripple
            tile, step = (
                seam.width * np.array([steel.TILE_ALONG, steel.TILE_ACROSS]),
                seam.width / 14,
            )

        def cap(along: Floats, across: Floats, start: float, end: float) -> Floats:
            """The bead's ends slope down to the wall, unless they meet each other."""
            joined = seam.closed and (start == 0, end == seam.length(wall))
            room = np.minimum(
                along - start + (joined and joined[0]), end - along + (joined and joined[1])
            )
            return np.sqrt(np.clip(2 * room / seam.width, 0, 1))[:, None] * steel.cap(
                across, seam.width, seam.height
            )

        for start, end in seam.stretches(wall):
            cuts = steps(start, end, PIECE)
            for low, high in itertools.pairwise(cuts):
                along = steps(low, high, step)
                coordinates = _coordinates(along, across) / tile + (0, 0.5)
                column, row = (
                    coordinates.T % 1 * np.array(ripple.shape[::-1])[:, None, None]
                ).astype(int)
                height = cap(along, across, start, end)
                height *= 1 + ripple[::-1][row, column].T * min(RIPPLE / seam.height, 0.3)
                yield self._mesh(
                    _ribbon(wall, seam, along, across, height + LIFT), coordinates, texture
                )
            along = steps(start, end, 0.007)
            smooth = _ribbon(wall, seam, along, on_cap, cap(along, on_cap, start, end))
            yield self._mesh(smooth, _coordinates(along, on_cap), None)
        for defect in seam.defects:
            yield self._flaw(seam, flaw(defect, seam))

    def _flaw(self, seam: Seam, flaw: Flaw) -> Mesh:
        height = steel.cap(flaw.across, seam.width, seam.height) + 2 * LIFT + RIPPLE
        grid = _ribbon(self._world.wall, seam, flaw.along, flaw.across, height)
        return self._mesh(
            grid, grid[..., :2] * 0, self._texture(np.full((2, 2, 3), flaw.grey, float))
        )
