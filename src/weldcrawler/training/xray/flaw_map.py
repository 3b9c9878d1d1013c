"""Rasterizes flaws into a batch of films: the metal that they add or remove, and their labels."""

from __future__ import annotations

import math
from enum import IntEnum

import torch
from torch import Tensor

from weldcrawler.inspection.xray.film_maps import CELL
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.welds import WeldPath

BOX_MARGIN = 2  # pixels around a round flaw, as people label one
STROKE_STRANDS = 9  # parallel lines that make up the breadth of a thin flaw


class FlawKind(IntEnum):
    """The kinds of flaw that are generated. In lower case, each name is the flaw's label."""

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


LABELS = [kind.name.lower() for kind in FlawKind]
ROUND = FlawKind.PORE, FlawKind.TUNGSTEN_INCLUSION  # these get boxes, and the others masks


class FlawMap:
    """The thickness, masks and boxes of the flaws drawn so far. Places are relative to the weld."""

    def __init__(self, rng: BatchRandom, shape: tuple[int, int], path: WeldPath) -> None:
        self._shape = shape
        self._path = path
        self._cells = shape[0] // CELL, shape[1] // CELL
        self._added = torch.zeros(rng.films, shape[0] * shape[1], device=rng.device)
        self._marked = self._added.new_zeros(rng.films, len(FlawKind) * math.prod(self._cells))
        self._boxes: list[Tensor] = []

    @property
    def thickness(self) -> Tensor:
        return self._added.view(-1, *self._shape)

    @property
    def masks(self) -> Tensor:
        """The label masks, as films x kinds x rows x columns of cells."""
        return self._marked.view(-1, len(FlawKind), *self._cells)

    @property
    def boxes(self) -> Tensor:
        """The round flaws, as films x flaws x (x, y, width, height, kind). Kind -1 is none."""
        return torch.cat(self._boxes, 1)

    def _add(self, column: Tensor, row: Tensor, thickness: Tensor) -> None:
        height, width = self._shape
        on_film = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        index = (row * width + column).long().remainder(height * width)
        self._added.scatter_add_(1, index.flatten(1), (thickness * on_film).flatten(1))

    def _splat(self, x: Tensor, y: Tensor, thickness: Tensor) -> None:
        """Shares each point's thickness among the four pixels around it."""
        left = (x - 0.5).floor()
        top = (y - 0.5).floor()
        right = x - 0.5 - left
        below = y - 0.5 - top
        for column, share in ((left, 1 - right), (left + 1, right)):
            self._add(column, top, thickness * share * (1 - below))
            self._add(column, top + 1, thickness * share * below)

    def _mark(self, x: Tensor, y: Tensor, kind: Tensor, shown: Tensor) -> None:
        rows, columns = self._cells
        column = (x / CELL).floor()
        row = (y / CELL).floor()
        shown = shown & (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        index = kind * rows * columns + (row * columns + column).remainder(rows * columns)
        self._marked.scatter_reduce_(1, index.long().flatten(1), shown.flatten(1).float(), "amax")

    def _draw_stroke(
        self,
        rng: BatchRandom,
        line: tuple[Tensor, Tensor],
        kind: Tensor,
        breadth: Tensor,
        depth: Tensor,
    ) -> None:
        """Draws a thin flaw through the points (along, across) of `line`, unless its depth is 0."""
        x, y = self._path.position(*line)
        (dx,) = torch.gradient(x, dim=2)
        (dy,) = torch.gradient(y, dim=2)
        step = torch.hypot(dx, dy).clamp(min=1e-4)
        run = step.cumsum(2)
        ends = torch.linspace(-1, 1, x.shape[2], device=x.device).abs()
        taper = 1 - ends ** rng.log_uniform(2, 14)
        slow = rng.smooth_noise(run / rng.log_uniform(6, 50))
        fast = rng.smooth_noise(run / rng.log_uniform(1.5, 6))
        broken = rng.bernoulli(0.4) & (kind != FlawKind.CRACK)
        gaps = torch.where(broken, (1.5 * slow + rng.uniform(0.5, 1.5)).clamp(0.08, 1.3), 1)
        beads = rng.bernoulli(0.35) * (kind == FlawKind.LACK_OF_FUSION) * (fast - 0.7).clamp(0, 1.2)
        uneven = (rng.uniform(0.05, 0.45) * slow + rng.uniform(0, 0.3) * fast).exp()
        ragged = torch.where(kind == FlawKind.SLAG_INCLUSION, 0.45, rng.uniform(0, 0.25))
        breadth = breadth * (ragged * rng.smooth_noise(run / (3 * breadth + 2))).exp()
        breadth = (breadth * (0.4 + 0.6 * taper) + 2 * beads).clamp(max=1.4 * STROKE_STRANDS)
        inside = line[1].abs() < 0.6 * self._path.width
        depth = depth * taper * (gaps * uneven + 1.5 * beads) * inside

        strands = torch.linspace(-0.5, 0.5, STROKE_STRANDS, device=x.device)
        profile = 1 - rng.uniform(0, 3.5)[..., None] * strands.square()
        profile = profile * (1 + rng.uniform(-1.2, 1.2)[..., None] * strands)
        normal_x = (-dy / step)[..., None]
        normal_y = (dx / step)[..., None]
        aside = breadth[..., None] * strands
        volume = (depth * step * breadth / STROKE_STRANDS)[..., None] * profile
        self._splat(x[..., None] + normal_x * aside, y[..., None] + normal_y * aside, -volume)
        aside = (breadth[..., None] + CELL) * strands[::2]
        shown = ((depth > 0) & (taper > 0.15))[..., None]
        self._mark(
            x[..., None] + normal_x * aside, y[..., None] + normal_y * aside, kind[..., None], shown
        )

    def _draw_blobs(
        self,
        rng: BatchRandom,
        place: tuple[Tensor, Tensor],
        form: tuple[Tensor, Tensor, Tensor, Tensor],
        kind: Tensor,
        thickness: Tensor,
        patch: int,
    ) -> None:
        """Draws rounded flaws, each within `patch` pixels. A kind of -1 gets no label.

        `form` is the radius, elongation, heading and raggedness.
        """
        radius, elongation, heading, ragged = form
        x, y = self._path.position(*place)
        offsets = torch.arange(patch, device=rng.device) - patch // 2
        column = x.floor() + offsets.repeat(patch)
        row = y.floor() + offsets.repeat_interleave(patch)
        dx = column + 0.5 - x
        dy = row + 0.5 - y
        cos = (self._path.angle + heading).cos()
        sin = (self._path.angle + heading).sin()
        u = (dx * cos + dy * sin) / (radius * elongation)
        v = (dy * cos - dx * sin) / radius
        v = v / (1 + rng.normal(0.12) * u).clamp(0.5, 1.5)
        distance = torch.hypot(u, v) * (ragged * rng.smooth_noise(u * elongation.sqrt(), v)).exp()
        chord = (1 - distance.square()).clamp(min=0) ** rng.uniform(0.45, 1)
        chord = chord * (1 + rng.normal(0.2) * v.clamp(-1, 1))
        chord = chord * (1.2 * ragged * rng.smooth_noise(2 * u * elongation, 2 * v)).exp()
        rim = (-((distance - 0.8) / 0.17).square()).exp() + 0.15 * chord
        self._add(column, row, thickness * torch.where(kind == FlawKind.HOLLOW_BEAD, rim, chord))

        labelled = (thickness != 0) & (kind >= 0)
        is_round = (kind == ROUND[0]) | (kind == ROUND[1])
        self._mark(column, row, kind.clamp(min=0), labelled & ~is_round & (distance < 0.9))
        sides = [
            2 * (radius * torch.hypot(elongation * a, b) + BOX_MARGIN)
            for a, b in ((cos, sin), (sin, cos))
        ]
        self._boxes.append(torch.cat([x, y, *sides, torch.where(labelled & is_round, kind, -1)], 2))
