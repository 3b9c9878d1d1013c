"""Writes the surface inspector's observations into the record's tables."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Points
from weldcrawler.findings.observations import SurfaceObservation, TrackedFinding
from weldcrawler.record.journal import Journal

STRIP_SPACING = 0.09  # m at the most between the frames whose strips are kept
STRIP_STEP = 0.005  # m from the last of those, within which a frame adds nothing
STRIP_WAIT = 1.0  # s after which a stretch is taken to have ended


def _blob(places: Points, origin: complex) -> bytes:
    return (places - origin).astype(np.complex64).tobytes()


class SurfaceTables:
    """Fills `looks`, `findings`, `indications` and `strips`.

    Strips are kept of as few frames as leave no gap, and of the first that shows each finding.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._findings: dict[int, dict[str, Any]] = {}  # the rows of those in view, by number
        self._unpictured: set[int] = set()  # those of them that no kept strip shows
        self._last_kept: complex | None = None
        self._spare: SurfaceObservation | None = None  # the last good frame, if it was not kept

    def add(self, observation: SurfaceObservation) -> None:
        self._add_looks(observation)
        t = observation.time.stamp + self._journal.clock
        known = self._findings.keys()
        written = [each for each in observation.findings if each.is_listed or each.number in known]
        self._unpictured |= {each.number for each in written} - known
        self._findings = {each.number: self._add_finding(each, t) for each in written}
        self._unpictured &= self._findings.keys()
        for sighting, number in observation.sightings:
            row: dict[str, Any] = dict(zip(("x1", "y1", "x2", "y2"), sighting.box, strict=True))
            row.update(t=t, strip=sighting.strip, label=sighting.label, score=sighting.score)
            row["finding"] = None if number is None else self._findings.get(number)
            self._journal.add("indications", row)
        if not observation.fault:
            self._consider_strips(observation)

    def finish_stretch(self, now: float = math.inf) -> None:
        """Keep the strips of a stretch's last frame, once no more of the stretch comes."""
        if self._spare and now - self._spare.time.stamp > STRIP_WAIT:
            self._keep_strips(self._spare)

    def _add_looks(self, observation: SurfaceObservation) -> None:
        result = observation.result
        for outline, smallest_flaw in observation.footprints:
            middle = complex(outline.mean())
            row = self._journal.located(observation.time, middle)
            row.update(
                verdict=result.verdict,
                fault=observation.fault.text(result.reason) if observation.fault else "",
                flaw=smallest_flaw,
                uncertainty=observation.uncertainty,
                outline=_blob(outline, middle),
                glare=_blob(observation.glare, middle),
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
            withdrawn=not finding.is_listed,
        )
        if finding.picture is not None:
            row["picture"] = finding.picture
        self._journal.add("findings", row)
        return row

    def _consider_strips(self, observation: SurfaceObservation) -> None:
        if self._spare and self._gap_to(observation) > STRIP_SPACING:
            self._keep_strips(self._spare)
        shown = self._unpictured & {number for _, number in observation.sightings}
        if shown or self._gap_to(observation) > STRIP_SPACING:
            self._keep_strips(observation)
            self._unpictured -= shown
        elif self._gap_to(observation) > STRIP_STEP:
            self._spare = observation

    def _gap_to(self, observation: SurfaceObservation) -> float:
        return math.inf if self._last_kept is None else abs(observation.middle - self._last_kept)

    def _keep_strips(self, observation: SurfaceObservation) -> None:
        self._last_kept = observation.middle
        self._spare = None
        for number, strip in enumerate(observation.strips):
            middle = complex(strip.centerline.mean())
            row = self._journal.located(observation.time, middle)
            row.update(
                number=number,
                centerline=_blob(strip.centerline, middle),
                length=strip.length,
                width=strip.width,
                bead_width=strip.bead_width,
                resolution=strip.resolution,
                picture=strip.jpeg,
            )
            self._journal.add("strips", row)
