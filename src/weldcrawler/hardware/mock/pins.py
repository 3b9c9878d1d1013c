"""gpiozero's mock pins, with lgpio's coarse PWM and hooks for whatever is wired to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPWMPin

PI_4 = "c03114"


class Pin(MockPWMPin):
    on_write: Callable[[Any, float], None] | None = None  # called before the level changes
    on_read: Callable[[], bool] | None = None
    _state: float

    @property
    def level(self) -> float:
        return self._state

    def _get_state(self) -> float:
        return self.on_read() if self.on_read else self._state

    def _set_state(self, value: float) -> None:
        level = int(value * 100) / 100
        if self.on_write:
            self.on_write(self, level)
        super()._set_state(level)

    def _change_state(self, value: float) -> bool:
        changed, self._state = self._state != value, value  # with no history, which would grow
        return changed


def pin_factory() -> Any:
    return MockFactory(PI_4, Pin)
