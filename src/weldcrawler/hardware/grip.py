"""The adhesion sensors: a load cell under the magnets' tray, or a Hall sensor at each module."""

from __future__ import annotations

import time
from collections.abc import Sequence

from gpiozero import InputDevice, OutputDevice

from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Ads1115
from weldcrawler.settings.calibration import Span
from weldcrawler.settings.parameters import parts

CONVERSION = 0.0125  # s, with the HX711's RATE pin high
# The steel's own field at the magnet falls about as an inverse square, and the pull as a cube.
EXPONENTS = {"hx711": 1.0, "hall": 1.5}
UNEVENNESS = 1.5  # the most mean pull over the weakest module's that a bead or a shell explains


class Hx711:
    def __init__(self, settings: parts.Grip, board: Board) -> None:
        self._clock = OutputDevice(settings.clock, pin_factory=board.pins)
        self._data = InputDevice(settings.data, pull_up=True, pin_factory=board.pins)

    def read(self) -> list[float] | None:
        """None for a reading that was cut short."""
        self._shift_out()  # a conversion that has waited may be replaced while it is being read
        time.sleep(0.8 * CONVERSION)
        word = self._shift_out()
        # A clock pulse over 60 µs long switches the chip off, and ones are read from there on.
        if word is None or word & 0xFFF == 0xFFF or word == 0x800000:
            return None
        return [word - (word >> 23 << 24)]

    def _shift_out(self) -> int | None:
        clock, data, deadline = self._clock.pin, self._data.pin, time.monotonic() + 0.6
        while data.state:
            if time.monotonic() > deadline:
                raise InputError("HX711", "it gives no readings; check its supply and DOUT")
            time.sleep(0.001)
        bits = 0
        for _ in range(25):  # the 25th selects channel A, and takes DOUT high
            clock.state = 1
            clock.state = 0
            bits = bits << 1 | int(data.state)
        return bits >> 1 if bits & 1 else None

    def close(self) -> None:
        self._clock.close()
        self._data.close()


class HallSensors(Ads1115):
    def __init__(self, settings: parts.Grip, board: Board, modules: int) -> None:
        super().__init__(board.bus(), settings.address)
        self._channels = range(modules)

    def read(self) -> list[float] | None:
        return [self.counts(channel) for channel in self._channels]


def open_grip(settings: parts.Grip, board: Board, modules: int) -> Hx711 | HallSensors:
    if settings.kind == "hx711":
        return Hx711(settings, board)
    return HallSensors(settings, board, modules)


def newtons(raw: Sequence[float], span: Span, shares: Sequence[float]) -> float:
    """`shares` are the modules'. A load cell has one channel for them all."""
    parts = [
        (value - free) / (held - free)
        for value, free, held in zip(raw, span.free, span.held, strict=True)
    ]
    parts = [part * abs(part) ** (EXPONENTS[span.kind] - 1) for part in parts]
    if span.kind != "hall":
        return parts[0] * span.pull
    # A Hall sensor feels one spot. By the time that an edge reaches it, half of every module may
    # be over the edge, so a loss at one sensor counts for all.
    total = sum(share * part for share, part in zip(shares, parts, strict=True))
    return min(total, UNEVENNESS * min(parts)) * span.pull
