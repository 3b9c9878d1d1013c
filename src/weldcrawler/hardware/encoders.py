"""Quadrature encoders, counted by the kernel or by gpiozero's callbacks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gpiozero import RotaryEncoder

from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import COUNTER_RANGE, Board, overlay_line
from weldcrawler.settings.parameters import parts
from weldcrawler.settings.robot import Wheels

ABS_X = 0


class _KernelCounter:
    """Reads the position that the kernel keeps, so that no queue of events can overflow."""

    def __init__(self, device: Any, pins: list[int]) -> None:
        if (axis := device.absinfo(ABS_X)).max != COUNTER_RANGE:
            raise InputError(f"GPIO {pins[0]}", f"config.txt needs {overlay_line(pins)}")
        self._device, self._last = device, axis.value

    def edges(self) -> int:
        last, self._last = self._last, self._device.absinfo(ABS_X).value
        return int(math.remainder(self._last - last, COUNTER_RANGE))

    def close(self) -> None:
        self._device.close()


class _CallbackCounter:
    def __init__(self, pins: list[int], factory: Any) -> None:
        self._encoder = RotaryEncoder(*pins, max_steps=0, pin_factory=factory)  # 0: no limit
        self._last = 0

    def edges(self) -> int:
        last, self._last = self._last, self._encoder.steps
        return int(4 * (self._last - last))  # it steps once for four edges

    def close(self) -> None:
        self._encoder.close()


class Encoders:
    def __init__(
        self, settings: parts.Encoders, wheels: Wheels, signs: Sequence[int], board: Board
    ) -> None:
        kernel = settings.kind == "kernel"
        self._counters = [
            _KernelCounter(board.counter(p), p) if kernel else _CallbackCounter(p, board.pins)
            for p in settings.pins.values()
        ]
        self._scales = [sign * math.tau / wheels.counts_per_turn for sign in signs]
        self.resolution = math.tau / wheels.counts_per_turn * (1 if kernel else 4)

    def turned(self) -> list[float]:
        """Each wheel's angle since the last call."""
        return [c.edges() * scale for c, scale in zip(self._counters, self._scales, strict=True)]

    def close(self) -> None:
        for counter in self._counters:
            counter.close()
