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

ABS_X = 0  # the evdev axis that holds the count
EDGES_PER_STEP = 4  # of gpiozero's RotaryEncoder


class _KernelCounter:
    """Reads the position that the kernel keeps, so that no queue of events can overflow."""

    def __init__(self, device: Any, pins: list[int]) -> None:
        axis = device.absinfo(ABS_X)
        if axis.max != COUNTER_RANGE:
            raise InputError(f"GPIO {pins[0]}", f"config.txt needs {overlay_line(pins)}")
        self._device = device
        self._count = axis.value

    def edges(self) -> int:
        """The signed number of edges since the last call."""
        last = self._count
        self._count = self._device.absinfo(ABS_X).value
        return int(math.remainder(self._count - last, COUNTER_RANGE))

    def close(self) -> None:
        self._device.close()


class _CallbackCounter:
    """Counts in Python, through gpiozero. It needs no set-up, but is slower and coarser."""

    def __init__(self, pins: list[int], factory: Any) -> None:
        self._encoder = RotaryEncoder(*pins, max_steps=0, pin_factory=factory)  # 0: no limit
        self._count = 0

    def edges(self) -> int:
        """The signed number of edges since the last call."""
        last = self._count
        self._count = self._encoder.steps
        return int(EDGES_PER_STEP * (self._count - last))

    def close(self) -> None:
        self._encoder.close()


class Encoders:
    """The four wheels' encoders. `resolution` is the smallest angle that they can count."""

    def __init__(
        self, settings: parts.Encoders, wheels: Wheels, signs: Sequence[int], board: Board
    ) -> None:
        kernel = settings.kind == "kernel"
        self._counters = [
            _KernelCounter(board.open_counter(pins), pins)
            if kernel
            else _CallbackCounter(pins, board.pin_factory)
            for pins in settings.pins.values()
        ]
        self._scales = [sign * math.tau / wheels.counts_per_turn for sign in signs]
        self.resolution = math.tau / wheels.counts_per_turn * (1 if kernel else EDGES_PER_STEP)

    def turned(self) -> list[float]:
        """The angle in radians that each wheel has turned since the last call."""
        return [c.edges() * scale for c, scale in zip(self._counters, self._scales, strict=True)]

    def close(self) -> None:
        for counter in self._counters:
            counter.close()
