"""Chooses the kinds, places and sizes of the flaws in generated films.

A flaw's depth starts from the least that could be seen in the film's noise, so that every label
can be learnt and many are hard.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.xray.film_maps import CELL
from weldcrawler.training.xray.batch_random import BatchRandom, stacked
from weldcrawler.training.xray.flaw_map import FlawKind, FlawMap
from weldcrawler.training.xray.welds import WeldPath, pixel_grid

STROKE_POINTS = 320  # along a thin flaw


def _choose(*cases: tuple[Tensor, Tensor | float]) -> Tensor:
    """The value of the case that holds, or 0. At most one does."""
    return stacked(*(when * value for when, value in cases)).sum(0)


class RandomFlaws(FlawMap):
    """Random flaws of every kind in a batch of welds."""

    def __init__(
        self,
        rng: BatchRandom,
        shape: tuple[int, int],
        path: WeldPath,
        noise: Tensor,
        flawed: Tensor,
    ) -> None:
        """Draws them into the films that are `flawed`. `noise` is in the units of `thickness`."""
        super().__init__(rng, shape, path)
        self._rng = rng
        self._noise = noise
        self._flawed = flawed
        self._reach = max(shape) / 2  # along the weld
        self._add_lines()
        self._add_small_inclusions()
        self._add_large_inclusions()
        self._add_groove()

    def _jagged_line(
        self,
        rng: BatchRandom,
        start: tuple[Tensor, Tensor],
        heading: Tensor,
        reach: Tensor,
        jag: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Points at the distances `reach` from `start`, which stray to the side by `jag`."""
        aside = 3 * rng.smooth_noise(reach / 45) + 1.3 * rng.smooth_noise(reach / 11)
        aside = jag * (aside + 0.55 * rng.smooth_noise(reach / 3.5))
        aside = aside - aside.gather(2, reach.abs().argmin(2, keepdim=True))
        cos = heading.cos()
        sin = heading.sin()
        return start[0] + reach * cos - aside * sin, start[1] + reach * sin + aside * cos

    def _add_lines(self) -> None:
        """Cracks along and across, lack of fusion and of penetration, and lines of slag."""
        rng = self._rng.for_items(3)
        width = self._path.width
        lengthwise, crosswise, fusion, penetration, slag = rng.categorical(
            0.19, 0.17, 0.36, 0.14, 0.14
        )
        crack = lengthwise | crosswise
        kind = _choose(
            (crack, FlawKind.CRACK),
            (fusion, FlawKind.LACK_OF_FUSION),
            (penetration, FlawKind.LACK_OF_PENETRATION),
            (slag, FlawKind.SLAG_INCLUSION),
        )
        length = torch.where(crosswise, rng.uniform(0.2, 1), rng.log_uniform(0.2, 6)) * width
        length = length.clamp(16, 400)
        across = width * _choose(
            (lengthwise, rng.normal(0.17).clamp(-0.5, 0.5)),
            (crosswise, rng.normal(0.1)),
            (fusion, rng.sign() * rng.uniform(0.06, 0.44)),
            (penetration, rng.normal(0.025)),
            (slag, rng.uniform(-0.33, 0.33)),
        )
        slant = (0.25 * width / length).clamp(max=0.5)
        heading = _choose(
            (lengthwise, rng.normal(0.5) * slant),
            (crosswise, math.pi / 2 + rng.normal(0.25)),
            (fusion | slag, rng.normal(0.15) * slant),
        )
        jag = _choose(
            (crack, rng.log_uniform(0.2, 1.5)),
            (fusion, rng.log_uniform(0.03, 0.35)),
            (penetration, rng.uniform(0, 0.08)),
            (slag, rng.uniform(0.3, 1)),
        )
        breadth = _choose(
            (crack, rng.log_uniform(0.7, 4)),
            (fusion, rng.log_uniform(1, 7)),
            (penetration, rng.log_uniform(1.3, 10)),
            (slag, rng.uniform(0.035, 0.08) * width + 1.5),
        ).clamp(min=0.7)
        breadth = breadth.minimum(0.12 * width).minimum(length / 5)
        faintest = (13 / (length * breadth).sqrt()).clamp(min=0.55) * (1 + 0.8 / breadth)
        depth = self._noise * (faintest + 0.8 * slag) * (2.4 * rng.uniform(0, 1) ** 1.5).exp()
        depth = depth * (rng.bernoulli(0.38) & self._flawed)
        points = torch.linspace(-0.5, 0.5, STROKE_POINTS, device=rng.device)
        start = self._reach * rng.uniform(-0.85, 0.85), across
        along, across = self._jagged_line(rng, start, heading, points * length, jag)
        bow = fusion * rng.normal(0.2) * length.minimum(width) * 0.5
        across = across + bow * points.square()
        self._draw_stroke(rng, (along, across), kind, breadth, depth)

        # Lack of fusion on the other face of the groove too
        twin = depth * fusion * rng.bernoulli(0.25) * rng.uniform(0.6, 1)
        other = along + rng.normal(0.2) * length, across - start[1] * rng.uniform(1.4, 2)
        self._draw_stroke(rng, other, kind, breadth, twin)

        branches = 4
        kind, heading, length, breadth, jag, depth, along, across = (
            value.repeat_interleave(branches, 1)
            for value in (kind, heading, length, breadth, jag, depth * crack, along, across)
        )
        branching = rng.bernoulli(0.55).repeat_interleave(branches, 1)
        rng = rng.for_items(rng.items * branches)
        fork = rng.uniform(0, STROKE_POINTS - 1).long()
        start = along.gather(2, fork), across.gather(2, fork)
        turn = rng.sign() * rng.log_uniform(0.15, 1.6) + math.pi * rng.bernoulli(0.5)
        reach = (points[::4] + 0.5) * length.minimum(width).clamp(max=160) * rng.uniform(0.15, 0.55)
        line = self._jagged_line(rng, start, heading + turn, reach, jag)
        depth = depth * branching * rng.bernoulli(0.6) * rng.uniform(0.6, 1)
        self._draw_stroke(rng, line, kind, 0.8 * breadth, depth)

    def _add_small_inclusions(self) -> None:
        """Pores, alone, in a cluster or in a row; tungsten; and specks too small to list."""
        film = self._rng
        rng = self._rng.for_items(28)
        width = self._path.width
        pore, tungsten, speck = rng.categorical(0.6, 0.07, 0.33)
        gathered = film.bernoulli(0.3) & rng.bernoulli(0.7)
        spread = width * film.uniform(0.08, 0.3)
        in_a_row = film.bernoulli(0.35)
        along = self._reach * film.uniform(-0.7, 0.7) + rng.normal(1) * spread * (1 + 3 * in_a_row)
        across = film.uniform(-0.3, 0.3) * width + rng.normal(1) * spread * (1 - 0.93 * in_a_row)
        along = torch.where(gathered, along, self._reach * rng.uniform(-1.3, 1.3))
        across = torch.where(gathered, across, rng.uniform(-0.45, 0.45) * width)
        smallest = (0.008 * width).clamp(min=1.25)
        radius = (smallest * (1.5 * rng.uniform(0, 1) ** 1.4).exp()).clamp(max=6)
        radius = torch.where(speck, rng.uniform(0.5, 0.65) * smallest, radius)
        faintest = (7 / radius).clamp(min=1.8)
        depth = self._noise * faintest * rng.log_uniform(1, 5)
        depth = torch.where(speck, self._noise * rng.sign() * rng.log_uniform(2, 12), depth)
        depth = depth * torch.where(tungsten, 1.7, -1)
        present = rng.uniform(0, 1) < film.uniform(0, 0.85) ** 3 + 0.3 * gathered
        depth = depth * (present & self._flawed & (across.abs() < 0.47 * width))
        kind = _choose((pore, FlawKind.PORE), (tungsten, FlawKind.TUNGSTEN_INCLUSION), (speck, -1))
        elongation = 1 + rng.uniform(0, 1) ** 3
        heading = rng.bernoulli(0.5) * rng.uniform(0, math.pi)
        ragged = rng.uniform(0, 0.1) + 0.15 * tungsten
        self._draw_blobs(
            rng, (along, across), (radius, elongation, heading, ragged), kind, depth, 26
        )

    def _add_large_inclusions(self) -> None:
        """Large pores, wormholes, slag, hollow bead, overlap; spatter, and pits in the plate."""
        rng = self._rng.for_items(5)
        width = self._path.width
        pore, worm, slag, hollow, overlap, tungsten, spatter, pit = rng.categorical(
            0.07, 0.025, 0.07, 0.012, 0.015, 0.008, 0.1, 0.1
        )
        kind = _choose(
            (pore | worm, FlawKind.PORE),
            (slag, FlawKind.SLAG_INCLUSION),
            (hollow, FlawKind.HOLLOW_BEAD),
            (overlap, FlawKind.OVERLAP),
            (tungsten, FlawKind.TUNGSTEN_INCLUSION),
            (spatter | pit, -1),
        )
        radius = width * _choose(
            (pore, rng.log_uniform(0.03, 0.17)),
            (worm | tungsten, rng.log_uniform(0.015, 0.04)),
            (slag | pit, rng.log_uniform(0.02, 0.08)),
            (hollow | overlap, rng.uniform(0.1, 0.2)),
            (spatter, rng.log_uniform(0.035, 0.11)),
        )
        elongation = torch.where(slag | worm, rng.uniform(1.7, 4), 1 + 0.7 * rng.uniform(0, 1) ** 2)
        radius = radius.clamp(min=1.8).minimum(30 / elongation)
        across = rng.uniform(-1, 1) * (0.46 * width - radius)
        across = torch.where(overlap, rng.sign() * (0.5 * width + 0.6 * radius), across)
        across = torch.where(spatter, rng.normal(0.7) * width, across)
        across = torch.where(pit, rng.sign() * rng.uniform(0.8, 2) * width, across)
        heading = torch.where(slag, rng.normal(0.3), rng.uniform(0, math.pi))
        ragged = torch.where(slag | tungsten, rng.uniform(0.15, 0.35), rng.uniform(0, 0.12))
        depth = self._noise * (8 / radius).clamp(min=2.2) * rng.log_uniform(1, 7)
        depth = depth * _choose(
            (pore, -1 - radius / 10),
            (worm | slag | pit, -1),
            (hollow, -0.7),
            (overlap | tungsten, 3),
            (spatter, 0.8),
        )
        place = self._reach * rng.uniform(-1, 1), across
        form = radius, elongation, heading, ragged
        self._draw_blobs(rng, place, form, kind, depth * self._flawed, 72)

    def _add_groove(self) -> None:
        """A broad flaw: undercut at a toe, a stretch left unfilled, or a wide unwelded root."""
        rng = self._rng
        width = self._path.width
        along, across = self._path.coordinates(*pixel_grid(self._shape, rng.device))
        along = (along - self._reach * rng.uniform(-0.7, 0.7)) / width
        across = across / width
        undercut, unfilled, root = rng.categorical(0.12, 0.04, 0.03)
        kind = _choose(
            (undercut, FlawKind.UNDERCUT),
            (unfilled, FlawKind.BROKEN_ARC),
            (root, FlawKind.LACK_OF_PENETRATION),
        )
        middle = torch.where(undercut, rng.sign() * rng.uniform(0.46, 0.54), rng.normal(0.03))
        half = torch.where(unfilled, rng.uniform(0.14, 0.36), rng.uniform(0.035, 0.1))
        reach = rng.log_uniform(0.25, 2) * (1 + 1.5 * ~undercut)
        wander = torch.where(root, 0.02, 0.2)
        ends = (1 - (along / reach).abs() ** rng.uniform(2, 6)).clamp(min=0)
        half = half * (wander * rng.smooth_noise(along * 4)).exp() * (0.4 + 0.6 * ends)
        place = (across - middle) / half + wander * rng.smooth_noise(along * 3)
        section = (1 - place.abs() ** torch.where(root, 6, 2)).clamp(min=0)
        form = section ** rng.uniform(1, 1.7) * ends * (undercut | unfilled | root) * self._flawed
        depth = self._noise * rng.log_uniform(3, 12) * (1 + 1.5 * unfilled)
        uneven = (1.5 * wander * rng.smooth_noise(along * 6, across * 4)).exp()
        self._added -= (depth * form * uneven).flatten(1)
        covered = functional.max_pool2d(form, CELL) > 0.25
        own = torch.arange(len(FlawKind), device=rng.device)[:, None, None] == kind[..., None]
        self._marked = self._marked.maximum((covered[:, None] & own).flatten(1))
