"""The sensor chips, as their data sheets describe them from the outside."""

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

from weldcrawler.hardware.mock.bench import IMU_OFFSET, SPANS, Bench
from weldcrawler.settings.parameters import parts
from weldcrawler.settings.robot import GRAVITY

GYRO_BIAS = 0.03  # rad/s


class Registers:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._noise = bench, random.Random(0).gauss
        self.stored: dict[int, int] = defaultdict(int)

    def write(self, register: int, data: bytes) -> None:
        self.stored.update(enumerate(data, register))

    def read(self, register: int) -> bytes:
        return bytes([self.stored[register]])


class Mpu6050(Registers):
    def __init__(self, bench: Bench, yaw_deg: float) -> None:
        super().__init__(bench)
        self.stored.update({0x6B: 0x40, 0x75: 0x68})
        self._yaw = math.radians(yaw_deg)

    def read(self, register: int) -> bytes:
        if register != 0x3B:
            return super().read(register)
        if self.stored[0x6B] & 0x40:
            return bytes(14)
        per_g, per_degree = 16384 >> (self.stored[0x1C] >> 3), 131 / 2 ** (self.stored[0x1B] >> 3)
        bench = self._bench  # whose wall leans back by `lean`
        up = cmath.rect(math.cos(bench.lean), math.pi / 2 - bench.heading) + IMU_OFFSET / GRAVITY
        up /= cmath.rect(1, self._yaw)
        force = ((g + self._noise(0, 0.03) / GRAVITY) * per_g for g in (up.real, up.imag, 0))
        turn = math.degrees(self._bench.turn + GYRO_BIAS + self._noise(0, 0.002)) * per_degree
        return struct.pack(">7h", *map(round, (*force, -3000, 0, 0, min(max(turn, -32768), 32767))))


class Ina219(Registers):
    def read(self, register: int) -> bytes:
        word = round(self._bench.volts / 0.004) << 3 | 0b10 if register == 2 else 0
        return word.to_bytes(2)


class Ads1115(Registers):
    def __init__(self, bench: Bench, share: Callable[[], float]) -> None:
        """`share` gives the magnets' pull over their rated one."""
        super().__init__(bench)
        self._share = share

    def read(self, register: int) -> bytes:
        if register == 1:
            return bytes([self.stored[1] | 0x80, self.stored[2]])
        free, held = SPANS["hall"]
        field = self._share() ** (2 / 3) if self.stored[1] & 0x40 else 0
        return struct.pack(">h", round(free + (held - free) * field + self._noise(0, 4)))


class Pca9685(Registers):
    def __init__(self, bench: Bench, servos: parts.Servos) -> None:
        super().__init__(bench)
        self.stored.update({0x00: 0x11, 0xFE: 0x1E})
        self._scales = {"pan": servos.pan_scale, "tilt": servos.tilt_scale}

    def write(self, register: int, data: bytes) -> None:
        if register != 0xFE or self.stored[0] & 0x10:
            super().write(register, data if self.stored[0] & 0x20 else data[-1:])
        for channel, (name, scale) in enumerate(self._scales.items()):
            if scale and (pulse := self.microseconds(channel)):
                setattr(self._bench, name, math.radians((pulse - 1500) / scale))

    def microseconds(self, channel: int) -> float:
        ticks = self.stored[8 + 4 * channel] | self.stored[9 + 4 * channel] << 8
        return 0 if self.stored[0] & 0x10 else ticks * (self.stored[0xFE] + 1) / 25


class Bus:
    """As smbus2.SMBus."""

    def __init__(self, chips: dict[int, Registers]) -> None:
        self.chips = chips

    def _chip(self, address: int) -> Registers:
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
    """DOUT falls when a conversion is ready, and each clock pulse then shifts out a bit."""

    def __init__(self, share: Callable[[], float], clock: Any, data: Any) -> None:
        self._share, self._noise = share, random.Random(0).gauss
        self._pulses, self._word, self._ready = 0, 0, 0.0
        self.period = 1 / 80
        self.next_words: list[int] = []  # in place of true ones
        clock.on_write, data.on_read = self._on_clock, self._dout

    def _on_clock(self, pin: Any, level: float) -> None:
        if not level:
            return
        if self._pulses == 0:
            free, held = SPANS["hx711"]
            true = free + (held - free) * self._share() + self._noise(0, 300)
            self._word = self.next_words.pop(0) if self.next_words else round(true)
        self._pulses = (self._pulses + 1) % 25
        if self._pulses == 0:
            self._ready = (time.monotonic() // self.period + 1) * self.period

    def _dout(self) -> bool:
        if self._pulses:
            return bool(self._word >> (24 - self._pulses) & 1)
        return time.monotonic() < self._ready
