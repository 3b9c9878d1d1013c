"""Training samples from real radiographs: windows on their welds, with generated flaws added."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from weldcrawler.core.arrays import FloatArray, ImageGrey
from weldcrawler.inspection.boxes import NEUTRAL, Forward
from weldcrawler.inspection.xray.film_maps import CELL, FIRST_CLASS_CHANNEL
from weldcrawler.inspection.xray.film_search import MASK_MARGIN
from weldcrawler.inspection.xray.marks import UnmarkedFilm
from weldcrawler.inspection.xray.weld_location import downsample, locate_weld, normalise_film
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.films import blurred, grain
from weldcrawler.training.xray.flaws import RandomFlaws
from weldcrawler.training.xray.samples import SIDE, Samples
from weldcrawler.training.xray.targets import FlawClasses, flaw_targets, to_cells
from weldcrawler.training.xray.welds import STRAIGHT, WeldPath

MOST_ROUND = 48  # round flaws in one window
ON_A_FLAW = 0.5  # of the windows
WITH_GENERATED = 0.6
OVERVIEW_WIDTHS = 14, 40  # pixels across the weld


@dataclass(frozen=True)
class Frame:
    """A real radiograph at the scale at which it is searched, with thick metal bright."""

    image: FloatArray
    boxes: FloatArray  # rows of x1, y1, x2, y2 and class
    centre: FloatArray  # the weld's, as rows of x and y
    width: float
    noise: float


def _numpy_rng() -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**31, ())))


def _band(shape: tuple[int, ...], centre: FloatArray, width: float) -> ImageGrey:
    """A mask that is 1 within a band of `width` along the line `centre`."""
    line = (16 * (centre - 0.5)).round().astype(np.int32)
    band = np.zeros(shape, np.uint8)
    return cv2.polylines(band, [line], False, 1, max(1, round(width) - 1), shift=4)


def prepare_frame(forward: Forward, whole: UnmarkedFilm, boxes: FloatArray) -> Frame | None:
    """Finds the weld in a radiograph, and scales the image and its boxes to it.

    Gives None if there is no weld. A row of `boxes` starts with its corners and ends with its
    class.
    """
    film = normalise_film(whole.pixels)
    weld = locate_weld(forward, film)
    if weld is None:
        return None
    film = weld.sign * downsample(film, weld.reduction)
    centre = weld.centre / weld.reduction
    width = weld.width / weld.reduction
    on_weld = _band(film.shape, centre, width / 2)
    noise = 1.5 * float(np.median(np.abs(film - cv2.blur(film, (5, 5)))[on_weld > 0]))
    boxes = np.column_stack([(boxes[:, :4] - whole.corner * 2) / weld.reduction, boxes[:, -1]])
    return Frame(film, boxes, centre, width, noise)


def _cells(corners: FloatArray) -> tuple[slice, slice]:
    left, top = np.floor(corners[:2] / CELL).clip(0).astype(int)
    right, bottom = np.ceil(corners[2:] / CELL).clip(0).astype(int)
    return slice(top, bottom), slice(left, right)


class RealSamples:
    """Makes samples from `frames`, which are drawn as often as `frame_weights` says."""

    def __init__(
        self, frames: list[Frame], frame_weights: FloatArray, classes: FlawClasses
    ) -> None:
        self._frames = frames
        self._frame_weights = frame_weights
        self._classes = classes
        self._is_round = np.array([name in classes.round for name in classes.names])

    def _placement(self, frame: Frame, numpy_rng: Generator) -> tuple[FloatArray, float]:
        """The affine map from the frame to a window, and its scale."""
        focus = numpy_rng.choice(frame.centre)
        if len(frame.boxes) and numpy_rng.random() < ON_A_FLAW:
            focus = numpy_rng.choice(frame.boxes)[:4].reshape(2, 2).mean(axis=0)
        scale = math.exp(numpy_rng.uniform(-0.3, 0.35))
        # A long flaw's box cannot be turned with it.
        turns = self._is_round[frame.boxes[:, 4].astype(int)].all() and numpy_rng.random() < 0.5
        linear = cv2.getRotationMatrix2D((0, 0), turns * numpy_rng.uniform(0, 90), scale)[:, :2]
        linear[0] *= numpy_rng.choice([-1, 1])
        size = np.array(frame.image.shape[::-1])
        reach = np.minimum(0.45 * SIDE / scale, size / 2)
        focus = (focus + numpy_rng.uniform(-0.35, 0.35, 2) * SIDE / scale).clip(reach, size - reach)
        return np.column_stack([linear, SIDE / 2 - linear @ focus]), scale

    def _window(self, numpy_rng: Generator) -> list[NDArray[Any]]:
        """A random window on a random frame, with its labels.

        Gives its pixels, where it lies on the frame, round flaws, the other flaws' boxes and spans,
        and the weld.
        """
        frame = self._frames[numpy_rng.choice(len(self._frames), p=self._frame_weights)]
        affine, scale = self._placement(frame, numpy_rng)
        linear = affine[:, :2]
        shift = affine[:, 2]
        on_grid = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        pixels = cv2.warpAffine(frame.image, on_grid, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * frame.image.shape[::-1]
        on_frame = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillConvexPoly(on_frame, (outline @ linear.T + shift).round().astype(np.int32), 1)

        rounds = []
        boxed, spans = np.zeros((2, len(self._is_round), SIDE // CELL, SIDE // CELL), bool)
        for *corners, label in frame.boxes:
            first, last = np.reshape(corners, (2, 2))
            middle = linear @ (first + last) / 2 + shift
            sides = np.hypot(*(linear * (last - first)).T)
            box = np.concatenate([middle - sides / 2, middle + sides / 2])
            if self._is_round[int(label)]:
                if np.abs(middle - SIDE / 2).max() < SIDE / 2 + CELL:
                    rounds.append([*middle, *sides, label])
                continue
            boxed[int(label)][_cells(box)] = True
            if np.diff(box.clip(0, SIDE).reshape(2, 2), axis=0).prod() > 0.8 * sides.prod():
                inset = np.minimum(MASK_MARGIN + CELL / 2, sides / 3)
                spans[int(label)][_cells(box + np.append(inset, -inset))] = True
        rounds = (rounds + [[0, 0, 1, 1, -1]] * MOST_ROUND)[:MOST_ROUND]

        centre = frame.centre @ linear.T + shift
        nearest = int(np.abs(centre - SIDE / 2).sum(axis=1).argmin())
        dx, dy = centre[min(nearest + 2, len(centre) - 1)] - centre[max(nearest - 2, 0)]
        weld = [*centre[nearest], math.atan2(dy, dx), scale * frame.width, frame.noise]
        return [pixels, on_frame, np.array(rounds, "f4"), boxed, spans, np.array(weld, "f4")]

    def overviews(self, rng: BatchRandom) -> Samples:
        """Frames as a whole, or as much as fits, labelled with the weld that was found in them."""
        numpy_rng = _numpy_rng()
        made = []
        for index in numpy_rng.choice(len(self._frames), rng.films, p=self._frame_weights):
            frame = self._frames[index]
            factor = max(1, round(frame.width / numpy_rng.uniform(*OVERVIEW_WIDTHS)))
            pixels = downsample(frame.image, factor)
            weld = _band(pixels.shape, frame.centre / factor, frame.width / factor)
            sides = np.minimum(pixels.shape, SIDE) // CELL * CELL
            top, left = numpy_rng.integers(pixels.shape - sides, endpoint=True)
            window = np.s_[top : top + sides[0], left : left + sides[1]]
            pair = np.array([pixels[window], weld[window]], "f4")[:, None]
            pixels_in_view, weld_in_view = torch.from_numpy(pair).to(rng.device)
            made.append(samples.as_overviews(pixels_in_view, weld_in_view, self._classes))
        return samples.concatenate(made)

    def close_ups(self, rng: BatchRandom) -> Samples:
        numpy_rng = _numpy_rng()
        windows = zip(*(self._window(numpy_rng) for _ in range(rng.films)), strict=True)
        pixels, on_frame, rounds, boxed, spans, weld = (
            torch.from_numpy(np.stack(part)).to(rng.device) for part in windows
        )
        x, y, angle, width, noise = weld[..., None, None].unbind(1)
        added = rng.bernoulli(0.5) * rng.uniform(0, 1)
        path = WeldPath(x, y, angle, torch.full_like(x, STRAIGHT), 0.95 * width)
        clutter = 1.3 * noise * (1 + added.square()).sqrt()
        flaws = RandomFlaws(rng, (SIDE, SIDE), path, clutter, rng.bernoulli(WITH_GENERATED))
        unsharpness = rng.uniform(0.5, 1.2)
        flawed = pixels + blurred(flaws.thickness, unsharpness, unsharpness)
        flawed = flawed + added * noise * grain(rng, pixels, rng.uniform(0.25, 0.7))
        pixels = torch.where(pixels <= -0.499, pixels, flawed)  # what is burnt out stays so
        masks, boxes = self._classes.relabelled(flaws)
        return self._labelled(
            pixels, on_frame, (masks, torch.cat([boxes, rounds], 1)), boxed, spans
        )

    def _labelled(
        self,
        pixels: Tensor,
        on_frame: Tensor,
        flaws: tuple[Tensor, Tensor],
        boxed: Tensor,
        spans: Tensor,
    ) -> Samples:
        """Samples with targets for the labelled boxes.

        A kind that is also generated is left to find its own mask in a box. Any other fills the
        box.
        """
        targets, weights = flaw_targets(*flaws)
        drawn = torch.tensor(self._classes.kinds, device=pixels.device)[:, None, None] >= 0
        filled = spans & ~drawn
        targets[:, FIRST_CLASS_CHANNEL:].masked_fill_(filled, 1)
        weights[:, FIRST_CLASS_CHANNEL:].masked_fill_(boxed & ~filled, 0)
        weights *= to_cells(on_frame.float())[:, None] > 0.5
        views = samples.views(pixels, overview=False).masked_fill(on_frame[:, None] == 0, NEUTRAL)
        return Samples(views, targets, weights, spans & drawn)
