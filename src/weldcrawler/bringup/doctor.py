"""Checks each part of the robot in turn, and says how to fix it. No motor is driven."""

from __future__ import annotations

import importlib.util
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TypeVar

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import BatteryVoltage, Frame, Health, PullReading
from weldcrawler.hardware import checks, chips
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.drivers import build_driver, needs_driver
from weldcrawler.hardware.libraries import import_library
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.safety.assessment import WallVerdict, assess
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY
from weldcrawler.stack.wiring import STAGES

# What the robot cannot do when a part is left out.
LOST_WITHOUT = {
    "encoders": "no holding, no odometry and no following",
    "camera": "no following",
    "imu": "heading from the wheels, and no slip detection",
    "battery": "nothing stops the robot before the battery does",
    "grip": "nothing watches the grip, so no following",
    "servos": "the camera is fixed",
}
MAX_GRAVITY_ERROR = 1.5  # m/s²
MAX_ADHESION_PERIOD = 0.08  # s between readings
OFF_WALL_MARGIN = 0.15  # an adhesion margin below this means that the robot is not on steel
WARM_UP_FRAMES = 5  # that the camera's check ignores
MIN_BRIGHTNESS = 20  # of 255
MAX_BRIGHTNESS = 235

Signal = TypeVar("Signal")


class Doctor:
    """The checks of `crawler doctor`."""

    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._parameters = parameters
        self._board = board

    def check_all(self) -> Iterator[tuple[str, Health]]:
        """Yields the name and the result of each check."""
        parameters = self._parameters
        problems = list(checks.wiring_problems(parameters))
        yield from (("wiring", Health("error", str(problem))) for problem in problems)
        if problems:  # no pin is touched on a wiring that cannot be right
            return
        yield "wiring", Health("ok", "no pin or address is used twice")
        for problem in checks.calibration_problems(parameters):
            yield "calibration", Health("error", str(problem))
        yield "ros", _run_check(self._check_ros)
        yield "button", _run_check(self._check_button)
        yield from self._check_optional_parts()
        yield "model", _run_check(self._check_model)
        yield "wall", _run_check(self._check_wall)
        yield "work_area", _run_check(self._check_work_area)

    def _check_optional_parts(self) -> Iterator[tuple[str, Health]]:
        """A part whose readings come from another program's topic is not checked."""
        part_checks = {
            "encoders": self._check_encoders,
            "camera": self._check_camera,
            "imu": self._check_imu,
            "battery": self._check_battery,
            "grip": self._check_adhesion_sensor,
            "servos": self._check_servos,
        }
        for part, check in part_checks.items():
            if getattr(self._parameters, part).kind == "none":
                yield part, Health("warn", f"left out: {LOST_WITHOUT[part]}")
            elif needs_driver(part, self._parameters):
                yield part, _run_check(check)

    def _sample(self, part: str, count: int, kind: type[Signal]) -> list[Signal]:
        """Runs a part's driver until it has given `count` signals of this kind."""
        driver = build_driver(part, self._parameters, self._board)
        pace = LoopRate()
        with closing(driver.readings(pace)) as readings, pace.stopping_after(count / 5 + 2):
            wanted = (reading for reading in readings if isinstance(reading, kind))
            taken = list(itertools.islice(wanted, count))
        if len(taken) < count:
            raise InputError(part, "it gives too few good readings; check its wires")
        return taken

    def _check_ros(self) -> Health:
        if not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("crawler")):
            return Health("error", "source /opt/ros/jazzy/setup.bash and the workspace's")
        return Health("ok", "rclpy and the crawler's messages are there")

    def _check_button(self) -> Health:
        factory = self._board.pin_factory  # first, so that GPIO is checked with no button too
        pin = self._parameters.motors.button
        if not pin:
            return Health("warn", "left out: only the `estop` service stops the robot")
        gpiozero = import_library("gpiozero")
        with gpiozero.InputDevice(pin, pull_up=True, pin_factory=factory) as loop:
            if loop.is_active:
                return Health("ok", "released")
        return Health("error", f"pressed, or GPIO {pin} is not wired through it to ground")

    def _check_encoders(self) -> Health:
        from weldcrawler.hardware.encoders import Encoders  # gpiozero may be what is missing

        settings = self._parameters.encoders
        wheels = robot_of(self._parameters).wheels
        with closing(Encoders(settings, wheels, [1] * 4, self._board)) as encoders:
            step_mm = encoders.resolution * wheels.radius * 1000
        return Health("ok", f"counted by {settings.kind}, in steps of {step_mm:.2f} mm")

    def _check_imu(self) -> Health:
        settings = self._parameters.imu
        with closing(self._board.open_i2c()) as bus:
            sample = chips.Mpu6050(bus, settings.address, settings.yaw_deg).read()
        total = math.hypot(abs(sample.force), sample.normal_force)
        if abs(total - GRAVITY) > MAX_GRAVITY_ERROR:
            return Health(
                "error", f"it reads {total:.1f} m/s²; hold the robot still, or replace it"
            )
        if sample.normal_force < -0.8 * GRAVITY:
            return Health("error", "it is upside down, unless the robot is; mount it chip side out")
        if abs(sample.force) < 0.8 * GRAVITY:
            return Health("ok", "level; run this again on a wall to see the heading")
        heading = math.degrees(math.atan2(sample.force.real, sample.force.imag))
        return Health("ok", f"facing {heading:.0f}° (90 is up); if it is not, set imu.yaw_deg")

    def _check_battery(self) -> Health:
        volts = self._sample("battery", 1, BatteryVoltage)[0].volts
        low = self._parameters.battery.low
        if volts < low:
            return Health("error", f"{volts:.1f} V is below battery.low, {low:g} V; charge it")
        return Health("ok", f"{volts:.1f} V")

    def _check_adhesion_sensor(self) -> Health:
        readings = self._sample("grip", 10, PullReading)
        period = (readings[-1].stamp - readings[0].stamp) / (len(readings) - 1)
        if period > MAX_ADHESION_PERIOD:
            return Health("error", f"{1 / period:.0f} readings a second; tie the HX711's RATE high")
        monitor = STAGES["adhesion"].build(self._parameters)
        for reading in readings:
            *_, adhesion = monitor.on_pull(reading, reading.stamp)
        if adhesion.valid and adhesion.margin < OFF_WALL_MARGIN:
            return Health("ok", f"{adhesion.pull:.0f} N, as when off the wall")
        health: Health = monitor.health(readings[-1].stamp)
        return health

    def _check_servos(self) -> Health:
        with closing(self._board.open_i2c()) as bus:
            chips.Pca9685(bus, self._parameters.servos.address)
        return Health("ok", "their controller answers")

    def _check_camera(self) -> Health:
        frames = self._sample("camera", 20, Frame)[WARM_UP_FRAMES:]
        rate = (len(frames) - 1) / (frames[-1].stamp - frames[0].stamp)
        if (frames[-1].image == frames[-2].image).all():
            return Health("error", "its picture does not change; reconnect it")
        brightness = frames[-1].image.mean()
        if not MIN_BRIGHTNESS < brightness < MAX_BRIGHTNESS:
            return Health("error", f"its brightness is {brightness:.0f} of 255; check the lamp")
        if rate < 0.8 * self._parameters.camera.rate:
            return Health("warn", f"only {rate:.0f} frames a second; lower its width and height")
        if not calibration_of(self._parameters).camera:
            return Health("warn", "it works, but run `crawler calibrate camera`")
        return Health("ok", f"{rate:.0f} frames a second")

    def _check_model(self) -> Health:
        """Times the seam model on a frame of noise."""
        camera = self._parameters.camera
        stage = STAGES["perception"].build(self._parameters)
        shape = camera.height, camera.width, 3
        image = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
        times = []
        for _ in range(9):
            start = time.perf_counter()
            list(stage.on_frame(Frame(start, image), start))
            times.append(time.perf_counter() - start)
        seconds = statistics.median(times)
        text = f"{seconds * 1000:.1f} ms a frame"
        if seconds > 1 / camera.rate:
            return Health(
                "warn", f"{text} is too slow; lower camera.rate or add perception.threads"
            )
        return Health("ok", text)

    def _check_wall(self) -> Health:
        result = assess(robot_of(self._parameters), self._parameters)
        if result.verdict is WallVerdict.HOLDS:
            return Health("ok", result.cause)
        return Health("error", f"{result.cause}, so no following; see `crawler adhesion`")

    def _check_work_area(self) -> Health:
        site = self._parameters.site
        if not site.fenced:
            return Health("warn", "not set, so no following; give bring-up a work_area")
        return Health(
            "ok", f"u {site.u_min:g} to {site.u_max:g}, v {site.v_min:g} to {site.v_max:g}"
        )


def _run_check(check: Callable[[], Health]) -> Health:
    try:
        return check()
    except Exception as error:  # whatever a part's library raises is what the user needs to see
        return Health("error", str(error) or repr(error))
