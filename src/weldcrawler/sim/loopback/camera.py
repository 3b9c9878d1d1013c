"""The loopback engine's camera, which renders its frames from the wall's canvas."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, Polyline
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.defects import defect_patch
from weldcrawler.sim.loopback.canvas import PIXEL_SIZE, WallCanvas, fill_polygon
from weldcrawler.sim.world import Defect, Seam, World

RAY_SPACING = 16  # pixels between the rays that are traced; those between are interpolated
DEFECT_RANGE = 0.2  # m from the middle of the view, within which a defect may show


class CameraRenderer:
    """Renders what the robot's camera sees of a flat picture of the wall."""

    def __init__(self, robot: Robot, world: World, canvas: WallCanvas) -> None:
        self.camera_info = ideal_camera_info(robot.camera, robot.camera.pixels)
        self._canvas = canvas
        self._wall = world.wall
        self._defects = [_outline(world, s, defect) for s in world.seams for defect in s.defects]
        self._defect_places = np.array([outline[0] for outline, _ in self._defects], complex)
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
        image = cv2.remap(tile, frame_map, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        self._paint_defects(image, pose, places.mean())
        return image

    def _paint_defects(self, image: ImageBGR, pose: Pose, middle: complex) -> None:
        """They are painted on the frame, since the canvas is too coarse for small ones."""
        offsets = self._wall.shortest_offset(self._defect_places - middle)
        for n in np.flatnonzero(np.abs(offsets) < DEFECT_RANGE):
            outline, grey = self._defects[n]
            places = outline - outline[0] + middle + offsets[n]
            fill_polygon(image, self._project.pixels(places, self.camera_info, pose), grey)


def _outline(world: World, seam: Seam, defect: Defect) -> tuple[Polyline, float]:
    """Returns a defect's outline on the wall, and its grey level."""
    patch = defect_patch(defect, seam)
    grid = seam.grid(world.wall, patch.along, patch.across)
    return np.r_[grid[:, 0], grid[::-1, -1]], patch.grey


def _ray_pixels(side: int) -> FloatArray:
    """Returns where rays cross one side of the frame.

    There is one more at each end, because `cv2.resize` does not extrapolate.
    """
    return (np.arange(-1, side / RAY_SPACING + 1) + 0.5) * RAY_SPACING - 0.5
