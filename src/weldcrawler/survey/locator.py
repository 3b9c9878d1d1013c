"""Keeps the robot's place on the map: the odometry, the camera's check of it, and junctions."""

from __future__ import annotations

from weldcrawler.motion.odometry import drift_rate
from weldcrawler.parameters import Parameters
from weldcrawler.seam_map import Closure
from weldcrawler.signals import Fix, Motion, Pose, Slip, Start, Twist


class Locator:
    def __init__(self, parameters: Parameters) -> None:
        self._saving = max(drift_rate(parameters.odometry) - parameters.survey.drift, 0)
        self._slip = Slip(0, 0j, 0)
        self._motion = Motion(0, Pose(0j, 0), Twist())
        self.fix = Fix(0)
        self.closures: list[Closure] = []
        self.starts = 0  # calls of `set_start`

    @property
    def uncertainty(self) -> float:
        return self.fix.uncertainty + self._motion.uncertainty - self.fix.basis

    def see_motion(self, motion: Motion) -> None:
        if motion.rewound(self._motion):
            self.fix = Fix(motion.stamp)
        self._motion = motion

    def see_start(self, start: Start) -> None:
        self.fix = Fix(start.stamp)
        self.starts += 1

    def see_slip(self, slip: Slip) -> None:
        last, self._slip = self._slip, slip
        if (checked := slip.checked - last.checked) >= 0:  # or else its stage was restarted
            uncertainty = max(self.uncertainty - self._saving * checked, 0)
            self.move(slip.offset - last.offset, uncertainty, slip.stamp)

    def move(self, shift: complex, uncertainty: float, stamp: float) -> None:
        self.fix = Fix(stamp, self.fix.offset + shift, uncertainty, self._motion.uncertainty)

    def close(self, closure: Closure, uncertainty: float) -> None:
        self.closures.append(closure)
        self.move(closure.shift, uncertainty, closure.stamp)
