"""From the camera's pixels to metres on the wall."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.arrays import Floats
from weldcrawler.robot import Camera, Robot
from weldcrawler.signals import Lens, Pose


def ideal_lens(camera: Camera, size: tuple[int, int]) -> Lens:
    focal = camera.focal_length(size[0])
    matrix = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return Lens(size, np.array(matrix), np.zeros(5))


def stance(robot: Robot, curvature: float, heading: float) -> tuple[Floats, float]:
    """How the body sits on a shell: its axes in (u, v, out), and its midpoint's height.

    The body rolls with the front axle, and the rear axle pivots to keep all four wheels down.
    """
    wheels, cos, sin = robot.wheels, math.cos(heading), math.sin(heading)
    curvature /= 1 + curvature * wheels.radius  # of the surface that the hubs lie on
    sag = ((wheels.wheelbase * cos) ** 2 + (wheels.track * sin) ** 2) * curvature / 8
    roll = wheels.wheelbase / 2 * cos * sin * curvature
    c, s = math.cos(roll), math.sin(roll)
    axes = np.array([[cos, -sin * c, sin * s], [sin, cos * c, -cos * s], [0, s, c]])
    return axes, wheels.radius - sag


class Projector:
    def __init__(self, robot: Robot, diameter: float) -> None:
        self._robot = robot
        self._curvature = 2 / diameter if diameter else 0.0
        camera, pitch = robot.camera, math.radians(robot.camera.pitch_deg)
        cos, sin = math.cos(pitch), math.sin(pitch)
        self._mount = np.array([camera.x, 0, camera.height - robot.wheels.radius])
        # Columns: the image's right and down, and the optical axis, in the body's frame.
        self._optics = np.array([[0, -sin, cos], [-1, 0, 0], [0, -cos, -sin]])

    def __call__(self, pixels: Floats, lens: Lens, pose: Pose) -> Floats:
        """Where the rays through N x 2 `pixels` meet the wall, as u + iv."""
        if len(pixels) == 0:
            return np.zeros(0, complex)
        rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens.matrix, lens.distortion)
        axes, height = stance(self._robot, self._curvature, pose.heading)
        optics, (u, v, out) = axes @ self._optics, axes @ self._mount
        du, dv, dout = optics[:, :2] @ rays.reshape(-1, 2).T + optics[:, 2:]
        dout = np.minimum(dout, -0.05)  # a ray above the horizon lands far away
        reach = -(out + height) / dout
        for _ in range(2):  # the shell falls away as a parabola in u
            reach = -(out + height + self._curvature * (u + reach * du) ** 2 / 2) / dout
        return pose.place + (u + reach * du) + 1j * (v + reach * dv)


def on_flat_wall(pixels: Floats, size: tuple[int, int], robot: Robot) -> Floats:
    """N x 2 metres forward and left of the robot's midpoint."""
    places = Projector(robot, 0)(pixels, ideal_lens(robot.camera, size), Pose(0j, 0))
    return np.column_stack([places.real, places.imag])
