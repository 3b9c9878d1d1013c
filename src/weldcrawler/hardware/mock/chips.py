"""Mock sensor chips, whose registers and pins behave as their data sheets say."""

from __future__ import annotations

import cmath
import errno
import math
import os
import random
import struct
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from weldcrawler.hardware.mock.bench import IMU_OFFSET, RAW_RANGES, Bench
from weldcrawler.settings.parameters import parts
from weldcrawler.settings.robot import GRAVITY

GYRO_BIAS = 0.03  # rad/s


class MockI2cChip:
    """A bank of one-byte registers."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._noise = random.Random(0).gauss
        self.registers: dict[int, int] = defaultdict(int)

    def write(self, register: int, data: bytes) -> None:
        self.registers.update(enumerate(data, register))

    def read(self, register: int) -> bytes:
        return bytes([self.registers[register]])


class Mpu6050(MockI2cChip):
    """The IMU, with noise, a gyro bias and an accelerometer offset. It starts asleep."""

    GYRO_CONFIG = 0x1B
    ACCEL_CONFIG = 0x1C
    ACCEL_XOUT_H = 0x3B
    PWR_MGMT_1 = 0x6B
    WHO_AM_I = 0x75
    SLEEP = 0x40  # a bit of PWR_MGMT_1

    def __init__(self, bench: Bench, yaw_deg: float) -> None:
        super().__init__(bench)
        self.registers.update({self.PWR_MGMT_1: self.SLEEP, self.WHO_AM_I: 0x68})
        self._yaw = math.radians(yaw_deg)

    def read(self, register: int) -> bytes:
        if register != self.ACCEL_XOUT_H:
            return super().read(register)
        if self.registers[self.PWR_MGMT_1] & self.SLEEP:
            return bytes(14)
        counts_per_g = 16384 >> (self.registers[self.ACCEL_CONFIG] >> 3)
        counts_per_degree = 131 / 2 ** (self.registers[self.GYRO_CONFIG] >> 3)
        bench = self._bench
        up = cmath.rect(math.cos(bench.lean), math.pi / 2 - bench.heading) + IMU_OFFSET / GRAVITY
        up /= cmath.rect(1, self._yaw)
        turn_rate = bench.turn_rate + GYRO_BIAS + self._noise(0, 0.002)
        gyro_z = min(max(math.degrees(turn_rate) * counts_per_degree, -32768), 32767)
        force = [(g + self._noise(0, 0.03) / GRAVITY) * counts_per_g for g in (up.real, up.imag, 0)]
        temperature = -3000
        return struct.pack(">7h", *map(round, (*force, temperature, 0, 0, gyro_z)))


class Ina219(MockI2cChip):
    """The battery's voltage monitor."""

    BUS_VOLTAGE = 0x02

    def read(self, register: int) -> bytes:
        word = round(self._bench.volts / 0.004) << 3 | 0b10 if register == self.BUS_VOLTAGE else 0
        return word.to_bytes(2)


class Ads1115(MockI2cChip):
    """The Hall sensors' converter. `pull_fraction` gives the magnets' pull over their rated one."""

    def __init__(self, bench: Bench, pull_fraction: Callable[[], float]) -> None:
        super().__init__(bench)
        self._pull_fraction = pull_fraction

    def read(self, register: int) -> bytes:
        if register == 1:  # the configuration, with the bit that says the conversion is done
            return bytes([self.registers[1] | 0x80, self.registers[2]])
        free, held = RAW_RANGES["hall"]
        field = self._pull_fraction() ** (2 / 3) if self.registers[1] & 0x40 else 0
        return struct.pack(">h", round(free + (held - free) * field + self._noise(0, 4)))


class Pca9685(MockI2cChip):
    """The servo controller, with servos that follow it at once. It starts asleep."""

    MODE = 0x00
    PRESCALE = 0xFE
    SLEEP = 0x10  # a bit of MODE
    AUTO_INCREMENT = 0x20  # a bit of MODE; without it all bytes go to one register

    def __init__(self, bench: Bench, servos: parts.Servos) -> None:
        super().__init__(bench)
        self.registers.update({self.MODE: 0x11, self.PRESCALE: 0x1E})
        self._scales = {"pan": servos.pan_scale, "tilt": servos.tilt_scale}

    @property
    def _asleep(self) -> bool:
        return bool(self.registers[self.MODE] & self.SLEEP)

    def write(self, register: int, data: bytes) -> None:
        if register != self.PRESCALE or self._asleep:
            incrementing = self.registers[self.MODE] & self.AUTO_INCREMENT
            super().write(register, data if incrementing else data[-1:])
        for channel, (name, scale) in enumerate(self._scales.items()):
            width = self.pulse_width(channel)
            if scale and width:
                setattr(self._bench, name, math.radians((width - 1500) / scale))

    def pulse_width(self, channel: int) -> float:
        """The width of a channel's pulses in µs, which is 0 while the chip sleeps."""
        ticks = self.registers[8 + 4 * channel] | self.registers[9 + 4 * channel] << 8
        return 0 if self._asleep else ticks * (self.registers[self.PRESCALE] + 1) / 25


class Bus:
    """An I²C bus of mock chips, with the methods of smbus2.SMBus that the drivers use."""

    def __init__(self, chips: dict[int, MockI2cChip]) -> None:
        self.chips = chips

    def _chip(self, address: int) -> MockI2cChip:
        if address not in self.chips:
            raise OSError(errno.EREMOTEIO, os.strerror(errno.EREMOTEIO))
        return self.chips[address]

    def read_i2c_block_data(self, address: int, register: int, length: int) -> list[int]:
        return list(self._chip(address).read(register)[:length])

    def write_i2c_block_data(self, address: int, register: int, data: list[int]) -> None:
        self._chip(address).write(register, bytes(data))

    def close(self) -> None:
        pass


class Hx711:
    """The load cell's converter, on two mock pins.

    DOUT falls when a conversion is ready, and each clock pulse then shifts out a bit.
    """

    def __init__(self, pull_fraction: Callable[[], float], clock: Any, data: Any) -> None:
        self._pull_fraction = pull_fraction
        self._noise = random.Random(0).gauss
        self._pulses = 0  # of the clock, in the reading that is being shifted out
        self._word = 0
        self._ready_at = 0.0
        self.period = 1 / 80  # s between conversions
        self.next_words: list[int] = []  # that a test wants read in place of the true ones
        clock.on_write = self._on_clock
        data.on_read = self._dout

    def _on_clock(self, pin: Any, level: float) -> None:
        if not level:
            return
        if self._pulses == 0:
            free, held = RAW_RANGES["hx711"]
            true = free + (held - free) * self._pull_fraction() + self._noise(0, 300)
            self._word = self.next_words.pop(0) if self.next_words else round(true)
        self._pulses = (self._pulses + 1) % 25
        if self._pulses == 0:
            self._ready_at = (time.monotonic() // self.period + 1) * self.period

    def _dout(self) -> bool:
        if self._pulses:
            return bool(self._word >> (24 - self._pulses) & 1)
        return time.monotonic() < self._ready_at
