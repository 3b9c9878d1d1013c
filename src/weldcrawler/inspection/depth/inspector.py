"""The depth inspector: from a scan to a weld's measurements and their verdict."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.arrays import ImageBGR, true_runs
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth import files
from weldcrawler.inspection.depth.acceptance import Check, Standard, worst_per_rule
from weldcrawler.inspection.depth.analysis import Analysis, analyse
from weldcrawler.inspection.depth.scan import Guess, Scan, Triple, to_cloud
from weldcrawler.inspection.depth.segmenter import Segmenter
from weldcrawler.inspection.depth.units import millimetres
from weldcrawler.inspection.interface import Capture, Indication, Inspector, Report
from weldcrawler.settings.job import Job

# The worst value of each of these gets a column in a CSV.
CSV_FIGURES = "height_mm", "undercut_mm", "misalignment_mm"


def _indications(analysis: Analysis, check: Check) -> Iterator[Indication]:
    """Yields an indication for each stretch of seam that is beyond the limit."""
    measurements = check.seam.measurements
    sections = measurements.sections
    for start, end in true_runs(check.failed):
        toes = np.hstack([sections.to_height_map(toe)[:, start:end] for toe in measurements.toes])
        if analysis.cloud.seen is None:  # a cloud has no pixels, so its box is in the picture's mm
            corners = toes[:2]
        else:
            corners = analysis.cloud.to_file(analysis.height_map.to_cloud(toes))
        box = np.r_[corners.min(1), corners.max(1)].astype(float).round(1)
        width = np.median(measurements.figures["width_mm"][start:end])
        size = np.round((width, (end - start) * sections.step), 1)
        yield Indication(check.name, True, 1.0, tuple(box.tolist()), tuple(size.tolist()))


def _worst_record(analysis: Analysis, check: Check) -> dict[str, Any]:
    """The check's worst section, as the result's JSON holds it."""
    measurements = check.seam.measurements
    row = check.worst_section
    values = {
        "value": measurements.figures[check.figure][row],
        "limit": check.limits[row],
        "excess": check.excess[row],
        "uncertainty": measurements.uncertainties[check.figure][row],
    }
    rounded = {name: round(float(value), 3) for name, value in values.items()}
    return rounded | {"figure": check.figure} | analysis.position(check.seam, check.figure, row)


class DepthInspector(Inspector):
    """Measures the weld in a depth scan, and judges it against a quality level.

    `units`, `intrinsics`, `outward`, `heights` and `distances` say what a scan leaves unsaid.
    """

    kind = "depth"
    suffixes = files.SUFFIXES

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
        if units:
            millimetres(units)  # refuses an unknown unit before any scan is read
        given = {"units": units, "intrinsics": intrinsics, "outward": outward, "heights": heights}
        self._given: dict[str, Any] = {name: value for name, value in given.items() if value}
        if distances:
            self._given["heights"] = False
        self._default_standard = Standard(level, thickness, throat, limits)
        self._standard = self._default_standard
        self.segmenter = Segmenter(model, threads)
        self.classes = list(self._standard.rules)
        self._latest: tuple[Capture, Analysis] | None = None  # so that drawing need not repeat it

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Scan:
        return files.decode(content, source)

    def use_job(self, job: Job) -> None:
        """Judges by this job's level and thickness from now on, where it states them."""
        self._standard = self._default_standard.for_job(job)

    def with_options(self, capture: Capture) -> Scan:
        """The capture as a scan, with the inspector's options applied."""
        scan = capture if isinstance(capture, Scan) else Scan(capture.pixels, capture.spacing)
        return replace(scan, **self._given)

    def analyse(self, capture: Capture) -> Analysis:
        self._latest = None  # which frees its points first
        analysis = analyse(to_cloud(self.with_options(capture)), self.segmenter)
        self._latest = capture, analysis
        return analysis

    def inspect(self, capture: Capture) -> Report:
        analysis = self.analyse(capture)
        checks = self._standard.checks(analysis)
        cloud = analysis.cloud
        verdict, reason = self._standard.verdict(analysis, checks)
        extremes = analysis.extremes()
        details = {
            "seam_type": analysis.joint.value if analysis.joint else None,
            "bead": analysis.medians(),
            "length_mm": round(sum(seam.length for seam in analysis.seams), 1),
            "extremes": extremes,
            **{f"max_{name}": extremes.get(name, {}).get("value") for name in CSV_FIGURES},
            "worst": {
                check.name: _worst_record(analysis, check) for check in worst_per_rule(checks)
            },
            "standard": self._standard.record(),
            "noise_mm": round(analysis.height_map.noise, 3),
            "units": cloud.units,
            "units_inferred": Guess.UNITS in cloud.guesses,
            "outer_side_inferred": cloud.outward is None,
        }
        found = [each for check in checks for each in _indications(analysis, check)]
        return Report(verdict, reason, found, details)

    def annotate(self, capture: Capture, report: Report) -> ImageBGR:
        from weldcrawler.inspection.depth.plots import draw_result  # Matplotlib is slow to import

        analysed, analysis = self._latest or (None, None)
        if analysis is None or analysed is not capture:
            analysis = self.analyse(capture)
        title = f"{report.verdict}: {report.reason}"
        return draw_result(title, analysis, self._standard.checks(analysis))
