"""What the mocked parts in different processes share: one small file, mapped into each."""

from __future__ import annotations

import ctypes
import math
import mmap
from pathlib import Path

from weldcrawler.settings.calibration import store
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

WATCHDOG = 0.1  # s without a rising heartbeat, after which the circuit brakes
MOTOR_SIGNS, ENCODER_SIGNS = (1, -1, 1, -1), (1, -1, -1, 1)  # as if wired without a thought
IMU_OFFSET = 0.4 - 0.3j  # m/s², forward and left
SPANS = {"hx711": (84_000, 1_650_000), "hall": (16_000, 19_000)}  # raw: free, held


class Bench(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_double) for name in ("u", "v", "heading", "turn", "pull", "volts")),
        *((name, ctypes.c_double) for name in ("pan", "tilt", "lean")),
        ("speeds", ctypes.c_double * 4),  # of the wheels
        ("beat", ctypes.c_double),  # the heartbeat's last rise, on the steady clock
        ("shorted", ctypes.c_double),  # since when every motor's pins have said brake, or 0
        ("button", ctypes.c_bool),
        ("camera_frozen", ctypes.c_bool),
        ("camera_unplugged", ctypes.c_bool),
    )


def open_bench(path: Path) -> Bench:
    with path.open("r+b") as file:
        return Bench.from_buffer(mmap.mmap(file.fileno(), 0))


def set_up(folder: Path, parameters: Parameters, robot: Robot) -> dict[str, str]:
    """Make a bench and its calibration in a folder. Gives the parameters that name them."""
    site, kind = parameters.site, parameters.grip.kind
    heading, pull = math.radians(site.start_heading_deg), robot.magnets.pull
    (folder / "bench").write_bytes(Bench(site.start_u, site.start_v, heading, 0, pull, 12.2))
    calibration = folder / "calibration.yaml"
    store(calibration, "wheels", {"motors": list(MOTOR_SIGNS), "encoders": list(ENCODER_SIGNS)})
    store(calibration, "imu", {"forward": IMU_OFFSET.real, "left": IMU_OFFSET.imag})
    if kind in SPANS:
        channels = len(robot.magnets.modules) if kind == "hall" else 1
        free, held = ([raw] * channels for raw in SPANS[kind])
        store(calibration, "adhesion", {"kind": kind, "free": free, "held": held, "pull": pull})
    return {"files.mock": str(folder / "bench"), "files.calibration": str(calibration)}
