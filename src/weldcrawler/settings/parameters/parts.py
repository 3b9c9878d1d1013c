"""The hardware's parameters.

A part's `kind` is `none` to leave it out, and `topic` where another program publishes its
readings. Pins are GPIO (BCM) numbers.
"""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from weldcrawler.settings.robot import WHEELS
from weldcrawler.settings.schema import Schema

MIN_BLUR = 0.0001  # m
MAX_BLUR = 0.005

Address = Annotated[int, "", "The chip's I²C address", Field(ge=0x08, le=0x77)]


class _PerWheel(Schema):
    """A section that lists pins for each wheel."""

    front_left: Annotated[list[int], "", "The front left wheel's pins"]
    front_right: Annotated[list[int], "", "The front right wheel's pins"]
    rear_left: Annotated[list[int], "", "The rear left wheel's pins"]
    rear_right: Annotated[list[int], "", "The rear right wheel's pins"]

    @property
    def pins(self) -> dict[str, list[int]]:
        return {wheel: getattr(self, wheel) for wheel in WHEELS}


class Motors(_PerWheel):
    """The motors, their H-bridges and their speed loops."""

    kind: Annotated[
        Literal["two_pwm", "pwm_dir"],
        "",
        "The H-bridges' inputs: [IN1, IN2] for two_pwm, and [IN1, IN2, PWM] for pwm_dir",
    ]
    heartbeat: Annotated[
        int,
        "",
        "The pin that the control loop toggles for the watchdog circuit",
        Field(ge=2, le=27),
    ]
    button: Annotated[int, "", "The e-stop button's pin; 0 for none", Field(ge=0, le=27)]
    frequency: Annotated[int, "Hz", "PWM frequency", Field(ge=200, le=10_000)]
    free_speed: Annotated[
        float, "rad/s", "A wheel's speed at full power with no load", Field(ge=1, le=200)
    ]
    stall_torque: Annotated[
        float, "N m", "A stalled wheel's torque at full power", Field(ge=0.1, le=100)
    ]
    friction: Annotated[
        float, "", "The share of full power at which a wheel starts to turn", Field(ge=0, le=0.5)
    ]
    speed_gain: Annotated[
        float,
        "",
        "Proportional gain: the power for a speed error of one free_speed",
        Field(ge=0, le=5),
    ]
    angle_gain: Annotated[
        float, "1/s", "Integral gain, on the same scale as speed_gain", Field(ge=1, le=100)
    ]


class Encoders(_PerWheel):
    """The wheels' quadrature encoders."""

    kind: Annotated[
        Literal["kernel", "gpiozero", "none"],
        "",
        "What counts the encoders' edges. Each wheel's pins are [A, B]",
    ]


class Camera(Schema):
    """The camera that sees the seam."""

    kind: Annotated[
        Literal["picamera2", "usb", "video", "topic", "none"], "", "Where frames come from"
    ]
    device: Annotated[str, "", "The video file, or the USB camera; empty for /dev/video0"]
    width: Annotated[int, "px", "Frame width", Field(ge=64, le=4096)]
    height: Annotated[int, "px", "Frame height", Field(ge=64, le=4096)]
    detail_width: Annotated[
        int,
        "px",
        "Width of the few larger frames that weld strips are cut from; 0 for none",
        Field(ge=0, le=1600),
    ]
    rate: Annotated[float, "Hz", "Frame rate", Field(ge=10, le=60)]
    focus: Annotated[
        float, "m", "Focus distance, for a Pi camera with a motorised lens", Field(ge=0.05, le=10)
    ]
    blur: Annotated[
        float,
        "m",
        "Motion blur at top speed, which sets the exposure time",
        Field(ge=MIN_BLUR, le=MAX_BLUR),
    ]

    def detail_size(self, size: tuple[int, int]) -> tuple[int, int] | None:
        """The size of the detail frames that go with small ones; None if they are no larger."""
        width, height = size
        if self.detail_width <= width:
            return None
        return self.detail_width, 2 * round(self.detail_width * height / width / 2)


class Servos(Schema):
    """The camera's pan and tilt servos."""

    kind: Annotated[
        Literal["pca9685", "none"], "", "The servo controller. Pan is on channel 0 and tilt on 1"
    ]
    address: Address
    pan_scale: Annotated[float, "µs/deg", "Change of pulse width to pan left", Field(ge=-20, le=20)]
    tilt_scale: Annotated[
        float, "µs/deg", "Change of pulse width to tilt down", Field(ge=-20, le=20)
    ]
    pan_limit: Annotated[float, "deg", "The largest pan to either side", Field(ge=0, le=90)]
    tilt_limit: Annotated[
        float, "deg", "The largest tilt up or down from the mount's pitch", Field(ge=0, le=90)
    ]


class Imu(Schema):
    """The gyro and accelerometer."""

    kind: Annotated[
        Literal["mpu6050", "topic", "none"],
        "",
        "The IMU, which is mounted flat with its chip side away from the wall",
    ]
    address: Address
    yaw_deg: Annotated[
        float,
        "deg",
        "How far the IMU's x axis points to the left of forward",
        Field(ge=-360, le=360),
    ]


class Battery(Schema):
    """The battery's voltage monitor."""

    kind: Annotated[Literal["ina219", "topic", "none"], "", "The voltage sensor"]
    address: Address
    low: Annotated[float, "V", "A voltage below this for 2 s is a fault", Field(ge=1, le=26)]


class Grip(Schema):
    """The adhesion sensor, which measures the magnets' pull."""

    kind: Annotated[
        Literal["hx711", "hall", "topic", "none"],
        "",
        "The adhesion sensor: a load cell, or a Hall sensor at each magnet module",
    ]
    clock: Annotated[int, "", "The HX711's PD_SCK pin", Field(ge=2, le=27)]
    data: Annotated[int, "", "The HX711's DOUT pin", Field(ge=2, le=27)]
    address: Annotated[
        int,
        "",
        "The I²C address of the ADS1115 that reads the Hall sensors",
        Field(ge=0x48, le=0x4B),
    ]
