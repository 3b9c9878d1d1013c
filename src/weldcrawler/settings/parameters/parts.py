"""The hardware's parameters. A part's `kind` is `none` to leave it out, and `topic` where
another program publishes its readings. Pins are GPIO (BCM) numbers.
"""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from weldcrawler.settings.robot import WHEELS
from weldcrawler.settings.schema import Model

Address = Annotated[int, "", "On the I²C bus", Field(ge=0x08, le=0x77)]


class _PerWheel(Model):
    front_left: Annotated[list[int], "", "Pins"]
    front_right: Annotated[list[int], "", "Pins"]
    rear_left: Annotated[list[int], "", "Pins"]
    rear_right: Annotated[list[int], "", "Pins"]

    @property
    def pins(self) -> dict[str, list[int]]:
        return {wheel: getattr(self, wheel) for wheel in WHEELS}


class Motors(_PerWheel):
    kind: Annotated[
        Literal["two_pwm", "pwm_dir"], "", "Pins are [IN1, IN2], or [IN1, IN2, PWM] for pwm_dir"
    ]
    heartbeat: Annotated[int, "", "The pin that the control loop toggles", Field(ge=2, le=27)]
    button: Annotated[int, "", "The e-stop button's pin; 0 for none", Field(ge=0, le=27)]
    frequency: Annotated[int, "Hz", "Of the PWM", Field(ge=200, le=10_000)]
    free_speed: Annotated[float, "rad/s", "A wheel's, unloaded at full power", Field(ge=1, le=200)]
    stall_torque: Annotated[float, "N m", "A wheel's, at full power", Field(ge=0.1, le=100)]
    friction: Annotated[float, "", "The power at which a wheel starts to turn", Field(ge=0, le=0.5)]
    speed_gain: Annotated[float, "", "Power per free speed of error", Field(ge=0, le=5)]
    angle_gain: Annotated[float, "1/s", "The same for its integral", Field(ge=1, le=100)]


class Encoders(_PerWheel):
    kind: Annotated[Literal["kernel", "gpiozero", "none"], "", "Who counts. Pins are [A, B]"]


class Camera(Model):
    kind: Annotated[Literal["picamera2", "usb", "video", "topic", "none"], "", "The source"]
    device: Annotated[str, "", "The video file, or the USB camera; empty for /dev/video0"]
    width: Annotated[int, "px", "Of the frames", Field(ge=64, le=4096)]
    height: Annotated[int, "px", "Of the frames", Field(ge=64, le=4096)]
    rate: Annotated[float, "Hz", "Frames a second", Field(ge=10, le=60)]
    focus: Annotated[float, "m", "For a Pi camera whose lens has a motor", Field(ge=0.05, le=10)]
    blur: Annotated[
        float, "m", "The exposure lets the robot move this far", Field(ge=0.0001, le=0.005)
    ]


class Servos(Model):
    kind: Annotated[Literal["pca9685", "none"], "", "Pan is on channel 0 and tilt on 1"]
    address: Address
    pan_scale: Annotated[float, "µs/deg", "Towards the left", Field(ge=-20, le=20)]
    tilt_scale: Annotated[float, "µs/deg", "Downwards", Field(ge=-20, le=20)]
    pan_limit: Annotated[float, "deg", "Either way", Field(ge=0, le=90)]
    tilt_limit: Annotated[float, "deg", "Either way from the mount's pitch", Field(ge=0, le=90)]


class Imu(Model):
    kind: Annotated[Literal["mpu6050", "topic", "none"], "", "Mounted flat, chip side out"]
    address: Address
    yaw_deg: Annotated[float, "deg", "Its x axis, left of forward", Field(ge=-360, le=360)]


class Battery(Model):
    kind: Annotated[Literal["ina219", "topic", "none"], "", "The voltmeter"]
    address: Address
    low: Annotated[float, "V", "Below this for 2 s is a fault", Field(ge=1, le=26)]


class Grip(Model):
    kind: Annotated[Literal["hx711", "hall", "topic", "none"], "", "The adhesion sensor"]
    clock: Annotated[int, "", "The HX711's PD_SCK pin", Field(ge=2, le=27)]
    data: Annotated[int, "", "The HX711's DOUT pin", Field(ge=2, le=27)]
    address: Annotated[
        int, "", "Of the ADS1115, with a Hall sensor for each module", Field(ge=0x48, le=0x4B)
    ]
