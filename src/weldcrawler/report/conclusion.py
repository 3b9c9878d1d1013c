"""A report's conclusion on the whole item: whether it passed, and with what reservations."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import Any, NamedTuple

from weldcrawler.core.states import Outcome, Verdict
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.findings.run_results import CAMERA_METHOD, InspectionStatus, RunResults
from weldcrawler.findings.verdicts import why_not_acceptable


class ItemVerdict(StrEnum):
    """Whether the item passed."""

    PASSED = auto()
    PASSED_WITH_RESERVATIONS = "passed with reservations"
    FAILED = auto()
    NOT_DECIDED = "not decided"


class Reservation(StrEnum):
    """What keeps an item whose welds are all accepted from having simply passed."""

    NOT_SIGNED = "the report is not signed"
    NOT_INSPECTED = "part of the mapped seam was not inspected"
    UNMAPPED = "seam goes on that was neither mapped nor inspected"
    UNFINISHED = "the run did not finish"
    FOOTAGE_UNUSED = "some of the footage could not be used"
    ON_PLATE = "a flaw on the plate is confirmed and not repaired"
    NOT_REAL = "no real weld was inspected"


class Conclusion(NamedTuple):
    """What the owner of the item needs to know."""

    verdict: ItemVerdict
    reservations: list[Reservation]  # whatever the verdict is
    rejected_welds: list[str]
    undecided_welds: list[str]  # neither accepted nor rejected
    plate: str  # what among the findings on the plate bars a pass; empty if nothing does
    not_inspected_m: float  # of the mapped seam, by camera
    not_inspected_welds: list[str]  # those that it is in
    unmapped: int  # places where seam goes on

    def record(self) -> dict[str, Any]:
        """The conclusion as JSON."""
        return self._asdict() | {"reservations": [each.name.lower() for each in self.reservations]}


def conclude(run: RunResults, outcome: str) -> Conclusion:
    """The conclusion of a run that ended with this `Outcome`."""
    verdicts = {name: each.verdict for name, each in run.verdicts.items()}
    rejected = [name for name in verdicts if verdicts[name] == Verdict.REJECT]
    decided = Verdict.ACCEPT, Verdict.REJECT
    undecided = [name for name in verdicts if verdicts[name] not in decided]
    on_plate = [finding for finding in run.findings if not finding.weld]
    plate = why_not_acceptable(on_plate)
    missed = [stretch for stretch in run.coverage[CAMERA_METHOD].missed if stretch.weld]
    unmapped = run.coverage[CAMERA_METHOD].figures()["unmapped"]
    holds = {
        Reservation.NOT_SIGNED: run.status != InspectionStatus.SIGNED,
        Reservation.NOT_INSPECTED: missed,
        Reservation.UNMAPPED: unmapped,
        Reservation.UNFINISHED: outcome != Outcome.COMPLETED,
        Reservation.FOOTAGE_UNUSED: any(each.notes or each.v is None for each in run.footage),
        Reservation.ON_PLATE: any(each.state == ReviewState.CONFIRMED for each in on_plate),
        Reservation.NOT_REAL: not run.source.is_real,
    }
    reservations = [reservation for reservation in holds if holds[reservation]]
    if rejected:
        verdict = ItemVerdict.FAILED
    elif undecided or plate or not verdicts:
        verdict = ItemVerdict.NOT_DECIDED
    else:
        verdict = ItemVerdict.PASSED_WITH_RESERVATIONS if reservations else ItemVerdict.PASSED
    return Conclusion(
        verdict,
        reservations,
        rejected,
        undecided,
        plate,
        not_inspected_m=round(sum(stretch.length for stretch in missed), 4),
        not_inspected_welds=list(dict.fromkeys(stretch.weld for stretch in missed)),
        unmapped=unmapped,
    )
