"""The units in which a report gives lengths: metric, inches, or bead widths."""

from __future__ import annotations

import math
from typing import NamedTuple

from weldcrawler.findings.footage import NOMINAL_BEAD_WIDTH
from weldcrawler.settings.job import Job

INCH = 0.0254  # m


def fixed(value: float, digits: int = 3) -> str:
    """A number with so many decimals and a true minus sign, which zero never has."""
    return f"{round(value, digits):z.{digits}f}".replace("-", "\N{MINUS SIGN}")


class Unit(NamedTuple):
    """A unit of length."""

    symbol: str
    name: str
    metres: float  # in one of it
    digits: int  # decimals that it is written with

    def number(self, metres: float, fewer_digits: int = 0) -> str:
        return fixed(metres / self.metres, max(self.digits - fewer_digits, 0))

    def text(self, metres: float, fewer_digits: int = 0) -> str:
        """A length with its symbol, which no line break parts from it."""
        return f"{self.number(metres, fewer_digits)}\N{NO-BREAK SPACE}{self.symbol}"

    def round_below(self, metres: float) -> float:
        """The greatest of 1, 2 or 5 times a power of ten of this unit that fits in a length."""
        value = metres / self.metres
        decade = 10.0 ** math.floor(math.log10(value))
        return max(n for n in (1, 2, 5) if n == 1 or n * decade <= value) * decade


class Units(NamedTuple):
    """The two units of a report."""

    distance: Unit  # along welds and on the wall
    size: Unit  # of flaws


METRIC = Units(Unit("m", "metres", 1, 3), Unit("mm", "millimetres", 0.001, 1))
INCHES = Units(Unit("in", "inches", INCH, 2), Unit("in", "inches", INCH, 3))
BEAD_WIDTHS = Units(*[Unit("bw", "bead widths", NOMINAL_BEAD_WIDTH, 1)] * 2)


def units_of(job: Job, scaled: bool, inches: bool = False) -> Units:
    """A run's units. One with no scale has only bead widths, whatever is asked for."""
    if not scaled:
        return BEAD_WIDTHS
    return INCHES if inches or job.units == "inches" else METRIC
