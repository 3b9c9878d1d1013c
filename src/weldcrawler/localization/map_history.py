"""The robot's recent poses in the map frame, for placing what it sensed a moment ago."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import MapCorrection, MotionEstimate, RunState
from weldcrawler.core.states import RunKind
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.settings.parameters.stages import Site

SAMPLE_PERIOD = 0.1  # s between the poses of the robot's trail
READINGS = 2000  # of the odometry, which must reach back to a slow inspector's frame


class MapTime(NamedTuple):
    """When a place was measured, and the stamp of the map correction that gave it.

    A later loop closure moves the place by a share that depends on both.
    """

    stamp: float
    corrected: float


class MapPose(NamedTuple):
    """The robot's motion in the map frame."""

    motion: MotionEstimate
    time: MapTime


class MapHistory:
    """Pairs the odometry of one run with the map correction that held at each moment."""

    def __init__(self, run: RunState, site: Site) -> None:
        self._began = run.stamp
        self._needs_correction = run.kind == RunKind.SURVEY
        self._motions = PoseHistory(READINGS)
        self._corrections: deque[MapCorrection] = deque(maxlen=READINGS)
        self._sampled = -math.inf
        self._first_stamp: float | None = None
        start = Pose(site.start, math.radians(site.start_heading_deg))
        self.last_sample = MotionEstimate(run.stamp, start, Twist())

    def add_correction(self, correction: MapCorrection) -> None:
        self._corrections.append(correction)

    def steps_back(self, motion: MotionEstimate) -> bool:
        """Whether this reading is older than the one before it."""
        latest = self._motions.latest
        return latest is not None and motion.stamp < latest.stamp

    def begins_after(self, stamp: float) -> bool:
        """Whether there is odometry, but none from as early as this."""
        return self._first_stamp is not None and stamp < self._first_stamp

    def add_motion(self, motion: MotionEstimate) -> MapPose | None:
        """Returns the next pose of the robot's trail, when one is due."""
        if not self._motions.add(motion) or self._first_stamp is None:
            self._first_stamp = motion.stamp
            self._sampled = -math.inf
        if motion.stamp - self._sampled <= 0.99 * SAMPLE_PERIOD:
            return None
        sample = self._on_map(motion)
        if sample:
            self._sampled = motion.stamp
            self.last_sample = sample.motion
        return sample

    def at(self, stamp: float) -> MapPose | None:
        """None while the odometry or the map correction for that time is missing."""
        motion = self._motions.at(stamp)
        return self._on_map(motion) if motion else None

    def _on_map(self, motion: MotionEstimate) -> MapPose | None:
        stamp = motion.stamp
        if not cmath.isfinite(motion.pose.place + motion.pose.heading + motion.uncertainty):
            return None
        if not self._corrections:
            return None if self._needs_correction else MapPose(motion, MapTime(stamp, stamp))
        earlier = (each for each in reversed(self._corrections) if each.stamp <= stamp)
        correction = next(earlier, self._corrections[0])
        time = MapTime(stamp, max(correction.stamp, self._began))
        return MapPose(correction.applied(motion), time)
