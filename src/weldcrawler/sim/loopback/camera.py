"""The loopback engine's camera, which renders its frames from the wall's canvas."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.loopback.canvas import PIXEL_SIZE, WallCanvas
from weldcrawler.sim.world import World

RAY_SPACING = 16  # pixels between the rays that are traced; those between are interpolated


class CameraRenderer:
    """Renders what the robot's camera sees of a flat picture of the wall."""

    def __init__(self, robot: Robot, world: World, canvas: WallCanvas) -> None:
        self.camera_info = ideal_camera_info(robot.camera, robot.camera.pixels)
        self._canvas = canvas
        as_mounted = robot.with_camera_pitched(world.conditions.pitch_error_deg)
        self._project = WallProjector(as_mounted, world.wall.diameter or 0)
        width, height = self.camera_info.size
        self._rays = np.stack(np.meshgrid(_ray_pixels(width), _ray_pixels(height)), -1)

    def __call__(self, pose: Pose) -> ImageBGR:
        """Returns the frame at a pose of the robot."""
        places = self._project(self._rays, self.camera_info, pose).reshape(self._rays.shape[:2])
        tile, corner = self._canvas.tile_around(places.mean())
        in_tile = (places - corner) / PIXEL_SIZE
        coarse_map = in_tile.astype(np.complex64)[..., None].view(np.float32)  # x and y
        full_map = cv2.resize(coarse_map, None, fx=RAY_SPACING, fy=RAY_SPACING)
        width, height = self.camera_info.size
        frame_map = full_map[RAY_SPACING:, RAY_SPACING:][:height, :width]
        return cv2.remap(tile, frame_map, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _ray_pixels(side: int) -> FloatArray:
    """Returns where rays cross one side of the frame.

    There is one more at each end, because `cv2.resize` does not extrapolate.
    """
    return (np.arange(-1, side / RAY_SPACING + 1) + 0.5) * RAY_SPACING - 0.5
