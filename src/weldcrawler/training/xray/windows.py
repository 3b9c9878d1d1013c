"""Real radiographs with boxes, as samples: windows on their welds, with generated flaws added."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import NEUTRAL, Forward
from weldcrawler.inspection.xray.film_maps import CELL, FIRST_CLASS
from weldcrawler.inspection.xray.film_search import MASK_MARGIN
from weldcrawler.inspection.xray.marks import UnmarkedFilm
from weldcrawler.inspection.xray.weld_location import levelled, locate_weld, reduced
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.chance import Chance
from weldcrawler.training.xray.films import blurred, grain
from weldcrawler.training.xray.flaws import Flaws
from weldcrawler.training.xray.samples import SIDE, Classes, Samples
from weldcrawler.training.xray.welds import STRAIGHT, WeldPath

MOST_ROUND = 48  # round flaws in one window
ON_A_FLAW = 0.5  # of the windows
WITH_GENERATED = 0.6
OVERVIEW_WIDTHS = 14, 40  # pixels across the weld


@dataclass(frozen=True)
class Frame:
    """At the scale at which it is searched, with thick metal bright."""

    pixels: Floats
    boxes: Floats  # rows of x1, y1, x2, y2 and class
    centre: Floats  # the weld's, as rows of x and y
    width: float
    noise: float


def _generator() -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**31, ())))


def _band(shape: tuple[int, ...], centre: Floats, width: float) -> Image:
    """1 along the line `centre`."""
    line = (16 * (centre - 0.5)).round().astype(np.int32)
    band = np.zeros(shape, np.uint8)
    return cv2.polylines(band, [line], False, 1, max(1, round(width) - 1), shift=4)


def prepared(forward: Forward, whole: UnmarkedFilm, boxes: Floats) -> Frame | None:
    """None if no weld is found. `boxes` start with their corners and end with their class."""
    film = levelled(whole.pixels)
    if (weld := locate_weld(forward, film)) is None:
        return None
    film = weld.sign * reduced(film, weld.reduction)
    centre, width = weld.centre / weld.reduction, weld.width / weld.reduction
    on_weld = _band(film.shape, centre, width / 2)
    noise = 1.5 * float(np.median(np.abs(film - cv2.blur(film, (5, 5)))[on_weld > 0]))
    boxes = np.column_stack([(boxes[:, :4] - whole.corner * 2) / weld.reduction, boxes[:, -1]])
    return Frame(film, boxes, centre, width, noise)


def _cells(corners: Floats) -> tuple[slice, slice]:
    left, top = np.floor(corners[:2] / CELL).clip(0).astype(int)
    right, bottom = np.ceil(corners[2:] / CELL).clip(0).astype(int)
    return slice(top, bottom), slice(left, right)


class Windows:
    """Makes samples from `frames`, each of which is drawn with its chance."""

    def __init__(self, frames: list[Frame], chances: Floats, classes: Classes) -> None:
        self._frames, self._chances, self._classes = frames, chances, classes
        self._is_round = np.array([name in classes.round for name in classes.names])

    def _placement(self, frame: Frame, random: np.random.Generator) -> tuple[Floats, float]:
        """The affine map from the frame to a window, and its scale."""
        focus = random.choice(frame.centre)
        if len(frame.boxes) and random.random() < ON_A_FLAW:
            focus = random.choice(frame.boxes)[:4].reshape(2, 2).mean(axis=0)
        scale = math.exp(random.uniform(-0.3, 0.35))
        # A long flaw's box cannot be turned with it.
        turns = self._is_round[frame.boxes[:, 4].astype(int)].all() and random.random() < 0.5
        linear = cv2.getRotationMatrix2D((0, 0), turns * random.uniform(0, 90), scale)[:, :2]
        linear[0] *= random.choice([-1, 1])
        size = np.array(frame.pixels.shape[::-1])
        reach = np.minimum(0.45 * SIDE / scale, size / 2)
        focus = (focus + random.uniform(-0.35, 0.35, 2) * SIDE / scale).clip(reach, size - reach)
        return np.column_stack([linear, SIDE / 2 - linear @ focus]), scale

    def _window(self, random: np.random.Generator) -> list[Floats]:
        """Its pixels, where it is on the frame, round flaws, others' boxes and spans, and weld."""
        frame = self._frames[random.choice(len(self._frames), p=self._chances)]
        affine, scale = self._placement(frame, random)
        linear, shift = affine[:, :2], affine[:, 2]
        on_grid = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        pixels = cv2.warpAffine(
            frame.pixels, on_grid, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE
        )
        outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * frame.pixels.shape[::-1]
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

    def overviews(self, chance: Chance) -> Samples:
        """Frames as a whole, or as much as fits, labelled with the weld that was found in them."""
        random, made = _generator(), []
        for index in random.choice(len(self._frames), chance.films, p=self._chances):
            frame = self._frames[index]
            factor = max(1, round(frame.width / random.uniform(*OVERVIEW_WIDTHS)))
            pixels = reduced(frame.pixels, factor)
            weld = _band(pixels.shape, frame.centre / factor, frame.width / factor)
            sides = np.minimum(pixels.shape, SIDE) // CELL * CELL
            top, left = random.integers(pixels.shape - sides, endpoint=True)
            pair = np.array([pixels, weld], "f4")[
                :, None, top : top + sides[0], left : left + sides[1]
            ]
            pixels_in_view, weld_in_view = torch.from_numpy(pair).to(chance.device)
            made.append(samples.as_overviews(pixels_in_view, weld_in_view, self._classes))
        return samples.joined(made)

    def close_ups(self, chance: Chance) -> Samples:
        random = _generator()
        windows = zip(*(self._window(random) for _ in range(chance.films)), strict=True)
        pixels, on_frame, rounds, boxed, spans, weld = (
            torch.from_numpy(np.stack(part)).to(chance.device) for part in windows
        )
        x, y, angle, width, noise = weld[..., None, None].unbind(1)
        added = chance.happens(0.5) * chance.uniform(0, 1)
        path = WeldPath(x, y, angle, torch.full_like(x, STRAIGHT), 0.95 * width)
        clutter = 1.3 * noise * (1 + added.square()).sqrt()
        flaws = Flaws(chance, (SIDE, SIDE), path, clutter, chance.happens(WITH_GENERATED))
        unsharpness = chance.uniform(0.5, 1.2)
        flawed = pixels + blurred(flaws.thickness, unsharpness, unsharpness)
        flawed = flawed + added * noise * grain(chance, pixels, chance.uniform(0.25, 0.7))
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
        """A kind that is also generated finds its own mask in a box. Any other fills the box."""
        targets, weights = samples.flaw_targets(*flaws)
        drawn = torch.tensor(self._classes.kinds, device=pixels.device)[:, None, None] >= 0
        filled = spans & ~drawn
        targets[:, FIRST_CLASS:].masked_fill_(filled, 1)
        weights[:, FIRST_CLASS:].masked_fill_(boxed & ~filled, 0)
        weights *= samples.to_cells(on_frame.float())[:, None] > 0.5
        views = samples.views(pixels, overview=False).masked_fill(on_frame[:, None] == 0, NEUTRAL)
        return Samples(views, targets, weights, spans & drawn)
