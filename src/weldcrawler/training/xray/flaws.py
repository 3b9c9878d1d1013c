"""Flaws as missing or added metal, and the labels that say where they are.

A flaw's depth starts from the least that could be seen in the film's noise, so that every label
can be learnt and many are hard.
"""

from __future__ import annotations

import math
from enum import IntEnum

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.xray.film_maps import CELL
from weldcrawler.training.xray.chance import Chance, stacked
from weldcrawler.training.xray.welds import WeldPath, pixel_grid

BOX_MARGIN = 2  # pixels around a round flaw, as people label one
STROKE_POINTS, STROKE_STRANDS = 320, 9


class Kind(IntEnum):
    """In lower case, each name is the flaw's label."""

    PORE = 0
    SLAG_INCLUSION = 1
    LACK_OF_FUSION = 2
    BROKEN_ARC = 3
    HOLLOW_BEAD = 4
    CRACK = 5
    OVERLAP = 6
    UNDERCUT = 7
    LACK_OF_PENETRATION = 8
    TUNGSTEN_INCLUSION = 9


LABELS = [kind.name.lower() for kind in Kind]
ROUND = Kind.PORE, Kind.TUNGSTEN_INCLUSION  # these get boxes, and the others masks


def _choose(*cases: tuple[Tensor, Tensor | float]) -> Tensor:
    """The value of the case that holds, or 0. At most one does."""
    return stacked(*(when * value for when, value in cases)).sum(0)


class Flaws:
    """Draws flaws into a batch of welds. `noise` is each film's, in the units of `thickness`."""

    def __init__(
        self, chance: Chance, shape: tuple[int, int], path: WeldPath, noise: Tensor, wanted: Tensor
    ) -> None:
        """Only the films that are `wanted` get any."""
        self._chance, self._shape, self._path = chance, shape, path
        self._noise, self._wanted = noise, wanted
        self._reach = max(shape) / 2  # along the weld
        self._cells = shape[0] // CELL, shape[1] // CELL
        self._added = torch.zeros(chance.films, shape[0] * shape[1], device=chance.device)
        self._marked = self._added.new_zeros(chance.films, len(Kind) * math.prod(self._cells))
        self._boxes: list[Tensor] = []
        self._lines()
        self._small_inclusions()
        self._large_inclusions()
        self._groove()

    @property
    def thickness(self) -> Tensor:
        return self._added.view(-1, *self._shape)

    @property
    def masks(self) -> Tensor:
        """Films x kinds x rows x columns of cells."""
        return self._marked.view(-1, len(Kind), *self._cells)

    @property
    def boxes(self) -> Tensor:
        """Films x flaws x (x, y, width, height, kind). A kind of -1 is no flaw."""
        return torch.cat(self._boxes, 1)

    def _add(self, column: Tensor, row: Tensor, thickness: Tensor) -> None:
        height, width = self._shape
        on_film = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        index = (row * width + column).long().remainder(height * width)
        self._added.scatter_add_(1, index.flatten(1), (thickness * on_film).flatten(1))

    def _spread(self, x: Tensor, y: Tensor, thickness: Tensor) -> None:
        """Shares each point's thickness among the four pixels around it."""
        left, top = (x - 0.5).floor(), (y - 0.5).floor()
        right, below = x - 0.5 - left, y - 0.5 - top
        for column, share in ((left, 1 - right), (left + 1, right)):
            self._add(column, top, thickness * share * (1 - below))
            self._add(column, top + 1, thickness * share * below)

    def _mark(self, x: Tensor, y: Tensor, kind: Tensor, shown: Tensor) -> None:
        rows, columns = self._cells
        column, row = (x / CELL).floor(), (y / CELL).floor()
        shown = shown & (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        index = kind * rows * columns + (row * columns + column).remainder(rows * columns)
        self._marked.scatter_reduce_(1, index.long().flatten(1), shown.flatten(1).float(), "amax")

    def _stroke(
        self,
        chance: Chance,
        line: tuple[Tensor, Tensor],
        kind: Tensor,
        breadth: Tensor,
        depth: Tensor,
    ) -> None:
        """A thin flaw through the points (along, across) of `line`. A depth of 0 draws nothing."""
        x, y = self._path.position(*line)
        (dx,), (dy,) = torch.gradient(x, dim=2), torch.gradient(y, dim=2)
        step = torch.hypot(dx, dy).clamp(min=1e-4)
        run = step.cumsum(2)
        ends = torch.linspace(-1, 1, x.shape[2], device=x.device).abs()
        taper = 1 - ends ** chance.log_uniform(2, 14)
        slow = chance.field(run / chance.log_uniform(6, 50))
        fast = chance.field(run / chance.log_uniform(1.5, 6))
        broken = chance.happens(0.4) & (kind != Kind.CRACK)
        gaps = torch.where(broken, (1.5 * slow + chance.uniform(0.5, 1.5)).clamp(0.08, 1.3), 1)
        beads = chance.happens(0.35) * (kind == Kind.LACK_OF_FUSION) * (fast - 0.7).clamp(0, 1.2)
        uneven = (chance.uniform(0.05, 0.45) * slow + chance.uniform(0, 0.3) * fast).exp()
        ragged = torch.where(kind == Kind.SLAG_INCLUSION, 0.45, chance.uniform(0, 0.25))
        breadth = breadth * (ragged * chance.field(run / (3 * breadth + 2))).exp()
        breadth = (breadth * (0.4 + 0.6 * taper) + 2 * beads).clamp(max=1.4 * STROKE_STRANDS)
        inside = line[1].abs() < 0.6 * self._path.width
        depth = depth * taper * (gaps * uneven + 1.5 * beads) * inside

        strands = torch.linspace(-0.5, 0.5, STROKE_STRANDS, device=x.device)
        profile = 1 - chance.uniform(0, 3.5)[..., None] * strands.square()
        profile = profile * (1 + chance.uniform(-1.2, 1.2)[..., None] * strands)
        normal_x, normal_y = (-dy / step)[..., None], (dx / step)[..., None]
        aside = breadth[..., None] * strands
        volume = (depth * step * breadth / STROKE_STRANDS)[..., None] * profile
        self._spread(x[..., None] + normal_x * aside, y[..., None] + normal_y * aside, -volume)
        aside = (breadth[..., None] + CELL) * strands[::2]
        shown = ((depth > 0) & (taper > 0.15))[..., None]
        self._mark(
            x[..., None] + normal_x * aside, y[..., None] + normal_y * aside, kind[..., None], shown
        )

    def _wandering(
        self,
        chance: Chance,
        start: tuple[Tensor, Tensor],
        heading: Tensor,
        reach: Tensor,
        jag: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Points at the distances `reach` from `start`, which stray to the side by `jag`."""
        aside = 3 * chance.field(reach / 45) + 1.3 * chance.field(reach / 11)
        aside = jag * (aside + 0.55 * chance.field(reach / 3.5))
        aside = aside - aside.gather(2, reach.abs().argmin(2, keepdim=True))
        cos, sin = heading.cos(), heading.sin()
        return start[0] + reach * cos - aside * sin, start[1] + reach * sin + aside * cos

    def _lines(self) -> None:
        """Cracks along and across, lack of fusion and of penetration, and lines of slag."""
        chance, width = self._chance.each(3), self._path.width
        lengthwise, crosswise, fusion, penetration, slag = chance.one_of(
            0.19, 0.17, 0.36, 0.14, 0.14
        )
        crack = lengthwise | crosswise
        kind = _choose(
            (crack, Kind.CRACK),
            (fusion, Kind.LACK_OF_FUSION),
            (penetration, Kind.LACK_OF_PENETRATION),
            (slag, Kind.SLAG_INCLUSION),
        )
        length = torch.where(crosswise, chance.uniform(0.2, 1), chance.log_uniform(0.2, 6)) * width
        length = length.clamp(16, 400)
        across = width * _choose(
            (lengthwise, chance.normal(0.17).clamp(-0.5, 0.5)),
            (crosswise, chance.normal(0.1)),
            (fusion, chance.sign() * chance.uniform(0.06, 0.44)),
            (penetration, chance.normal(0.025)),
            (slag, chance.uniform(-0.33, 0.33)),
        )
        slant = (0.25 * width / length).clamp(max=0.5)
        heading = _choose(
            (lengthwise, chance.normal(0.5) * slant),
            (crosswise, math.pi / 2 + chance.normal(0.25)),
            (fusion | slag, chance.normal(0.15) * slant),
        )
        jag = _choose(
            (crack, chance.log_uniform(0.2, 1.5)),
            (fusion, chance.log_uniform(0.03, 0.35)),
            (penetration, chance.uniform(0, 0.08)),
            (slag, chance.uniform(0.3, 1)),
        )
        breadth = _choose(
            (crack, chance.log_uniform(0.7, 4)),
            (fusion, chance.log_uniform(1, 7)),
            (penetration, chance.log_uniform(1.3, 10)),
            (slag, chance.uniform(0.035, 0.08) * width + 1.5),
        ).clamp(min=0.7)
        breadth = breadth.minimum(0.12 * width).minimum(length / 5)
        faintest = (13 / (length * breadth).sqrt()).clamp(min=0.55) * (1 + 0.8 / breadth)
        depth = self._noise * (faintest + 0.8 * slag) * (2.4 * chance.uniform(0, 1) ** 1.5).exp()
        depth = depth * (chance.happens(0.38) & self._wanted)
        points = torch.linspace(-0.5, 0.5, STROKE_POINTS, device=chance.device)
        start = self._reach * chance.uniform(-0.85, 0.85), across
        along, across = self._wandering(chance, start, heading, points * length, jag)
        bow = fusion * chance.normal(0.2) * length.minimum(width) * 0.5
        across = across + bow * points.square()
        self._stroke(chance, (along, across), kind, breadth, depth)

        # Lack of fusion on the other face of the groove too
        twin = depth * fusion * chance.happens(0.25) * chance.uniform(0.6, 1)
        other = along + chance.normal(0.2) * length, across - start[1] * chance.uniform(1.4, 2)
        self._stroke(chance, other, kind, breadth, twin)

        branches = 4
        kind, heading, length, breadth, jag, depth, along, across = (
            value.repeat_interleave(branches, 1)
            for value in (kind, heading, length, breadth, jag, depth * crack, along, across)
        )
        branching = chance.happens(0.55).repeat_interleave(branches, 1)
        chance = chance.each(chance.items * branches)
        fork = chance.uniform(0, STROKE_POINTS - 1).long()
        start = along.gather(2, fork), across.gather(2, fork)
        turn = chance.sign() * chance.log_uniform(0.15, 1.6) + math.pi * chance.happens(0.5)
        reach = (
            (points[::4] + 0.5) * length.minimum(width).clamp(max=160) * chance.uniform(0.15, 0.55)
        )
        line = self._wandering(chance, start, heading + turn, reach, jag)
        depth = depth * branching * chance.happens(0.6) * chance.uniform(0.6, 1)
        self._stroke(chance, line, kind, 0.8 * breadth, depth)

    def _blobs(
        self,
        chance: Chance,
        place: tuple[Tensor, Tensor],
        form: tuple[Tensor, Tensor, Tensor, Tensor],
        kind: Tensor,
        thickness: Tensor,
        patch: int,
    ) -> None:
        """`form` is the radius, elongation, heading and raggedness. A kind of -1 gets no label."""
        radius, elongation, heading, ragged = form
        x, y = self._path.position(*place)
        offsets = torch.arange(patch, device=chance.device) - patch // 2
        column, row = (
            x.floor() + offsets.repeat(patch),
            y.floor() + offsets.repeat_interleave(patch),
        )
        dx, dy = column + 0.5 - x, row + 0.5 - y
        cos, sin = (self._path.angle + heading).cos(), (self._path.angle + heading).sin()
        u, v = (dx * cos + dy * sin) / (radius * elongation), (dy * cos - dx * sin) / radius
        v = v / (1 + chance.normal(0.12) * u).clamp(0.5, 1.5)
        distance = torch.hypot(u, v) * (ragged * chance.field(u * elongation.sqrt(), v)).exp()
        chord = (1 - distance.square()).clamp(min=0) ** chance.uniform(0.45, 1)
        chord = chord * (1 + chance.normal(0.2) * v.clamp(-1, 1))
        chord = chord * (1.2 * ragged * chance.field(2 * u * elongation, 2 * v)).exp()
        rim = (-((distance - 0.8) / 0.17).square()).exp() + 0.15 * chord
        self._add(column, row, thickness * torch.where(kind == Kind.HOLLOW_BEAD, rim, chord))

        labelled = (thickness != 0) & (kind >= 0)
        is_round = (kind == ROUND[0]) | (kind == ROUND[1])
        self._mark(column, row, kind.clamp(min=0), labelled & ~is_round & (distance < 0.9))
        sides = [
            2 * (radius * torch.hypot(elongation * a, b) + BOX_MARGIN)
            for a, b in ((cos, sin), (sin, cos))
        ]
        self._boxes.append(torch.cat([x, y, *sides, torch.where(labelled & is_round, kind, -1)], 2))

    def _small_inclusions(self) -> None:
        """Pores, alone, in a cluster or in a row; tungsten; and specks too small to list."""
        film, chance, width = self._chance, self._chance.each(28), self._path.width
        pore, tungsten, speck = chance.one_of(0.6, 0.07, 0.33)
        gathered = film.happens(0.3) & chance.happens(0.7)
        spread = width * film.uniform(0.08, 0.3)
        in_a_row = film.happens(0.35)
        along = self._reach * film.uniform(-0.7, 0.7) + chance.normal(1) * spread * (
            1 + 3 * in_a_row
        )
        across = film.uniform(-0.3, 0.3) * width + chance.normal(1) * spread * (1 - 0.93 * in_a_row)
        along = torch.where(gathered, along, self._reach * chance.uniform(-1.3, 1.3))
        across = torch.where(gathered, across, chance.uniform(-0.45, 0.45) * width)
        smallest = (0.008 * width).clamp(min=1.25)
        radius = (smallest * (1.5 * chance.uniform(0, 1) ** 1.4).exp()).clamp(max=6)
        radius = torch.where(speck, chance.uniform(0.5, 0.65) * smallest, radius)
        faintest = (7 / radius).clamp(min=1.8)
        depth = self._noise * faintest * chance.log_uniform(1, 5)
        depth = torch.where(speck, self._noise * chance.sign() * chance.log_uniform(2, 12), depth)
        depth = depth * torch.where(tungsten, 1.7, -1)
        present = chance.uniform(0, 1) < film.uniform(0, 0.85) ** 3 + 0.3 * gathered
        depth = depth * (present & self._wanted & (across.abs() < 0.47 * width))
        kind = _choose((pore, Kind.PORE), (tungsten, Kind.TUNGSTEN_INCLUSION), (speck, -1))
        elongation = 1 + chance.uniform(0, 1) ** 3
        heading = chance.happens(0.5) * chance.uniform(0, math.pi)
        ragged = chance.uniform(0, 0.1) + 0.15 * tungsten
        self._blobs(chance, (along, across), (radius, elongation, heading, ragged), kind, depth, 26)

    def _large_inclusions(self) -> None:
        """Large pores, wormholes, slag, hollow bead, overlap; spatter, and pits in the plate."""
        chance, width = self._chance.each(5), self._path.width
        pore, worm, slag, hollow, overlap, tungsten, spatter, pit = chance.one_of(
            0.07, 0.025, 0.07, 0.012, 0.015, 0.008, 0.1, 0.1
        )
        kind = _choose(
            (pore | worm, Kind.PORE),
            (slag, Kind.SLAG_INCLUSION),
            (hollow, Kind.HOLLOW_BEAD),
            (overlap, Kind.OVERLAP),
            (tungsten, Kind.TUNGSTEN_INCLUSION),
            (spatter | pit, -1),
        )
        radius = width * _choose(
            (pore, chance.log_uniform(0.03, 0.17)),
            (worm | tungsten, chance.log_uniform(0.015, 0.04)),
            (slag | pit, chance.log_uniform(0.02, 0.08)),
            (hollow | overlap, chance.uniform(0.1, 0.2)),
            (spatter, chance.log_uniform(0.035, 0.11)),
        )
        elongation = torch.where(
            slag | worm, chance.uniform(1.7, 4), 1 + 0.7 * chance.uniform(0, 1) ** 2
        )
        radius = radius.clamp(min=1.8).minimum(30 / elongation)
        across = chance.uniform(-1, 1) * (0.46 * width - radius)
        across = torch.where(overlap, chance.sign() * (0.5 * width + 0.6 * radius), across)
        across = torch.where(spatter, chance.normal(0.7) * width, across)
        across = torch.where(pit, chance.sign() * chance.uniform(0.8, 2) * width, across)
        heading = torch.where(slag, chance.normal(0.3), chance.uniform(0, math.pi))
        ragged = torch.where(slag | tungsten, chance.uniform(0.15, 0.35), chance.uniform(0, 0.12))
        depth = self._noise * (8 / radius).clamp(min=2.2) * chance.log_uniform(1, 7)
        depth = depth * _choose(
            (pore, -1 - radius / 10),
            (worm | slag | pit, -1),
            (hollow, -0.7),
            (overlap | tungsten, 3),
            (spatter, 0.8),
        )
        place = self._reach * chance.uniform(-1, 1), across
        form = radius, elongation, heading, ragged
        self._blobs(chance, place, form, kind, depth * self._wanted, 72)

    def _groove(self) -> None:
        """A broad flaw: undercut at a toe, a stretch left unfilled, or a wide unwelded root."""
        chance, width = self._chance, self._path.width
        along, across = self._path.coordinates(*pixel_grid(self._shape, chance.device))
        along, across = (along - self._reach * chance.uniform(-0.7, 0.7)) / width, across / width
        undercut, unfilled, root = chance.one_of(0.12, 0.04, 0.03)
        kind = _choose(
            (undercut, Kind.UNDERCUT), (unfilled, Kind.BROKEN_ARC), (root, Kind.LACK_OF_PENETRATION)
        )
        middle = torch.where(
            undercut, chance.sign() * chance.uniform(0.46, 0.54), chance.normal(0.03)
        )
        half = torch.where(unfilled, chance.uniform(0.14, 0.36), chance.uniform(0.035, 0.1))
        reach = chance.log_uniform(0.25, 2) * (1 + 1.5 * ~undercut)
        wander = torch.where(root, 0.02, 0.2)
        ends = (1 - (along / reach).abs() ** chance.uniform(2, 6)).clamp(min=0)
        half = half * (wander * chance.field(along * 4)).exp() * (0.4 + 0.6 * ends)
        place = (across - middle) / half + wander * chance.field(along * 3)
        section = (1 - place.abs() ** torch.where(root, 6, 2)).clamp(min=0)
        form = (
            section ** chance.uniform(1, 1.7) * ends * (undercut | unfilled | root) * self._wanted
        )
        depth = self._noise * chance.log_uniform(3, 12) * (1 + 1.5 * unfilled)
        uneven = (1.5 * wander * chance.field(along * 6, across * 4)).exp()
        self._added -= (depth * form * uneven).flatten(1)
        covered = functional.max_pool2d(form, CELL) > 0.25
        own = torch.arange(len(Kind), device=chance.device)[:, None, None] == kind[..., None]
        self._marked = self._marked.maximum((covered[:, None] & own).flatten(1))
