"""Calibrates the camera's intrinsics and its pose on the robot, from a printed chessboard."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.perception.camera_model import OPTICAL_AXES
from weldcrawler.settings.robot import Camera

COLUMNS = 9  # of inner corners
ROWS = 6
SQUARE_SIZE = 0.010  # m
MIN_VIEWS = 6  # besides the one on the wall
MAX_RMS_ERROR = 0.002  # image widths
MIN_TILT = math.radians(15)  # between the two views that differ most
MAX_MOUNT_ERROR = 0.04  # m between the measured and the described camera
MAX_YAW_OR_ROLL = 30  # degrees


def printable_sheet(axle_distance: float) -> str:
    """An A4 page as SVG, with the chessboard and the lines to stand the robot on.

    The front axle's line is `axle_distance` metres behind the board's middle.
    """
    side = SQUARE_SIZE * 1000  # the page is in mm
    centre_x = 105
    centre_y = 60
    left = centre_x - (COLUMNS + 1) * side / 2
    top = centre_y - (ROWS + 1) * side / 2
    axle = centre_y + axle_distance * 1000
    squares = (
        f'<rect x="{left + c * side}" y="{top + r * side}" width="{side}" height="{side}"/>'
        for r in range(ROWS + 1)
        for c in range(r % 2, COLUMNS + 1, 2)
    )
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="210mm" height="297mm"
 viewBox="0 0 210 297" font-family="sans-serif" font-size="4">
<rect width="210" height="297" fill="white"/>{"".join(squares)}
<path d="M5 {axle}H205M{centre_x} {centre_y + 50}V292" stroke="black" stroke-width="0.3"/>
<text x="8" y="{axle - 2}">Front wheels on this line</text>
<text x="108" y="290">Centre line</text>
<text x="55" y="12">Print at 100 %: the board is {(COLUMNS + 1) * side:.0f} mm wide.</text>
</svg>
"""


def board_distance(camera: Camera) -> float:
    """How far ahead of the robot's midpoint the board's middle lies: where the camera points."""
    return round(camera.x + camera.height / math.tan(math.radians(camera.pitch_deg)), 2)


def find_corners(image: ImageBGR) -> FloatArray | None:
    """The board's inner corners, row by row from the top left. None unless all are in view."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    found, points = cv2.findChessboardCornersSB(grey, (COLUMNS, ROWS), flags=cv2.CALIB_CB_ACCURACY)
    if not found:
        return None
    grid = points.reshape(ROWS, COLUMNS, 2)
    if grid[0, 0, 1] >= grid[-1, 0, 1]:  # the first row is the lowest
        grid = grid[::-1]
    if grid[0, 0, 0] >= grid[0, -1, 0]:  # the first column is on the right
        grid = grid[:, ::-1]
    return np.array(grid.reshape(-1, 2), np.float32)


def calibrate_camera(
    on_wall: FloatArray, tilted: Sequence[FloatArray], size: tuple[int, int], nominal: Camera
) -> tuple[dict[str, Any], float]:
    """Returns the calibration file's `camera` section, and the RMS error in pixels.

    `on_wall` holds the corners that the robot saw as it stood on the sheet, which give the
    camera's pose. `tilted` holds those of each other view.
    """
    if len(tilted) < MIN_VIEWS:
        raise InputError("board", f"seen in {len(tilted)} tilted views, and {MIN_VIEWS} are needed")
    views = [on_wall, *tilted]
    board = _corners_from_robot(nominal)
    error, matrix, distortion, rotation_vectors, translations = cv2.calibrateCamera(
        [board] * len(views), views, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    if error > MAX_RMS_ERROR * size[0]:
        raise InputError(
            "board", f"the fit is {error:.1f} px off; glue the board to something flat"
        )
    rotations = np.array([cv2.Rodrigues(vector)[0] for vector in rotation_vectors], float)
    normals = rotations[:, :, 2]
    if np.abs(normals @ normals.T).min() > math.cos(MIN_TILT):
        raise InputError("board", "the views are too alike; tilt it by 30° in several directions")
    mount = _mount(rotations[0], np.array(translations[0], float).ravel(), nominal)
    section = {
        "size": list(size),
        "focal": matrix.diagonal()[:2].round(2).tolist(),
        "centre": matrix[:2, 2].round(2).tolist(),
        "distortion": distortion.ravel().round(6).tolist(),
        "mount": {name: round(value, 4) for name, value in mount.items()},
    }
    return section, float(error)


def _corners_from_robot(nominal: Camera) -> FloatArray:
    """The inner corners as (x, y, z), from the point of the wall under the robot's midpoint."""
    row, column = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1)
    x = board_distance(nominal) + ((ROWS - 1) / 2 - row) * SQUARE_SIZE
    y = ((COLUMNS - 1) / 2 - column) * SQUARE_SIZE
    return np.column_stack([x, y, np.zeros_like(x)]).astype(np.float32)


def _mount(rotation: FloatArray, translation: FloatArray, nominal: Camera) -> dict[str, float]:
    """The camera's pose in robot.yaml's terms, from the board's pose in the camera's frame."""
    x, y, height = (-rotation.T @ translation).tolist()
    axes = rotation.T @ OPTICAL_AXES.T
    yaw = math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
    pitch = math.degrees(-math.asin(axes[2, 0]))
    roll = math.degrees(math.atan2(axes[2, 1], axes[2, 2]))
    distance = math.dist((x, y, height), (nominal.x, nominal.y, nominal.height))
    if distance > MAX_MOUNT_ERROR or max(abs(yaw), abs(roll)) > MAX_YAW_OR_ROLL:
        place = f"x {x:.3f}, y {y:.3f}, height {height:.3f} m, yaw {yaw:.0f}°"
        raise InputError("board", f"it puts the camera at {place}; check its place, and robot.yaml")
    return {"x": x, "y": y, "height": height, "pitch_deg": pitch, "yaw_deg": yaw, "roll_deg": roll}
