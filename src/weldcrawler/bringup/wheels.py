"""Finds which way each motor and encoder is wired, with the robot on a stand."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.encoders import Encoders
from weldcrawler.hardware.motors import Motors
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import WHEELS

Ask = Callable[[str, tuple[str, ...]], str]  # a question and its answers; with none it only waits

POWER, NUDGE, TURNS = 0.35, 0.7, 5  # NUDGE in seconds
TURNING = 0.2  # rad


class _Stand:
    def __init__(self, motors: Motors, encoders: Encoders | None) -> None:
        self._motors, self._encoders = motors, encoders

    def spin(
        self, index: int, seconds: float, angle: float = math.inf, beat: bool = True
    ) -> Floats:
        """Run one motor until the time or the angle is up. Gives what each encoder counted."""
        angles, end = np.zeros(4), time.monotonic() + seconds
        self._turned()
        while time.monotonic() < end and abs(angles[index]) < angle:
            self._motors.drive(POWER * (np.arange(4) == index), beat)
            time.sleep(0.01)
            angles += self._turned()
        self._motors.brake()
        time.sleep(0.2)
        return angles + self._turned()

    def _turned(self) -> list[float]:
        return self._encoders.turned() if self._encoders else [0.0] * 4


def find_directions(parameters: Parameters, board: Board, ask: Ask) -> dict[str, Any]:
    wheels, counted = robot_of(parameters).wheels, parameters.encoders.kind != "none"
    ask("Put the robot on a stand, off any wall, with all wheels free.", ())
    with ExitStack() as stack:
        encoders = None
        if counted:
            encoders = Encoders(parameters.encoders, wheels, [1] * 4, board)
            stack.enter_context(closing(encoders))
        motors = stack.enter_context(closing(Motors(parameters.motors, [1] * 4, board.pins)))
        stand = _Stand(motors, encoders)
        found: dict[str, list[int]] = {"motors": [], "encoders": []}
        for index, name in enumerate(WHEELS):
            wheel = f"the {name.replace('_', ' ')} wheel"
            ask(f"Watch {wheel}.", ())
            angles = stand.spin(index, NUDGE)
            way = ask(f"Which way would {wheel} have rolled?", ("forward", "backward", "neither"))
            if way == "neither":
                raise InputError(f"motors.{name}", "check these pins, the button and the battery")
            if counted and np.flatnonzero(np.abs(angles) > TURNING).tolist() != [index]:
                raise InputError(f"encoders.{name}", "these pins are not those of its encoder")
            found["motors"].append(sign := 1 if way == "forward" else -1)
            found["encoders"].append(sign if angles[index] > 0 else -sign)
            moved = np.abs(stand.spin(index, NUDGE / 2, beat=False)).max() > TURNING
            if moved or (not counted and ask("Did it turn a second time?", ("yes", "no")) == "yes"):
                cause = f"{wheel} ran with no heartbeat; see the circuit in docs/wiring.md"
                raise InputError("the watchdog", cause)
        if not counted:
            return {"motors": found["motors"]}
        ask("Mark the top of the front left wheel, and count its turns.", ())
        turns = abs(stand.spin(0, 60, TURNS * math.tau)[0]) / math.tau
        if ask(f"Did it turn {turns:.1f} times?", ("yes", "no")) == "no":
            fix = f"set it to {wheels.counts_per_turn * turns:.0f} divided by the turns you counted"
            raise InputError("wheels.counts_per_turn", f"in robot.yaml, {fix}")
    return found
