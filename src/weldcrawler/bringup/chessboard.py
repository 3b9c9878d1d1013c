"""Finds the camera's lens from views of a printed board, and its mount from one on the wall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.errors import InputError
from weldcrawler.perception.camera_model import OPTICAL
from weldcrawler.settings.robot import Camera

COLUMNS, ROWS, SQUARE = 9, 6, 0.010  # inner corners, and metres
MIN_VIEWS, MAX_ERROR, MIN_TILT = 6, 0.002, math.radians(15)  # the error in image widths


def sheet(ahead: float) -> str:
    """An A4 page as SVG, with the robot's centre line, and its front axle `ahead` of the board."""
    side, middle, centre = SQUARE * 1000, 105, 60
    left, top = middle - (COLUMNS + 1) * side / 2, centre - (ROWS + 1) * side / 2
    axle = centre + ahead * 1000
    squares = (
        f'<rect x="{left + c * side}" y="{top + r * side}" width="{side}" height="{side}"/>'
        for r in range(ROWS + 1)
        for c in range(r % 2, COLUMNS + 1, 2)
    )
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="210mm" height="297mm"
 viewBox="0 0 210 297" font-family="sans-serif" font-size="4">
<rect width="210" height="297" fill="white"/>{"".join(squares)}
<path d="M5 {axle}H205M{middle} {centre + 50}V292" stroke="black" stroke-width="0.3"/>
<text x="8" y="{axle - 2}">Front wheels on this line</text>
<text x="108" y="290">Centre line</text>
<text x="55" y="12">Print at 100 %: the board is {(COLUMNS + 1) * side:.0f} mm wide.</text>
</svg>
"""


def aimed_at(camera: Camera) -> float:
    """How far ahead of the robot's midpoint the board's middle is to lie."""
    return round(camera.x + camera.height / math.tan(math.radians(camera.pitch_deg)), 2)


def corners(image: Image) -> Floats | None:
    """Row by row, from the top left."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    found, points = cv2.findChessboardCornersSB(grey, (COLUMNS, ROWS), flags=cv2.CALIB_CB_ACCURACY)
    if not found:
        return None
    grid = points.reshape(ROWS, COLUMNS, 2)
    grid = grid[:: 1 if grid[0, 0, 1] < grid[-1, 0, 1] else -1]
    return grid[:, :: 1 if grid[0, 0, 0] < grid[0, -1, 0] else -1].reshape(-1, 2).copy()


def find_optics(
    on_wall: Floats, others: Sequence[Floats], size: tuple[int, int], nominal: Camera
) -> tuple[dict[str, Any], float]:
    """The calibration's camera section, and the RMS error in pixels."""
    if len(others) < MIN_VIEWS:
        raise InputError("board", f"seen in {len(others)} tilted views, and {MIN_VIEWS} are needed")
    row, column = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1)
    x = aimed_at(nominal) + ((ROWS - 1) / 2 - row) * SQUARE
    board = np.c_[x, ((COLUMNS - 1) / 2 - column) * SQUARE, 0 * x].astype(np.float32)
    views = [on_wall, *others]
    error, matrix, distortion, turns, shifts = cv2.calibrateCamera(
        [board] * len(views), views, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    if error > MAX_ERROR * size[0]:
        raise InputError(
            "board", f"the fit is {error:.1f} px off; glue the board to something flat"
        )
    to_camera = [cv2.Rodrigues(turn)[0] for turn in turns]
    normals = np.array([turn[:, 2] for turn in to_camera])
    if np.abs(normals @ normals.T).min() > math.cos(MIN_TILT):
        raise InputError("board", "the views are too alike; tilt it by 30° in several directions")
    x, y, height = (-to_camera[0].T @ shifts[0].ravel()).tolist()
    body = to_camera[0].T @ OPTICAL.T
    angles = math.atan2(body[1, 0], body[0, 0]), -math.asin(body[2, 0]), math.atan2(*body[2, 1:])
    yaw, pitch, roll = map(math.degrees, angles)
    if (
        math.dist((x, y, height), (nominal.x, nominal.y, nominal.height)) > 0.04
        or max(abs(yaw), abs(roll)) > 30
    ):
        place = f"x {x:.3f}, y {y:.3f}, height {height:.3f} m, yaw {yaw:.0f}°"
        raise InputError("board", f"it puts the camera at {place}; check its place, and robot.yaml")
    mount = {"x": x, "y": y, "height": height, "pitch_deg": pitch, "yaw_deg": yaw, "roll_deg": roll}
    return {
        "size": list(size),
        "focal": matrix.diagonal()[:2].round(2).tolist(),
        "centre": matrix[:2, 2].round(2).tolist(),
        "distortion": distortion.ravel().round(6).tolist(),
        "mount": {name: round(value, 4) for name, value in mount.items()},
    }, float(error)
