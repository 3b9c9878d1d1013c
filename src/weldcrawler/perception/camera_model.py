"""The camera's pose on the robot, and its intrinsics when it has no calibration."""

from __future__ import annotations

import math

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.signals import CameraInfo, CameraMount, PanTiltState
from weldcrawler.settings.robot import Camera, Robot

# Columns: the image's right and down, and the optical axis, of a camera that looks ahead.
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def _rotation(axis: int, angle: float) -> FloatArray:
    """The matrix that turns by `angle` about x, y or z, given as 0, 1 or 2."""
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first] = math.sin(angle)
    matrix[first, second] = -math.sin(angle)
    return matrix


def camera_mount(robot: Robot, pan_tilt: PanTiltState) -> CameraMount:
    """The camera's position and optical axes in the robot's frame, at this pan and tilt."""
    camera = robot.camera
    yaw, pitch, roll = map(math.radians, (camera.yaw_deg, camera.pitch_deg, camera.roll_deg))

    def axes_at(pan: float, tilt: float) -> FloatArray:
        return (
            _rotation(2, yaw + pan) @ _rotation(1, pitch + tilt) @ _rotation(0, roll) @ OPTICAL_AXES
        )

    axes = axes_at(pan_tilt.pan, pan_tilt.tilt)
    at_rest = np.array([camera.x, camera.y, camera.height - robot.wheels.radius])
    swing = camera.arm * (axes - axes_at(0, 0))[:, 2]
    return CameraMount(pan_tilt.stamp, at_rest + swing, axes)


def quaternion(axes: FloatArray) -> FloatArray:
    """Converts a rotation matrix to a quaternion: x, y, z, w."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    outer = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    return np.linalg.eigh(outer)[1][:, -1]


def scaled_camera_info(camera_info: CameraInfo, size: tuple[int, int]) -> CameraInfo:
    """The intrinsics for frames of the same view that have another size."""
    across, down = np.divide(size, camera_info.size)
    scaling = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    return CameraInfo(size, scaling @ camera_info.matrix, camera_info.distortion, camera_info.stamp)


def ideal_camera_info(camera: Camera, size: tuple[int, int]) -> CameraInfo:
    """The intrinsics of a centred pinhole camera with no distortion, for frames of `size`."""
    focal = camera.focal_length(size[0])
    matrix = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return CameraInfo(size, np.array(matrix), np.zeros(5))
