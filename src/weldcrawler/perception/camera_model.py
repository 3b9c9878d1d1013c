"""Where the camera is on the robot, and what its lens does when it has no calibration."""

from __future__ import annotations

import math

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.signals import CameraInfo, CameraMount, PanTiltState
from weldcrawler.settings.robot import Camera, Robot

# Columns: the image's right and down, and the optical axis, of a camera that looks ahead.
OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def _about(axis: int, angle: float) -> Floats:
    turn, a, b = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    turn[a, a] = turn[b, b] = math.cos(angle)
    turn[b, a], turn[a, b] = math.sin(angle), -math.sin(angle)
    return turn


def camera_mount(robot: Robot, aim: PanTiltState) -> CameraMount:
    camera = robot.camera
    yaw, pitch, roll = map(math.radians, (camera.yaw_deg, camera.pitch_deg, camera.roll_deg))
    rest, axes = (
        _about(2, yaw + pan) @ _about(1, pitch + tilt) @ _about(0, roll) @ OPTICAL
        for pan, tilt in ((0, 0), (aim.pan, aim.tilt))
    )
    lens = np.array([camera.x, camera.y, camera.height - robot.wheels.radius])
    return CameraMount(aim.stamp, lens + camera.arm * (axes - rest)[:, 2], axes)


def quaternion(axes: Floats) -> Floats:
    """x, y, z, w of a rotation matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    outer = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    return np.linalg.eigh(outer)[1][:, -1]


def ideal_lens(camera: Camera, size: tuple[int, int]) -> CameraInfo:
    focal = camera.focal_length(size[0])
    matrix = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return CameraInfo(size, np.array(matrix), np.zeros(5))
