"""The part of the wall that a run was allowed into."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from weldcrawler.report.units import METRIC, Unit
from weldcrawler.settings.parameters.stages import Site


class WorkArea(NamedTuple):
    """A rectangle on the wall, as a report describes it."""

    low: complex  # its lower left corner on the map
    high: complex
    circumference: float  # of the shell; 0 for a flat wall

    @classmethod
    def of(cls, site: Site) -> WorkArea | None:
        """A site's work area; None if it has none."""
        if not site.fenced:
            return None
        low = complex(site.u_min, site.v_min)
        return cls(low, complex(site.u_max, site.v_max), math.pi * site.diameter)

    @property
    def width(self) -> float:
        return min((self.high - self.low).real, self.circumference or math.inf)

    @property
    def height(self) -> float:
        return (self.high - self.low).imag

    @property
    def share(self) -> float | None:
        """The width's share of the shell's circumference, rounded down to a whole percent."""
        if not self.circumference:
            return None
        return math.floor(100 * (self.width / self.circumference)) / 100

    def describe(self, unit: Unit = METRIC.distance) -> str:
        """The area's size in words."""
        width, height, circumference = (
            f"{unit.number(length, 1)} {unit.symbol}"
            for length in (self.width, self.height, self.circumference)
        )
        size = f"{width} wide and {height} high"
        if self.share is None:
            return f"{size}, on a flat wall of unknown size"
        around = f"the shell's {circumference} circumference"
        return f"{size}, which is {100 * self.share:.0f} % of {around}"

    def record(self) -> dict[str, Any]:
        """The area as JSON."""
        return {
            "u": [self.low.real, self.high.real],
            "v": [self.low.imag, self.high.imag],
            "width_m": round(self.width, 4),
            "height_m": round(self.height, 4),
            "circumference_m": round(self.circumference, 4) or None,
            "share_of_circumference": self.share,
            "description": self.describe(),
        }
