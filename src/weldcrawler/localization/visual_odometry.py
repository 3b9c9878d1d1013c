"""The visual odometry stage: measures wheel slip by how the plate moves in the camera's view.

It takes a keyframe after every few centimetres, and tracks the plate from the one before. Where
that fails, it carries on with the downhill creep that it has learnt.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import (
    CameraInfo,
    Frame,
    MotionEstimate,
    PanTiltState,
    SeamView,
    SlipEstimate,
)
from weldcrawler.localization.plate_tracker import Keyframe, PlateTracker, plate_texture
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.settings.robot import Robot

KEYFRAME_SPACING = 0.03  # m that the view moves between keyframes
MAX_KEYFRAME_SPACING = 0.07  # m beyond which two cannot be tracked
REST_PERIOD = 0.5  # s after which a robot that stands is checked for creep
MAX_SCALE_ERROR = 0.02  # between the camera and the wheels, for the camera to be trusted
MIN_SCALE_WINDOW = 0.5  # m of driving that the scale's error is averaged over at first
MAX_SCALE_WINDOW = 3.0  # m
MAX_CREEP_WINDOW = 10.0  # s


@dataclass
class _Creep:
    """A running mean of the velocity at which gravity pulls the robot down the wall."""

    velocity: complex = 0j
    window: float = 1.0  # s that it is averaged over

    def update(self, error: complex, seconds: float) -> None:
        """Takes in by how much the slip over `seconds` differed from the predicted one."""
        self.window = min(self.window + seconds, MAX_CREEP_WINDOW)
        self.velocity += 1j * error.imag / self.window


class VisualOdometry:
    """Pairs each frame with its pose and its beads, and sums the slip from keyframe to keyframe."""

    def __init__(self, robot: Robot, diameter: float, enabled: bool = True) -> None:
        self._enabled = enabled
        self._tracker = PlateTracker(robot, diameter)
        self._lever = robot.camera.x + robot.camera.height / 2  # m that the view moves per radian
        self._motions = PoseHistory()
        self._camera_info: CameraInfo | None = None
        self._view: SeamView | None = None
        self._frame: Frame | None = None  # waiting for its pose and its view
        self._keyframe: Keyframe | None = None
        self._still_since = -math.inf  # when the pan-tilt stopped moving
        self._scale_error = 0.0
        self._scale_window = MIN_SCALE_WINDOW
        self._standing_creep = _Creep()
        self._rolling_creep = _Creep()
        self._slip = SlipEstimate(-math.inf, 0j, 0.0)

    def on_camera_info(self, camera_info: CameraInfo, now: float) -> Iterator[SlipEstimate]:
        self._camera_info = camera_info
        return iter(())

    def on_pan_tilt(self, pan_tilt: PanTiltState, now: float) -> Iterator[SlipEstimate]:
        self._tracker.set_pan_tilt(pan_tilt)
        self._keyframe = None
        moving = any(pan_tilt.rates)
        self._still_since = math.inf if moving else min(self._still_since, pan_tilt.stamp)
        return iter(())

    def on_frame(self, frame: Frame, now: float) -> Iterator[SlipEstimate]:
        self._frame = frame if self._enabled else None
        return self._process_frame()

    def on_view(self, view: SeamView, now: float) -> Iterator[SlipEstimate]:
        self._view = view
        return self._process_frame()

    def on_motion(self, motion: MotionEstimate, now: float) -> Iterator[SlipEstimate]:
        if not self._motions.add(motion):
            self._keyframe = None
        return self._process_frame()

    def _process_frame(self) -> Iterator[SlipEstimate]:
        """Uses the waiting frame, once its view and its pose have come, if an estimate is due."""
        frame = self._frame
        view = self._view
        camera_info = self._camera_info
        if not (frame and view and camera_info):
            return
        if view.stamp != frame.stamp or view.size != camera_info.size:
            return
        motion = self._motions.at(frame.stamp)
        if not motion:
            return
        self._frame = None
        moved = self._view_movement(motion.pose)
        due = moved >= KEYFRAME_SPACING or not 0 <= frame.stamp - self._slip.stamp < REST_PERIOD
        if not due or view.frozen or frame.stamp < self._still_since:
            return
        self._slip = self._estimate(frame, view, camera_info, motion.pose, moved)
        yield self._slip

    def _view_movement(self, pose: Pose) -> float:
        """The metres that the view has moved since the keyframe; infinite if there is none."""
        if not self._keyframe:
            return math.inf
        before = self._keyframe.odometry
        turned = math.remainder(pose.heading - before.heading, math.tau)
        return abs(pose.place - before.place) + abs(turned) * self._lever

    def _estimate(
        self, frame: Frame, view: SeamView, camera_info: CameraInfo, pose: Pose, moved: float
    ) -> SlipEstimate:
        """Predicts the slip by the creep, corrects it by the camera, and renews the keyframe."""
        rolling = moved >= KEYFRAME_SPACING
        creep = self._rolling_creep if rolling else self._standing_creep
        seconds = min(max(frame.stamp - self._slip.stamp, 0), 2 * REST_PERIOD)
        slip = self._slip.offset + creep.velocity * seconds
        checked = self._slip.checked

        old = self._keyframe
        new = Keyframe(plate_texture(frame.image), view.chords, pose, slip)
        error = None
        if old and moved < MAX_KEYFRAME_SPACING:
            error = self._tracker.measure(old, new, camera_info)
        if old and error is not None:
            step = pose.place - old.odometry.place
            self._learn_scale(slip + error - old.slip, step)
            if abs(self._scale_error) < MAX_SCALE_ERROR:
                error -= self._scale_error * step
                if rolling:
                    checked += abs(step)
            slip += error
            creep.update(error, seconds)
        elif moved < KEYFRAME_SPACING / 30:  # a robot that stands is not moved on a guess
            slip = self._slip.offset

        # A robot that stands keeps its keyframe, so that noise does not add up.
        if not old or error is None or moved + abs(slip - old.slip) >= KEYFRAME_SPACING:
            self._keyframe = new._replace(slip=slip)
        return SlipEstimate(frame.stamp, slip, checked)

    def _learn_scale(self, slip: complex, step: complex) -> None:
        """Gravity does not act along u, so there the wheels give the camera its scale.

        If the two differ by much, either may be wrong.
        """
        across = abs(step.real)
        if across > max(abs(step.imag), KEYFRAME_SPACING / 2):
            self._scale_window = min(self._scale_window + across, MAX_SCALE_WINDOW)
            error = slip.real / step.real
            self._scale_error += (error - self._scale_error) * across / self._scale_window
