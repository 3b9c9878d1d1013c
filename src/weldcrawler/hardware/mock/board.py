"""The mock board, which the drivers get in place of a Raspberry Pi's."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from weldcrawler.hardware.board import Board, CameraSource
from weldcrawler.hardware.mock import chips
from weldcrawler.hardware.mock.bench import open_bench
from weldcrawler.hardware.mock.drivetrain import Drivetrain
from weldcrawler.safety.magnets import MagnetFootprint, Plate
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters, parts


class MockBoard(Board):
    """Mock pins, chips and a camera, which all act on the bench that `files.mock` names."""

    def __init__(self, parameters: Parameters, clock: Callable[[], float] = time.monotonic) -> None:
        self._parameters = parameters
        self._clock = clock
        self._robot = robot_of(parameters)
        bench = open_bench(Path(parameters.files.mock))
        self.bench = bench
        self.chips = {
            parameters.imu.address: chips.Mpu6050(bench, parameters.imu.yaw_deg),
            parameters.battery.address: chips.Ina219(bench),
            parameters.servos.address: chips.Pca9685(bench, parameters.servos),
            parameters.grip.address: chips.Ads1115(bench, self._pull_fraction),
        }
        self._footprint = MagnetFootprint(self._robot)

    def _pull_fraction(self) -> float:
        """The magnets' pull on the site's wall, as a fraction of their rated pull."""
        rated = self._robot.magnets.pull
        pulls = self._footprint.sound_pulls(Plate.of(self._parameters.site), self.bench.heading)
        return float(self.bench.pull * pulls.sum() / rated**2)

    @cached_property
    def pin_factory(self) -> Any:
        from weldcrawler.hardware.mock.pins import make_pin_factory

        factory = make_pin_factory()
        grip = self._parameters.grip
        self.drivetrain = Drivetrain(
            self._parameters, self._robot, self.bench, factory, self._clock
        )
        if grip.kind == "hx711":
            clock = factory.pin(grip.clock)
            data = factory.pin(grip.data)
            self.hx711 = chips.Hx711(self._pull_fraction, clock, data)
        return factory

    def open_i2c(self) -> Any:
        return chips.Bus(self.chips)

    def open_counter(self, pins: list[int]) -> Any:
        assert self.pin_factory  # its first use builds the drivetrain
        wheel = list(self._parameters.encoders.pins.values()).index(pins)
        return self.drivetrain.kernel_counter(wheel)

    def open_camera(self, settings: parts.Camera, exposure: float) -> CameraSource:
        from weldcrawler.hardware.mock.camera import MockCamera

        if settings.kind == "video":
            return super().open_camera(settings, exposure)
        return MockCamera(self._parameters, self._robot, self.bench)


def board_for(parameters: Parameters) -> Board:
    """The mock board if `files.mock` is set, and otherwise the real one."""
    return MockBoard(parameters) if parameters.files.mock else Board()
