"""Motors, bridges, encoders and the watchdog circuit, behind gpiozero's mock pins."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core.geometry import Pose, advance
from weldcrawler.hardware.board import COUNTER_RANGE
from weldcrawler.hardware.mock.bench import ENCODER_SIGNS, MOTOR_SIGNS, WATCHDOG_TIMEOUT, Bench
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

INERTIA = 0.005  # kg m², at the wheel
GEAR_FRICTION = 0.15  # N m, at the wheel
FREE_SPEED_FACTORS = 0.92, 1.05, 1.0, 0.96  # no two motors match their data sheet
QUADRATURE_LEVELS = (1, 1), (0, 1), (0, 0), (1, 0)  # of pins A and B, for each count


class Wheel:
    """One geared DC motor with its encoder."""

    def __init__(self, free_speed: float, stall_torque: float, counts: int) -> None:
        self._free_speed = free_speed
        self._stall_torque = stall_torque
        self._counts_per_turn = counts
        self.angle = 0.0
        self.speed = 0.0
        self.count = 0
        self.encoder_gain = 1  # 0 for a dead encoder, -1 for one that is reversed
        self.jammed = False
        self._exact_count = 0.0

    def turn(self, power: float, closed: float, load: float, locking: bool, seconds: float) -> None:
        """Advances the motor by `seconds` against a load torque.

        `closed` is the share of the time in which the windings are not left open. `locking` is for
        a worm gear, which binds under its load.
        """
        drag = GEAR_FRICTION + abs(load) if locking else GEAR_FRICTION
        torque = self._stall_torque * power - load
        if self.jammed or (not self.speed and abs(torque) <= drag):
            self.speed = 0.0
            return
        torque -= math.copysign(drag, self.speed or torque)
        damping = max(self._stall_torque / self._free_speed * closed, 1e-3)
        final = torque / damping
        speed = final + (self.speed - final) * math.exp(-seconds * damping / INERTIA)
        speed = 0.0 if speed * self.speed < 0 else speed
        turned = (speed + self.speed) / 2 * seconds
        self.speed = speed
        self.angle += turned
        self._exact_count += turned * self.encoder_gain * self._counts_per_turn / math.tau
        self.count = math.floor(self._exact_count + 0.5)


class Drivetrain:
    """The four mock wheels. They are simulated whenever a pin is written or an encoder is read."""

    def __init__(
        self,
        parameters: Parameters,
        robot: Robot,
        bench: Bench,
        factory: Any,
        clock: Callable[[], float],
    ) -> None:
        motors = parameters.motors
        self._bench = bench
        self._clock = clock
        self._kinematics = MecanumKinematics(robot.wheels)
        self.mass = robot.mass
        self.self_locking = False
        counts = robot.wheels.counts_per_turn
        self.wheels = [
            Wheel(motors.free_speed * factor, motors.stall_torque, counts)
            for factor in FREE_SPEED_FACTORS
        ]
        self._bridge_pins = [[factory.pin(pin) for pin in pins] for pins in motors.pins.values()]
        self._encoder_pins = [
            [factory.pin(pin) for pin in pins] if parameters.encoders.kind == "gpiozero" else []
            for pins in parameters.encoders.pins.values()
        ]
        self._pin_counts = [0] * 4  # the count that each encoder's pins show
        self._time = clock()
        for pin in (pin for pins in self._bridge_pins for pin in pins):
            pin.on_write = self._on_bridge
        factory.pin(motors.heartbeat).on_write = self._on_heartbeat
        if motors.button:
            factory.pin(motors.button).on_read = self._read_button

    def kernel_counter(self, index: int) -> Any:
        """A stand-in for the evdev device of the kernel's counter for one wheel."""

        def absinfo(axis: int) -> Any:
            self.catch_up()
            value = self.wheels[index].count * ENCODER_SIGNS[index] % COUNTER_RANGE
            return SimpleNamespace(value=value, max=COUNTER_RANGE)

        return SimpleNamespace(absinfo=absinfo, close=lambda: None)

    def catch_up(self) -> None:
        """Simulates the motors and the robot's motion up to the present."""
        now = self._clock()
        bench = self._bench
        while (seconds := min(now - self._time, 0.02)) > 0.001:
            watchdog_brakes = self._time - bench.heartbeat > WATCHDOG_TIMEOUT or bench.button
            loads = self._kinematics.torques(
                cmath.rect(self.mass * GRAVITY, math.pi / 2 - bench.heading)
            )
            for index, (wheel, load) in enumerate(zip(self.wheels, loads.tolist(), strict=True)):
                power, closed = (0.0, 1.0) if watchdog_brakes else self._bridge_output(index)
                wheel.turn(power * MOTOR_SIGNS[index], closed, load, self.self_locking, seconds)
                self._drive_encoder_pins(index)
            self._move_robot(seconds)
            self._time += seconds

    def _move_robot(self, seconds: float) -> None:
        bench = self._bench
        speeds = [wheel.speed for wheel in self.wheels]
        bench.speeds[:] = speeds
        if any(speeds) or bench.turn_rate:
            twist = self._kinematics.twist(np.array(speeds))
            pose = advance(Pose(complex(bench.u, bench.v), bench.heading), twist, seconds)
            bench.u, bench.v = pose.place.real, pose.place.imag
            bench.heading = pose.heading
            bench.turn_rate = twist.turn

    def _bridge_output(self, index: int) -> tuple[float, float]:
        """An H-bridge's power, and the share of the time in which it does not coast."""
        in1, in2, *pwm = (pin.level for pin in self._bridge_pins[index])
        return (in1 - in2) * (pwm[0] if pwm else 1), max(in1, in2)

    def _drive_encoder_pins(self, index: int) -> None:
        """Steps an encoder's pins through every edge up to its wheel's count."""
        pins = self._encoder_pins[index]
        wheel = self.wheels[index]
        while pins and self._pin_counts[index] != wheel.count:
            self._pin_counts[index] += 1 if wheel.count > self._pin_counts[index] else -1
            levels = QUADRATURE_LEVELS[self._pin_counts[index] * ENCODER_SIGNS[index] % 4]
            for pin, high in zip(pins, levels, strict=True):
                if high:
                    pin.drive_high()
                else:
                    pin.drive_low()

    def _on_bridge(self, pin: Any, level: float) -> None:
        self.catch_up()
        shorted = level == 1 and all(
            other is pin or other.level == 1 for pins in self._bridge_pins for other in pins
        )
        self._bench.shorted = (self._bench.shorted or self._clock()) if shorted else 0

    def _on_heartbeat(self, pin: Any, level: float) -> None:
        self.catch_up()
        if level > pin.level:
            self._bench.heartbeat = self._clock()

    def _read_button(self) -> bool:
        self.catch_up()
        return bool(self._bench.button)
