"""The weld strip: a bead and the plate beside it, straightened along its centreline, to scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.geometry import Pose

PIXEL_SIZE = 0.0002  # m
MIN_FLAW_PIXELS = 5  # of the camera's, across the smallest flaw that a report vouches for
MAX_FLAW_SIZE = 0.004  # m. Weld on which a flaw of this size would be missed is not inspected.
COARSEST_RESOLUTION = MAX_FLAW_SIZE / MIN_FLAW_PIXELS


@dataclass(frozen=True)
class WeldStrip:
    """A picture of one stretch of bead, and where it lies. Lengths are in metres.

    The centreline runs along the picture's middle row, with its left side at the top. A *strip
    coordinate* is a complex number: the distance along the centreline from the picture's left edge,
    plus i times the distance to its left.
    """

    jpeg: bytes
    centerline: Polyline  # evenly spaced, from the picture's left edge to its right one
    length: float
    width: float  # of the picture, across the bead
    bead_width: float
    resolution: float  # the size on the wall of the coarsest camera pixel that it was made from

    def placed(self, pose: Pose) -> WeldStrip:
        """The strip on the wall, if it was in the frame of a robot at this pose."""
        return replace(self, centerline=pose.on_wall(self.centerline))

    def coordinates_of(self, pixels: FloatArray) -> Points:
        """The strip coordinates of N x 2 pixels, which count from the picture's corner."""
        x, y = np.asarray(pixels, float).reshape(-1, 2).T * PIXEL_SIZE
        return x + 1j * (self.width / 2 - y)

    def corners_of(self, box: Sequence[float]) -> Points:
        """The strip coordinates of the corners of a box, which is x1, y1, x2, y2 in pixels."""
        x1, y1, x2, y2 = box
        return self.coordinates_of(np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]))

    def pixels_at(self, coordinates: Points, pixel_size: float = PIXEL_SIZE) -> FloatArray:
        """The inverse of `coordinates_of`."""
        return np.stack([coordinates.real, self.width / 2 - coordinates.imag], -1) / pixel_size

    def places_at(self, coordinates: Points) -> Points:
        """The places at these strip coordinates. Past its ends, the centreline runs straight on."""
        along = coordinates.real.clip(0, self.length)
        knots = np.linspace(0, self.length, len(self.centerline))
        directions = np.interp(along, knots, np.gradient(self.centerline))
        middles = np.interp(along, knots, self.centerline)
        return middles + directions / np.abs(directions) * (coordinates - along)

    def locate(self, places: Points) -> Points:
        """The strip coordinates of places near the strip: the inverse of `places_at`."""
        coordinates = np.full(places.shape, self.length / 2 + 0j)
        for _ in range(1 if len(self.centerline) == 2 else 3):  # each step slides along a tangent
            along = coordinates.real
            middles, lefts = self.places_at(np.array([along + 0j, along + 1j]))
            coordinates = along + (places - middles) * 1j / (lefts - middles)
        return coordinates

    def shows(self, places: Points, margin: float = 0) -> Mask:
        """Whether each place is in the picture, and at least `margin` from its edges."""
        return self.depth_of(self.locate(places)) >= margin

    def depth_of(self, coordinates: Points) -> FloatArray:
        """How far inside the picture's edges each strip coordinate is. Outside, it is negative."""
        along = np.minimum(coordinates.real, self.length - coordinates.real)
        return np.minimum(along, self.width / 2 - np.abs(coordinates.imag))


@dataclass(frozen=True)
class WeldStrips:
    """A strip for each bead in one camera frame. Places are in the robot's frame."""

    stamp: float
    view: Polyline  # the border of the wall that the frame shows, anticlockwise
    strips: list[WeldStrip]
    fault: FrameFault | None = None  # why the frame cannot count as inspected
