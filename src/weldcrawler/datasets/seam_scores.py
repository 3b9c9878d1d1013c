"""Scores a seam model on labelled photos: mIoU, centreline fits and false finds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, IntArray, Mask
from weldcrawler.core.media import shrunk
from weldcrawler.datasets.seam_labels import SeamSample, weld_free_crop, without_void
from weldcrawler.perception.detector import Detection, SeamDetector
from weldcrawler.perception.overlay import WHITE, outline, overlay

ROTATIONS = 20  # random angles at which each photo is fitted
CROPS = 5  # weld-free ones from each photo
WORST = 12  # photos on the sheet of worst cases
TILE = 400, 300


def rotated(image: ImageBGR, degrees: float) -> ImageBGR:
    """The image rotated about its middle in the same frame, with black corners."""
    height, width = image.shape[:2]
    rotation = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(image, rotation, (width, height))


def bead_axis(mask: ImageGrey) -> tuple[IntArray, FloatArray]:
    """The bead's pixels, and the direction in which they stretch."""
    pixels = np.reshape(cv2.findNonZero((mask > 127).view(np.uint8)), (-1, 2))
    return pixels, np.linalg.eigh(np.cov(pixels.T))[1][:, 1]


def has_one_seam(mask: ImageGrey) -> bool:
    """Whether the mask is one unbranched bead, at least three times as long as it is wide."""
    if cv2.connectedComponents(mask)[0] != 2 or np.count_nonzero(mask) < 50:
        return False
    pixels, axis = bead_axis(mask)
    along = pixels @ axis
    across = pixels @ (-axis[1], axis[0])
    cut = ((along - along.min()) / 4).astype(int)
    area = np.bincount(cut) / 4
    low = np.full(len(area), np.inf)
    high = np.full(len(area), -np.inf)
    np.minimum.at(low, cut, across)
    np.maximum.at(high, cut, across)
    forked = (high - low > 1.5 * area + 4)[2:-2]
    length = np.ptp(along)
    width = np.median(area)
    branched = area.max() > max(0.3 * length, 2 * width) or forked.sum() > 0.03 * len(forked)
    return bool(length > 3 * width and not branched)


def fit_is_right(centerline: FloatArray, mask: ImageGrey) -> bool:
    """Whether a fitted centreline matches the labelled bead.

    90 % of the line must be on the bead widened by 4 px in 640, and it must span 70 % of the bead.
    """
    if len(centerline) < 2:
        return False
    arc = np.r_[0, np.cumsum(np.linalg.norm(np.diff(centerline, axis=0), axis=1))]
    x, y = (
        np.interp(np.linspace(0, arc[-1], 200), arc, c).round().astype(int) for c in centerline.T
    )
    distance = cv2.distanceTransform((mask <= 127).view(np.uint8), cv2.DIST_L2, 5)
    off = distance[y.clip(0, mask.shape[0] - 1), x.clip(0, mask.shape[1] - 1)]
    pixels, axis = bead_axis(mask)
    spans = np.ptp(centerline @ axis) >= 0.7 * np.ptp(pixels @ axis)
    return bool(np.mean(off <= 4 * max(mask.shape) / 640) >= 0.9 and spans)


@dataclass
class SeamEvaluation:
    """The running totals from which a seam model's scores are worked out."""

    photos: int = 0
    pixels: FloatArray = field(default_factory=lambda: np.zeros(3))  # bead, wrong, wall
    fits: list[bool] = field(default_factory=list)
    # Whether a seam was found, and on what evidence, in views with and without a weld.
    welds: list[tuple[bool, float]] = field(default_factory=list)
    weld_free: list[tuple[bool, float]] = field(default_factory=list)
    worst: list[tuple[float, ImageBGR]] = field(default_factory=list)

    def scores(self) -> dict[str, float | None]:
        def share(flags: list[bool]) -> float | None:
            return round(float(np.mean(flags)), 4) if flags else None

        bead, wrong, wall = self.pixels.tolist()
        bead_iou, wall_iou = (n / (n + wrong) if n + wrong else 1.0 for n in (bead, wall))
        return {
            "photos": self.photos,
            "miou": round((bead_iou + wall_iou) / 2, 4),
            "bead_iou": round(bead_iou, 4),
            "pixel_accuracy": round(1 - wrong / max(bead + wrong + wall, 1), 4),
            "found": share([found for found, _ in self.welds]),
            "fits": len(self.fits),
            "fits_right": share(self.fits),
            "weld_free_views": len(self.weld_free),
            "false_found": share([found for found, _ in self.weld_free]),
        }

    def sheet(self) -> ImageBGR:
        """A picture of the worst photos, worst first: label in white, prediction in magenta."""
        tiles = [tile for _, tile in self.worst]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % 4)
        return np.vstack([np.hstack(tiles[row : row + 4]) for row in range(0, len(tiles), 4)])

    def add(
        self,
        name: str,
        image: ImageBGR,
        mask: ImageGrey,
        detection: Detection,
        void: Mask | None = None,
    ) -> None:
        """Counts one photo's detection against its mask. The pixels of `void` count neither way."""
        truth = mask > 0
        predicted = detection.mask()
        ignored = 0
        if void is not None:
            ignored = int(np.count_nonzero(void))
            predicted = np.where(void, 0, predicted)
        bead = np.count_nonzero(np.logical_and(truth, predicted))
        wrong = np.count_nonzero(np.logical_xor(truth, predicted))
        self.photos += 1
        self.pixels += bead, wrong, truth.size - ignored - bead - wrong
        if truth.any():
            self.welds.append((detection.found, detection.evidence))
        elif not ignored:
            self.weld_free.append((detection.found, detection.evidence))
        iou = bead / (bead + wrong) if bead + wrong else 1.0
        line = detection.centerline * TILE / detection.size
        small, label, guess = (
            cv2.resize(a, TILE, interpolation=cv2.INTER_AREA) for a in (image, mask, predicted)
        )
        outline(small, label // 128, WHITE)
        tile = overlay(small, line, f"{name}  IoU {iou:.2f}", guess // 128)
        self.worst = sorted([*self.worst, (iou, tile)], key=lambda entry: entry[0])[:WORST]


def evaluate(detector: SeamDetector, samples: Iterable[SeamSample]) -> SeamEvaluation:
    """Runs the detector on each photo, on rotated copies of it, and on its weld-free crops."""
    result = SeamEvaluation()
    rng = np.random.default_rng(0)
    for sample in samples:
        image, mask, void = sample.load_with_void()
        result.add(sample.image.name, image, mask, detector(image), void)
        image = shrunk(without_void(image, void), 640)
        mask = shrunk(mask, 640)
        single = has_one_seam(mask // 128 * 255)
        for degrees in rng.uniform(0, 360, ROTATIONS):
            if not single:
                continue
            label = rotated(mask, degrees)
            if np.count_nonzero(label > 127) >= 50:
                result.fits.append(
                    fit_is_right(detector(rotated(image, degrees)).centerline, label)
                )
        for _ in range(CROPS):
            crop = weld_free_crop(image, mask, rng)
            if crop is not None:
                detection = detector(crop)
                result.weld_free.append((detection.found, detection.evidence))
    return result
