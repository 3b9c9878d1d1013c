"""What must be right before any pin is driven. Nothing here touches the hardware."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

from weldcrawler.core.errors import InputError
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters

I2C_PINS = 2, 3
# Edges a second from each of four encoders. Past these, counts may be lost without a sign.
EDGE_RATES = {"gpiozero": 2000, "kernel": 6000}


def _chips(parameters: Parameters) -> dict[str, int]:
    kinds = {"imu": "mpu6050", "battery": "ina219", "servos": "pca9685", "grip": "hall"}
    fitted = (part for part, kind in kinds.items() if getattr(parameters, part).kind == kind)
    return {f"{part}.address": getattr(parameters, part).address for part in fitted}


def pins_in_use(parameters: Parameters) -> Iterator[tuple[str, int]]:
    motors, grip = parameters.motors, parameters.grip
    if _chips(parameters):
        yield from (("the I²C bus", pin) for pin in I2C_PINS)
    for part in ("motors", "encoders"):
        if (settings := getattr(parameters, part)).kind != "none":
            for wheel, pins in settings.pins.items():
                yield from ((f"{part}.{wheel}", pin) for pin in pins)
    yield "motors.heartbeat", motors.heartbeat
    if motors.button:
        yield "motors.button", motors.button
    if grip.kind == "hx711":
        yield from (("grip.clock", grip.clock), ("grip.data", grip.data))


def wiring_problems(parameters: Parameters) -> Iterator[InputError]:
    counts = {"motors": 3 if parameters.motors.kind == "pwm_dir" else 2, "encoders": 2}
    for part, count in counts.items():
        settings = getattr(parameters, part)
        for wheel, pins in settings.pins.items():
            if len(pins) != count and settings.kind != "none":
                yield InputError(f"{part}.{wheel}", f"{settings.kind} takes {count} pins")
    users: dict[int, str] = {}
    for name, pin in pins_in_use(parameters):
        if not 2 <= pin <= 27:
            yield InputError(name, f"{pin} is not a GPIO number from 2 to 27")
        elif pin in users:
            yield InputError(name, f"GPIO {pin} is already used by {users[pin]}")
        users[pin] = name
    users = {}
    for name, address in _chips(parameters).items():
        if users.setdefault(address, name) != name:
            yield InputError(name, f"{address:#x} is already used by {users[address]}")
    robot, kind = robot_of(parameters), parameters.encoders.kind
    rate = robot.wheels.counts_per_turn * parameters.motors.free_speed / math.tau
    if rate > EDGE_RATES.get(kind, math.inf):
        cause = f"{rate:.0f} edges a second at top speed, and {kind} counts {EDGE_RATES[kind]}"
        fix = "use kind: kernel" if rate <= EDGE_RATES["kernel"] else "fit coarser encoders"
        yield InputError("encoders.kind", f"{cause}; {fix}")
    if parameters.grip.kind == "hall" and len(robot.magnets.modules) > 4:
        yield InputError("grip.kind", "an ADS1115 reads at most 4 modules")
    if parameters.camera.kind == "video" and not Path(parameters.camera.device).is_file():
        yield InputError("camera.device", f"no such video file: {parameters.camera.device!r}")
    if not parameters.adhesion.monitor:
        yield InputError("adhesion.monitor", "it can be off in simulation only")


def calibration_problems(parameters: Parameters) -> Iterator[InputError]:
    calibration, camera, grip = calibration_of(parameters), parameters.camera, parameters.grip
    file, wheels, span = parameters.files.calibration, calibration.wheels, calibration.adhesion
    size = camera.width, camera.height
    if (optics := calibration.camera) and optics.size != size and camera.kind != "none":
        sizes = "{}x{}, and the camera is set to {}x{}".format(*optics.size, *size)
        yield InputError(file, f"camera: it is for {sizes}; run `crawler calibrate camera`")
    if not wheels or (parameters.encoders.kind != "none" and not wheels.encoders):
        yield InputError("wheels", "their directions are not known; run `crawler calibrate wheels`")
    if parameters.imu.kind == "mpu6050" and not calibration.imu:  # it may be 3 degrees off
        yield InputError("imu", "not calibrated; run `crawler calibrate imu`")
    if grip.kind in ("hx711", "hall"):
        channels = len(robot_of(parameters).magnets.modules) if grip.kind == "hall" else 1
        if not span or (span.kind, len(span.free)) != (grip.kind, channels):
            yield InputError(grip.kind, "not calibrated; run `crawler calibrate adhesion`")


def check(parameters: Parameters) -> None:
    for problems in (wiring_problems, calibration_problems):
        if problem := next(problems(parameters), None):
            raise problem
