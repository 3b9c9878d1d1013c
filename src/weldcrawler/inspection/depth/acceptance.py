"""Judges measured seams against a table of limits. Any doubt is "not assessed"."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.depth.analysis import Analysis, Seam
from weldcrawler.inspection.depth.measures import COMPLETE_GAP
from weldcrawler.inspection.depth.scan import Guess
from weldcrawler.inspection.depth.toes import running_median
from weldcrawler.inspection.interface import OWN_LIMITS
from weldcrawler.settings.job import Job
from weldcrawler.settings.schema import Model, read_yaml, validate

Amount = Annotated[float, Field(ge=0, le=1000)]
MAX_UNTRACED, MAX_HIDDEN, MIN_SCANNED = 0.05, 0.02, 0.5  # shares
MAX_STEP = 5.0  # mm
ISO = "ISO 5817"
GUESSED: dict[Guess, str] = {
    "units": "its units were only guessed; give --units",
    "scale": "the unit of its axes was only guessed; give --pixel-size",
    "sign": "its values are too small for distances from a sensor; give --heights or --distances",
}


class Limit(Model):
    base: Amount = 0
    per_width: Amount = 0
    per_thickness: Amount = 0
    max: Amount = 1000


class Rule(Model):
    figure: Literal["height_mm", "undercut_mm", "misalignment_mm", "toe_angle_deg", "throat_mm"]
    joints: list[Literal["butt", "fillet", "lap"]]
    least: bool = False
    b: Limit
    c: Limit
    d: Limit


class Table(Model):
    min_thickness: Amount
    imperfections: dict[str, Rule]


class Check(NamedTuple):
    """One rule on one seam, with a value for each section."""

    name: str
    seam: Seam
    figure: str
    limits: Floats
    excess: Floats  # beyond the limit; negative within it
    out: Flags
    unsure: Flags

    @property
    def worst(self) -> int:
        """The section that is farthest beyond the limit, or else nearest to it."""
        among = self.out if self.out.any() else self.seam.measured.usable
        return int(np.where(among, self.excess, -np.inf).argmax())

    def describe(self) -> str:
        """Its worst value, the limit there, and where that is."""
        row, unit = self.worst, self.figure.rpartition("_")[2]
        value = self.seam.measured.figures[self.figure][row]
        place = f"{row * self.seam.measured.sections.step:.0f} mm along the seam"
        name = self.name.replace("_", " ")
        return f"{name} {value:.2f} {unit} (limit {self.limits[row]:.2f}) at {place}"


def worst_of(checks: Iterable[Check]) -> list[Check]:
    """For each rule, the seam on which it fares worst."""
    worst: dict[str, Check] = {}
    for check in checks:
        rivals = worst.get(check.name, check), check
        worst[check.name] = max(rivals, key=lambda each: (each.out.any(), each.excess[each.worst]))
    return list(worst.values())


def _read_table(path: Path) -> Table:
    return validate(Table, read_yaml(path), path)


class Standard:
    """`throat` is a fillet's design throat, which it must not be under."""

    def __init__(
        self, level: str | None, thickness: float | None, throat: float | None, table: Path | None
    ) -> None:
        if level is not None and level.upper() not in ("B", "C", "D"):
            raise InputError("level", f"{level} is not B, C or D")
        for name, value in (("thickness", thickness), ("throat", throat)):
            if value is not None and not 0.1 <= value <= 500:
                raise InputError(name, f"{value:g} is not from 0.1 to 500 mm")
        shipped = _read_table(resource("config/iso5817.yaml"))
        self._table = _read_table(table) if table else shipped
        self.name = ISO if self._table == shipped else OWN_LIMITS
        self._level, self._thickness, self._throat = level and level.upper(), thickness, throat
        self.rules = dict(self._table.imperfections)
        if throat:
            limits = dict.fromkeys("bcd", Limit(base=throat))
            self.rules["thin_throat"] = Rule(
                figure="throat_mm", joints=["fillet", "lap"], least=True, **limits
            )

    def for_job(self, job: Job) -> Standard:
        """With the job's level and thickness, where it states them."""
        standard = copy.copy(self)
        standard._level = job.level or self._level
        standard._thickness = job.thickness_mm or self._thickness
        return standard

    def record(self) -> dict[str, Any]:
        """What a result was judged against."""
        return {"limits": self.name, "level": self._level, "thickness": self._thickness}

    def checks(self, analysis: Analysis) -> list[Check]:
        if not (self._level and self._thickness and self._thickness > self._table.min_thickness):
            return []
        return [
            _check(name, rule, getattr(rule, self._level.lower()), self._thickness, seam)
            for seam in analysis.seams
            for name, rule in self.rules.items()
            if seam.joint in rule.joints
        ]

    def verdict(self, analysis: Analysis, checks: list[Check]) -> tuple[Verdict, str]:
        if unfit := next(self._unfit(analysis, checks), None):
            return Verdict.NOT_ASSESSED, unfit
        level = f"level {self._level} of {ISO if self.name == ISO else 'your ' + OWN_LIMITS}"
        if out := worst_of(check for check in checks if check.out.any()):
            return Verdict.REJECT, f"{'; '.join(check.describe() for check in out)}: beyond {level}"
        if doubt := next(self._doubts(analysis, checks), None):
            return Verdict.NOT_ASSESSED, doubt
        return Verdict.ACCEPT, f"{_named(iter(checks))} within {level}; nothing else was judged"

    def _unfit(self, analysis: Analysis, checks: list[Check]) -> Iterator[str]:
        guesses = analysis.cloud.guesses
        if not analysis.seams:
            marked = analysis.untraced > 0.99
            if "sign" in guesses:
                yield f"no seam, but {GUESSED['sign']}"
            yield "no seam" + (" that can be measured; scan more plate beside it" * marked)
        if not (self._level and self._thickness):
            yield "give --level and --thickness for a verdict"
        elif self._thickness <= self._table.min_thickness:
            yield f"the table is for plate over {self._table.min_thickness:g} mm"
        if analysis.cloud.outward is None:
            yield "the cloud's outer side was only inferred; give --outward"
        yield from (cause for guess, cause in GUESSED.items() if guess in guesses - {"sign"})
        if not checks:
            yield f"the table has no limits for a {analysis.joint} joint"

    def _doubts(self, analysis: Analysis, checks: list[Check]) -> Iterator[str]:
        if "sign" in analysis.cloud.guesses:  # the bead may be a groove, which is no sounder
            yield GUESSED["sign"]
        if analysis.untraced > MAX_UNTRACED or not all(seam.through for seam in analysis.seams):
            yield "the bead ends, branches or is lost in the scan, and is not measured there"
        if (hidden := 1 - analysis.scan.kept.mean()) > MAX_HIDDEN:
            yield f"{hidden:.0%} of the points stray or lie behind others; scan one side only"
        for seam in analysis.seams:
            measured, step = seam.measured, seam.measured.sections.step
            if seam.scanned.mean() < MIN_SCANNED:
                yield "the scan shows too little plate beside the bead"
            if step > MAX_STEP:
                yield f"the sections are {step:.0f} mm apart, and a flaw could lie between them"
            if missing := np.count_nonzero(seam.scanned & ~measured.complete):
                yield f"{missing * step:.0f} mm has missing data, or gaps over {COMPLETE_GAP} mm"
            if measured.pitted.any():
                yield "there is a pit or crater in the bead"
            if seam.joint == "butt" and running_median(measured.sunken, 3).any():
                yield "the bead dips below the plates' surface, so the joint may not be filled"
            legs = measured.figures["long_leg_mm"], measured.figures["short_leg_mm"]
            if seam.joint == "lap" and np.median(legs[0] - 1.7 * legs[1]) > 0:
                yield "this lap's legs are so unequal that it may be a misaligned butt"
            if seam.joint != "butt" and not self._throat:
                yield f"give --throat, the design throat, for a verdict on a {seam.joint} weld"
        if unsure := worst_of(check for check in checks if check.unsure.any()):
            values = "; ".join(check.describe() for check in unsure)
            yield f"{values}: within its uncertainty of the limit"


def _named(checks: Iterator[Check]) -> str:
    return ", ".join(dict.fromkeys(check.name.replace("_", " ") for check in checks))


def _check(name: str, rule: Rule, limit: Limit, thickness: float, seam: Seam) -> Check:
    measured = seam.measured
    usable, doubt = measured.usable, measured.doubts[rule.figure]
    limits = (
        limit.base
        + limit.per_width * measured.figures["width_mm"]
        + limit.per_thickness * thickness
    )
    limits = np.minimum(limits, limit.max)
    excess = (measured.figures[rule.figure] - limits) * (-1 if rule.least else 1)
    # One section alone may be spatter, so it takes two of three to reject. It is enough to doubt.
    beyond = usable & (excess > doubt)
    out = beyond & running_median(beyond, 3)
    return Check(name, seam, rule.figure, limits, excess, out, usable & ~(excess < -doubt))
