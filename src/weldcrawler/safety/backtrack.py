"""Remembers the way back to the last place with a good grip. It needs no odometry."""

from __future__ import annotations

import math

from weldcrawler.core.geometry import Twist

GOOD = 0.95  # of the best recent margin
FORGETTING = 1.0  # margin that the best loses for each metre driven
MEMORY = 0.02  # m of driving on good steel that still count towards the direction
HYSTERESIS = 0.1
FARTHEST = 0.3  # m past the good place, after which going back has plainly not helped


class BacktrackPath:
    def __init__(self, stop_margin: float, lever: float) -> None:
        self._stop, self._lever = stop_margin, lever
        self._best = 0.0
        self._way = Twist()  # the displacement since the last good place, in the robot's frame
        self._left = 0.0  # metres still to go back
        self.active = False

    def update(self, margin: float, driven: Twist) -> None:
        """Take in a margin, and the displacement since the one before."""
        distance = driven.speed(self._lever)
        if self.active:
            self._left -= distance
            there = margin >= GOOD * self._best or self._left <= 0
            self.active = not (there and margin >= self._stop + HYSTERESIS)
            if not self.active or self._left < -FARTHEST:
                self._way = Twist()
            return
        self._best = max(margin, self._best - FORGETTING * distance)
        way = self._way.scaled(math.exp(-distance / MEMORY) if margin >= GOOD * self._best else 1)
        self._way = Twist(way.linear + driven.linear, way.turn + driven.turn)
        if margin < self._stop:
            self.active, self._left = True, self._way.speed(self._lever)

    @property
    def known(self) -> bool:
        return self._way.speed(self._lever) > 0.001

    def allowed(self, twist: Twist) -> Twist:
        """The part of a twist that leads back."""
        if not self.known:
            return Twist()
        return self._way.scaled(
            min(twist.along(self._way, self._lever), 0) / self._way.speed(self._lever)
        )
