"""The results of one run: its welds, its findings, and what each method covered."""

from __future__ import annotations

from enum import StrEnum, auto
from functools import cached_property

from weldcrawler.core.states import Verdict
from weldcrawler.findings.attachment import not_removed
from weldcrawler.findings.breaks import breaks_and_open_ends
from weldcrawler.findings.coverage import attachment_coverage, surface_coverage
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import is_scaled
from weldcrawler.findings.recorded import RecordedRun
from weldcrawler.findings.review_log import ReviewAction
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.findings.signature import sha256_of, statement
from weldcrawler.findings.verdicts import inspected_shares, weld_reviews, weld_verdicts
from weldcrawler.inspection import KINDS

CAMERA_METHOD = "surface"  # the results of every other method are attachments


class InspectionStatus(StrEnum):
    """How far a run's inspection has come."""

    NOT_INSPECTED = "not inspected"  # no method covered any weld
    DRAFT = auto()  # a finding is still unreviewed
    REVIEWED = auto()
    SIGNED = auto()  # and nothing has changed since


class RunResults:
    """All that a run's record says about the welds."""

    def __init__(self, store: RecordedRun) -> None:
        self.store = store
        self.sessions = store.sessions()
        self.job = store.job()
        self.source = store.source()
        self.footage = store.footage()
        self.scaled = is_scaled(self.footage)
        self.layout = store.layout()
        self.log = store.review_log()
        weld_order = {weld.name: n for n, weld in enumerate(self.layout.welds)}
        self.findings = sorted(
            store.merger(self.layout, self.log).findings(self.log),
            key=lambda each: (weld_order.get(each.weld, len(weld_order)), each.distance or 0),
        )
        self.unreviewed = sum(each.state == ReviewState.UNREVIEWED for each in self.findings)
        self.attachments = not_removed(store.attachments(self.layout), self.log)
        self.frames = store.frame_count()
        self.breaks, self.open_ends = breaks_and_open_ends(store.seam_map(), self.layout)

        camera = surface_coverage(store, self.layout, self.breaks)
        self.coverage = {CAMERA_METHOD: camera}
        self.methods = [CAMERA_METHOD] if self.frames else []  # those that ran
        unmapped = [stretch for stretch in camera.stretches if not stretch.weld]
        for method in KINDS:
            attached = [each for each in self.attachments if each.method == method]
            if attached and method != CAMERA_METHOD:
                self.coverage[method] = attachment_coverage(attached, self.layout, unmapped)
                self.methods.append(method)

        self.other_reviews = self.log.shown(self.log.of(ReviewAction.REMOVE, ReviewAction.EDIT_JOB))
        self.shares = inspected_shares(self.layout, self.coverage.values())
        decisions = weld_reviews(store, self.layout, self.log)
        self.verdicts = weld_verdicts(self.layout, self.findings, self.shares, self.log, decisions)
        self.signatures = store.signatures()

    @property
    def to_repair(self) -> list[Finding]:
        """The confirmed flaws, less those that an inspector has accepted with their weld."""
        accepted = {name for name, each in self.verdicts.items() if each.verdict == Verdict.ACCEPT}
        confirmed = (each for each in self.findings if each.state == ReviewState.CONFIRMED)
        return [each for each in confirmed if each.weld not in accepted]

    @cached_property
    def statement(self) -> bytes:
        """What a signature is for. It reads the whole record."""
        return statement(self.store.sha256(), self.verdicts, self.findings)

    @property
    def signed(self) -> bool:
        """Whether the latest signature is for the run as it is now."""
        if not self.signatures or self.signatures[-1].last_review != self.log.last:
            return False
        return self.signatures[-1].sha256 == sha256_of(self.statement)

    @property
    def revision(self) -> int:
        """The report's revision. The first change after a signature begins the next."""
        return (self.signatures[-1].revision if self.signatures else 0) + (not self.signed)

    @property
    def status(self) -> InspectionStatus:
        if not any(each.covered for each in self.coverage.values()):
            return InspectionStatus.NOT_INSPECTED
        if self.unreviewed:
            return InspectionStatus.DRAFT
        return InspectionStatus.SIGNED if self.signed else InspectionStatus.REVIEWED
