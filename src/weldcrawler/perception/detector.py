"""Finds the seam in a frame: runs the network, fits the centreline and rates the confidence."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Points, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import Precision, open_network
from weldcrawler.core.media import as_bgr, landscape, read_image
from weldcrawler.core.resources import resource
from weldcrawler.perception.centerline import CenterlineFit, extend_to_bead_ends, fit_centerline
from weldcrawler.perception.chords import find_cap_chords, join_passes

MIN_CONFIDENCE = 0.5  # the confidence from which a seam counts as found
SHIPPED_MODEL = "models/seam.onnx"


@dataclass(frozen=True)
class Detection:
    """The seam in one frame. Coordinates are (x, y), with the first pixel's centre at (0, 0)."""

    confidence: float
    centerline: FloatArray  # N x 2 points of the main seam; none when it is not found
    chords: FloatArray  # N x 2 x 2: the two ends of lines that cross every bead in view
    evidence: float  # what the confidence is calibrated from
    logits: FloatArray  # at the network's resolution
    size: tuple[int, int]  # of the frame: width, height
    precision: str  # of the network that ran: fp32 or int8

    @property
    def found(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE

    def mask(self) -> ImageGrey:
        """All beads, as 0 and 255 at the frame's size."""
        return (cv2.resize(self.logits, self.size) > 0).view(np.uint8) * 255

    def record(self) -> dict[str, Any]:
        """The detection as `crawler track --json` prints it."""
        line = self.centerline.round(2).tolist()
        seam = {"found": self.found, "confidence": round(self.confidence, 3), "centerline": line}
        return {**seam, "precision": self.precision}


def evidence_of(fit: CenterlineFit | None, side: int) -> float:
    """Scores a fit by its certainty and length: what is mistaken for a seam is faint or short."""
    if fit is None:
        return -math.inf
    return fit.logit + 2 * math.log(min(fit.length / side, 0.6) + 1e-3)


class SeamDetector:
    """Finds the seam in photos, with the shipped model unless one is given."""

    def __init__(
        self, model: str | Path | None = None, threads: int = 1, precision: Precision = "auto"
    ) -> None:
        model = Path(model or resource(SHIPPED_MODEL))
        self.network = open_network(model, "seam", threads, precision)
        try:
            thresholds = self.network.metadata["thresholds"]
            self._midpoint = float(thresholds["evidence"])
            self._slope = float(thresholds["slope"])
        except (KeyError, TypeError, ValueError):
            raise InputError(model, "thresholds: missing from the model's metadata") from None

    def __call__(self, frame: str | Path | RawImage, mirrored: bool = False) -> Detection:
        """Finds the seam in a file, or in grey or BGR pixels.

        `mirrored` flips what the network sees, and not the result.
        """
        image = read_image(frame) if isinstance(frame, str | Path) else as_bgr(frame)
        return self.detect(self.view(image), image.shape[1::-1], mirrored)

    def view(self, frame: ImageBGR) -> ImageBGR:
        """Shrinks an 8-bit BGR frame to the network's input."""
        return landscape(frame, self.network.size)

    def detect(self, view: ImageBGR, size: tuple[int, int], mirrored: bool = False) -> Detection:
        """Finds the seam in the `view` of a frame, whose width and height are `size`."""
        width, height = size
        small = cv2.cvtColor(view, cv2.COLOR_BGR2BGRA)
        if mirrored:
            logits = cv2.flip(self.network(cv2.flip(small, 1))[0], 1)
        else:
            logits = self.network(small)[0]
        if height > width:
            logits = cv2.transpose(logits)
        caps = join_passes(logits)
        chords = find_cap_chords(caps, logits)
        fit = fit_centerline(chords)
        if fit:
            fit = extend_to_bead_ends(fit, caps)
        evidence = evidence_of(fit, max(logits.shape))
        confidence = 0.5 + 0.5 * math.tanh(self._slope * (evidence - self._midpoint) / 2)
        scale = width / logits.shape[1], height / logits.shape[0]

        def in_frame(points: Points) -> FloatArray:
            return (points.astype(complex)[..., None].view(float) + 0.5) * scale - 0.5

        line = fit.points if fit and confidence >= MIN_CONFIDENCE else np.zeros(0, complex)
        ends = chords.middle[:, None] + (chords.across * chords.width)[:, None] * (-0.5, 0.5)
        return Detection(
            confidence,
            in_frame(line),
            in_frame(ends),
            evidence,
            logits,
            size,
            self.network.precision,
        )
