"""Searches a weld for flaws with the film network: boxes for round ones, masks for the others."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageGrey, IntArray, Mask, RawImage
from weldcrawler.inspection.boxes import MIN_VOTE_RATIO, STRIDE, Forward, suppress
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.film_maps import (
    BOX_CHANNELS,
    BOX_UNIT,
    CELL,
    FIRST_CLASS_CHANNEL,
    probability,
)
from weldcrawler.inspection.xray.weld_location import (
    WeldLocation,
    downsample,
    locate_weld,
    normalise_film,
)

# In the reduced film's pixels. A tile answers for its core, and is shown the margin around it too.
TILE_CORE = 1024
TILE_MARGIN = 128
WELD_MARGIN = 32  # beside the weld, that a tile is shown
MASK_MARGIN = 3  # around a mask, as people label one
MIN_PROBABILITY = 0.02  # of a cell, below which it is part of nothing
MIN_MASK_PROBABILITY = 0.1  # the same, for a flaw that has a mask
OUTLINE_LEVEL = 0.4  # of a mask's score, where its outline is drawn
SCORED_CELLS = 6  # a mask's score is the mean of its best cells, so that a speck scores little
MIN_JOIN_SCORE = 0.4  # from which pieces are joined
MAX_JOIN_GAP = 0.5  # of the weld's width. Pieces that are closer than this are one flaw
CONFIDENT_SCORE = 0.4  # from which a large round flaw is the only one in its box
LARGE_FLAW_SIDE = 12  # px
MAX_OVERLAP = 0.5  # of a box's area, that may lie within such a flaw
SPECK_WELD_WIDTH = 110  # px across a weld, from which its smallest pore is larger than a speck
MIN_BREADTH = 0.45  # below which a spot is taken for a speck, and its score falls
# Planar flaws look alike, and one flaw may be taken for each in turn.
PLANAR_CLASSES = "crack", "lack_of_fusion", "lack_of_penetration"


@dataclass(frozen=True)
class Cells:
    """The cells of the network's maps that may be part of a flaw."""

    places: IntArray  # rows of column and row
    boxes: FloatArray  # rows of the BOX channels
    probabilities: FloatArray  # rows of each class's probability


@dataclass(frozen=True)
class Piece:
    """A connected part of a flaw's mask."""

    places: IntArray
    score: float
    votes: FloatArray  # for each class


def _tiles(zone: ImageGrey) -> Iterator[tuple[tuple[slice, slice], tuple[slice, slice]]]:
    """The rows and columns of cells that each tile shows, and those that it answers for."""
    core, margin, beside, grid = (n // CELL for n in (TILE_CORE, TILE_MARGIN, WELD_MARGIN, STRIDE))
    for top, left in itertools.product(*(range(0, length, core) for length in zone.shape)):
        own = slice(top, top + core), slice(left, left + core)
        if not zone[own].any():
            continue
        top = max(top - margin, 0)
        left = max(left - margin, 0)
        around = zone[top : own[0].stop + margin, left : own[1].stop + margin]
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(around))
        # Tiles start on the network's coarsest grid, so that each sees a flaw as the others do.
        rows, columns = (
            slice(
                max(start - beside, 0) // grid * grid,
                math.ceil((start + size + beside) / grid) * grid,
            )
            for start, size in ((top + y, height), (left + x, width))
        )
        yield (rows, columns), own


def _flawed_cells(forward: Forward, film: FloatArray, zone: ImageGrey, classes: int) -> Cells:
    """Runs the network on each tile, and keeps the cells in `zone` that may be flawed."""
    places = [np.zeros((0, 2), int)]
    values = [np.zeros((0, FIRST_CLASS_CHANNEL + classes), np.float32)]
    for (rows, columns), own in _tiles(zone):
        pixels = tuple(slice(CELL * part.start, CELL * part.stop) for part in (rows, columns))
        maps = film_maps.maps(forward, film[pixels])
        likely = maps[FIRST_CLASS_CHANNEL:].max(axis=0) > np.log(MIN_PROBABILITY)
        y, x = np.nonzero(likely & (zone[rows, columns] > 0))
        place = np.column_stack([x + columns.start, y + rows.start])
        inside = (place >= [own[1].start, own[0].start]) & (place < [own[1].stop, own[0].stop])
        places.append(place[inside.all(axis=1)])
        values.append(maps[:, y, x].T[inside.all(axis=1)])
    table = np.vstack(values)
    return Cells(
        np.vstack(places), table[:, BOX_CHANNELS], probability(table[:, FIRST_CLASS_CHANNEL:])
    )


def _round_flaws(cells: Cells, is_round: Mask, min_score: float) -> FloatArray:
    """The boxes of pores and other round flaws, which the network gives directly."""
    index, labels = np.nonzero(cells.probabilities * is_round >= min_score * MIN_VOTE_RATIO)
    middles = (cells.places[index] + 0.5 + cells.boxes[index, :2]) * CELL
    halves = BOX_UNIT / 2 * np.exp(cells.boxes[index, 2:].clip(-3, 4))
    found = [middles - halves, middles + halves, cells.probabilities[index, labels], labels]
    return suppress(np.column_stack(found).astype(np.float32), min_score)


def _groups(places: IntArray, reach: int) -> list[IntArray]:
    """The indices of the places that touch, once each has grown by `reach` cells."""
    if not len(places):
        return []
    x, y = (places - places.min(axis=0)).T
    mask = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    mask[y, x] = 1
    grown = cv2.dilate(mask, np.ones((2 * reach + 1,) * 2, np.uint8))
    labels = cv2.connectedComponents(grown)[1][y, x]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _pieces(cells: Cells, is_round: Mask, min_score: float) -> Iterator[Piece]:
    """Yields the connected parts of the mask of all flaws that are not round.

    A cell that is split between classes is a flaw all the same, so their probabilities are added.
    """
    probabilities = cells.probabilities * ~is_round
    totals = probabilities.sum(axis=1).clip(max=1)
    kept = totals >= MIN_MASK_PROBABILITY
    places = cells.places[kept]
    probabilities = probabilities[kept]
    totals = totals[kept]
    if totals.max(initial=0) < min_score:
        return
    for group in _groups(places, 0):
        score = float(np.sort(totals[group])[-SCORED_CELLS:].sum() / SCORED_CELLS)
        body = group[totals[group] >= OUTLINE_LEVEL * score]
        yield Piece(places[body], score, probabilities[body].sum(axis=0))


def _joined(pieces: list[Piece], reach: int) -> Iterator[Piece]:
    """Joins the pieces that touch once each has grown by `reach` cells."""
    places = np.vstack([piece.places for piece in pieces])
    owners = np.repeat(np.arange(len(pieces)), [len(piece.places) for piece in pieces])
    for group in _groups(places, reach):
        parts = [pieces[owner] for owner in np.unique(owners[group])]
        votes = np.sum([part.votes for part in parts], axis=0)
        yield Piece(places[group], max(part.score for part in parts), votes)


def _without_repeats(rounds: FloatArray, masked: FloatArray) -> FloatArray:
    """Leaves out the mask and the smaller boxes that lie within a large pore's box."""
    boxes = np.vstack([rounds, masked])
    kept = np.ones(len(boxes), bool)
    areas = (boxes[:, 2:4] - boxes[:, :2]).prod(axis=1)
    for index in np.flatnonzero(
        (rounds[:, 4] >= CONFIDENT_SCORE) & (areas[: len(rounds)] > LARGE_FLAW_SIDE**2)
    ):
        if kept[index]:
            box = boxes[index]
            shared = np.minimum(boxes[:, 2:4], box[2:4]) - np.maximum(boxes[:, :2], box[:2])
            kept &= shared.clip(0).prod(axis=1) < MAX_OVERLAP * areas
            kept[index] = True
    return boxes[kept]


def _breadths(film: FloatArray, boxes: FloatArray) -> FloatArray:
    """Each spot's contrast 2 to 3 pixels from its middle, as a share of that at the middle.

    A bad pixel or a speck of dust is sharper than anything that the rays can draw.
    """
    steps = np.arange(-9, 10)
    x, y = ((boxes[:, :2] + boxes[:, 2:4]) / 2).astype(int).T[..., None] + steps
    rows = y.clip(0, len(film) - 1)
    columns = x.clip(0, film.shape[1] - 1)
    spots = film[rows[:, :, None], columns[:, None]]
    distance = np.hypot(steps, steps[:, None])
    spots = spots - np.median(spots[:, distance > 7], axis=1)[:, None, None]
    core = spots[:, distance < 1.5].mean(axis=1)
    ring = np.median(spots[:, (distance > 2) & (distance < 3.2)], axis=1)
    return ring * core / (core * core + 1e-12)


class FilmSearch:
    """Finds the weld, and then searches it at the scale that its width calls for."""

    def __init__(
        self, forward: Forward, classes: list[str], round_classes: Collection[str]
    ) -> None:
        self._forward = forward
        self._is_round = np.array([name in round_classes for name in classes])
        planar = {*map(normalised_class_name, PLANAR_CLASSES)}
        self._is_planar = np.array([normalised_class_name(name) in planar for name in classes])

    def __call__(
        self, pixels: RawImage, min_score: float, hidden: ImageGrey | None = None
    ) -> tuple[WeldLocation | None, FloatArray]:
        """The weld, and its flaws as rows of x1, y1, x2, y2, score and class, best first.

        Where `hidden` is 1, the pixels are made up, so nothing there is part of a flaw.
        """
        whole = normalise_film(pixels)
        weld = locate_weld(self._forward, whole)
        if weld is None:
            return None, np.zeros((0, 6))
        film = weld.sign * downsample(whole, weld.reduction)
        rows, columns = (
            (
                (np.arange(math.ceil(length / CELL)) + 0.5) * CELL * weld.reduction / weld.cell
            ).astype(int)
            for length in film.shape
        )
        zone = weld.zone.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        if hidden is not None:
            covered = cv2.resize(255 * hidden, zone.shape[::-1], interpolation=cv2.INTER_AREA)
            zone[cv2.dilate(covered, np.ones((5, 5), np.uint8)) > 0] = 0
        cells = _flawed_cells(self._forward, film, zone, len(self._is_round))
        rounds = _round_flaws(cells, self._is_round, min(min_score, CONFIDENT_SCORE))
        masked = self._masked_flaws(cells, weld.width / weld.reduction / CELL, min_score)
        boxes = _without_repeats(rounds, masked)
        boxes[:, :4] = (boxes[:, :4] * weld.reduction).clip(0, pixels.shape[::-1] * 2)
        if weld.width >= SPECK_WELD_WIDTH and len(rounds):
            small = (boxes[:, 2:4] - boxes[:, :2]).max(axis=1) < LARGE_FLAW_SIDE * weld.reduction
            small &= self._is_round[boxes[:, 5].astype(int)]
            boxes[small, 4] *= (_breadths(whole, boxes[small]) / MIN_BREADTH).clip(0.2, 1)
        boxes = boxes[boxes[:, 4] >= min_score]
        return weld, boxes[np.argsort(-boxes[:, 4], kind="stable")]

    def _label(self, piece: Piece) -> int:
        """The piece's class. The planar classes vote together against each other class."""
        planar = piece.votes * self._is_planar
        return int((planar if planar.sum() >= piece.votes.max() else piece.votes).argmax())

    def _masked_flaws(self, cells: Cells, weld_width: float, min_score: float) -> FloatArray:
        """One box for each flaw that has a mask, however long it is or often it fades."""
        flaws = []
        families = dict[int, list[Piece]]()
        for piece in _pieces(cells, self._is_round, min(min_score, MIN_JOIN_SCORE)):
            if piece.score >= MIN_JOIN_SCORE:
                label = self._label(piece)
                families.setdefault(-1 if self._is_planar[label] else label, []).append(piece)
            else:
                flaws.append(piece)
        for pieces in families.values():
            flaws.extend(_joined(pieces, round(MAX_JOIN_GAP * weld_width / 2)))
        rows = [
            [
                *(flaw.places.min(axis=0) * CELL - MASK_MARGIN),
                *((flaw.places.max(axis=0) + 1) * CELL + MASK_MARGIN),
                flaw.score,
                self._label(flaw),
            ]
            for flaw in flaws
        ]
        return np.array(rows, float).reshape(-1, 6)
