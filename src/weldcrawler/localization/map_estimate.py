"""The robot's place on the map: the latest odometry, with the latest map correction."""

from __future__ import annotations

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import MapAdjustment, MapCorrection, MotionEstimate


class MapEstimate:
    """The localizer keeps one, and the mission keeps a copy to steer by."""

    def __init__(self) -> None:
        self.motion = MotionEstimate(0, Pose(0j, 0), Twist())  # in the odometry's frame
        self.correction = MapCorrection(0)

    @property
    def uncertainty(self) -> float:
        """Metres that the place may be off by."""
        return self.correction.uncertainty + self.motion.uncertainty - self.correction.basis

    def apply(self, adjustment: MapAdjustment) -> None:
        self.correction = MapCorrection(
            adjustment.stamp,
            self.correction.offset + adjustment.shift,
            adjustment.uncertainty,
            self.motion.uncertainty,
        )
