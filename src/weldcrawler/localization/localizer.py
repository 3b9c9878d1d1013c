"""Keeps the robot's place on the map: the odometry, the camera's check of it, and junctions."""

from __future__ import annotations

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.core.signals import MapCorrection, MotionEstimate, SlipEstimate, StartPoint
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters import Parameters


class Localizer:
    def __init__(self, parameters: Parameters) -> None:
        self._saving = max(drift_rate(parameters.odometry) - parameters.survey.drift, 0)
        self._slip = SlipEstimate(0, 0j, 0)
        self._motion = MotionEstimate(0, Pose(0j, 0), Twist())
        self.fix = MapCorrection(0)
        self.closures: list[LoopClosure] = []
        self.starts = 0  # calls of `set_start`

    @property
    def uncertainty(self) -> float:
        return self.fix.uncertainty + self._motion.uncertainty - self.fix.basis

    def see_motion(self, motion: MotionEstimate) -> None:
        if motion.was_reset_since(self._motion):
            self.fix = MapCorrection(motion.stamp)
        self._motion = motion

    def see_start(self, start: StartPoint) -> None:
        self.fix = MapCorrection(start.stamp)
        self.starts += 1

    def see_slip(self, slip: SlipEstimate) -> None:
        last, self._slip = self._slip, slip
        if (checked := slip.checked - last.checked) >= 0:  # or else its stage was restarted
            uncertainty = max(self.uncertainty - self._saving * checked, 0)
            self.move(slip.offset - last.offset, uncertainty, slip.stamp)

    def move(self, shift: complex, uncertainty: float, stamp: float) -> None:
        self.fix = MapCorrection(
            stamp, self.fix.offset + shift, uncertainty, self._motion.uncertainty
        )

    def close(self, closure: LoopClosure, uncertainty: float) -> None:
        self.closures.append(closure)
        self.move(closure.shift, uncertainty, closure.stamp)
