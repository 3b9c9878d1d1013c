"""gpiozero's mock pins, with lgpio's coarse PWM and hooks for whatever is wired to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPWMPin

PI_4_REVISION = "c03114"


class Pin(MockPWMPin):
    """A mock pin that calls the hooks of the mock part that is wired to it."""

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
        """Unlike gpiozero's own, this keeps no history, which would grow without end."""
        changed = self._state != value
        self._state = value
        return changed


def make_pin_factory() -> Any:
    return MockFactory(PI_4_REVISION, Pin)
