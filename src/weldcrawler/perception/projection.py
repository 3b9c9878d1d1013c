"""Projects the camera's pixels onto the wall, in metres."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, PanTiltState
from weldcrawler.perception.camera_model import camera_mount, ideal_camera_info
from weldcrawler.settings.robot import Robot


def body_pose(robot: Robot, curvature: float, heading: float) -> tuple[FloatArray, float]:
    """The body's pose on a curved shell: its axes in (u, v, out), and its midpoint's height.

    The body rolls with the front axle, and the rear axle pivots to keep all four wheels down.
    """
    wheels = robot.wheels
    cos = math.cos(heading)
    sin = math.sin(heading)
    roll = wheels.roll(curvature, heading)
    cos_roll = math.cos(roll)
    sin_roll = math.sin(roll)
    axes = np.array(
        [
            [cos, -sin * cos_roll, sin * sin_roll],
            [sin, cos * cos_roll, -cos * sin_roll],
            [0, sin_roll, cos_roll],
        ]
    )
    return axes, wheels.radius - wheels.sag(curvature, heading)


class WallProjector:
    """Projects pixels onto a cylindrical wall of this diameter, or onto a flat one for 0."""

    def __init__(self, robot: Robot, diameter: float) -> None:
        self._robot = robot
        self._curvature = 2 / diameter if diameter else 0.0
        self.set_pan_tilt(PanTiltState(0))

    def set_pan_tilt(self, pan_tilt: PanTiltState) -> None:
        self.mount = camera_mount(self._robot, pan_tilt)

    def __call__(self, pixels: FloatArray, camera_info: CameraInfo, pose: Pose) -> Points:
        """Where the rays through N x 2 `pixels` meet the wall, as u + iv."""
        if len(pixels) == 0:
            return np.zeros(0, complex)
        rays = cv2.undistortPoints(
            pixels.reshape(-1, 1, 2), camera_info.matrix, camera_info.distortion
        )
        axes, height = body_pose(self._robot, self._curvature, pose.heading)
        optics = axes @ self.mount.axes
        (u, v, out) = axes @ self.mount.place
        du, dv, dout = optics[:, :2] @ rays.reshape(-1, 2).T + optics[:, 2:]
        dout = np.minimum(dout, -0.05)  # a ray above the horizon lands far away
        reach = -(out + height) / dout
        for _ in range(2):  # the shell falls away as a parabola in u
            reach = -(out + height + self._curvature * (u + reach * du) ** 2 / 2) / dout
        across = u + reach * du
        arc = across * (1 + (self._curvature * across) ** 2 / 6)
        return pose.place + arc + 1j * (v + reach * dv)

    def pixels(self, places: Points, camera_info: CameraInfo, pose: Pose) -> FloatArray:
        """The pixels that show these places on the wall, with x and y along a new last axis."""
        axes, height = body_pose(self._robot, self._curvature, pose.heading)
        away = (places - pose.place).ravel()
        across = away.real * (1 - (self._curvature * away.real) ** 2 / 6)
        wall = np.column_stack([across, away.imag, -height - self._curvature * across**2 / 2])
        from_camera = (wall @ axes - self.mount.place) @ self.mount.axes
        zero = np.zeros(3)
        found, _ = cv2.projectPoints(
            from_camera, zero, zero, camera_info.matrix, camera_info.distortion
        )
        return found.reshape(*places.shape, 2)


def on_flat_wall(pixels: FloatArray, size: tuple[int, int], robot: Robot) -> FloatArray:
    """Projects pixels onto a flat wall: N x 2 metres forward and left of the robot's middle."""
    places = WallProjector(robot, 0)(pixels, ideal_camera_info(robot.camera, size), Pose(0j, 0))
    return np.column_stack([places.real, places.imag])
