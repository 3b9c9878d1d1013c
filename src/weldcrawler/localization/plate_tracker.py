"""Tracks the plate's texture between two keyframes, to measure the odometry's error in between.

The new keyframe is warped onto the old one by what the odometry says, and optical flow finds what
is left. That is the slip, and the error of the camera's pitch. The pitch's error stretches the far
part of the view more than the near part, so the two can be told apart.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Mask, Points
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, PanTiltState
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

IMAGE_WIDTH = 160  # pixels that a frame is shrunk to
WINDOW_SIZE = 31  # pixels around each tracked point
LIGHTING_SIGMA = 4  # pixels; anything coarser is lighting
GRAIN_GAIN = 1200  # grey levels of a texture for each share of the light
MAX_RESIDUAL = 1.15  # of a window's contrast, once it is matched; pure noise leaves 1.3
MIN_INLIERS = 8  # points that agree on the slip
INLIER_TOLERANCE = 0.0015  # m
PITCH_STEP = 0.01  # rad, for the numerical derivative of each point's slip by the pitch
PITCH_PRIOR = 3e-4  # m²/rad² of evidence that the pitch is as calibrated

# In shares of the image's size: the points that are tracked, and those that fix a homography.
_GRID = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 8), np.linspace(0.08, 0.7, 5)), -1)
_CORNERS = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]])


class Keyframe(NamedTuple):
    """A frame that is ready for tracking, and the robot's pose at its capture."""

    texture: ImageGrey
    chords: FloatArray  # across the beads in view, in the full frame's pixels
    odometry: Pose
    slip: complex  # summed so far

    @property
    def pose(self) -> Pose:
        """The odometry's pose, corrected by the slip."""
        return Pose(self.odometry.place + self.slip, self.odometry.heading)


def plate_texture(image: ImageBGR) -> ImageGrey:
    """The plate's grain as a share of the light on it, which travels with the camera."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)  # paint's is under a level
    size = IMAGE_WIDTH, round(grey.shape[0] * IMAGE_WIDTH / grey.shape[1])
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA) + 1
    grain = cv2.GaussianBlur(grey, (5, 5), 0.8) / cv2.GaussianBlur(grey, (0, 0), LIGHTING_SIGMA)
    return cv2.addWeighted(grain, GRAIN_GAIN, grain, 0, 128 - GRAIN_GAIN, dtype=cv2.CV_8U)


class PlateTracker:
    """Measures the slip between keyframes, and learns the error of the camera's pitch."""

    def __init__(self, robot: Robot, diameter: float) -> None:
        self._projector = WallProjector(robot, diameter)
        self._pitched_projector = WallProjector(
            robot.with_camera_pitched(math.degrees(PITCH_STEP)), diameter
        )
        # The sums of a running least-squares fit. Their ratio is the pitch's error.
        self._pitch_numerator = 0.0
        self._pitch_denominator = PITCH_PRIOR

    def set_pan_tilt(self, pan_tilt: PanTiltState) -> None:
        self._projector.set_pan_tilt(pan_tilt)
        self._pitched_projector.set_pan_tilt(pan_tilt)

    def measure(self, old: Keyframe, new: Keyframe, camera_info: CameraInfo) -> complex | None:
        """How much farther the robot went than the poses say; None if too few points agree."""
        tracked = self._track(old, new, camera_info)
        if not tracked:
            return None
        before, after = tracked

        def slips_by(projector: WallProjector) -> Points:
            old_places = projector(before, camera_info, old.pose)
            return old_places - projector(after, camera_info, new.pose)

        slips = slips_by(self._projector)
        return self._consensus(slips, (slips_by(self._pitched_projector) - slips) / PITCH_STEP)

    def _track(
        self, old: Keyframe, new: Keyframe, camera_info: CameraInfo
    ) -> tuple[FloatArray, FloatArray] | None:
        """The pixels of the same points of plate in each full frame; None if there are too few."""
        scale = camera_info.size[0] / IMAGE_WIDTH
        size = old.texture.shape[::-1]
        wall_to_old = self._wall_to_texture(old.pose, old.pose.place, camera_info)
        wall_to_new = self._wall_to_texture(new.pose, old.pose.place, camera_info)
        old_to_new = wall_to_new @ np.linalg.inv(wall_to_old)

        points = (_GRID * size).reshape(-1, 1, 2).astype(np.float32)
        centre = np.divide(size, 2)
        from_centre = np.abs(cv2.perspectiveTransform(points, old_to_new)[:, 0] - centre)
        still_in_view = (from_centre < centre - WINDOW_SIZE / 2).all(1)
        points = points[still_in_view & _clear_of_beads(points[:, 0], old.chords / scale)]
        if len(points) < MIN_INLIERS:
            return None

        window = (WINDOW_SIZE, WINDOW_SIZE)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        warped = cv2.warpPerspective(
            new.texture, old_to_new, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        tracked, status, residual = cv2.calcOpticalFlowPyrLK(
            old.texture, warped, points, points.copy(), winSize=window, maxLevel=1
        )
        x, y = points[:, 0].astype(int).T
        contrast = cv2.blur(np.abs(old.texture - np.float32(128)), window)[y, x]
        found = (status[:, 0] > 0) & (residual[:, 0] < MAX_RESIDUAL * contrast)
        if found.sum() < MIN_INLIERS:
            return None
        after = cv2.perspectiveTransform(tracked[found], old_to_new)[:, 0]
        return points[found, 0] * scale, after * scale

    def _wall_to_texture(self, pose: Pose, origin: complex, camera_info: CameraInfo) -> FloatArray:
        """The homography from metres around `origin` to the pixels of a texture seen at a pose."""
        scale = camera_info.size[0] / IMAGE_WIDTH
        corners = (_CORNERS * camera_info.size).astype(np.float32)
        places = self._projector(corners, camera_info, pose) - origin
        on_wall = np.column_stack([places.real, places.imag]).astype(np.float32)
        return cv2.getPerspectiveTransform(on_wall, corners / scale)

    def _consensus(self, slips: Points, per_pitch: Points) -> complex | None:
        """The mean slip of the points that agree, which also refine the pitch's error.

        `per_pitch` is the derivative of each point's slip by the camera's pitch.
        """
        corrected = slips + per_pitch * self._pitch_numerator / self._pitch_denominator
        inliers = np.abs(corrected - _median(corrected)) < INLIER_TOLERANCE
        if inliers.sum() < max(MIN_INLIERS, len(slips) / 2):
            return None
        slips = slips[inliers] - slips[inliers].mean()
        per_pitch = per_pitch[inliers] - per_pitch[inliers].mean()
        self._pitch_numerator -= np.vdot(per_pitch, slips).real
        self._pitch_denominator += np.vdot(per_pitch, per_pitch).real
        return complex(corrected[inliers].mean())


def _median(values: Points) -> complex:
    """The upper median of each coordinate."""
    return complex(*np.sort([values.real, values.imag])[:, len(values) // 2])


def _clear_of_beads(points: FloatArray, chords: FloatArray) -> Mask:
    """Which points' windows hold no bead. A bead stands proud, so it moves faster in the view."""
    if not len(chords):
        return np.ones(len(points), bool)
    clearance = (WINDOW_SIZE + np.hypot(*(chords[:, 0] - chords[:, 1]).T)) / 2
    return (np.linalg.norm(points[:, None] - chords.mean(1), axis=2) > clearance).all(1)
