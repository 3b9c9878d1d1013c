"""Maps one frame's pixels to the wall and back."""

from __future__ import annotations

import cmath
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo
from weldcrawler.perception.camera_model import scaled_camera_info
from weldcrawler.perception.projection import WallProjector

MAX_RANGE = 0.4  # m from the robot, at which a view that reaches the horizon is cut off
PROBE = 0.001  # m over which the resolution is measured


class WallView(ABC):
    """How a picture lies on the wall. Places are in metres."""

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""

    @abstractmethod
    def resized(self, size: tuple[int, int]) -> WallView:
        """The same view in a picture of another size."""

    @abstractmethod
    def on_wall(self, pixels: FloatArray) -> Points:
        """The places that N x 2 pixels show."""

    @abstractmethod
    def pixels(self, places: Points) -> FloatArray:
        """The pixels that show these places: the inverse of `on_wall`."""

    @cached_property
    def border(self) -> Polyline:
        """Eight places on the picture's border, anticlockwise."""
        shares = np.array([[0, 1, 2, 2, 2, 1, 0, 0], [2, 2, 2, 1, 0, 0, 0, 1]]).T / 2
        return self.on_wall(shares * np.subtract(self.size, 1))

    def shows(self, places: Points) -> Mask:
        """Whether each place is in the frame."""
        pixels = self.pixels(places)
        inside = (pixels >= 0) & (pixels <= np.subtract(self.size, 1))
        return inside[..., 0] & inside[..., 1]

    def resolution(self, places: Points) -> FloatArray:
        """The longer side, in metres, of the pixel that shows each place."""
        here, *beside = self.pixels(np.add.outer([0, PROBE, 1j * PROBE], places))
        return PROBE / np.linalg.norm(beside - here, axis=-1).min(0).clip(1e-6)


@dataclass(frozen=True)
class CameraView(WallView):
    """The robot's view. Places are x + iy on the unrolled wall, with x ahead of the robot."""

    projector: WallProjector
    camera_info: CameraInfo
    heading: float  # of the robot, which says how a shell curves away under it

    @property
    def size(self) -> tuple[int, int]:
        return self.camera_info.size

    def resized(self, size: tuple[int, int]) -> CameraView:
        return replace(self, camera_info=scaled_camera_info(self.camera_info, size))

    def on_wall(self, pixels: FloatArray) -> Points:
        pixels = np.asarray(pixels, float).reshape(-1, 2)
        places = self.projector(pixels, self.camera_info, Pose(0j, self.heading))
        return places / cmath.rect(1, self.heading)

    def pixels(self, places: Points) -> FloatArray:
        on_wall = places * cmath.rect(1, self.heading)
        return self.projector.pixels(on_wall, self.camera_info, Pose(0j, self.heading))

    @property
    def outline(self) -> Polyline:
        """The border, cut off where it is too far from the robot."""
        return self.border / np.maximum(np.abs(self.border) / MAX_RANGE, 1)
