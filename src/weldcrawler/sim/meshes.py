"""Writes the meshes and textures of the wall, its beads, scratches and defects, for Gazebo."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.media import read_image, shrunk, write_image
from weldcrawler.sim.defects import DefectPatch, defect_patch
from weldcrawler.sim.wall import Line
from weldcrawler.sim.world import Photo, Scratch, Seam, World
from weldcrawler.textures import steel

PLATE_TILE_SIZE = 0.5  # m along each side of the wall's texture
PLATE_TILE_PIXELS = 1024
MAX_MESH_LENGTH = 0.4  # m; beads are cut into meshes, so that those out of view cost nothing
RIPPLE_HEIGHT = 0.0002  # m from the cap to a crest
DECAL_HEIGHT = 0.0002  # m by which flat things float above the wall, to be drawn in front of it
CHALK_SPACING = 0.0015  # m between a chalk line's vertices
CHALK_TILE_SIZE = 0.04  # m
CHALK_TILE_PIXELS = 128


class Mesh(NamedTuple):
    """An OBJ file and its texture."""

    file: Path
    texture: Path | None  # None for a mesh that is only for collisions


class _BeadSurface(NamedTuple):
    """A bead's texture and relief, and how finely its mesh samples them."""

    texture: Path
    tile_size: FloatArray  # m along and across that the texture spans
    ripple: FloatArray  # -1 to 1, over the same tile
    across: FloatArray  # m from the centreline to each row of vertices
    spacing: float  # m between vertices along the bead


def photo_strip(folder: Path, photo: Photo) -> tuple[ImageBGR, FloatArray]:
    """Returns a photo joined to its mirror image, and the metres they span along and across."""
    pixels = shrunk(read_image(folder / photo.file), 2048)
    size = photo.width * np.array([2 * pixels.shape[1] / pixels.shape[0], 1])
    return np.hstack([pixels, pixels[:, ::-1]]), size


def subdivide(low: float, high: float, max_step: float) -> FloatArray:
    """Returns evenly spaced values from `low` to `high`, both included."""
    return np.linspace(low, high, max(2, math.ceil((high - low) / max_step) + 1))


def _uv_grid(x: FloatArray, y: FloatArray) -> FloatArray:
    """Returns every pair of an x and a y, as texture coordinates."""
    return np.stack(np.broadcast_arrays(x[:, None], y), -1)


def _write_obj(path: Path, vertices: FloatArray, uv: FloatArray) -> None:
    """Writes a grid of vertices. Seen from the front, its second axis is left of its first."""
    normals = np.cross(np.gradient(vertices, axis=0), np.gradient(vertices, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-18
    index = np.arange(vertices[..., 0].size).reshape(vertices.shape[:2]) + 1
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]  # a quad's corners
    faces = np.stack([a, b, c, a, c, d], -1).repeat(3)
    sections = (
        ("v %.6f %.6f %.6f\n", vertices),
        ("vn %.3f %.3f %.3f\n", normals),
        ("vt %.5f %.5f\n", uv),
        ("f %d/%d/%d %d/%d/%d %d/%d/%d\n", faces),
    )
    with path.open("w") as file:
        for line_format, values in sections:
            # One format operation for the whole section is far quicker than one for each line.
            line_count = values.size // line_format.count("%")
            file.write((line_format * line_count) % tuple(values.ravel().tolist()))


def _across_cap(seam: Seam) -> FloatArray:
    return np.linspace(-0.5, 0.5, 1 + 8 * seam.passes) * seam.width


class MeshWriter:
    """Writes a world's meshes and textures as numbered files in a folder."""

    def __init__(self, world: World, photos: Path, folder: Path, seed: int) -> None:
        """`photos` is the folder that the world's photo files are relative to."""
        self._world = world
        self._wall = world.wall
        self._photos = photos
        self._folder = folder
        self._rng = np.random.default_rng(seed)
        self._plate = steel.plate_texture(
            world.surface, (PLATE_TILE_PIXELS, PLATE_TILE_PIXELS), self._rng
        )
        self._file_count = 0

    def meshes(self) -> Iterator[Mesh]:
        """Writes and yields each mesh: the plate, then the seams, then the scratches."""
        yield self._plate_mesh()
        for seam in self._world.seams:
            yield from self._bead_meshes(seam)
            for defect in seam.defects:
                yield self._defect_mesh(seam, defect_patch(defect, seam))
        for scratch in self._world.scratches:
            yield self._chalk_mesh(scratch) if scratch.chalk else self._scratch_mesh(scratch)

    def _plate_mesh(self) -> Mesh:
        wall = self._wall
        facet_width = math.sqrt((wall.diameter or 2e4) * 2e-4)  # within 0.05 mm of a true shell
        u = subdivide(0, wall.span, facet_width)
        v = subdivide(0, wall.height, 2)
        texture = self._write_texture(self._plate * 255)
        vertices = wall.to_xyz(u[:, None] + 1j * v)
        return self._write_mesh(vertices, _uv_grid(u, v) / PLATE_TILE_SIZE, texture)

    def _scratch_mesh(self, scratch: Scratch) -> Mesh:
        along = subdivide(0, scratch.length(self._wall), 0.01)
        across = np.array([-0.5, 0.5]) * scratch.width
        texture = self._write_texture(215 + 20 * steel.fractal_noise((8, 256), self._rng, 1.0))
        vertices = self._vertices(scratch, along, across, DECAL_HEIGHT)
        return self._write_mesh(vertices, _uv_grid(along * 5, across), texture)

    def _chalk_mesh(self, line: Scratch) -> Mesh:
        """A grainy line that rises over each bead that it crosses."""
        wall = self._wall
        along = subdivide(0, line.length(wall), CHALK_SPACING)
        across = subdivide(-line.width / 2, line.width / 2, CHALK_SPACING)
        places = line.grid(wall, along, across)
        height = np.zeros(places.shape)
        for seam in self._world.seams:
            height = np.maximum(height, seam.cap_height(seam.distance_to(wall, places)))
        grain = steel.fractal_noise((CHALK_TILE_PIXELS,) * 2, self._rng, 0.5)
        texture = self._write_texture((205 + 35 * grain).clip(0))
        vertices = wall.to_xyz(places, height + 1.5 * DECAL_HEIGHT + RIPPLE_HEIGHT)
        return self._write_mesh(vertices, _uv_grid(along, across) / CHALK_TILE_SIZE, texture)

    def _defect_mesh(self, seam: Seam, patch: DefectPatch) -> Mesh:
        height = seam.cap_height(patch.across) + 2 * DECAL_HEIGHT + RIPPLE_HEIGHT
        vertices = self._vertices(seam, patch.along, patch.across, height)
        texture = self._write_texture(np.full((2, 2, 3), patch.grey, float))
        return self._write_mesh(vertices, vertices[..., :2] * 0, texture)

    def _bead_meshes(self, seam: Seam) -> Iterator[Mesh]:
        """Yields each stretch of bead: textured pieces to look at, and a smooth one to drive on."""
        surface = self._bead_surface(seam)
        for stretch in seam.stretches(self._wall):
            for low, high in itertools.pairwise(subdivide(*stretch, MAX_MESH_LENGTH)):
                along = subdivide(low, high, surface.spacing)
                yield self._visible_bead(seam, surface, stretch, along)
            along = subdivide(*stretch, 0.007)
            across = _across_cap(seam)[:: seam.passes]
            height = self._cap_height(seam, stretch, along, across)
            vertices = self._vertices(seam, along, across, height)
            yield self._write_mesh(vertices, _uv_grid(along, across), None)

    def _bead_surface(self, seam: Seam) -> _BeadSurface:
        if seam.photo:
            pixels, tile_size = photo_strip(self._photos, seam.photo)
            margin = subdivide(seam.width / 2, seam.photo.width / 2, 0.015)[1:]
            across = np.r_[-margin[::-1], _across_cap(seam), margin]
            no_ripple = np.zeros((1, 1))
            return _BeadSurface(self._write_texture(pixels), tile_size, no_ripple, across, 0.005)
        tile = seam.texture(self._world.surface, self._plate.mean((0, 1)), self._rng)
        texture = self._write_texture(tile.colour * 255)
        tile_size = seam.width * np.array([steel.TILE_ALONG, steel.TILE_ACROSS])
        return _BeadSurface(texture, tile_size, tile.ripple, _across_cap(seam), seam.width / 14)

    def _visible_bead(
        self, seam: Seam, surface: _BeadSurface, stretch: tuple[float, float], along: FloatArray
    ) -> Mesh:
        uv = _uv_grid(along, surface.across) / surface.tile_size + (0, 0.5)
        ripple_size = np.array(surface.ripple.shape[::-1])
        columns, rows = (uv.T % 1 * ripple_size[:, None, None]).astype(int)
        ripple = surface.ripple[::-1][rows, columns].T
        height = self._cap_height(seam, stretch, along, surface.across)
        height *= 1 + ripple * min(RIPPLE_HEIGHT / seam.height, 0.3)
        vertices = self._vertices(seam, along, surface.across, height + DECAL_HEIGHT)
        return self._write_mesh(vertices, uv, surface.texture)

    def _cap_height(
        self, seam: Seam, stretch: tuple[float, float], along: FloatArray, across: FloatArray
    ) -> FloatArray:
        """Returns the bead's height, which slopes down to the wall at the ends of a stretch."""
        start, end = stretch
        to_start = along - start
        to_end = end - along
        # Where a closed seam meets itself there is no end, so that one is moved a metre away.
        if seam.closed and start == 0:
            to_start += 1
        if seam.closed and end == seam.length(self._wall):
            to_end += 1
        taper = np.sqrt(np.clip(2 * np.minimum(to_start, to_end) / seam.width, 0, 1))
        return taper[:, None] * seam.cap_height(across)

    def _vertices(
        self, line: Line, along: FloatArray, across: FloatArray, height: FloatArray | float
    ) -> FloatArray:
        return self._wall.to_xyz(line.grid(self._wall, along, across), height)

    def _next_path(self, suffix: str) -> Path:
        self._file_count += 1
        return self._folder / f"{self._file_count:04d}{suffix}"

    def _write_texture(self, pixels: FloatArray | ImageBGR) -> Path:
        path = self._next_path(".png")
        write_image(path, cv2.convertScaleAbs(pixels))
        return path

    def _write_mesh(self, vertices: FloatArray, uv: FloatArray, texture: Path | None) -> Mesh:
        path = self._next_path(".obj")
        _write_obj(path, vertices, uv)
        return Mesh(path, texture)
