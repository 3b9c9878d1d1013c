"""Writes the surface inspector's observations into the record's tables."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from weldcrawler.findings.observations import SurfaceObservation, TrackedFinding
from weldcrawler.record.journal import Journal

PATCH_SPACING = 0.1  # m at the most between patches
PATCH_STEP = 0.005  # m from the last patch, within which a frame adds nothing
PATCH_WAIT = 1.0  # s after which a stretch is taken to have ended


class SurfaceTables:
    """Fills `looks`, `findings`, `indications` and `patches`.

    Patches are what the report stitches each weld's picture from. As few frames are kept for them
    as leave no gap.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._findings: dict[int, dict[str, Any]] = {}  # the rows of those in view, by number
        self._last_patch: complex | None = None
        self._spare: SurfaceObservation | None = None  # the last good frame, if it has no patch

    def add(self, observation: SurfaceObservation) -> None:
        self._add_look(observation)
        t = observation.time.stamp + self._journal.clock
        self._findings = {each.number: self._add_finding(each, t) for each in observation.findings}
        for found, number in observation.indications:
            row = dict(zip(("x1", "y1", "x2", "y2"), found["box"], strict=True))
            row.update(t=t, label=found["label"], score=found["score"])
            row["finding"] = None if number is None else self._findings[number]
            self._journal.add("indications", row)
        if observation.image is not None and not observation.fault:
            self._consider_patch(observation)

    def finish_stretch(self, now: float = math.inf) -> None:
        """Keep the last frame of a stretch as a patch, once no more of the stretch comes."""
        if self._spare and now - self._spare.time.stamp > PATCH_WAIT:
            self._add_patch(self._spare)

    def _add_look(self, observation: SurfaceObservation) -> None:
        footprint = observation.footprint
        result = observation.result
        row = self._journal.located(observation.time, footprint.middle)
        row.update(
            verdict=result.verdict,
            fault=observation.fault.text(result.reason) if observation.fault else "",
            flaw=footprint.smallest_flaw,
            uncertainty=footprint.motion.uncertainty,
            outline=footprint.outline.tobytes(),
            glare=(observation.glare - footprint.middle).astype(np.complex64).tobytes(),
        )
        self._journal.add("looks", row)

    def _add_finding(self, finding: TrackedFinding, t: float) -> dict[str, Any]:
        row = self._findings.get(finding.number, {})
        row.update(
            self._journal.located(finding.time, finding.place),
            method="surface",
            labels=json.dumps(finding.labels),
            score=finding.score,
            merit=finding.merit,
            length=finding.length,
            width=finding.width,
            span_u=finding.span.real,
            span_v=finding.span.imag,
            cut=finding.cut,
            uncertainty=finding.uncertainty,
            frames=finding.frames,
            first=finding.first_stamp + self._journal.clock,
            last=t,
        )
        if finding.picture is not None:
            row["picture"] = finding.picture
        self._journal.add("findings", row)
        return row

    def _consider_patch(self, observation: SurfaceObservation) -> None:
        if self._spare and self._gap_to(observation) > PATCH_SPACING:
            self._add_patch(self._spare)
        if self._gap_to(observation) > PATCH_SPACING:
            self._add_patch(observation)
        elif self._gap_to(observation) > PATCH_STEP:
            self._spare = observation

    def _gap_to(self, observation: SurfaceObservation) -> float:
        if self._last_patch is None:
            return math.inf
        return abs(observation.footprint.middle - self._last_patch)

    def _add_patch(self, observation: SurfaceObservation) -> None:
        assert observation.image is not None
        footprint = observation.footprint
        self._last_patch = footprint.middle
        self._spare = None
        row = self._journal.located(observation.time, footprint.middle)
        row.update(
            heading=footprint.motion.pose.heading,
            outline=footprint.outline.tobytes(),
            picture=footprint.patch(observation.image),
        )
        self._journal.add("patches", row)
