"""The I²C chips, at the level of their registers."""

from __future__ import annotations

import cmath
import math
import struct
import time
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.settings.robot import GRAVITY


class Chip:
    def __init__(self, bus: Any, address: int) -> None:
        self._bus, self._address = bus, address

    def _read(self, register: int, layout: str) -> tuple[int, ...]:
        try:
            data = self._bus.read_i2c_block_data(self._address, register, struct.calcsize(layout))
        except OSError as error:
            raise self._problem(error.strerror) from None
        return struct.unpack(layout, bytes(data))

    def _write(self, register: int, layout: str, *values: int) -> None:
        data = list(struct.pack(layout, *values))
        try:
            self._bus.write_i2c_block_data(self._address, register, data)
        except OSError as error:
            raise self._problem(error.strerror) from None

    def _problem(self, cause: str | None) -> InputError:
        name = f"{type(self).__name__.upper()} at {self._address:#x}"
        return InputError(name, f"{cause}; check its wires, and its address with `i2cdetect -y 1`")

    def close(self) -> None:
        self._bus.close()


class Mpu6050(Chip):
    DIVIDER, ACCELERATION, POWER, IDENTITY = 0x19, 0x3B, 0x6B, 0x75

    def __init__(self, bus: Any, address: int, yaw_deg: float) -> None:
        super().__init__(bus, address)
        self._turn = cmath.rect(1, math.radians(yaw_deg))
        if (identity := self._read(self.IDENTITY, "B")[0]) != 0x68:
            raise self._problem(f"another chip answers, as {identity:#x}")
        self._write(self.POWER, "B", 0x01)  # awake, on the x gyro's clock
        # 200 samples a second, filtered to 21 Hz; ±250 deg/s; ±4 g.
        self._write(self.DIVIDER, "4B", 4, 4, 0x00, 0x08)
        time.sleep(0.05)

    def read(self) -> tuple[float, complex, float]:
        """The turn rate, and the specific force in the robot's plane and out of it."""
        x, y, z, _, _, _, turn = values = self._read(self.ACCELERATION, ">7h")
        if not any(values):  # it is asleep, as after a dip in its supply
            raise self._problem("it has reset")
        scale = GRAVITY / 8192
        return math.radians(turn / 131), complex(x, y) * self._turn * scale, z * scale


class Ina219(Chip):
    """As it powers up, it measures to 32 V without pause."""

    BUS_VOLTAGE = 0x02

    def volts(self) -> float:
        return (self._read(self.BUS_VOLTAGE, ">H")[0] >> 3) * 0.004


class Ads1115(Chip):
    CONVERSION, CONFIG = 0x00, 0x01
    START = 0xC3E3  # one conversion of AIN0 against ground, ±4.096 V, 860 a second, no comparator

    def counts(self, channel: int) -> int:
        self._write(self.CONFIG, ">H", self.START | channel << 12)
        for _ in range(5):
            time.sleep(0.0013)
            if self._read(self.CONFIG, ">H")[0] & 0x8000:
                return self._read(self.CONVERSION, ">h")[0]
        raise self._problem("its conversion does not end")


class Pca9685(Chip):
    """Times the servos' pulses. lgpio's 1 % steps would be 18 degrees each."""

    MODE, FIRST_CHANNEL, PRESCALE = 0x00, 0x06, 0xFE
    DIVISOR, TICK = 122, 122 / 25  # of its 25 MHz clock, for 50 Hz; and so µs a tick

    def __init__(self, bus: Any, address: int) -> None:
        super().__init__(bus, address)
        self._write(self.MODE, "B", 0x10)  # the prescaler is written only in sleep
        self._write(self.PRESCALE, "B", self.DIVISOR - 1)
        self._write(self.MODE, "B", 0x20)  # awake, and stepping through registers
        time.sleep(0.001)

    def pulse(self, channel: int, microseconds: float) -> None:
        self._write(self.FIRST_CHANNEL + 4 * channel, "<2H", 0, round(microseconds / self.TICK))
