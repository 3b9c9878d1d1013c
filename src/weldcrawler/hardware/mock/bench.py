"""The physical state of a mock robot, which its processes share through a memory-mapped file."""

from __future__ import annotations

import ctypes
import math
import mmap
from pathlib import Path

from weldcrawler.settings.calibration import save_calibration_section
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

WATCHDOG_TIMEOUT = 0.1  # s without a rising heartbeat, after which the circuit brakes
# Some wheels are wired in reverse, as on a real build, so that the calibration matters.
MOTOR_SIGNS = 1, -1, 1, -1
ENCODER_SIGNS = 1, -1, -1, 1
IMU_OFFSET = 0.4 - 0.3j  # m/s², forward and left
# Each adhesion sensor's raw reading with no pull, and with the rated one.
RAW_RANGES = {"hx711": (84_000, 1_650_000), "hall": (16_000, 19_000)}
BATTERY_VOLTS = 12.2


class Bench(ctypes.Structure):
    """The mock robot's true state. A test sets its fields to cause faults."""

    _fields_ = (
        ("u", ctypes.c_double),
        ("v", ctypes.c_double),
        ("heading", ctypes.c_double),
        ("turn_rate", ctypes.c_double),
        ("pull", ctypes.c_double),  # N that the magnets would give on flat, bare plate
        ("volts", ctypes.c_double),
        ("pan", ctypes.c_double),
        ("tilt", ctypes.c_double),
        ("lean", ctypes.c_double),  # rad by which the wall leans back from upright
        ("speeds", ctypes.c_double * 4),  # rad/s of each wheel
        ("heartbeat", ctypes.c_double),  # when it last rose, on the monotonic clock
        ("shorted", ctypes.c_double),  # since when the pins have shorted every motor, or 0
        ("button", ctypes.c_bool),  # the e-stop is pressed
        ("camera_frozen", ctypes.c_bool),
        ("camera_unplugged", ctypes.c_bool),
    )


def open_bench(path: Path) -> Bench:
    """Maps a bench file, so that every process sees each change at once."""
    with path.open("r+b") as file:
        return Bench.from_buffer(mmap.mmap(file.fileno(), 0))


def create_bench(folder: Path, parameters: Parameters, robot: Robot) -> dict[str, str]:
    """Writes a bench file and its calibration in a folder. Returns the parameters naming them."""
    site = parameters.site
    kind = parameters.grip.kind
    pull = robot.magnets.pull
    heading = math.radians(site.start_heading_deg)
    bench = Bench(u=site.start_u, v=site.start_v, heading=heading, pull=pull, volts=BATTERY_VOLTS)
    (folder / "bench").write_bytes(bench)
    calibration = folder / "calibration.yaml"
    save_calibration_section(
        calibration, "wheels", {"motors": list(MOTOR_SIGNS), "encoders": list(ENCODER_SIGNS)}
    )
    save_calibration_section(
        calibration, "imu", {"forward": IMU_OFFSET.real, "left": IMU_OFFSET.imag}
    )
    if kind in RAW_RANGES:
        channels = len(robot.magnets.modules) if kind == "hall" else 1
        free, held = ([raw] * channels for raw in RAW_RANGES[kind])
        save_calibration_section(
            calibration, "adhesion", {"kind": kind, "free": free, "held": held, "pull": pull}
        )
    return {"files.mock": str(folder / "bench"), "files.calibration": str(calibration)}
