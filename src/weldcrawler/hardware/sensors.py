"""The drivers that read a chip at a steady rate. Each opens its chip afresh when it is rerun."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import BatteryVoltage, ImuReading, PullReading
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Ina219, Mpu6050
from weldcrawler.hardware.pace import Pace
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters


class Sensor:
    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._parameters, self._board = parameters, board


class ImuDriver(Sensor):
    def readings(self, pace: Pace) -> Iterator[ImuReading]:
        settings, offset = self._parameters.imu, calibration_of(self._parameters).imu
        zero = complex(offset.forward, offset.left) if offset else 0
        with closing(bus := self._board.bus()):
            chip = Mpu6050(bus, settings.address, settings.yaw_deg)
            # Odometry waits for the IMU, so a slow one would make it stale.
            for _ in pace.every(0.02, idle_period=0.04):
                turn_rate, force, _ = chip.read()
                yield ImuReading(time.time(), turn_rate, force - zero)


class BatteryDriver(Sensor):
    def readings(self, pace: Pace) -> Iterator[BatteryVoltage]:
        with closing(Ina219(self._board.bus(), self._parameters.battery.address)) as chip:
            for _ in pace.every(0.5):
                yield BatteryVoltage(time.time(), chip.volts())


class GripDriver(Sensor):
    def readings(self, pace: Pace) -> Iterator[PullReading]:
        from weldcrawler.hardware.grip import newtons, open_grip

        if not (span := calibration_of(self._parameters).adhesion):
            raise InputError("the adhesion sensor", "run `crawler calibrate adhesion`")
        shares = [module.share for module in robot_of(self._parameters).magnets.modules]
        with closing(open_grip(self._parameters.grip, self._board, len(shares))) as sensor:
            for _ in pace.every(0.025):
                if raw := sensor.read():
                    yield PullReading(time.time(), newtons(raw, span, shares))
