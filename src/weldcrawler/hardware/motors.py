"""Four H-bridges. In both wirings, all of a bridge's inputs high is brake: shorted windings."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from gpiozero import DigitalOutputDevice, PWMOutputDevice

from weldcrawler.settings.parameters import parts

STEPS = 100  # lgpio cuts a duty cycle down to whole per cent


class Bridge:
    """Between pulses it brakes and never coasts, so speed follows power and gravity cannot win."""

    def __init__(self, pins: list[int], frequency: int, factory: Any) -> None:
        modulated = pins[2:] or pins
        self._outputs = [
            PWMOutputDevice(pin, initial_value=1, frequency=frequency, pin_factory=factory)
            if pin in modulated
            else DigitalOutputDevice(pin, initial_value=True, pin_factory=factory)
            for pin in pins
        ]
        self._levels = [STEPS] * len(pins)
        self._owed = 0.0

    def drive(self, power: float) -> None:
        # What a whole step cannot give is carried over, so that the mean is right at a crawl.
        steps = min(max(round(wanted := power * STEPS + self._owed), -STEPS), STEPS)
        self._owed = min(max(wanted - steps, -0.5), 0.5) if power else 0
        if len(self._outputs) == 2:
            levels = [STEPS + min(steps, 0), STEPS - max(steps, 0)]
        else:
            levels = [STEPS * (steps >= 0), STEPS * (steps <= 0), abs(steps) or STEPS]
        # Raised first, so that no moment has both inputs low.
        for index in sorted(range(len(levels)), key=lambda index: -levels[index]):
            if (level := levels[index]) != self._levels[index]:
                # lgpio truncates, and 0.29 * 100 is less than 29.
                self._outputs[index].value = level and min(level / STEPS + 1e-9, 1)
                self._levels[index] = level

    def brake(self) -> None:
        self._levels = [-1] * len(self._levels)  # unknown, should a write fail
        with contextlib.ExitStack() as all_of_them:
            for output in self._outputs:
                all_of_them.callback(output.on)

    def close(self) -> None:
        for output in self._outputs:
            output.close()


class Motors:
    def __init__(self, settings: parts.Motors, signs: Sequence[int], factory: Any) -> None:
        self._bridges = [Bridge(p, settings.frequency, factory) for p in settings.pins.values()]
        self._heartbeat = DigitalOutputDevice(settings.heartbeat, pin_factory=factory)
        self._signs, self._level = signs, False

    def drive(self, powers: Iterable[float], beat: bool = True) -> None:
        """Call on every cycle: it is this that toggles the heartbeat."""
        for bridge, sign, power in zip(self._bridges, self._signs, powers, strict=True):
            bridge.drive(sign * power)
        if beat:
            self._heartbeat.value = self._level = not self._level

    def brake(self) -> None:
        """Every pin is written even if one raises. The error is raised afterwards."""
        with contextlib.ExitStack() as all_of_them:
            for bridge in self._bridges:
                all_of_them.callback(bridge.brake)

    def close(self) -> None:
        self.brake()
        for device in (self._heartbeat, *self._bridges):
            device.close()
