"""Register-level drivers for the I²C chips."""

from __future__ import annotations

import cmath
import math
import struct
import time
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.settings.robot import GRAVITY


class I2cChip:
    """A chip on an SMBus. Registers are read and written in `struct` layouts."""

    def __init__(self, bus: Any, address: int) -> None:
        self._bus = bus
        self._address = address

    def _read(self, register: int, layout: str) -> tuple[int, ...]:
        try:
            data = self._bus.read_i2c_block_data(self._address, register, struct.calcsize(layout))
        except OSError as error:
            raise self._error(error.strerror) from None
        return struct.unpack(layout, bytes(data))

    def _write(self, register: int, layout: str, *values: int) -> None:
        data = list(struct.pack(layout, *values))
        try:
            self._bus.write_i2c_block_data(self._address, register, data)
        except OSError as error:
            raise self._error(error.strerror) from None

    def _error(self, cause: str | None) -> InputError:
        name = f"{type(self).__name__.upper()} at {self._address:#x}"
        return InputError(name, f"{cause}; check its wires, and its address with `i2cdetect -y 1`")

    def close(self) -> None:
        self._bus.close()


class ImuSample(NamedTuple):
    """One reading of the IMU, in the robot's frame. At rest the specific force points up."""

    turn_rate: float  # rad/s
    force: complex  # m/s² in the robot's plane, forward + i left
    normal_force: float  # m/s² away from the wall


class Mpu6050(I2cChip):
    """The MPU-6050 gyro and accelerometer."""

    SMPLRT_DIV = 0x19
    ACCEL_XOUT_H = 0x3B
    PWR_MGMT_1 = 0x6B
    WHO_AM_I = 0x75

    def __init__(self, bus: Any, address: int, yaw_deg: float) -> None:
        super().__init__(bus, address)
        self._to_robot_frame = cmath.rect(1, math.radians(yaw_deg))
        (identity,) = self._read(self.WHO_AM_I, "B")
        if identity != 0x68:
            raise self._error(f"another chip answers, as {identity:#x}")
        self._write(self.PWR_MGMT_1, "B", 0x01)  # awake, on the x gyro's clock
        # 200 samples a second, filtered to 21 Hz; ±250 deg/s; ±4 g.
        self._write(self.SMPLRT_DIV, "4B", 4, 4, 0x00, 0x08)
        time.sleep(0.05)

    def read(self) -> ImuSample:
        values = self._read(self.ACCEL_XOUT_H, ">7h")
        if not any(values):  # it is asleep, as after a dip in its supply
            raise self._error("it has reset")
        x, y, z, _temperature, _gyro_x, _gyro_y, gyro_z = values
        scale = GRAVITY / 8192  # m/s² a count
        force = complex(x, y) * self._to_robot_frame * scale
        return ImuSample(math.radians(gyro_z / 131), force, z * scale)


class Ina219(I2cChip):
    """The INA219 voltage monitor. It needs no set-up: it powers up measuring to 32 V."""

    BUS_VOLTAGE = 0x02

    def volts(self) -> float:
        (word,) = self._read(self.BUS_VOLTAGE, ">H")
        return (word >> 3) * 0.004


class Ads1115(I2cChip):
    """The ADS1115 four-channel analogue-to-digital converter."""

    CONVERSION = 0x00
    CONFIG = 0x01
    READY = 0x8000  # the bit of CONFIG that is set when no conversion is running
    START = 0xC3E3  # one conversion of AIN0 against ground, ±4.096 V, 860 a second, no comparator

    def counts(self, channel: int) -> int:
        """Makes one conversion of a channel, and returns its raw result."""
        self._write(self.CONFIG, ">H", self.START | channel << 12)
        for _ in range(5):
            time.sleep(0.0013)
            if self._read(self.CONFIG, ">H")[0] & self.READY:
                return self._read(self.CONVERSION, ">h")[0]
        raise self._error("its conversion does not end")


class Pca9685(I2cChip):
    """The PCA9685 servo controller. The Pi's own PWM has 1 % steps, of 18 degrees each."""

    MODE = 0x00
    FIRST_CHANNEL = 0x06
    PRESCALE = 0xFE
    DIVISOR = 122  # of its 25 MHz clock, for pulses at 50 Hz
    TICK = DIVISOR / 25  # µs

    def __init__(self, bus: Any, address: int) -> None:
        super().__init__(bus, address)
        self._write(self.MODE, "B", 0x10)  # the prescaler is written only in sleep
        self._write(self.PRESCALE, "B", self.DIVISOR - 1)
        self._write(self.MODE, "B", 0x20)  # awake, and stepping through registers
        time.sleep(0.001)

    def set_pulse_width(self, channel: int, microseconds: float) -> None:
        self._write(self.FIRST_CHANNEL + 4 * channel, "<2H", 0, round(microseconds / self.TICK))
