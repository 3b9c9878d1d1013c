"""The drivers that read a sensor at a steady rate. Each call of `readings` reopens the chip."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import BatteryVoltage, ImuReading, PullReading
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Ina219, Mpu6050
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters

IMU_PERIOD = 0.02  # s
IMU_IDLE_PERIOD = 0.04  # s; odometry waits for the IMU, so a slower one would make it stale
BATTERY_PERIOD = 0.5  # s
ADHESION_PERIOD = 0.025  # s


class SensorDriver:
    """The base of the drivers that keep no state between readings."""

    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._parameters = parameters
        self._board = board


class ImuDriver(SensorDriver):
    """Reads the turn rate, and the acceleration less its calibrated offset."""

    def readings(self, pace: LoopRate) -> Iterator[ImuReading]:
        settings = self._parameters.imu
        calibration = calibration_of(self._parameters).imu
        offset = complex(calibration.forward, calibration.left) if calibration else 0
        with closing(self._board.open_i2c()) as bus:
            chip = Mpu6050(bus, settings.address, settings.yaw_deg)
            for _ in pace.every(IMU_PERIOD, IMU_IDLE_PERIOD):
                sample = chip.read()
                yield ImuReading(time.time(), sample.turn_rate, sample.force - offset)


class BatteryDriver(SensorDriver):
    """Reads the battery's voltage."""

    def readings(self, pace: LoopRate) -> Iterator[BatteryVoltage]:
        with closing(Ina219(self._board.open_i2c(), self._parameters.battery.address)) as chip:
            for _ in pace.every(BATTERY_PERIOD):
                yield BatteryVoltage(time.time(), chip.volts())


class AdhesionSensorDriver(SensorDriver):
    """Reads the magnets' pull in newtons."""

    def readings(self, pace: LoopRate) -> Iterator[PullReading]:
        # Imported here, so that the IMU's process does not load gpiozero.
        from weldcrawler.hardware.adhesion_sensors import open_adhesion_sensor, pull_in_newtons

        calibration = calibration_of(self._parameters).adhesion
        if not calibration:
            raise InputError("the adhesion sensor", "run `crawler calibrate adhesion`")
        shares = [module.share for module in robot_of(self._parameters).magnets.modules]
        sensor = open_adhesion_sensor(self._parameters.grip, self._board, len(shares))
        with closing(sensor):
            for _ in pace.every(ADHESION_PERIOD):
                raw = sensor.read()
                if raw:
                    yield PullReading(time.time(), pull_in_newtons(raw, calibration, shares))
