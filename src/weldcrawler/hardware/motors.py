"""The four motors' H-bridges. With all inputs high, a bridge shorts its motor to brake it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from gpiozero import DigitalOutputDevice, PWMOutputDevice

from weldcrawler.settings.parameters import parts

PWM_STEPS = 100  # lgpio cuts a duty cycle down to whole per cent


class HBridge:
    """One motor's H-bridge, with the pins [IN1, IN2] or [IN1, IN2, PWM].

    Between pulses it brakes and never coasts, so the speed follows the power even under gravity.
    """

    def __init__(self, pins: list[int], frequency: int, factory: Any) -> None:
        modulated = pins[2:] or pins
        self._outputs = [
            PWMOutputDevice(pin, initial_value=1, frequency=frequency, pin_factory=factory)
            if pin in modulated
            else DigitalOutputDevice(pin, initial_value=True, pin_factory=factory)
            for pin in pins
        ]
        self._levels = [PWM_STEPS] * len(pins)
        self._remainder = 0.0

    def drive(self, power: float) -> None:
        """Sets the power, from -1 to 1."""
        # The rounding error is carried over, so that the mean power is right at a crawl.
        wanted = power * PWM_STEPS + self._remainder
        steps = min(max(round(wanted), -PWM_STEPS), PWM_STEPS)
        self._remainder = min(max(wanted - steps, -0.5), 0.5) if power else 0
        levels = self._levels_for(steps)
        # The highest level is written first, so that both inputs are never low together.
        for index in sorted(range(len(levels)), key=lambda index: -levels[index]):
            level = levels[index]
            if level != self._levels[index]:
                # lgpio truncates, and 0.29 * 100 is less than 29.
                self._outputs[index].value = min(level / PWM_STEPS + 1e-9, 1) if level else 0
                self._levels[index] = level

    def _levels_for(self, steps: int) -> list[int]:
        """Each pin's duty cycle for a signed power, both in PWM steps."""
        if len(self._outputs) == 2:
            return [PWM_STEPS + min(steps, 0), PWM_STEPS - max(steps, 0)]
        if steps > 0:
            return [PWM_STEPS, 0, steps]
        if steps < 0:
            return [0, PWM_STEPS, -steps]
        return [PWM_STEPS] * 3

    def brake(self) -> None:
        self._levels = [-1] * len(self._levels)  # unknown, should a write fail
        with contextlib.ExitStack() as writes:
            for output in self._outputs:
                writes.callback(output.on)

    def close(self) -> None:
        for output in self._outputs:
            output.close()


class Motors:
    """The four H-bridges, and the heartbeat that keeps the watchdog circuit from braking."""

    def __init__(self, settings: parts.Motors, signs: Sequence[int], factory: Any) -> None:
        self._bridges = [
            HBridge(pins, settings.frequency, factory) for pins in settings.pins.values()
        ]
        self._heartbeat = DigitalOutputDevice(settings.heartbeat, pin_factory=factory)
        self._signs = signs
        self._heartbeat_high = False

    def drive(self, powers: Iterable[float], heartbeat: bool = True) -> None:
        """Sets each motor's power and toggles the heartbeat, so it must be called every cycle."""
        for bridge, sign, power in zip(self._bridges, self._signs, powers, strict=True):
            bridge.drive(sign * power)
        if heartbeat:
            self._heartbeat_high = not self._heartbeat_high
            self._heartbeat.value = self._heartbeat_high

    def brake(self) -> None:
        """Shorts all motors. If a write fails, the rest are made before its error is raised."""
        with contextlib.ExitStack() as writes:
            for bridge in self._bridges:
                writes.callback(bridge.brake)

    def close(self) -> None:
        self.brake()
        for device in (self._heartbeat, *self._bridges):
            device.close()
