"""From the camera's pixels to metres on the wall."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, PanTiltState
from weldcrawler.perception.camera_model import camera_mount, ideal_lens
from weldcrawler.settings.robot import Robot


def stance(robot: Robot, curvature: float, heading: float) -> tuple[Floats, float]:
    """How the body sits on a shell: its axes in (u, v, out), and its midpoint's height.

    The body rolls with the front axle, and the rear axle pivots to keep all four wheels down.
    """
    wheels, cos, sin = robot.wheels, math.cos(heading), math.sin(heading)
    roll = wheels.roll(curvature, heading)
    c, s = math.cos(roll), math.sin(roll)
    axes = np.array([[cos, -sin * c, sin * s], [sin, cos * c, -cos * s], [0, s, c]])
    return axes, wheels.radius - wheels.sag(curvature, heading)


class WallProjector:
    def __init__(self, robot: Robot, diameter: float) -> None:
        self._robot = robot
        self._curvature = 2 / diameter if diameter else 0.0
        self.aim(PanTiltState(0))

    def aim(self, aim: PanTiltState) -> None:
        self.mount = camera_mount(self._robot, aim)

    def __call__(self, pixels: Floats, lens: CameraInfo, pose: Pose) -> Floats:
        """Where the rays through N x 2 `pixels` meet the wall, as u + iv."""
        if len(pixels) == 0:
            return np.zeros(0, complex)
        rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens.matrix, lens.distortion)
        axes, height = stance(self._robot, self._curvature, pose.heading)
        optics, (u, v, out) = axes @ self.mount.axes, axes @ self.mount.place
        du, dv, dout = optics[:, :2] @ rays.reshape(-1, 2).T + optics[:, 2:]
        dout = np.minimum(dout, -0.05)  # a ray above the horizon lands far away
        reach = -(out + height) / dout
        for _ in range(2):  # the shell falls away as a parabola in u
            reach = -(out + height + self._curvature * (u + reach * du) ** 2 / 2) / dout
        across = u + reach * du
        arc = across * (1 + (self._curvature * across) ** 2 / 6)
        return pose.place + arc + 1j * (v + reach * dv)


def on_flat_wall(pixels: Floats, size: tuple[int, int], robot: Robot) -> Floats:
    """N x 2 metres forward and left of the robot's midpoint."""
    places = WallProjector(robot, 0)(pixels, ideal_lens(robot.camera, size), Pose(0j, 0))
    return np.column_stack([places.real, places.imag])
