"""A frame's footprint on the wall, and the smallest flaw that the frame resolves there."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, Mask, Points, Polyline
from weldcrawler.core.signals import CameraInfo, MotionEstimate
from weldcrawler.perception.projection import WallProjector, body_pose
from weldcrawler.settings.robot import Robot

# The surface model misses a flaw that is smaller than either of these.
MIN_FLAW_PIXELS = 3
MIN_FLAW_SHARE = 0.01  # of the frame's width

MAX_FLAW_SIZE = 0.004  # m. Wall on which a flaw of this size would be missed is not inspected.
SAMPLED_ROWS = 25  # of a frame, at which its resolution is worked out
MAX_COARSE_RANGE = 0.4  # m from the robot, at which the outline of a coarse frame is cut off
EDGE_TOLERANCE = 0.02  # m outside the outline that still count as in view

# A patch is a frame as if seen from straight above. The report stitches patches into strips.
PATCH_PIXEL_SIZE = 0.0005  # m
PATCH_HALF_SIDE = 0.11  # m
PATCH_CELL = 16  # pixels between those that are projected exactly


def distance_inside(outlines: Points, places: Points, extent: Points | complex = 0j) -> FloatArray:
    """How far each place, and the line `extent` to either side of it, is inside its outline.

    Outlines run anticlockwise. One that is not convex counts for less than it holds.
    """
    sides = np.roll(outlines, -1, -1) - outlines
    rotation = sides.conj() / np.maximum(np.abs(sides), 1e-9)
    inside = ((places[..., None] - outlines) * rotation).imag
    return (inside - np.abs((np.asarray(extent)[..., None] * rotation).imag)).min(-1)


class _UsableRows(NamedTuple):
    """The image rows that resolve the wall finely enough; or all, if hardly any do."""

    bottom: float
    top: float
    smallest_flaw: float  # m, in the coarsest of them


@dataclass(frozen=True)
class FrameFootprint:
    """Maps one frame's pixels to the wall and back."""

    robot: Robot
    curvature: float
    projector: WallProjector
    camera_info: CameraInfo
    motion: MotionEstimate  # in the map frame

    def on_wall(self, pixels: FloatArray) -> Points:
        """The places on the map that N x 2 pixels show."""
        return self.projector(
            np.asarray(pixels, float).reshape(-1, 2), self.camera_info, self.motion.pose
        )

    def smallest_flaws_at(self, pixels: FloatArray) -> FloatArray:
        """The smallest flaw that would show at each of N x 2 pixels, in metres."""
        step = max(MIN_FLAW_PIXELS, MIN_FLAW_SHARE * self.camera_info.size[0])
        steps = np.array([(0, 0), (step, 0), (0, step)])[:, None]
        here, *beside = self.on_wall(pixels + steps).reshape(3, -1)
        return np.abs(beside - here).max(0)

    @cached_property
    def _usable_rows(self) -> _UsableRows:
        width, height = self.camera_info.size
        y = np.linspace(height - 1, 0, SAMPLED_ROWS)
        grid = np.stack(np.meshgrid(np.linspace(0, width - 1, 3), y), -1).reshape(-1, 2)
        flaws = self.smallest_flaws_at(grid).reshape(SAMPLED_ROWS, 3).max(1)
        fine = flaws <= MAX_FLAW_SIZE
        if fine.sum() > 1:
            y = y[fine]
            flaws = flaws[fine]
        return _UsableRows(y[0], y[-1], float(flaws.max()))

    @property
    def smallest_flaw(self) -> float:
        """The smallest flaw that shows everywhere within the outline, in metres."""
        return self._usable_rows.smallest_flaw

    @cached_property
    def _border(self) -> Polyline:
        right = self.camera_info.size[0] - 1
        bottom, top, _ = self._usable_rows
        x = np.array([0, 1, 2, 2, 2, 1, 0, 0]) / 2
        y = np.array([0, 0, 0, 1, 2, 2, 2, 1]) / 2
        border = self.on_wall(np.column_stack([x * right, bottom + y * (top - bottom)]))
        if self.smallest_flaw <= MAX_FLAW_SIZE:
            return border
        away = border - self.motion.pose.place  # a coarse frame may reach the horizon
        return self.motion.pose.place + away / np.maximum(np.abs(away) / MAX_COARSE_RANGE, 1)

    @property
    def middle(self) -> complex:
        """The middle of the outline, on the map."""
        return complex(self._border.mean())

    @property
    def outline(self) -> Polyline:
        """The border of the frame's usable part, relative to its middle."""
        return (self._border - self.middle).astype(np.complex64)

    def contains(self, places: Points) -> Mask:
        """Whether each place is in view."""
        return distance_inside(self.outline, places - self.middle) > -EDGE_TOLERANCE

    def pixels(self, places: Points) -> FloatArray:
        """The pixels that show these places: the inverse of `on_wall`."""
        pose = self.motion.pose
        mount = self.projector.mount
        axes, height = body_pose(self.robot, self.curvature, pose.heading)
        away = (places - pose.place).ravel()
        wall = np.column_stack([away.real, away.imag, -height - self.curvature * away.real**2 / 2])
        from_camera = (wall @ axes - mount.place) @ mount.axes
        zero = np.zeros(3)
        found, _ = cv2.projectPoints(
            from_camera, zero, zero, self.camera_info.matrix, self.camera_info.distortion
        )
        return found.reshape(*places.shape, 2)

    def patch(self, image: ImageBGR) -> ImageBGR:
        """The frame as if from straight above its middle, with the robot heading to the right."""
        facing = cmath.rect(1, self.motion.pose.heading)
        corners = self.outline / facing
        extent = [np.abs(corners.real).max(), np.abs(corners.imag).max()]
        half_sides = np.minimum(extent, PATCH_HALF_SIDE)
        cells = np.ceil(half_sides / PATCH_PIXEL_SIZE / PATCH_CELL).astype(int) + 1
        x, y = ((np.arange(2 * n) - n + 0.5) * PATCH_CELL * PATCH_PIXEL_SIZE for n in cells)
        coarse = self.pixels(self.middle + facing * (x - 1j * y[:, None])).astype(np.float32)
        fine = cv2.resize(coarse, None, fx=PATCH_CELL, fy=PATCH_CELL)
        fine = fine[PATCH_CELL:-PATCH_CELL, PATCH_CELL:-PATCH_CELL]
        return cv2.remap(image, fine, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
