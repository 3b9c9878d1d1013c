"""The thermal inspector. No model is shipped, since each holds for one material and stack."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import Network
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.interface import Capture, Inspector, Report
from weldcrawler.inspection.thermal import files, pipeline
from weldcrawler.inspection.thermal.pipeline import CoolingVideo

SIZES = "thickness_mm", "d_min_mm", "d_max_mm"
MAX_INSTANCES = 64  # instances of one video whose estimates are averaged, at most
NO_MODEL_HELP = (
    "a thermal model holds for one material and stack, so none is shipped. Make one from some 20 "
    "videos and a table of sectioned welds: crawler train thermal DATA"
)


def pick_evenly(instances: FloatArray, count: int) -> FloatArray:
    """Picks up to `count` instances, evenly from the first to the last."""
    return instances[np.unique(np.linspace(0, len(instances) - 1, count).round().astype(int))]


class ThermalInspector(Inspector):
    """Estimates a spot weld's nugget from a video of its cooling, and judges its diameter.

    The nugget must be `k` times the root of `thickness`, the thinner sheet's, across.
    """

    kind = "thermal"
    suffixes = files.SUFFIXES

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
            raise InputError("--model", NO_MODEL_HELP)
        if not (1 <= k <= 10 and (thickness is None or 0.1 <= thickness <= 10)):
            raise InputError("k and thickness", "must be from 1 to 10, and from 0.1 to 10 mm")
        self._network = Network(model, "thermal", threads)
        self.classes = []
        self.metadata = self._network.metadata
        self._k = k
        self._instance_count = 1 if single else MAX_INSTANCES
        self._sheet_thickness = thickness or self.metadata["sheet_mm"]

    @classmethod
    def reads(cls, file: Path) -> bool:
        return files.is_video(file)

    @classmethod
    def read(cls, file: Path) -> Capture:
        return Capture(files.read(file))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        return Capture(files.decode(content, source))

    def estimate(self, video: CoolingVideo) -> FloatArray:
        """The nugget's SIZES, in mm."""
        make_instances = pipeline.METHODS[self.metadata["method"]]
        instances = pick_evenly(make_instances(video), self._instance_count)
        thickness, *diameters = np.mean([self._network(one) for one in instances], 0).clip(0)
        return np.array([thickness, *sorted(diameters)], float)

    def inspect(self, capture: Capture) -> Report:
        video = CoolingVideo(files.validate_frames(capture.pixels, "video"))
        model = self.metadata
        details: dict[str, Any] = {key: None for size in SIZES for key in (size, interval_of(size))}
        details |= {"required_mm": None, "generated_model": model["generated"]}
        mismatch = self._mismatch(video)
        if mismatch:
            return Report(Verdict.NOT_ASSESSED, f"unlike the training set: {mismatch}", [], details)
        half_widths = model["half_widths" if self._instance_count > 1 else "single_half_widths"]
        estimates = self.estimate(video).tolist()
        for size, value, half in zip(SIZES, estimates, half_widths, strict=True):
            details[size] = round(value, 3)
            details[interval_of(size)] = [round(max(value - half, 0), 3), round(value + half, 3)]
        if self._sheet_thickness:
            details["required_mm"] = round(self._k * math.sqrt(self._sheet_thickness), 3)
        low, high = details["d_min_interval_mm"]
        verdict, reason = self._verdict(low, high, details["required_mm"])
        note = "; the model is from generated videos" if model["generated"] else ""
        return Report(verdict, reason + note, [], details)

    def _mismatch(self, video: CoolingVideo) -> str:
        """Says how the video differs from the model's training set. Empty if it does not."""
        traits = pipeline.setup_traits(video)
        size = list(video.frames.shape[1:])
        if size != self.metadata["frame"]:
            return "its frames are {}x{}, not {}x{}".format(*size, *self.metadata["frame"])
        ranges = self.metadata["traits"].items()
        out_of_range = [name for name, (low, high) in ranges if not low <= traits[name] <= high]
        return f"in its {', '.join(out_of_range)}" if out_of_range else ""

    def _verdict(self, low: float, high: float, required: float | None) -> tuple[Verdict, str]:
        """Judges the interval of the least diameter against the required diameter."""
        trained = self.metadata["sheet_mm"]
        if required is None:
            reason = "give --thickness, that of the thinner sheet, for a verdict"
            return Verdict.NOT_ASSESSED, reason
        if trained and abs(self._sheet_thickness / trained - 1) > 0.1:
            return Verdict.NOT_ASSESSED, f"the model is for {trained:g} mm sheet"
        limit = f"{self._k:g} sqrt(t) = {required:.2f} mm"
        if low <= required <= high:
            return Verdict.NOT_ASSESSED, f"{limit} is within the interval of its least diameter"
        if low > required:
            return Verdict.ACCEPT, f"over {limit}"
        return Verdict.REJECT, f"under {limit}"

    def annotate(self, capture: Capture, report: Report) -> ImageBGR:
        from weldcrawler.inspection.thermal.plots import draw_result  # Matplotlib is slow to import

        return draw_result(CoolingVideo(files.validate_frames(capture.pixels, "video")), report)


def interval_of(size: str) -> str:
    """The key, in a report's details, of the interval around one of SIZES."""
    return size.replace("_mm", "_interval_mm")
