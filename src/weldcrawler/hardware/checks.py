"""Checks the wiring and the calibration before any pin is driven. It touches no hardware."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

from weldcrawler.core.errors import InputError
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters

I2C_PINS = 2, 3
I2C_KINDS = {"imu": "mpu6050", "battery": "ina219", "servos": "pca9685", "grip": "hall"}
# Edges a second from each of four encoders. Past these, counts may be lost without a sign.
MAX_EDGE_RATES = {"gpiozero": 2000, "kernel": 6000}


def check_wiring_and_calibration(parameters: Parameters) -> None:
    """Raises the first problem of the wiring, or else of the calibration."""
    for find_problems in (wiring_problems, calibration_problems):
        for problem in find_problems(parameters):
            raise problem


def wiring_problems(parameters: Parameters) -> Iterator[InputError]:
    """Yields each setting with which the parts cannot work."""
    yield from _pin_count_problems(parameters)
    yield from _pin_conflicts(parameters)
    yield from _address_conflicts(parameters)
    robot = robot_of(parameters)
    kind = parameters.encoders.kind
    rate = robot.wheels.counts_per_turn * parameters.motors.free_speed / math.tau
    if rate > MAX_EDGE_RATES.get(kind, math.inf):
        cause = f"{rate:.0f} edges a second at top speed, and {kind} counts {MAX_EDGE_RATES[kind]}"
        fix = "use kind: kernel" if rate <= MAX_EDGE_RATES["kernel"] else "fit coarser encoders"
        yield InputError("encoders.kind", f"{cause}; {fix}")
    if parameters.grip.kind == "hall" and len(robot.magnets.modules) > 4:
        yield InputError("grip.kind", "an ADS1115 reads at most 4 modules")
    if parameters.camera.kind == "video" and not Path(parameters.camera.device).is_file():
        yield InputError("camera.device", f"no such video file: {parameters.camera.device!r}")
    if not parameters.adhesion.monitor:
        yield InputError("adhesion.monitor", "it can be off in simulation only")


def calibration_problems(parameters: Parameters) -> Iterator[InputError]:
    """Yields each part whose calibration is missing, or was made for other settings."""
    calibration = calibration_of(parameters)
    camera = parameters.camera
    size = camera.width, camera.height
    if calibration.camera and calibration.camera.size != size and camera.kind != "none":
        sizes = "{}x{}, and the camera is set to {}x{}".format(*calibration.camera.size, *size)
        cause = f"camera: it is for {sizes}; run `crawler calibrate camera`"
        yield InputError(parameters.files.calibration, cause)
    wheels = calibration.wheels
    if not wheels or (parameters.encoders.kind != "none" and not wheels.encoders):
        yield InputError("wheels", "their directions are not known; run `crawler calibrate wheels`")
    if parameters.imu.kind == "mpu6050" and not calibration.imu:  # it may be 3 degrees off
        yield InputError("imu", "not calibrated; run `crawler calibrate imu`")
    kind = parameters.grip.kind
    if kind in ("hx711", "hall"):
        channels = len(robot_of(parameters).magnets.modules) if kind == "hall" else 1
        adhesion = calibration.adhesion
        if not adhesion or adhesion.kind != kind or len(adhesion.free) != channels:
            yield InputError(kind, "not calibrated; run `crawler calibrate adhesion`")


def _pin_count_problems(parameters: Parameters) -> Iterator[InputError]:
    counts = {"motors": 3 if parameters.motors.kind == "pwm_dir" else 2, "encoders": 2}
    for part, count in counts.items():
        settings = getattr(parameters, part)
        for wheel, pins in settings.pins.items():
            if len(pins) != count and settings.kind != "none":
                yield InputError(f"{part}.{wheel}", f"{settings.kind} takes {count} pins")


def _pin_conflicts(parameters: Parameters) -> Iterator[InputError]:
    users: dict[int, str] = {}
    for name, pin in _pins_in_use(parameters):
        if not 2 <= pin <= 27:
            yield InputError(name, f"{pin} is not a GPIO number from 2 to 27")
        elif pin in users:
            yield InputError(name, f"GPIO {pin} is already used by {users[pin]}")
        users[pin] = name


def _address_conflicts(parameters: Parameters) -> Iterator[InputError]:
    users: dict[int, str] = {}
    for name, address in _i2c_addresses(parameters).items():
        if address in users:
            yield InputError(name, f"{address:#x} is already used by {users[address]}")
        else:
            users[address] = name


def _i2c_addresses(parameters: Parameters) -> dict[str, int]:
    """The address of each fitted I²C chip, by the name of its parameter."""
    fitted = [part for part, kind in I2C_KINDS.items() if getattr(parameters, part).kind == kind]
    return {f"{part}.address": getattr(parameters, part).address for part in fitted}


def _pins_in_use(parameters: Parameters) -> Iterator[tuple[str, int]]:
    """Yields what uses a pin, and the pin's number."""
    if _i2c_addresses(parameters):
        yield from (("the I²C bus", pin) for pin in I2C_PINS)
    for part in ("motors", "encoders"):
        settings = getattr(parameters, part)
        if settings.kind != "none":
            for wheel, pins in settings.pins.items():
                yield from ((f"{part}.{wheel}", pin) for pin in pins)
    yield "motors.heartbeat", parameters.motors.heartbeat
    if parameters.motors.button:
        yield "motors.button", parameters.motors.button
    if parameters.grip.kind == "hx711":
        yield "grip.clock", parameters.grip.clock
        yield "grip.data", parameters.grip.data
