"""Assembles a line scanner's profiles into scans, placing each profile by odometry."""

from __future__ import annotations

import cmath
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.inspection.depth.scan import Scan

SCAN_LENGTH = 0.12  # m driven for one scan
SCAN_OVERLAP = 0.02  # m that a scan shares with the one before
MIN_SCAN_LENGTH = 0.03  # m
MIN_PROFILE_SPACING = 0.0002  # m between profiles that are kept, so that standing still adds none
MAX_ODOMETRY_GAP = 0.15  # s between the two readings that place a profile
STANDSTILL_TIME = 1.0  # s without movement that end a scan early


class _PlacedProfile(NamedTuple):
    """A profile whose place on the wall is known."""

    driven: float  # m, when it was taken
    points: FloatArray  # N x 3 metres in the odometry's frame


class ProfileAssembler:
    """Collects profiles and odometry, and yields a scan for each stretch that is driven."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, FloatArray]] = deque(maxlen=2000)  # for their odometry
        self._motions: deque[MotionEstimate] = deque(maxlen=100)
        self._profiles: list[_PlacedProfile] = []
        self._last_place = 0j
        self._last_moved_at = 0.0
        self._driven = 0.0
        self._reported = 0.0  # the distance up to which scans have been given

    def on_profile(self, stamp: float, points: FloatArray) -> Iterator[Scan]:
        """Takes a profile of N x 3 metres in the robot's frame."""
        self._waiting.append((stamp, points[np.isfinite(points).all(1)]))
        return self._place_waiting()

    def on_motion(self, motion: MotionEstimate) -> Iterator[Scan]:
        if self._motions and motion.stamp <= self._motions[-1].stamp:
            self._motions.clear()
        self._motions.append(motion)
        return self._place_waiting()

    def _pose_at(self, stamp: float) -> tuple[complex, complex] | None:
        """The robot's interpolated place and direction, or None in a gap of the odometry."""
        later = next(n for n, motion in enumerate(self._motions) if motion.stamp >= stamp)
        before = self._motions[max(later - 1, 0)]
        after = self._motions[later]
        if not before.stamp <= stamp <= after.stamp < before.stamp + MAX_ODOMETRY_GAP:
            return None
        share = (stamp - before.stamp) / (after.stamp - before.stamp or 1)
        place = before.pose.place + share * (after.pose.place - before.pose.place)
        facing = cmath.rect(1 - share, before.pose.heading) + cmath.rect(share, after.pose.heading)
        return place, facing

    def _place_waiting(self) -> Iterator[Scan]:
        while self._waiting and self._motions:
            stamp, points = self._waiting[0]
            if not stamp <= self._motions[-1].stamp:
                return
            self._waiting.popleft()
            pose = self._pose_at(stamp)
            if pose is None:
                continue  # the hole that this leaves is "not assessed"
            place, facing = pose
            step = abs(place - self._last_place)
            if step > SCAN_LENGTH:  # the odometry was reset
                yield from self.flush()
                self._profiles.clear()
            if step >= MIN_PROFILE_SPACING or not self._profiles:
                if self._profiles:
                    self._driven += step
                self._last_place = place
                self._last_moved_at = stamp
                wall = place + (points[:, 0] + 1j * points[:, 1]) * facing
                placed = np.c_[wall.real, wall.imag, points[:, 2]]
                self._profiles.append(_PlacedProfile(self._driven, placed))
            if self._length() >= SCAN_LENGTH or stamp - self._last_moved_at > STANDSTILL_TIME:
                yield from self.flush()

    def _length(self) -> float:
        return self._driven - self._profiles[0].driven

    def flush(self) -> Iterator[Scan]:
        """Yields the profiles so far as a scan, if they are new and cover enough."""
        profiles = self._profiles
        if profiles and self._driven > self._reported and self._length() >= MIN_SCAN_LENGTH:
            self._reported = self._driven
            overlap_start = self._driven - SCAN_OVERLAP
            self._profiles = [each for each in profiles if each.driven > overlap_start]
            yield Scan(np.vstack([each.points for each in profiles]), units="m", outward=(0, 0, 1))
