"""What the camera sees of the canvas."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.loopback.canvas import PIXEL, Canvas
from weldcrawler.sim.world import World

STRIDE = 16  # pixels between the rays that are traced; those between are interpolated


class Camera:
    def __init__(self, robot: Robot, world: World, canvas: Canvas) -> None:
        self.lens, self._canvas = ideal_lens(robot.camera, robot.camera.pixels), canvas
        mounted = robot.pitched(world.conditions.pitch_error_deg)
        self._project = WallProjector(mounted, world.wall.diameter or 0)
        # One ray more on each side, because `cv2.resize` does not extrapolate.
        x, y = ((np.arange(-1, side / STRIDE + 1) + 0.5) * STRIDE - 0.5 for side in self.lens.size)
        self._rays = np.stack(np.meshgrid(x, y), -1)

    def __call__(self, pose: Pose) -> Image:
        places = self._project(self._rays, self.lens, pose).reshape(self._rays.shape[:2])
        square, corner = self._canvas.around(places.mean())
        coarse = ((places - corner) / PIXEL).astype(np.complex64)[..., None].view(np.float32)
        width, height = self.lens.size
        where = cv2.resize(coarse, None, fx=STRIDE, fy=STRIDE)[STRIDE:, STRIDE:][:height, :width]
        return cv2.remap(square, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
