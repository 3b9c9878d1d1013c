"""The board that the drivers get in place of a Pi's."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.hardware.board import Board
from weldcrawler.hardware.mock import chips
from weldcrawler.hardware.mock.bench import open_bench
from weldcrawler.hardware.mock.drivetrain import Drivetrain
from weldcrawler.safety.magnets import MagnetFootprint, Plate
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters, parts

if TYPE_CHECKING:
    from weldcrawler.hardware.sources import Source


class MockBoard(Board):
    def __init__(self, parameters: Parameters, clock: Callable[[], float] = time.monotonic) -> None:
        self._parameters, self._clock, self._robot = parameters, clock, robot_of(parameters)
        self.bench = bench = open_bench(Path(parameters.files.mock))
        self.chips = {
            parameters.imu.address: chips.Mpu6050(bench, parameters.imu.yaw_deg),
            parameters.battery.address: chips.Ina219(bench),
            parameters.servos.address: chips.Pca9685(bench, parameters.servos),
            parameters.grip.address: chips.Ads1115(bench, self._pull_share),
        }
        self._footprint = MagnetFootprint(self._robot)

    def _pull_share(self) -> float:
        """Of the rated pull. The bench's is for flat, bare plate, and the site's wall scales it."""
        rated = self._robot.magnets.pull
        pulls = self._footprint.sound_pulls(Plate.of(self._parameters.site), self.bench.heading)
        return float(self.bench.pull * pulls.sum() / rated**2)

    @cached_property
    def pins(self) -> Any:
        from weldcrawler.hardware.mock.pins import pin_factory

        factory, grip = pin_factory(), self._parameters.grip
        self.drivetrain = Drivetrain(
            self._parameters, self._robot, self.bench, factory, self._clock
        )
        if grip.kind == "hx711":
            clock, data = factory.pin(grip.clock), factory.pin(grip.data)
            self.hx711 = chips.Hx711(self._pull_share, clock, data)
        return factory

    def bus(self) -> Any:
        return chips.Bus(self.chips)

    def counter(self, pins: list[int]) -> Any:
        assert self.pins
        return self.drivetrain.counter(list(self._parameters.encoders.pins.values()).index(pins))

    def camera(self, settings: parts.Camera, exposure: float) -> Source:
        from weldcrawler.hardware.mock.camera import MockCamera

        if settings.kind == "video":
            return super().camera(settings, exposure)
        return MockCamera(self._parameters, self._robot, self.bench)


def board_for(parameters: Parameters) -> Board:
    return MockBoard(parameters) if parameters.files.mock else Board()
