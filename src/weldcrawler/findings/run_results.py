"""The results of one run: its welds, its findings, and what each method covered."""

from __future__ import annotations

from enum import StrEnum, auto

from weldcrawler.findings.breaks import breaks_and_open_ends
from weldcrawler.findings.coverage import attachment_coverage, surface_coverage
from weldcrawler.findings.footage import is_scaled
from weldcrawler.findings.recorded import RecordedRun
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.inspection import KINDS

CAMERA_METHOD = "surface"  # the results of every other method are attachments


class InspectionStatus(StrEnum):
    """How far a run's inspection has come."""

    NOT_INSPECTED = "not inspected"  # no method covered any weld
    DRAFT = auto()  # a finding is still unreviewed
    REVIEWED = auto()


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
        weld_order = {weld.name: n for n, weld in enumerate(self.layout.welds)}
        self.findings = sorted(
            store.findings(self.layout),
            key=lambda each: (weld_order.get(each.weld, len(weld_order)), each.distance or 0),
        )
        self.unreviewed = sum(each.state == ReviewState.UNREVIEWED for each in self.findings)
        self.attachments = store.attachments(self.layout)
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

    @property
    def status(self) -> InspectionStatus:
        if not any(each.covered for each in self.coverage.values()):
            return InspectionStatus.NOT_INSPECTED
        return InspectionStatus.DRAFT if self.unreviewed else InspectionStatus.REVIEWED
