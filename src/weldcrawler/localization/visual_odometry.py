"""Measures wheel slip by how the plate moves in the camera's view.

Each keyframe is warped onto the one before by what the odometry says. What is left to track is
the slip, and the error of the camera's pitch. That error stretches the far part of the view more
than the near part, so the two can be told apart.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats, Image
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import (
    CameraInfo,
    Frame,
    MotionEstimate,
    PanTiltState,
    SeamView,
    SlipEstimate,
)
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

WIDTH, WINDOW = 160, 21  # pixels: of the picture that is tracked, and around each point
BAND = 25  # pixels; anything coarser is lighting
ALIKE = 0.95  # what may be left of a window's detail once it is matched; of noise, 1.3 is
STEP, FARTHEST = 0.03, 0.07  # m that the view moves between keyframes, and at the most
REST = 0.5  # s after which a robot that stands is checked for creep
ENOUGH = 8  # points that agree
AGREEMENT = 0.0015  # m
SCALE_ERROR = 0.02  # the most by which the camera's scale is mended
SCALE_PRIOR, SCALE_MEMORY = 0.5, 3.0  # m of driving that show it: at first, and at the most
CREEP_MEMORY = 10.0  # s
NUDGE = 0.01  # rad of pitch, to see what it does to each point
PITCH_PRIOR = 3e-4  # m²/rad² of evidence that the pitch is as calibrated

_GRID = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 8), np.linspace(0.08, 0.7, 5)), -1)
_CORNERS = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]])


class Keyframe(NamedTuple):
    detail: Image
    motion: MotionEstimate
    beads: Floats  # their chords, in the frame's pixels
    offset: complex


def _detail(image: Image) -> Image:
    """The plate's grain, without the lamp's glow, which travels with the camera."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if grey.shape[1] != WIDTH:
        size = WIDTH, round(grey.shape[0] * WIDTH / grey.shape[1])
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    fine = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1)
    return cv2.addWeighted(fine, 6, cv2.blur(fine, (BAND, BAND)), -6, 128, dtype=cv2.CV_8U)


def _pairs(places: Floats) -> Floats:
    return np.column_stack([places.real, places.imag]).astype(np.float32)


def _middle(values: Floats) -> complex:
    return complex(*np.sort([values.real, values.imag])[:, len(values) // 2])


class VisualOdometry:
    def __init__(self, robot: Robot, diameter: float, enabled: bool = True) -> None:
        self._enabled = enabled
        self._project = WallProjector(robot, diameter)
        self._nudged = WallProjector(robot.pitched(math.degrees(NUDGE)), diameter)
        self._lever = robot.camera.x + robot.camera.height / 2
        self._motions = PoseHistory()
        self._lens: CameraInfo | None = None
        self._view: SeamView | None = None
        self._frame: Frame | None = None  # waiting for its pose and its view
        self._key: Keyframe | None = None
        self._aimed = -math.inf
        self._scale_error, self._compared = 0.0, SCALE_PRIOR
        self._slip = SlipEstimate(-math.inf, 0j, 0.0)
        # m/s that gravity pulls the robot down by, standing and rolling, and the s that show it.
        self._creep, self._timed = [0j, 0j], [1.0, 1.0]
        self._moment, self._evidence = 0.0, PITCH_PRIOR  # their ratio is the pitch's error

    def on_lens(self, lens: CameraInfo, now: float) -> Iterator[SlipEstimate]:
        self._lens = lens
        return iter(())

    def on_aim(self, aim: PanTiltState, now: float) -> Iterator[SlipEstimate]:
        self._project.aim(aim)
        self._nudged.aim(aim)
        self._key, self._aimed = None, math.inf if any(aim.rates) else min(self._aimed, aim.stamp)
        return iter(())

    def on_frame(self, frame: Frame, now: float) -> Iterator[SlipEstimate]:
        self._frame = frame if self._enabled else None
        return self._check()

    def on_view(self, view: SeamView, now: float) -> Iterator[SlipEstimate]:
        self._view = view
        return self._check()

    def on_motion(self, motion: MotionEstimate, now: float) -> Iterator[SlipEstimate]:
        if not self._motions.add(motion):
            self._key = None
        return self._check()

    def _check(self) -> Iterator[SlipEstimate]:
        frame, view, lens, key = self._frame, self._view, self._lens, self._key
        if not (frame and view and lens and view.stamp == frame.stamp and view.size == lens.size):
            return
        if not (motion := self._motions.at(frame.stamp)):
            return
        self._frame, moved, driven = None, math.inf, 0.0
        if key:
            driven = abs(motion.pose.place - key.motion.pose.place)
            turned = math.remainder(motion.pose.heading - key.motion.pose.heading, math.tau)
            moved = driven + abs(turned) * self._lever
        due = moved >= STEP or not 0 <= frame.stamp - self._slip.stamp < REST
        if not due or view.frozen or frame.stamp < self._aimed:
            return
        seconds = min(max(frame.stamp - self._slip.stamp, 0), 2 * REST)
        rolling, checked = moved >= STEP, self._slip.checked
        new = Keyframe(
            _detail(frame.image),
            motion,
            view.chords,
            self._slip.offset + self._creep[rolling] * seconds,
        )
        miss = self._measure(key, new, lens) if key and moved < FARTHEST else None
        if key and miss is not None:
            step = motion.pose.place - key.motion.pose.place
            self._compare(new.offset + miss - key.offset, step)
            if trusted := abs(self._scale_error) < SCALE_ERROR:
                miss -= self._scale_error * step
            new = new._replace(offset=new.offset + miss)
            self._timed[rolling] = min(self._timed[rolling] + seconds, CREEP_MEMORY)
            self._creep[rolling] += 1j * miss.imag / self._timed[rolling]
            checked += driven * (rolling and trusted)
        elif moved < STEP / 30:  # a robot that stands is not moved on a guess
            new = new._replace(offset=self._slip.offset)
        # And it keeps its keyframe, so that noise does not add up.
        if not key or miss is None or moved + abs(new.offset - key.offset) >= STEP:
            self._key = new
        self._slip = SlipEstimate(frame.stamp, new.offset, checked)
        yield self._slip

    def _compare(self, slip: complex, step: complex) -> None:
        """Gravity does not act along u, so there the wheels give the camera its scale.

        If the two differ by much, either may be wrong.
        """
        if abs(step.real) > max(abs(step.imag), STEP / 2):
            self._compared = min(self._compared + abs(step.real), SCALE_MEMORY)
            error = slip.real / step.real
            self._scale_error += (error - self._scale_error) * abs(step.real) / self._compared

    def _measure(self, old: Keyframe, new: Keyframe, lens: CameraInfo) -> complex | None:
        """How much farther the robot went than was expected; None if the plate won't tell."""
        poses = [Pose(k.motion.pose.place + k.offset, k.motion.pose.heading) for k in (old, new)]
        scale = lens.size[0] / WIDTH
        corners = (_CORNERS * lens.size).astype(np.float32)
        to_old, to_new = (
            cv2.getPerspectiveTransform(
                _pairs(self._project(corners, lens, pose) - poses[0].place), corners / scale
            )
            for pose in poses
        )
        warp, size = to_new @ np.linalg.inv(to_old), old.detail.shape[::-1]
        points = (_GRID * size).reshape(-1, 1, 2).astype(np.float32)
        inside = np.abs(cv2.perspectiveTransform(points, warp)[:, 0] - np.divide(size, 2))
        usable = (inside < np.divide(size, 2) - WINDOW / 2).all(1)
        points = points[usable & _clear_of(old.beads / scale, points[:, 0])]
        if len(points) < ENOUGH:
            return None
        warped = cv2.warpPerspective(
            new.detail, warp, size, None, cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
            cv2.BORDER_REPLICATE,
        )  # fmt: skip
        tracked, status, left = cv2.calcOpticalFlowPyrLK(
            old.detail, warped, points, points.copy(), winSize=(WINDOW, WINDOW), maxLevel=1
        )
        x, y = points[:, 0].astype(int).T
        detail = cv2.blur(np.abs(old.detail - np.float32(128)), (WINDOW, WINDOW))[y, x]
        if (found := (status[:, 0] > 0) & (left[:, 0] < ALIKE * detail)).sum() < ENOUGH:
            return None
        before = points[found, 0] * scale
        after = cv2.perspectiveTransform(tracked[found], warp)[:, 0] * scale
        slips, nudged = (
            project(before, lens, poses[0]) - project(after, lens, poses[1])
            for project in (self._project, self._nudged)
        )
        return self._agreed(slips, (nudged - slips) / NUDGE)

    def _agreed(self, slips: Floats, by_pitch: Floats) -> complex | None:
        mended = slips + by_pitch * self._moment / self._evidence
        agree = np.abs(mended - _middle(mended)) < AGREEMENT
        if agree.sum() < max(ENOUGH, len(slips) / 2):
            return None
        slips, by_pitch = (x[agree] - x[agree].mean() for x in (slips, by_pitch))
        self._moment -= np.vdot(by_pitch, slips).real
        self._evidence += np.vdot(by_pitch, by_pitch).real
        return complex(mended[agree].mean())


def _clear_of(chords: Floats, points: Floats) -> Flags:
    """A bead stands proud of the plate, so it moves faster in the view."""
    if not len(chords):
        return np.ones(len(points), bool)
    reach = (WINDOW + np.hypot(*(chords[:, 0] - chords[:, 1]).T)) / 2
    return (np.linalg.norm(points[:, None] - chords.mean(1), axis=2) > reach).all(1)
