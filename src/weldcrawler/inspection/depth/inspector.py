"""The depth inspector."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth import drawing, files
from weldcrawler.inspection.depth.acceptance import Check, Standard, worst_of
from weldcrawler.inspection.depth.analysis import Analysis, analyse
from weldcrawler.inspection.depth.scan import Scan, Triple, to_cloud
from weldcrawler.inspection.depth.segmenter import Segmenter
from weldcrawler.inspection.depth.units import millimetres
from weldcrawler.inspection.interface import Capture, Indication, Inspector, Report
from weldcrawler.settings.job import Job

TABULATED = "height_mm", "undercut_mm", "misalignment_mm"  # whose worst gets a column in a CSV


def _indications(analysis: Analysis, check: Check) -> Iterator[Indication]:
    """One for each stretch that is beyond the limit."""
    measured, cloud = check.seam.measured, analysis.cloud
    for start, end in np.flatnonzero(np.diff(np.r_[0, check.out, 0])).reshape(-1, 2):
        places = np.hstack([measured.sections.places(toe)[:, start:end] for toe in measured.toes])
        corners = (
            places[:2] if cloud.seen is None else cloud.to_file(analysis.scan.in_cloud(places))
        )
        box = np.r_[corners.min(1), corners.max(1)].astype(float).round(1)
        size = (
            np.median(measured.figures["width_mm"][start:end]),
            (end - start) * measured.sections.step,
        )
        yield Indication(
            check.name, True, 1.0, tuple(box.tolist()), tuple(np.round(size, 1).tolist())
        )


def _worst(analysis: Analysis, check: Check) -> dict[str, Any]:
    measured, row = check.seam.measured, check.worst
    values = {
        "value": measured.figures[check.figure][row],
        "limit": check.limits[row],
        "excess": check.excess[row],
        "uncertainty": measured.doubts[check.figure][row],
    }
    rounded = {name: round(float(value), 3) for name, value in values.items()}
    return rounded | {"figure": check.figure} | analysis.where(check.seam, check.figure, row)


class DepthInspector(Inspector):
    """`units`, `intrinsics`, `outward`, `heights` and `distances` say what a scan leaves unsaid."""

    kind, topic, suffixes = "depth", "depth/image_raw", files.SUFFIXES

    def __init__(
        self,
        model: Path | None = None,
        threads: int = 1,
        *,
        level: str | None = None,
        thickness: float | None = None,
        throat: float | None = None,
        limits: Path | None = None,
        units: str | None = None,
        intrinsics: tuple[float, ...] | None = None,
        outward: Triple | None = None,
        heights: bool = False,
        distances: bool = False,
    ) -> None:
        if intrinsics and not (len(intrinsics) == 4 and min(intrinsics[:2]) > 0):
            raise InputError("intrinsics", "give fx, fy, cx and cy in pixels")
        if outward and not (len(outward) == 3 and 0 < math.hypot(*outward) < math.inf):
            raise InputError("outward", "give a direction as x, y and z")
        if heights and distances:
            raise InputError("distances", "a depth image holds heights or distances, not both")
        given = {"units": units and millimetres(units) and units, "intrinsics": intrinsics}
        given |= {"outward": outward, "heights": heights}
        self._given: dict[str, Any] = {name: value for name, value in given.items() if value}
        if distances:
            self._given["heights"] = False
        self._standard = self._without_job = Standard(level, thickness, throat, limits)
        self.segmenter, self.classes = Segmenter(model, threads), list(self._standard.rules)
        self._latest: tuple[Capture, Analysis] | None = None

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Scan:
        return files.decode(content, source)

    def use_job(self, job: Job) -> None:
        """Judge by this job's level and thickness from now on, where it states them."""
        self._standard = self._without_job.for_job(job)

    def described(self, capture: Capture) -> Scan:
        scan = capture if isinstance(capture, Scan) else Scan(capture.pixels, capture.spacing)
        return replace(scan, **self._given)

    def analyse(self, capture: Capture) -> Analysis:
        self._latest = None  # which frees its points first
        self._latest = capture, analyse(to_cloud(self.described(capture)), self.segmenter)
        return self._latest[1]

    def inspect(self, capture: Capture) -> Report:
        analysis = self.analyse(capture)
        checks, cloud = self._standard.checks(analysis), analysis.cloud
        verdict, reason = self._standard.verdict(analysis, checks)
        extremes = analysis.extremes()
        details = {
            "seam_type": analysis.joint,
            "bead": analysis.medians(),
            "length_mm": round(sum(seam.length for seam in analysis.seams), 1),
            "extremes": extremes,
            **{f"max_{name}": extremes.get(name, {}).get("value") for name in TABULATED},
            "worst": {check.name: _worst(analysis, check) for check in worst_of(checks)},
            "standard": self._standard.record(),
            "noise_mm": round(analysis.scan.noise, 3),
            "units": cloud.units,
            "units_inferred": "units" in cloud.guesses,
            "outer_side_inferred": cloud.outward is None,
        }
        found = [each for check in checks for each in _indications(analysis, check)]
        return Report(verdict, reason, found, details)

    def annotate(self, capture: Capture, report: Report) -> Image:
        kept = self._latest and self._latest[0] is capture
        analysis = self._latest[1] if self._latest and kept else self.analyse(capture)
        verdict = f"{report.verdict}: {report.reason}"
        return drawing.picture(verdict, analysis, self._standard.checks(analysis))
