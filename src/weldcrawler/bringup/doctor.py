"""Tries each part in turn, and says how to mend it. No motor is driven."""

from __future__ import annotations

import importlib.util
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Frame, Health
from weldcrawler.hardware import checks, chips
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.drivers import build_driver, is_driven
from weldcrawler.hardware.libraries import library
from weldcrawler.hardware.pace import Pace
from weldcrawler.safety.assessment import assess
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY
from weldcrawler.stack.wiring import STAGES

LEFT_OUT = {
    "encoders": "no holding, no odometry and no following",
    "camera": "no following",
    "imu": "heading from the wheels, and no slip detection",
    "battery": "nothing stops the robot before the battery does",
    "grip": "nothing watches the grip, so no following",
    "servos": "the camera is fixed",
}


class Doctor:
    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._parameters, self._board = parameters, board

    def findings(self) -> Iterator[tuple[str, Health]]:
        parameters = self._parameters
        problems = list(checks.wiring_problems(parameters))
        yield from (("wiring", Health("error", str(problem))) for problem in problems)
        if problems:  # no pin is touched on a wiring that cannot be right
            return
        yield "wiring", Health("ok", "no pin or address is used twice")
        for problem in checks.calibration_problems(parameters):
            yield "calibration", Health("error", str(problem))
        for name in ("ros", "button", *LEFT_OUT, "model", "wall", "work_area"):
            kind = getattr(parameters, name).kind if name in LEFT_OUT else ""
            if kind == "none":
                yield name, Health("warn", f"left out: {LEFT_OUT[name]}")
            elif not kind or name == "encoders" or is_driven(name, parameters):
                yield name, _tried(getattr(self, f"_{name}"))

    def _sample(self, part: str, count: int, kind: type = object) -> list[Any]:
        driver, pace = build_driver(part, self._parameters, self._board), Pace()
        with closing(driver.readings(pace)) as readings, pace.stopping_after(count / 5 + 2):
            taken = list(itertools.islice((r for r in readings if isinstance(r, kind)), count))
        if len(taken) < count:
            raise InputError(part, "it gives too few good readings; check its wires")
        return taken

    def _ros(self) -> Health:
        if not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("crawler")):
            return Health("error", "source /opt/ros/jazzy/setup.bash and the workspace's")
        return Health("ok", "rclpy and the crawler's messages are there")

    def _button(self) -> Health:
        factory = self._board.pins
        if not (pin := self._parameters.motors.button):
            return Health("warn", "left out: only the `estop` service stops the robot")
        with library("gpiozero").InputDevice(pin, pull_up=True, pin_factory=factory) as loop:
            if loop.is_active:
                return Health("ok", "released")
        return Health("error", f"pressed, or GPIO {pin} is not wired through it to ground")

    def _encoders(self) -> Health:
        from weldcrawler.hardware.encoders import Encoders

        settings, wheels = self._parameters.encoders, robot_of(self._parameters).wheels
        with closing(Encoders(settings, wheels, [1] * 4, self._board)) as encoders:
            step = encoders.resolution * wheels.radius * 1000
        return Health("ok", f"counted by {settings.kind}, in steps of {step:.2f} mm")

    def _imu(self) -> Health:
        settings = self._parameters.imu
        with closing(bus := self._board.bus()):
            _, in_plane, out = chips.Mpu6050(bus, settings.address, settings.yaw_deg).read()
        if abs((total := math.hypot(abs(in_plane), out)) - GRAVITY) > 1.5:
            return Health(
                "error", f"it reads {total:.1f} m/s²; hold the robot still, or replace it"
            )
        if out < -0.8 * GRAVITY:
            return Health("error", "it is upside down, unless the robot is; mount it chip side out")
        if abs(in_plane) < 0.8 * GRAVITY:
            return Health("ok", "level; run this again on a wall to see the heading")
        heading = math.degrees(math.atan2(in_plane.real, in_plane.imag))
        return Health("ok", f"facing {heading:.0f}° (90 is up); if it is not, set imu.yaw_deg")

    def _battery(self) -> Health:
        volts, low = self._sample("battery", 1)[0].volts, self._parameters.battery.low
        if volts < low:
            return Health("error", f"{volts:.1f} V is below battery.low, {low:g} V; charge it")
        return Health("ok", f"{volts:.1f} V")

    def _grip(self) -> Health:
        readings = self._sample("grip", 10)
        if (period := (readings[-1].stamp - readings[0].stamp) / 9) > 0.08:
            return Health("error", f"{1 / period:.0f} readings a second; tie the HX711's RATE high")
        monitor = STAGES["adhesion"].build(self._parameters)
        for reading in readings:
            *_, adhesion = monitor.on_pull(reading, reading.stamp)
        if adhesion.valid and adhesion.margin < 0.15:
            return Health("ok", f"{adhesion.pull:.0f} N, as when off the wall")
        health: Health = monitor.health(readings[-1].stamp)
        return health

    def _servos(self) -> Health:
        with closing(bus := self._board.bus()):
            chips.Pca9685(bus, self._parameters.servos.address)
        return Health("ok", "their controller answers")

    def _camera(self) -> Health:
        frames = self._sample("camera", 20, Frame)[5:]
        rate = (len(frames) - 1) / (frames[-1].stamp - frames[0].stamp)
        if (frames[-1].image == frames[-2].image).all():
            return Health("error", "its picture does not change; reconnect it")
        if not 20 < (level := frames[-1].image.mean()) < 235:
            return Health("error", f"its brightness is {level:.0f} of 255; check the lamp")
        if rate < 0.8 * self._parameters.camera.rate:
            return Health("warn", f"only {rate:.0f} frames a second; lower its width and height")
        if not calibration_of(self._parameters).camera:
            return Health("warn", "it works, but run `crawler calibrate camera`")
        return Health("ok", f"{rate:.0f} frames a second")

    def _model(self) -> Health:
        import numpy as np

        camera, stage, times = (
            self._parameters.camera,
            STAGES["perception"].build(self._parameters),
            [],
        )
        image = np.random.default_rng(0).integers(
            0, 255, (camera.height, camera.width, 3), np.uint8
        )
        for _ in range(9):
            start = time.perf_counter()
            list(stage.on_frame(Frame(start, image), start))
            times.append(time.perf_counter() - start)
        text = f"{statistics.median(times) * 1000:.1f} ms a frame"
        if statistics.median(times) > 1 / camera.rate:
            return Health(
                "warn", f"{text} is too slow; lower camera.rate or add perception.threads"
            )
        return Health("ok", text)

    def _wall(self) -> Health:
        result = assess(robot_of(self._parameters), self._parameters)
        if result.verdict == "holds":
            return Health("ok", result.cause)
        return Health("error", f"{result.cause}, so no following; see `crawler adhesion`")

    def _work_area(self) -> Health:
        if not (site := self._parameters.site).fenced:
            return Health("warn", "not set, so no following; give bring-up a work_area")
        return Health(
            "ok", f"u {site.u_min:g} to {site.u_max:g}, v {site.v_min:g} to {site.v_max:g}"
        )


def _tried(check: Callable[[], Health]) -> Health:
    try:
        return check()
    except Exception as error:  # whatever a part's library raises is what the user needs to see
        return Health("error", str(error) or repr(error))
