"""The Raspberry Pi's pins, bus and devices. Drivers reach the hardware only through this."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.libraries import import_library
from weldcrawler.settings.parameters import parts

HEADER_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, 4 and older
COUNTER_RANGE = 65536  # the kernel's encoder count wraps here


class CameraSource(Protocol):
    """An open camera. Frames that nobody needs are grabbed but not decoded."""

    def grab(self) -> float:
        """Waits for the next frame. Returns the middle of its exposure, on the monotonic clock."""

    def retrieve(self) -> ImageBGR:
        """Decodes the frame that was grabbed last."""

    def retrieve_detail(self) -> ImageBGR | None:
        """The same frame at `camera.detail_width`. None if the camera has no larger one."""

    def close(self) -> None: ...


def overlay_line(pins: list[int]) -> str:
    """The line for /boot/firmware/config.txt that makes the kernel count an encoder's edges."""
    options = f"steps-per-period=4,steps={COUNTER_RANGE},rollover=1"
    return f"dtoverlay=rotary-encoder,pin_a={pins[0]},pin_b={pins[1]},{options}"


class Board:
    """Opens the hardware of a real Raspberry Pi. Each error says how to fix its cause."""

    def __init__(self, devices: Path = Path("/dev")) -> None:
        self._devices = devices

    @cached_property
    def pin_factory(self) -> Any:
        """A gpiozero pin factory. The header's chip number differs between kernels."""
        chip = self._header_chip()
        try:
            factory = import_library("gpiozero.pins.lgpio").LGPIOFactory(chip=chip)
        except (import_library("lgpio").error, import_library("gpiozero").GPIOZeroError) as error:
            raise InputError("GPIO", f"{error}; upgrade gpiozero past 2.0.1") from None
        if factory.chip != chip:  # gpiozero 2.0.1 ignores the argument
            cause = f"gpiozero opened chip {factory.chip}, but the header is on {chip}"
            raise InputError("GPIO", f"{cause}; upgrade gpiozero past 2.0.1")
        return factory

    def _header_chip(self) -> int:
        lgpio = import_library("lgpio")
        for device in sorted(self._devices.glob("gpiochip*")):
            number = int(device.name.removeprefix("gpiochip"))
            try:
                handle = lgpio.gpiochip_open(number)
            except lgpio.error:
                continue
            *_, label = lgpio.gpio_get_chip_info(handle)
            lgpio.gpiochip_close(handle)
            if label in HEADER_CHIPS:
                return number
        raise InputError("GPIO", "no Pi header to open; join the group that owns /dev/gpiochip*")

    def open_i2c(self) -> Any:
        """Opens a new SMBus. Each driver needs its own, since one holds the last address used."""
        try:
            return import_library("smbus2").SMBus(str(self._devices / "i2c-1"))
        except OSError as error:
            fix = "put dtparam=i2c_arm=on in config.txt, and join the i2c group"
            raise InputError("I²C", f"{error.strerror}; {fix}") from None

    def open_counter(self, pins: list[int]) -> Any:
        """Opens the evdev device of the kernel's counter for the encoder on these pins."""
        path = self._devices / f"input/by-path/platform-rotary@{pins[0]:x}-event"
        try:
            return import_library("evdev").InputDevice(str(path))
        except OSError as error:
            fix = f"put {overlay_line(pins)} in config.txt, and join the input group"
            raise InputError(path, f"{error.strerror}; {fix}") from None

    def open_camera(self, settings: parts.Camera, exposure: float) -> CameraSource:
        """Opens the camera that `settings` names, with an exposure time in seconds."""
        from weldcrawler.hardware import camera_sources  # only the camera's process needs OpenCV

        if settings.kind == "video":
            return camera_sources.VideoFile(settings)
        if settings.kind == "picamera2":
            return camera_sources.PiCamera(settings, exposure)
        return camera_sources.UsbCamera(settings, exposure)
