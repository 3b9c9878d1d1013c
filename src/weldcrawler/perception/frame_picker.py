"""Picks the few frames that weld strips are cut from."""

from __future__ import annotations

import cmath
import math

from weldcrawler.core.geometry import Pose

SPACING = 0.035  # m that the view moves from one to the next, so each spot is in three or four
MAX_PERIOD = 0.8  # s between them, however little it moves
LOOKAHEAD = 0.2  # m from the robot's midpoint to about the middle of the view


def view_middle(pose: Pose) -> complex:
    """About where on the wall the camera of a robot at this pose looks."""
    return pose.place + cmath.rect(LOOKAHEAD, pose.heading)


class FramePicker:
    """Picks a frame whenever the view has moved on, by driving or by turning."""

    def __init__(self) -> None:
        self._stamp = -math.inf
        self._middle = 0j

    def pick(self, stamp: float, pose: Pose) -> bool:
        """Whether to take the frame with this stamp, which was captured at this pose."""
        middle = view_middle(pose)
        if 0 <= stamp - self._stamp < MAX_PERIOD and not abs(middle - self._middle) >= SPACING:
            return False
        self._stamp = stamp
        self._middle = middle
        return True
