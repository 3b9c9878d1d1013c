"""Remembers the way back to the last place with a good grip. It needs no odometry."""

from __future__ import annotations

import math

from weldcrawler.core.geometry import Twist

GOOD_SHARE = 0.95  # of the best recent margin, above which the grip is good
BEST_MARGIN_DECAY = 1.0  # for each metre driven
DIRECTION_WINDOW = 0.02  # m of driving on good steel that still count towards the way back
HYSTERESIS = 0.1  # above the stop margin, to end a backtrack
MAX_OVERSHOOT = 0.3  # m past the good place, after which going back has plainly not helped


class BacktrackPath:
    """Sums the commands since the grip was last good. If it fails, only their reverse is allowed.

    A displacement is a `Twist` times seconds, in the robot's frame.
    """

    def __init__(self, stop_margin: float, lever: float) -> None:
        self._stop_margin = stop_margin
        self._lever = lever
        self._best_margin = 0.0
        self._displacement = Twist()  # since the last good place
        self._remaining = 0.0  # m still to go back
        self.active = False  # whether the robot must go back

    @property
    def known(self) -> bool:
        """Whether there is a way back."""
        return self._displacement.speed(self._lever) > 0.001

    def update(self, margin: float, driven: Twist) -> None:
        """Takes in an adhesion margin, and the displacement since the one before."""
        if self.active:
            self._update_backtrack(margin, driven)
        else:
            self._record(margin, driven)

    def backward_part(self, twist: Twist) -> Twist:
        """The part of a twist that leads back."""
        if not self.known:
            return Twist()
        backward = min(twist.along(self._displacement, self._lever), 0)
        return self._displacement.scaled(backward / self._displacement.speed(self._lever))

    def _record(self, margin: float, driven: Twist) -> None:
        distance = driven.speed(self._lever)
        self._best_margin = max(margin, self._best_margin - BEST_MARGIN_DECAY * distance)
        good = margin >= GOOD_SHARE * self._best_margin
        kept = self._displacement.scaled(math.exp(-distance / DIRECTION_WINDOW) if good else 1)
        self._displacement = Twist(kept.linear + driven.linear, kept.turn + driven.turn)
        if margin < self._stop_margin:
            self.active = True
            self._remaining = self._displacement.speed(self._lever)

    def _update_backtrack(self, margin: float, driven: Twist) -> None:
        self._remaining -= driven.speed(self._lever)
        arrived = margin >= GOOD_SHARE * self._best_margin or self._remaining <= 0
        self.active = not (arrived and margin >= self._stop_margin + HYSTERESIS)
        if not self.active or self._remaining < -MAX_OVERSHOOT:
            self._displacement = Twist()
