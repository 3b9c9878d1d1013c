"""The Raspberry Pi's pins, bus and devices. Drivers reach the hardware only through this."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.core.errors import InputError
from weldcrawler.hardware.libraries import library
from weldcrawler.settings.parameters import parts

if TYPE_CHECKING:
    from weldcrawler.hardware.sources import Source

HEADER_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, 4 and older
COUNTER_RANGE = 65536


def overlay_line(pins: list[int]) -> str:
    """For /boot/firmware/config.txt: the kernel then counts every edge of an encoder."""
    options = f"steps-per-period=4,steps={COUNTER_RANGE},rollover=1"
    return f"dtoverlay=rotary-encoder,pin_a={pins[0]},pin_b={pins[1]},{options}"


class Board:
    def __init__(self, devices: Path = Path("/dev")) -> None:
        self._devices = devices

    @cached_property
    def pins(self) -> Any:
        """A gpiozero pin factory. The header's chip number differs between kernels."""
        chip = self._header_chip()
        try:
            factory = library("gpiozero.pins.lgpio").LGPIOFactory(chip=chip)
        except (library("lgpio").error, library("gpiozero").GPIOZeroError) as error:
            raise InputError("GPIO", f"{error}; upgrade gpiozero past 2.0.1") from None
        if factory.chip != chip:  # gpiozero 2.0.1 ignores the argument
            cause = f"gpiozero opened chip {factory.chip}, but the header is on {chip}"
            raise InputError("GPIO", f"{cause}; upgrade gpiozero past 2.0.1")
        return factory

    def _header_chip(self) -> int:
        lgpio = library("lgpio")
        for device in sorted(self._devices.glob("gpiochip*")):
            number = int(device.name.removeprefix("gpiochip"))
            try:
                handle = lgpio.gpiochip_open(number)
            except lgpio.error:
                continue
            label = lgpio.gpio_get_chip_info(handle)[3]
            lgpio.gpiochip_close(handle)
            if label in HEADER_CHIPS:
                return number
        raise InputError("GPIO", "no Pi header to open; join the group that owns /dev/gpiochip*")

    def bus(self) -> Any:
        """An SMBus of the caller's own, since each holds the address that it last spoke to."""
        try:
            return library("smbus2").SMBus(str(self._devices / "i2c-1"))
        except OSError as error:
            fix = "put dtparam=i2c_arm=on in config.txt, and join the i2c group"
            raise InputError("I²C", f"{error.strerror}; {fix}") from None

    def counter(self, pins: list[int]) -> Any:
        """The evdev device of the kernel's counter for an encoder."""
        path = self._devices / f"input/by-path/platform-rotary@{pins[0]:x}-event"
        try:
            return library("evdev").InputDevice(str(path))
        except OSError as error:
            fix = f"put {overlay_line(pins)} in config.txt, and join the input group"
            raise InputError(path, f"{error.strerror}; {fix}") from None

    def camera(self, settings: parts.Camera, exposure: float) -> Source:
        from weldcrawler.hardware.sources import SOURCES

        return SOURCES[settings.kind](settings, exposure)
