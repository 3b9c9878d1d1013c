"""The adhesion sensors: a load cell under the magnets' tray, or a Hall sensor at each module."""

from __future__ import annotations

import time
from collections.abc import Sequence

from gpiozero import InputDevice, OutputDevice

from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Ads1115
from weldcrawler.settings.calibration import AdhesionCalibration
from weldcrawler.settings.parameters import parts

CONVERSION_TIME = 0.0125  # s, with the HX711's RATE pin high
# The pull is a sensor's signal to this power. The field that a Hall sensor reads falls about as
# the inverse square of the gap, and the pull as its inverse cube.
PULL_EXPONENTS = {"hx711": 1.0, "hall": 1.5}
# The highest ratio of the mean pull to the weakest module's that a bead or a curved shell causes.
MAX_UNEVENNESS = 1.5


class Hx711:
    """A load cell, read through an HX711 on two GPIO pins."""

    def __init__(self, settings: parts.Grip, board: Board) -> None:
        self._clock = OutputDevice(settings.clock, pin_factory=board.pin_factory)
        self._data = InputDevice(settings.data, pull_up=True, pin_factory=board.pin_factory)

    def read(self) -> list[float] | None:
        """The raw reading of its one channel, or None if it was cut short or is saturated."""
        self._shift_out()  # a conversion that has waited may be replaced while it is being read
        time.sleep(0.8 * CONVERSION_TIME)
        word = self._shift_out()
        # A clock pulse over 60 µs long switches the chip off, and ones are read from there on.
        if word is None or word & 0xFFF == 0xFFF or word == 0x800000:
            return None
        return [int.from_bytes(word.to_bytes(3), signed=True)]

    def _shift_out(self) -> int | None:
        """Waits for a conversion and returns its 24 bits, or None if DOUT does not then rise."""
        clock = self._clock.pin
        data = self._data.pin
        deadline = time.monotonic() + 0.6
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
    """A Hall sensor at each magnet module, read through an ADS1115."""

    def __init__(self, settings: parts.Grip, board: Board, modules: int) -> None:
        super().__init__(board.open_i2c(), settings.address)
        self._channels = range(modules)

    def read(self) -> list[float] | None:
        """The raw reading of each module's sensor."""
        return [self.counts(channel) for channel in self._channels]


def open_adhesion_sensor(settings: parts.Grip, board: Board, modules: int) -> Hx711 | HallSensors:
    if settings.kind == "hx711":
        return Hx711(settings, board)
    return HallSensors(settings, board, modules)


def pull_in_newtons(
    raw: Sequence[float], calibration: AdhesionCalibration, shares: Sequence[float]
) -> float:
    """Converts raw readings to the pull of all magnets. `shares` is each module's part of it."""
    signals = [
        (value - free) / (held - free)
        for value, free, held in zip(raw, calibration.free, calibration.held, strict=True)
    ]
    # Each channel's pull, as a fraction of its pull at calibration.
    pulls = [signal * abs(signal) ** (PULL_EXPONENTS[calibration.kind] - 1) for signal in signals]
    if calibration.kind != "hall":  # a load cell has one channel for all modules
        return pulls[0] * calibration.pull
    # A Hall sensor measures one spot. By the time that an edge reaches it, half of every module
    # may be over the edge, so a loss at one sensor counts for all.
    total = sum(share * pull for share, pull in zip(shares, pulls, strict=True))
    return min(total, MAX_UNEVENNESS * min(pulls)) * calibration.pull
