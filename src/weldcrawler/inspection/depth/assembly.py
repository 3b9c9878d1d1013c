"""Lays a line scanner's profiles side by side, by odometry, into one scan for each stretch."""

from __future__ import annotations

import cmath
from collections import deque
from collections.abc import Iterator

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.inspection.depth.scan import Scan

STRETCH, OVERLAP, SHORTEST = 0.12, 0.02, 0.03  # m
APART = 0.0002  # m between profiles that are kept, so that standing still adds none
ODOMETRY_GAP, PAUSE = 0.15, 1.0  # s


class ProfileAssembler:
    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Floats]] = deque(maxlen=2000)  # for their odometry
        self._motions: deque[MotionEstimate] = deque(maxlen=100)
        self._laid: list[tuple[float, Floats]] = []  # with the distance driven at each
        self._place, self._driven, self._moved = 0j, 0.0, 0.0
        self._reported = 0.0  # the distance up to which scans have been given

    def on_profile(self, stamp: float, points: Floats) -> Iterator[Scan]:
        """N x 3 metres in the robot's frame."""
        self._waiting.append((stamp, points[np.isfinite(points).all(1)]))
        return self._lay()

    def on_motion(self, motion: MotionEstimate) -> Iterator[Scan]:
        if self._motions and motion.stamp <= self._motions[-1].stamp:
            self._motions.clear()
        self._motions.append(motion)
        return self._lay()

    def _lay(self) -> Iterator[Scan]:
        motions = self._motions
        while self._waiting and motions and self._waiting[0][0] <= motions[-1].stamp:
            stamp, points = self._waiting.popleft()
            later = next(n for n, motion in enumerate(motions) if motion.stamp >= stamp)
            before, after = motions[max(later - 1, 0)], motions[later]
            if not before.stamp <= stamp <= after.stamp < before.stamp + ODOMETRY_GAP:
                continue  # the hole that this leaves is "not assessed"
            share = (stamp - before.stamp) / (after.stamp - before.stamp or 1)
            place = before.pose.place + share * (after.pose.place - before.pose.place)
            facings = (
                cmath.rect(w, m.pose.heading) for w, m in ((1 - share, before), (share, after))
            )
            if (step := abs(place - self._place)) > STRETCH:  # the odometry was set anew
                yield from self.flush()
                self._laid.clear()
            if step >= APART or not self._laid:
                self._driven += step * bool(self._laid)
                self._place, self._moved = place, stamp
                wall = place + (points[:, 0] + 1j * points[:, 1]) * sum(facings)
                self._laid.append((self._driven, np.c_[wall.real, wall.imag, points[:, 2]]))
            if self._driven - self._laid[0][0] >= STRETCH or stamp - self._moved > PAUSE:
                yield from self.flush()

    def flush(self) -> Iterator[Scan]:
        laid = self._laid
        if laid and self._driven > self._reported and self._driven - laid[0][0] >= SHORTEST:
            self._reported = self._driven
            self._laid = [each for each in laid if each[0] > self._driven - OVERLAP]
            yield Scan(np.vstack([points for _, points in laid]), units="m", outward=(0, 0, 1))
