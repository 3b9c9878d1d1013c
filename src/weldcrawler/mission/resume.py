"""What a survey resumes from, and the check that the robot is still where its record ends."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass

from weldcrawler.control.path import WallChords
from weldcrawler.core.area import Area
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import STANDING, Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.localization.place_recognition import CameraView, find_shift, rectify
from weldcrawler.settings.job import Job
from weldcrawler.settings.robot import Robot

TRIES = 3  # frames that are compared


@dataclass(frozen=True)
class Checkpoint:
    """The last state of a survey that its record holds. Places are on that survey's map."""

    seams: SeamMap
    job: Job
    area: Area  # that the robot was started with
    uncertainty: float = 0.0  # of the robot's last place
    view: CameraView | None = None  # the last frame, unless the place was in doubt then


class PlaceCheck:
    """Holds the robot still while its view is compared with the recorded one.

    It is a task of the mission, and either sets `offset` or ends.
    """

    knots = None

    def __init__(
        self,
        robot: Robot,
        diameter: float,
        recorded: CameraView | None,
        current_view: Callable[[], CameraView | None],
    ) -> None:
        """`current_view` gives the newest frame, with its pose in the odometry's frame."""
        self._robot = robot
        self._diameter = diameter
        self._work = self._compare(recorded, current_view) if recorded else iter(())
        self.offset: complex | None = None  # from the odometry's frame to the map
        self.ending: Ending | None = None
        self.distance = 0.0
        self.backing_out = False

    def hold(self) -> Twist:
        return Twist()

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist:
        self.ending = EndCause.WEAK_AT_START.ending()
        return self.hold()

    def step(self, chords: WallChords, found: bool, motion: MotionEstimate, age: float) -> Twist:
        if motion.twist.speed(self._robot.wheels.lever_arm) < STANDING:
            try:
                next(self._work)
            except StopIteration as done:
                self.offset = done.value
                self.ending = EndCause.PLACE_NOT_RECOGNISED.ending() if done.value is None else None
        return self.hold()

    def _compare(
        self, recorded: CameraView, current_view: Callable[[], CameraView | None]
    ) -> Generator[None, None, complex | None]:
        old = rectify(recorded, self._robot, self._diameter)
        for _ in range(TRIES):
            yield
            view = current_view()
            if view:
                offset = yield from find_shift(old, rectify(view, self._robot, self._diameter))
                if offset is not None:
                    return offset
        return None
