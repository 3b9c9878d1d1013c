"""The thermal inspector. It has no model of its own: one holds for one material and stack only."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import Network
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.chart import COLOURS, Chart, coloured, titled_sheet
from weldcrawler.inspection.interface import Capture, Inspector, Report
from weldcrawler.inspection.thermal import files, pipeline
from weldcrawler.inspection.thermal.pipeline import Cooling

SIZES = "thickness_mm", "d_min_mm", "d_max_mm"
POOLED = 64  # instances at most
HOW = (
    "a thermal model holds for one material and stack, so none is shipped. Make one from some 20 "
    "videos and a table of sectioned welds: crawler train thermal DATA"
)


def spread_over(instances: Floats, count: int) -> Floats:
    return instances[np.unique(np.linspace(0, len(instances) - 1, count).round().astype(int))]


class ThermalInspector(Inspector):
    """The nugget must be `k` times the root of `thickness`, the thinner sheet's, across."""

    kind, topic, suffixes = "thermal", "thermal/image_raw", files.SUFFIXES

    def __init__(
        self,
        model: Path | None = None,
        threads: int = 1,
        *,
        thickness: float | None = None,
        k: float = 4.0,
        single: bool = False,
    ) -> None:
        if model is None:
            raise InputError("--model", HOW)
        if not (1 <= k <= 10 and (thickness is None or 0.1 <= thickness <= 10)):
            raise InputError("k and thickness", "must be from 1 to 10, and from 0.1 to 10 mm")
        self._network, self.classes = Network(model, "thermal", threads), []
        self.metadata = self._network.metadata
        self._k, self._count = k, 1 if single else POOLED
        self._sheet = thickness or self.metadata["sheet_mm"]

    @classmethod
    def reads(cls, file: Path) -> bool:
        return files.is_video(file)

    @classmethod
    def read(cls, file: Path) -> Capture:
        return Capture(files.read(file))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        return Capture(files.decode(content, source))

    def estimate(self, video: Cooling) -> Floats:
        instances = spread_over(pipeline.METHODS[self.metadata["method"]](video), self._count)
        thickness, *diameters = np.mean([self._network(one) for one in instances], 0).clip(0)
        return np.array([thickness, *sorted(diameters)], float)

    def inspect(self, capture: Capture) -> Report:
        video, model = Cooling(files.checked(capture.pixels, "video")), self.metadata
        details: dict[str, Any] = {key: None for size in SIZES for key in (size, interval_of(size))}
        details |= {"required_mm": None, "generated_model": model["generated"]}
        if unlike := self._unlike(video):
            return Report(Verdict.NOT_ASSESSED, f"unlike the training set: {unlike}", [], details)
        halves = model["half_widths" if self._count > 1 else "single_half_widths"]
        for size, value, half in zip(SIZES, self.estimate(video).tolist(), halves, strict=True):
            details[size] = round(value, 3)
            details[interval_of(size)] = [round(max(value - half, 0), 3), round(value + half, 3)]
        if self._sheet:
            details["required_mm"] = round(self._k * math.sqrt(self._sheet), 3)
        low, high = details["d_min_interval_mm"]
        verdict, reason = self._verdict(low, high, details["required_mm"])
        note = "; the model is from generated videos" if model["generated"] else ""
        return Report(verdict, reason + note, [], details)

    def _unlike(self, video: Cooling) -> str:
        traits, size = pipeline.traits(video), list(video.frames.shape[1:])
        if size != self.metadata["frame"]:
            return "its frames are {}x{}, not {}x{}".format(*size, *self.metadata["frame"])
        ranges = self.metadata["traits"].items()
        odd = [name for name, (low, high) in ranges if not low <= traits[name] <= high]
        return f"in its {', '.join(odd)}" if odd else ""

    def _verdict(self, low: float, high: float, required: float | None) -> tuple[Verdict, str]:
        trained = self.metadata["sheet_mm"]
        if required is None:
            return (
                Verdict.NOT_ASSESSED,
                "give --thickness, that of the thinner sheet, for a verdict",
            )
        if trained and abs(self._sheet / trained - 1) > 0.1:
            return Verdict.NOT_ASSESSED, f"the model is for {trained:g} mm sheet"
        limit = f"{self._k:g} sqrt(t) = {required:.2f} mm"
        if low <= required <= high:
            return Verdict.NOT_ASSESSED, f"{limit} is within the interval of its least diameter"
        return (
            (Verdict.ACCEPT, f"over {limit}")
            if low > required
            else (Verdict.REJECT, f"under {limit}")
        )

    def annotate(self, capture: Capture, report: Report) -> Image:
        sizes = "nugget {thickness_mm:.2f} mm thick, {d_min_mm:.2f} to {d_max_mm:.2f} mm across"
        sizes = "" if report.details["d_min_mm"] is None else sizes.format(**report.details)
        sheet = titled_sheet(f"{report.verdict}: {report.reason}", sizes)
        _draw(sheet, Cooling(files.checked(capture.pixels, "video")))
        return sheet


def interval_of(size: str) -> str:
    return size.replace("_mm", "_interval_mm")


def _draw(sheet: Image, video: Cooling) -> None:
    frames, views = np.arange(len(video.level)), video.views
    signal = Chart.around(sheet, (60, 400, 1110, 260), frames, video.level)
    signal.caption("the hot spot's signal by frame. Contours are the surface's, not the nugget's")
    signal.line(frames, video.level, COLOURS[0])
    for number, (view, moment) in enumerate(zip(views, pipeline.MOMENTS, strict=True)):
        image = coloured(view, views.min(), views.max(), cv2.COLORMAP_INFERNO)
        chart = Chart.of_image(sheet, (60 + 282 * number, 90, 264, 240), image)
        chart.caption(f"{moment} frames after the lift")
        heat, at = pipeline.rise(view), np.array([video.lift + moment])
        for share in pipeline.SHARES:
            chart.outline(heat, share * heat.max(), (255, 255, 0))
        signal.dots(at, video.level[at], COLOURS[1])
