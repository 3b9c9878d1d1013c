"""The geometry of a simulated wall and of lines on it.

A place on the wall is u + iv in metres. Seen from outside, +u is right and +v is up.
"""

from __future__ import annotations

import math
from typing import Annotated, Literal, TypeVar, overload

import numpy as np
from pydantic import Field

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.safety.magnets import Plate
from weldcrawler.settings.schema import Schema

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Pair = tuple[Metres, Metres]
Offset = TypeVar("Offset", complex, Points)


class Wall(Schema):
    """A flat steel plate, or the outside of an upright cylindrical shell."""

    shape: Literal["flat", "cylinder"]
    diameter: Annotated[float | None, Field(ge=1, le=200)] = None
    width: Annotated[float | None, Field(ge=0.5, le=200)] = None
    height: Annotated[float, Field(ge=0.5, le=50)]
    thickness: Annotated[float, Field(ge=0.001, le=0.2)] = 0.01
    coating: Annotated[float, Field(ge=0, le=0.02)] = 0.0

    @property
    def plate(self) -> Plate:
        return Plate(self.thickness, self.coating, 2 / self.diameter if self.diameter else 0.0)

    @property
    def span(self) -> float:
        """The width of a flat wall, or the circumference of a shell."""
        return math.pi * self.diameter if self.diameter else self.width or 0.0

    def shortest_offset(self, offset: Offset) -> Offset:
        """Returns an offset between places, or an array of them, the short way round a shell."""
        if not self.diameter:
            return offset
        return offset - np.round(offset.real / self.span) * self.span

    def to_xyz(self, places: Points, height: FloatArray | float = 0.0) -> FloatArray:
        """Returns Gazebo's x, y, z of points at a height above places on the wall."""
        u, v, heights = np.broadcast_arrays(places.real, places.imag, height)
        if not self.diameter:
            return np.stack([heights, u, v], -1)
        angle = 2 * u / self.diameter
        radius = self.diameter / 2 + heights
        return np.stack([radius * np.cos(angle), radius * np.sin(angle), v], -1)

    def from_xyz(self, x: float, y: float, z: float) -> tuple[complex, float, tuple[float, float]]:
        """Returns the place under a point, its height, and the x and y of the normal there."""
        if not self.diameter:
            return complex(y, z), x, (1.0, 0.0)
        radius = math.hypot(x, y)
        place = complex(math.atan2(y, x) * self.diameter / 2, z)
        return place, radius - self.diameter / 2, (x / radius, y / radius)

    def from_xyz_rows(self, points: FloatArray) -> tuple[Points, FloatArray, FloatArray]:
        """Returns the places, heights and normals (N x 3) of N x 3 points."""
        x, y, z = points.T
        normals = np.zeros_like(points)
        if not self.diameter:
            normals[:, 0] = 1
            return y + 1j * z, x, normals
        radius = np.hypot(x, y)
        normals[:, :2] = points[:, :2] / radius[:, None]
        return np.arctan2(y, x) * self.diameter / 2 + 1j * z, radius - self.diameter / 2, normals

    @overload
    def contains(self, place: Points, tolerance: float = ...) -> Mask: ...
    @overload
    def contains(self, place: complex, tolerance: float = ...) -> bool: ...
    def contains(self, place: complex | Points, tolerance: float = 0.0) -> bool | Mask:
        """Returns whether a place, or each of an array of them, is on the wall."""
        inside = (-tolerance <= place.imag) & (place.imag <= self.height + tolerance)
        if self.diameter:
            return inside
        return inside & (-tolerance <= place.real) & (place.real <= self.span + tolerance)


class Line(Schema):
    """A polyline on the wall. Distances along it count from its first point."""

    points: list[Pair]
    closed: bool = False

    def vertices(self, wall: Wall) -> tuple[Polyline, FloatArray]:
        """Returns the points, with the first again if closed, and the distance along to each."""
        places = np.array([complex(*point) for point in self.points])
        if self.closed:
            places = np.append(places, places[-1] + wall.shortest_offset(places[0] - places[-1]))
        places = places[np.r_[True, np.abs(np.diff(places)) > 1e-6]]
        return places, np.r_[0, np.abs(np.diff(places)).cumsum()]

    def at(self, wall: Wall, along: FloatArray) -> Points:
        """Returns the places at distances along the line."""
        places, distances = self.vertices(wall)
        return np.interp(along, distances, places)

    def grid(self, wall: Wall, along: FloatArray, across: FloatArray) -> Points:
        """Returns a row of places for each distance along the line, `across` to its left."""
        tangents = self.at(wall, along + 0.01) - self.at(wall, along - 0.01)
        lefts = 1j * np.exp(1j * np.angle(tangents))[:, None]
        return self.at(wall, along)[:, None] + lefts * across

    def distance_to(self, wall: Wall, places: Points) -> FloatArray:
        """Returns the distance from each of an array of places to the line."""
        vertices, _ = self.vertices(wall)
        segments = np.diff(vertices)
        middles = vertices[:-1] + segments / 2
        chunks = np.array_split(places.ravel(), 1 + places.size * len(segments) // 10**6)
        offsets = (wall.shortest_offset(each[:, None] - middles) + segments / 2 for each in chunks)
        distances = [distance_to_segments(each, segments) for each in offsets]
        return np.concatenate(distances).reshape(places.shape)

    def length(self, wall: Wall) -> float:
        _, distances = self.vertices(wall)
        return float(distances[-1])


def distance_to_segments(offsets: Points, segments: Points) -> FloatArray:
    """Returns the distance from each of N places to the nearest of M segments.

    `offsets` (N x M) run from each segment's start to each place, and `segments` to its end.
    """
    fractions = (offsets / segments).real.clip(0, 1)
    return np.abs(offsets - fractions * segments).min(1)
