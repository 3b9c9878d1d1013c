"""Motors, bridges, encoders and the watchdog circuit, behind gpiozero's mock pins."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from weldcrawler.control.kinematics import Mecanum
from weldcrawler.core.geometry import Pose, advance
from weldcrawler.hardware.board import COUNTER_RANGE
from weldcrawler.hardware.mock.bench import ENCODER_SIGNS, MOTOR_SIGNS, WATCHDOG, Bench
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

INERTIA, DRAG = 0.005, 0.15  # at the wheel: kg m², and N m of friction in the gears
SPREAD = 0.92, 1.05, 1.0, 0.96  # no two motors match their data sheet
GRAY = (1, 1), (0, 1), (0, 0), (1, 0)


class Wheel:
    def __init__(self, free_speed: float, stall_torque: float, counts: int) -> None:
        self._free, self._stall, self._counts = free_speed, stall_torque, counts
        self.angle = self.speed = 0.0
        self.count = 0
        self.counting = 1  # 0 for a dead encoder, -1 for one that is reversed
        self.jammed = False
        self._position = 0.0

    def turn(self, power: float, closed: float, load: float, locking: bool, seconds: float) -> None:
        """`closed` is the share of the time in which the windings are not left open."""
        drag = DRAG + locking * abs(load)  # a worm gear binds under its load
        torque = self._stall * power - load
        if self.jammed or (not self.speed and abs(torque) <= drag):
            self.speed = 0.0
            return
        torque -= math.copysign(drag, self.speed or torque)
        damping = max(self._stall / self._free * closed, 1e-3)
        final = torque / damping
        speed = final + (self.speed - final) * math.exp(-seconds * damping / INERTIA)
        speed = 0.0 if speed * self.speed < 0 else speed
        turned, self.speed = (speed + self.speed) / 2 * seconds, speed
        self.angle += turned
        self._position += turned * self.counting * self._counts / math.tau
        self.count = math.floor(self._position + 0.5)


class Drivetrain:
    """It is brought up to the present whenever a pin is written or an encoder read."""

    def __init__(
        self,
        parameters: Parameters,
        robot: Robot,
        bench: Bench,
        factory: Any,
        clock: Callable[[], float],
    ) -> None:
        motors, self._bench, self._clock = parameters.motors, bench, clock
        self._kinematics, self.mass, self.self_locking = Mecanum(robot.wheels), robot.mass, False
        counts = robot.wheels.counts_per_turn
        self.wheels = [Wheel(motors.free_speed * k, motors.stall_torque, counts) for k in SPREAD]
        self._inputs = [[factory.pin(pin) for pin in pins] for pins in motors.pins.values()]
        self._encoders = [
            [factory.pin(pin) for pin in pins] if parameters.encoders.kind == "gpiozero" else []
            for pins in parameters.encoders.pins.values()
        ]
        self._shown = [0] * 4  # the count that each encoder's pins show
        self._time = clock()
        for pin in (pin for pins in self._inputs for pin in pins):
            pin.on_write = self._on_bridge
        factory.pin(motors.heartbeat).on_write = self._on_heartbeat
        if motors.button:
            factory.pin(motors.button).on_read = self._read_button

    def counter(self, index: int) -> Any:
        """As the evdev device of the kernel's rotary encoder."""

        def absinfo(axis: int) -> Any:
            self.catch_up()
            value = self.wheels[index].count * ENCODER_SIGNS[index] % COUNTER_RANGE
            return SimpleNamespace(value=value, max=COUNTER_RANGE)

        return SimpleNamespace(absinfo=absinfo, close=lambda: None)

    def catch_up(self) -> None:
        now, bench = self._clock(), self._bench
        while (seconds := min(now - self._time, 0.02)) > 0.001:
            forced = self._time - bench.beat > WATCHDOG or bench.button
            loads = self._kinematics.torques(
                cmath.rect(self.mass * GRAVITY, math.pi / 2 - bench.heading)
            )
            for index, (wheel, load) in enumerate(zip(self.wheels, loads.tolist(), strict=True)):
                power, closed = (0.0, 1.0) if forced else self._bridge(index)
                wheel.turn(power * MOTOR_SIGNS[index], closed, load, self.self_locking, seconds)
                self._show(index)
            bench.speeds[:] = speeds = [wheel.speed for wheel in self.wheels]
            if any(speeds) or bench.turn:
                twist = self._kinematics.twist(np.array(speeds))
                place, bench.heading = advance(
                    Pose(complex(bench.u, bench.v), bench.heading), twist, seconds
                )
                bench.u, bench.v, bench.turn = place.real, place.imag, twist.turn
            self._time += seconds

    def _bridge(self, index: int) -> tuple[float, float]:
        """The mean voltage, and how much of the time the bridge is not coasting."""
        one, other, *pwm = (pin.level for pin in self._inputs[index])
        return (one - other) * (pwm[0] if pwm else 1), max(one, other)

    def _show(self, index: int) -> None:
        while (pins := self._encoders[index]) and (
            gap := self.wheels[index].count - self._shown[index]
        ):
            self._shown[index] += 1 if gap > 0 else -1
            for pin, high in zip(
                pins, GRAY[self._shown[index] * ENCODER_SIGNS[index] % 4], strict=True
            ):
                (pin.drive_high if high else pin.drive_low)()

    def _on_bridge(self, pin: Any, level: float) -> None:
        self.catch_up()
        shorted = level == 1 and all(
            p is pin or p.level == 1 for pins in self._inputs for p in pins
        )
        self._bench.shorted = (self._bench.shorted or self._clock()) if shorted else 0

    def _on_heartbeat(self, pin: Any, level: float) -> None:
        self.catch_up()
        if level > pin.level:
            self._bench.beat = self._clock()

    def _read_button(self) -> bool:
        self.catch_up()
        return bool(self._bench.button)
