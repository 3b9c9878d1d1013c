"""How far one side's signal is from what the other side had at about that time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command, GateState, InspectionResult, SeamView

LEVER = 0.15  # m. A turn counts as the speed that it gives a point this far out, in the view.
CONFIDENCE_TOLERANCE = 0.25  # within which found and not found are the same answer


class Gap(NamedTuple):
    """The size of one difference, and its description."""

    size: float  # in the measure's unit; infinite where one side has what the other lacks
    text: str = ""  # in which {this} and {other} stand for the sides


class Measure(NamedTuple):
    """How one topic is compared."""

    name: str
    gap: Callable[[Any, Sequence[Any]], Gap | None]  # None where there is nothing to compare
    window: float  # s either way in which the other side may have had the same
    tolerance: float = 0.0
    unit: str = ""
    delay: float = 1.0  # s by which a recorded signal may follow its stamp


def _off_line(pixels: FloatArray, line_pixels: FloatArray) -> float:
    """The median distance of some of the points from a line."""
    points = pixels[:: len(pixels) // 9 + 1] @ (1, 1j)
    line = line_pixels @ (1, 1j)
    steps = np.diff(line) + 1e-9
    offsets = points[:, None] - line[:-1]
    return statistics.median(
        abs(offsets - (offsets / steps).real.clip(0, 1) * steps).min(1).tolist()
    )


def _seam(view: SeamView, others: Sequence[SeamView]) -> Gap | None:
    """The lines' distance, in pixels of a frame 640 long. One may be a part of the other."""
    if not others:
        return None
    other = others[0]
    if min(len(view.centerline), len(other.centerline)) > 1 and view.size == other.size:
        one = view.centerline
        two = other.centerline
        size = min(_off_line(one, two), _off_line(two, one)) * 640 / max(*view.size, 1)
        return Gap(size, f"the centrelines are {size:.0f} px apart")
    if view.found == other.found or abs(view.confidence - other.confidence) < CONFIDENCE_TOLERANCE:
        return Gap(0)
    return Gap(math.inf, f"only {'{this}' if view.found else '{other}'} finds a seam")


def _steering(command: Command, others: Sequence[Command]) -> Gap:
    """The distance from the range of the other side's commands. None means standing still."""
    twists = [command.twist, *([other.twist for other in others] or [Twist()])]
    parts = zip(*((t.linear.real, t.linear.imag, t.turn * LEVER) for t in twists), strict=True)
    size = math.hypot(*(max(min(rest) - own, own - max(rest), 0) for own, *rest in parts))
    if all(twist == Twist() for twist in twists[1:]):
        return Gap(size, "{other} stands still while {this} drives")
    return Gap(size, f"the commands are {size:.2f} m/s apart")


def _gate(state: GateState, others: Sequence[GateState]) -> Gap | None:
    def named(state: GateState) -> str:
        return state.mode + (f" ({state.hazard})" if state.hazard else "")

    if not others:
        return None
    if any((state.mode, state.hazard) == (other.mode, other.hazard) for other in others):
        return Gap(0)
    return Gap(math.inf, f"{named(state)} in {{this}}, {named(others[-1])} in {{other}}")


def _surface(result: InspectionResult, others: Sequence[InspectionResult]) -> Gap:
    def labels(*results: InspectionResult) -> set[str]:
        return {i["label"] for each in results for i in each.indications if i["defect"]}

    alone = ", ".join(sorted(labels(result) - labels(*others)))
    if alone:
        return Gap(math.inf, f"only {{this}} shows {alone}")
    return Gap(0)


MEASURES = {
    "seam/centerline": Measure("seam", _seam, 1e-6, 10, "px"),
    "cmd_vel_auto": Measure("steering", _steering, 0.15, 0.03, "m/s"),
    "cmd_vel_safe": Measure("drive", _steering, 0.15, 0.03, "m/s"),
    "gate/state": Measure("gate", _gate, 0.6),
    "indications": Measure("surface", _surface, 0.5, delay=3.0),
}
