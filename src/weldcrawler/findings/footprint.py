"""What one frame shows of the wall: which part, how finely, and where a box in it lies."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats, Image
from weldcrawler.core.signals import CameraInfo, MotionEstimate
from weldcrawler.perception.projection import WallProjector, stance
from weldcrawler.settings.robot import Robot

# The surface model loses a flaw under this many pixels, or this share of the frame's width.
FLAW_PIXELS, FLAW_SHARE = 3, 0.01
COARSEST = 0.004  # m. Wall on which a flaw of this size would be lost does not count.
PATCH_PIXEL, PATCH_REACH = 0.0005, 0.11  # m; the second from its middle
CELL = 16  # pixels of a patch between those that are projected exactly
ROWS = 25  # at which the resolution is worked out


def inset(outlines: Floats, places: Floats, reach: Floats | complex = 0j) -> Floats:
    """How far each place, and all within `reach` either way of it, is inside its outline.

    Outlines run anticlockwise. One that is not convex counts for less than it holds.
    """
    sides = np.roll(outlines, -1, -1) - outlines
    turn = sides.conj() / np.maximum(np.abs(sides), 1e-9)
    inside = ((places[..., None] - outlines) * turn).imag
    return (inside - np.abs((np.asarray(reach)[..., None] * turn).imag)).min(-1)


@dataclass(frozen=True)
class FrameFootprint:
    """A frame's geometry."""

    robot: Robot
    curvature: float
    project: WallProjector
    lens: CameraInfo
    motion: MotionEstimate  # in the map frame

    def on_wall(self, pixels: Floats) -> Floats:
        return self.project(np.asarray(pixels, float).reshape(-1, 2), self.lens, self.motion.pose)

    def flaws(self, pixels: Floats) -> Floats:
        """The smallest flaw that would show at each of N x 2 pixels, in metres."""
        step = max(FLAW_PIXELS, FLAW_SHARE * self.lens.size[0])
        steps = np.array([(0, 0), (step, 0), (0, step)])[:, None]
        here, *beside = self.on_wall(pixels + steps).reshape(3, -1)
        return np.abs(beside - here).max(0)

    @cached_property
    def _rows(self) -> tuple[Floats, float]:
        """Those that resolve the wall well enough, from the bottom, and the flaw in the worst."""
        width, height = self.lens.size
        y = np.linspace(height - 1, 0, ROWS)
        grid = np.stack(np.meshgrid(np.linspace(0, width - 1, 3), y), -1).reshape(-1, 2)
        flaws = self.flaws(grid).reshape(ROWS, 3).max(1)
        fine: Flags = flaws <= COARSEST
        return (y[fine], flaws[fine].max()) if fine.sum() > 1 else (y, flaws.max())

    @property
    def flaw(self) -> float:
        """The smallest that shows everywhere within the outline."""
        return float(self._rows[1])

    @cached_property
    def _border(self) -> Floats:
        right, (bottom, top) = self.lens.size[0] - 1, self._rows[0][[0, -1]]
        x, y = np.array([[0, 1, 2, 2, 2, 1, 0, 0], [0, 0, 0, 1, 2, 2, 2, 1]]) / 2
        border = self.on_wall(np.column_stack([x * right, bottom + y * (top - bottom)]))
        if self.flaw <= COARSEST:
            return border
        away = border - self.motion.pose.place  # it may reach the horizon, and counts for nothing
        return self.motion.pose.place + away / np.maximum(np.abs(away) / 0.4, 1)

    @property
    def middle(self) -> complex:
        return complex(self._border.mean())

    @property
    def outline(self) -> Floats:
        """Of the usable part, about its middle."""
        return (self._border - self.middle).astype(np.complex64)

    def holds(self, places: Floats) -> Flags:
        return inset(self.outline, places - self.middle) > -0.02

    def pixels(self, places: Floats) -> Floats:
        """The inverse of `on_wall`."""
        pose, mount = self.motion.pose, self.project.mount
        axes, height = stance(self.robot, self.curvature, pose.heading)
        away = (places - pose.place).ravel()
        wall = np.column_stack([away.real, away.imag, -height - self.curvature * away.real**2 / 2])
        seen, still = (wall @ axes - mount.place) @ mount.axes, np.zeros(3)
        found = cv2.projectPoints(seen, still, still, self.lens.matrix, self.lens.distortion)[0]
        return found.reshape(*places.shape, 2)

    def patch(self, image: Image) -> Image:
        """The frame as if from straight above its middle, with the robot heading to the right."""
        facing = cmath.rect(1, self.motion.pose.heading)
        corners = self.outline / facing
        halves = np.minimum([np.abs(corners.real).max(), np.abs(corners.imag).max()], PATCH_REACH)
        cells = np.ceil(halves / PATCH_PIXEL / CELL).astype(int) + 1
        x, y = ((np.arange(2 * n) - n + 0.5) * CELL * PATCH_PIXEL for n in cells)
        coarse = self.pixels(self.middle + facing * (x - 1j * y[:, None])).astype(np.float32)
        fine = cv2.resize(coarse, None, fx=CELL, fy=CELL)[CELL:-CELL, CELL:-CELL]
        return cv2.remap(image, fine, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
