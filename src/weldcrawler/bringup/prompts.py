"""How a calibration talks to the person at the robot."""

from __future__ import annotations

from collections.abc import Callable

# Takes a question and its possible answers, and returns the chosen one. With no answers, it
# shows an instruction and waits until that has been carried out.
Ask = Callable[[str, tuple[str, ...]], str]
