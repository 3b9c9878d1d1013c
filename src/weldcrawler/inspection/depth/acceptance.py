"""Judges measured seams against a table of limits. An uncertain result is "not assessed"."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.depth.analysis import Analysis, Seam
from weldcrawler.inspection.depth.joints import Joint
from weldcrawler.inspection.depth.measurements import MAX_JUDGED_GAP
from weldcrawler.inspection.depth.scan import Guess
from weldcrawler.inspection.depth.toes import running_median
from weldcrawler.inspection.interface import OWN_LIMITS
from weldcrawler.settings.job import Job
from weldcrawler.settings.schema import Schema, read_yaml, validate

Amount = Annotated[float, Field(ge=0, le=1000)]
MAX_UNTRACED = 0.05  # the share of the bead's mask that no measured seam covers
MAX_HIDDEN = 0.02  # the share of the points that lie off the surface
MIN_SCANNED = 0.5  # the share of a seam's sections that have plate on both sides
MAX_STEP = 5.0  # mm between sections
MAX_LAP_LEG_RATIO = 1.7
ISO = "ISO 5817"
GUESS_REASONS = {
    Guess.UNITS: "its units were only guessed; give --units",
    Guess.SCALE: "the unit of its axes was only guessed; give --pixel-size",
    Guess.SIGN: (
        "its values are too small for distances from a sensor; give --heights or --distances"
    ),
}


class Limit(Schema):
    """One quality level's limit: a sum of three terms, up to `max`."""

    base: Amount = 0
    per_width: Amount = 0
    per_thickness: Amount = 0
    max: Amount = 1000


class Rule(Schema):
    """The limits on one figure at levels B, C and D. With `least`, they are minimums."""

    figure: Literal["height_mm", "undercut_mm", "misalignment_mm", "toe_angle_deg", "throat_mm"]
    joints: list[Literal["butt", "fillet", "lap"]]
    least: bool = False
    b: Limit
    c: Limit
    d: Limit


class Table(Schema):
    """A file of limits, such as config/iso5817.yaml."""

    min_thickness: Amount
    imperfections: dict[str, Rule]


class Check(NamedTuple):
    """The result of one rule on one seam. Each array has a value for each section."""

    name: str
    seam: Seam
    figure: str
    limits: FloatArray
    excess: FloatArray  # beyond the limit; negative within it
    failed: Mask
    uncertain: Mask  # not within the limit by more than the uncertainty

    @property
    def worst_section(self) -> int:
        """The section that is farthest beyond the limit, or else nearest to it."""
        among = self.failed if self.failed.any() else self.seam.measurements.usable
        return int(np.where(among, self.excess, -np.inf).argmax())

    def describe(self) -> str:
        """Words the worst value, the limit there, and its position."""
        row = self.worst_section
        unit = self.figure.rpartition("_")[2]
        value = self.seam.measurements.figures[self.figure][row]
        place = f"{row * self.seam.measurements.sections.step:.0f} mm along the seam"
        name = self.name.replace("_", " ")
        return f"{name} {value:.2f} {unit} (limit {self.limits[row]:.2f}) at {place}"


def worst_per_rule(checks: Iterable[Check]) -> list[Check]:
    """For each rule, the check of the seam on which it fares worst."""

    def severity(check: Check) -> tuple[bool, float]:
        return bool(check.failed.any()), check.excess[check.worst_section]

    worst: dict[str, Check] = {}
    for check in checks:
        worst[check.name] = max(worst.get(check.name, check), check, key=severity)
    return list(worst.values())


def _read_table(path: Path) -> Table:
    return validate(Table, read_yaml(path), path)


class Standard:
    """The acceptance criteria: a table of limits, a quality level and the plate's thickness.

    `throat` is a fillet's design throat, which the measured one must reach. Lengths are in mm.
    """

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
        self._level = level and level.upper()
        self._thickness = thickness
        self._throat = throat
        self.rules = dict(self._table.imperfections)
        if throat:
            limits = dict.fromkeys("bcd", Limit(base=throat))
            self.rules["thin_throat"] = Rule(
                figure="throat_mm", joints=["fillet", "lap"], least=True, **limits
            )

    def for_job(self, job: Job) -> Standard:
        """A copy with the job's level and thickness, where the job states them."""
        standard = copy.copy(self)
        standard._level = job.level or self._level
        standard._thickness = job.thickness_mm or self._thickness
        return standard

    def record(self) -> dict[str, Any]:
        """The criteria as a result's JSON holds them."""
        return {"limits": self.name, "level": self._level, "thickness": self._thickness}

    def checks(self, analysis: Analysis) -> list[Check]:
        """Applies each rule to each seam that it is for."""
        if not (self._level and self._thickness and self._thickness > self._table.min_thickness):
            return []
        return [
            _apply_rule(name, rule, getattr(rule, self._level.lower()), self._thickness, seam)
            for seam in analysis.seams
            for name, rule in self.rules.items()
            if seam.joint in rule.joints
        ]

    def verdict(self, analysis: Analysis, checks: list[Check]) -> tuple[Verdict, str]:
        """The verdict on a scan, and its reason."""
        reason = next(self._reasons_not_to_judge(analysis, checks), None)
        if reason:
            return Verdict.NOT_ASSESSED, reason
        level = f"level {self._level} of {ISO if self.name == ISO else 'your ' + OWN_LIMITS}"
        failed = worst_per_rule(check for check in checks if check.failed.any())
        if failed:
            values = "; ".join(check.describe() for check in failed)
            return Verdict.REJECT, f"{values}: beyond {level}"
        reason = next(self._reasons_not_to_accept(analysis, checks), None)
        if reason:
            return Verdict.NOT_ASSESSED, reason
        return Verdict.ACCEPT, f"{_rule_names(checks)} within {level}; nothing else was judged"

    def _reasons_not_to_judge(self, analysis: Analysis, checks: list[Check]) -> Iterator[str]:
        """Why the scan can be neither accepted nor rejected, most important first."""
        guesses = analysis.cloud.guesses
        if not analysis.seams:
            if Guess.SIGN in guesses:
                yield f"no seam, but {GUESS_REASONS[Guess.SIGN]}"
            if analysis.untraced > 0.99:  # the network did mark a bead
                yield "no seam that can be measured; scan more plate beside it"
            yield "no seam"
        if not (self._level and self._thickness):
            yield "give --level and --thickness for a verdict"
        elif self._thickness <= self._table.min_thickness:
            yield f"the table is for plate over {self._table.min_thickness:g} mm"
        if analysis.cloud.outward is None:
            yield "the cloud's outer side was only inferred; give --outward"
        for guess in (Guess.UNITS, Guess.SCALE):
            if guess in guesses:
                yield GUESS_REASONS[guess]
        if not checks:
            yield f"the table has no limits for a {analysis.joint} joint"

    def _reasons_not_to_accept(self, analysis: Analysis, checks: list[Check]) -> Iterator[str]:
        """Why a scan that fails no check may still hide a flaw, most important first."""
        if Guess.SIGN in analysis.cloud.guesses:  # the bead may be a groove, which is no sounder
            yield GUESS_REASONS[Guess.SIGN]
        if analysis.untraced > MAX_UNTRACED or not all(seam.continuous for seam in analysis.seams):
            yield "the bead ends, branches or is lost in the scan, and is not measured there"
        hidden = 1 - analysis.height_map.kept.mean()
        if hidden > MAX_HIDDEN:
            yield f"{hidden:.0%} of the points stray or lie behind others; scan one side only"
        for seam in analysis.seams:
            measurements = seam.measurements
            step = seam.measurements.sections.step
            if seam.scanned.mean() < MIN_SCANNED:
                yield "the scan shows too little plate beside the bead"
            if step > MAX_STEP:
                yield f"the sections are {step:.0f} mm apart, and a flaw could lie between them"
            missing = np.count_nonzero(seam.scanned & ~measurements.complete)
            if missing:
                yield f"{missing * step:.0f} mm has missing data, or gaps over {MAX_JUDGED_GAP} mm"
            if measurements.pitted.any():
                yield "there is a pit or crater in the bead"
            if seam.joint is Joint.BUTT and running_median(measurements.sunken, 3).any():
                yield "the bead dips below the plates' surface, so the joint may not be filled"
            long_leg = measurements.figures["long_leg_mm"]
            short_leg = measurements.figures["short_leg_mm"]
            if seam.joint is Joint.LAP and np.median(long_leg - MAX_LAP_LEG_RATIO * short_leg) > 0:
                yield "this lap's legs are so unequal that it may be a misaligned butt"
            if seam.joint is not Joint.BUTT and not self._throat:
                yield f"give --throat, the design throat, for a verdict on a {seam.joint} weld"
        uncertain = worst_per_rule(check for check in checks if check.uncertain.any())
        if uncertain:
            values = "; ".join(check.describe() for check in uncertain)
            yield f"{values}: within its uncertainty of the limit"


def _rule_names(checks: list[Check]) -> str:
    return ", ".join(dict.fromkeys(check.name.replace("_", " ") for check in checks))


def _apply_rule(name: str, rule: Rule, limit: Limit, thickness: float, seam: Seam) -> Check:
    measurements = seam.measurements
    usable = measurements.usable
    uncertainty = measurements.uncertainties[rule.figure]
    limits = (
        limit.base
        + limit.per_width * measurements.figures["width_mm"]
        + limit.per_thickness * thickness
    )
    limits = np.minimum(limits, limit.max)
    excess = (measurements.figures[rule.figure] - limits) * (-1 if rule.least else 1)
    # One section alone may be spatter, so rejecting takes two of three. One prevents acceptance.
    beyond = usable & (excess > uncertainty)
    failed = beyond & running_median(beyond, 3)
    uncertain = usable & ~(excess < -uncertainty)
    return Check(name, seam, rule.figure, limits, excess, failed, uncertain)
