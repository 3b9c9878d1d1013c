"""Generates scans of butt, fillet and lap joints of known geometry. None of this is real data.

A cross-section is swept along a line or an arc, so that a fillet can also run round a stub.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, Mask, Points
from weldcrawler.inspection.depth.joints import Joint

# A bead's height over its chord, from one toe at -1 to the other at 1. Each peaks at 1.
SHAPES: dict[str, Callable[[FloatArray], FloatArray]] = {
    "arc": lambda x: (np.sqrt(1.5 - x**2) - 0.5**0.5) / (1.5**0.5 - 0.5**0.5),
    "parabola": lambda x: 1 - x**2,
    "two passes": lambda x: (1 - x**2) * (0.9 + 1.6 * x**2) / 0.9765625,
    "worn": lambda x: (1 - x**2) ** 1.5,
    "sine": lambda x: np.cos(x * np.pi / 2),
    "flat top": lambda x: 1 - np.abs(x) ** 3.5,
    "leaning": lambda x: (1 - x**2) * (1 + 0.5 * x) / 1.0563,
}
TRAINED = list(SHAPES)[:4]
UNSEEN = list(SHAPES)[4:]  # kept out of training, for scoring
PIPE_SHARE = 0.2  # of rough butts and plates, that run along a pipe
MULTI_PASS_SHARES = {Joint.BUTT: 0.4, Joint.FILLET: 0.2, Joint.LAP: 0.1}  # of rough scans


@dataclass(frozen=True)
class Weld:
    """A weld's cross-section, in millimetres."""

    joint: Joint = Joint.BUTT
    shape: str = "arc"
    run: float = 12.0  # from toe to toe along the first plate
    rise: float = 0.0  # a butt's misalignment, or the upright leg of a fillet or lap
    height: float = 2.0
    undercut: float = 0.0  # beside the first toe
    undercut_width: float = 1.6
    opening: float = 90.0  # degrees between a fillet's plates
    peaking: float = 0.0  # rad between a butt's
    passes: int = 1  # beads of that shape and height, side by side
    overlap: float = 0.3  # the share of a pass's width that the next one covers

    @property
    def width(self) -> float:
        return math.hypot(self.run, self.rise)


class GeneratedScan(NamedTuple):
    """A generated scan and its ground truth."""

    points: FloatArray  # N x 3
    bead: Mask  # for each point
    outward: FloatArray
    weld: Weld


def _waves(along: FloatArray, rng: Generator, length: float) -> FloatArray:
    """A smooth random function of `along`, between -1 and 1."""
    waves = [np.sin(along * rng.uniform(2, 9) / length + rng.uniform(0, 7)) for _ in range(3)]
    return np.mean(waves, 0)


def _cap(weld: Weld, x: FloatArray, rng: Generator, rough: float) -> FloatArray:
    """The profile of all the passes together, scaled like one of SHAPES.

    `rough` makes their heights unequal, and lays them on a crown that fills the valleys.
    """
    shape = SHAPES[weld.shape]
    if weld.passes == 1:
        return shape(x)
    half = 1 / (1 + (weld.passes - 1) * (1 - weld.overlap))
    middles = np.linspace(half - 1, 1 - half, weld.passes)
    heights = 1 - rough * rng.uniform(0, 0.5, weld.passes)
    passes = shape(((x[:, None] - middles) / half).clip(-1, 1))
    crown = rough * rng.uniform(0, 0.8)
    return (1 - crown) * (passes * heights).max(1) + crown * shape(x)


def surface(
    weld: Weld,
    across: FloatArray,
    along: FloatArray,
    rng: Generator,
    bend: float = 0,
    rough: float = 0,
) -> tuple[FloatArray, Mask]:
    """The weld's points at these distances across and along it, and which of them are bead.

    `bend` is the seam's curvature; `rough` lets its size wander and gives it ripples.
    """
    half = weld.width / 2 * (1 + 0.12 * rough * _waves(along, rng, 25))
    across = across + 0.5 * rough * _waves(along, rng, 20)
    x = (across / half).clip(-1, 1)
    chord = complex(weld.run, weld.rise) / weld.width
    crest = weld.height * (1 + 0.25 * rough * _waves(along, rng, 25))
    ripple = 0.12 * rough * np.sin(rng.uniform(1.5, 4) * (along + 3 * x**2)) * (1 - x**2)
    section = chord * (x * half + 1j * (crest * _cap(weld, x, rng, rough) + ripple))
    beyond = across - x * half
    onward = math.radians(180 - weld.opening) if weld.joint == Joint.FILLET else weld.peaking
    section += beyond * np.where(beyond > 0, complex(math.cos(onward), math.sin(onward)), 1)
    section -= 1j * weld.undercut * np.sin(np.pi * (-beyond / weld.undercut_width).clip(0, 1)) ** 2
    radius = 1 / (bend or 1e-7)
    plan = radius + (section.real - radius) * np.exp(-1j * along / radius)
    return np.column_stack([plan.real, plan.imag, section.imag]), np.abs(x) < 1


def _sometimes(value: float, chance: float, rng: Generator) -> float:
    """`value` with this probability, and otherwise zero."""
    return value if rng.random() < chance else 0.0


def random_weld(rng: Generator, shapes: list[str], joint: Joint) -> Weld:
    undercut = _sometimes(rng.uniform(0.1, 1), 0.5, rng)
    common: dict[str, Any] = {
        "shape": str(rng.choice(shapes)),
        "undercut": undercut,
        "undercut_width": rng.uniform(1.2, 2.5),
    }
    if joint == Joint.BUTT:
        width = math.exp(rng.uniform(math.log(5), math.log(30)))
        height = rng.uniform(0.6, min(0.3 * width, 6))
        rise = _sometimes(rng.uniform(-1, 1) * min(height, 3), 0.5, rng)
        return Weld(
            joint, run=width, rise=rise, height=height, peaking=rng.normal(0, 0.03), **common
        )
    leg = math.exp(rng.uniform(math.log(3.5), math.log(14)))
    rise = leg * rng.uniform(0.7, 1.2)
    bulge = leg * rng.uniform(-0.08 if joint == Joint.FILLET else 0.02, 0.15)
    opening = 90 if rng.random() < 0.7 else rng.uniform(80, 125)
    return Weld(joint, run=leg, rise=rise, height=bulge, opening=opening, **common)


def in_passes(weld: Weld, rng: Generator) -> Weld:
    """The same joint capped by two to six passes, each 5 to 13 mm wide."""
    count = int(rng.integers(2, 7 if weld.joint == Joint.BUTT else 4))
    overlap = rng.uniform(0.08, 0.55)
    each = rng.uniform(5, 13 if weld.joint == Joint.BUTT else 9)
    width = min(each * (1 + (count - 1) * (1 - overlap)), 42)
    weld = replace(weld, passes=count, overlap=overlap)
    if weld.joint == Joint.BUTT:
        height = rng.uniform(0.8, min(0.4 * each, 3.5))
        return replace(weld, run=width, rise=weld.rise * height / 6, height=height)
    scale = width / weld.width
    return replace(weld, run=weld.run * scale, rise=weld.rise * scale, height=rng.uniform(0.4, 1.6))


def outward_of(weld: Weld) -> FloatArray:
    """The unit vector out of the metal, midway between the plates."""
    lean = math.radians(180 - weld.opening) / 2 if weld.joint == Joint.FILLET else 0
    return np.array([-math.sin(lean), 0, math.cos(lean)])


def _grid(across: FloatArray, along: FloatArray) -> Points:
    return np.add.outer(across, 1j * along).ravel()


def clean_scan(
    weld: Weld, rng: Generator, noise: float = 0.05, spacing: float = 0.2, length: float = 50
) -> GeneratedScan:
    """Scans a straight, even weld on a grid that is turned a little against it."""
    reach = weld.width / 2 + 22
    grid = _grid(np.arange(-reach, reach, spacing), np.arange(0, length, spacing))
    grid = (grid - 0.5j * length) * np.exp(1j * rng.uniform(-0.15, 0.15))
    points, bead = surface(weld, grid.real, grid.imag, rng)
    outward = outward_of(weld)
    return GeneratedScan(
        points + rng.normal(0, noise, (len(points), 1)) * outward, bead, outward, weld
    )


def _add_branch(points: FloatArray, bead: Mask, weld: Weld, rng: Generator) -> None:
    """Adds, in place, a second bead that meets the first or that lies alone and ends."""
    local = points[:, 0] + 1j * (points[:, 1] - rng.uniform(-15, 15))
    local = local * np.exp(1j * rng.uniform(0, 7))
    half = weld.width / 2 * rng.uniform(0.7, 1.2)
    x = np.abs(local - local.real.clip(0, rng.uniform(20, 90))) / half
    plate = np.where(bead, 0, points[:, 2])
    raised = np.maximum(points[:, 2], plate + weld.height * (1 - x**2))
    points[:, 2] = np.where(x < 1, raised, points[:, 2])
    bead |= x < 1


def _scan_grid(weld: Weld, width: float, length: float, rng: Generator) -> Points:
    """Where a scanner takes its points: in lines, slanted against the weld and off its middle."""
    point_step = rng.uniform(0.3, 0.5)
    line_step = rng.choice([rng.uniform(0.3, 0.7), rng.uniform(0.7, 4)], p=[0.85, 0.15])
    across = np.arange(-width / 2, width / 2, point_step)
    along = np.arange(-length / 2, length / 2, line_step)
    slant = rng.normal(0, 0.35 if length > 40 else 0.1)
    offset = rng.uniform(-0.3, 0.3) * (width - weld.width - 16)
    return _grid(across, along) * np.exp(1j * slant) + offset


def _end_upright(points: FloatArray, weld: Weld, bend: float, rng: Generator) -> None:
    """Ends a fillet's upright plate, in place, so that its top shows."""
    over = (points[:, 2] - weld.rise / 2 - rng.uniform(6, 40)).clip(0, 0.5 / abs(bend))
    inward = (1 / bend - points[:, 0] - 1j * points[:, 1]) * bend
    inward *= over / np.abs(inward)
    points += np.column_stack([inward.real, inward.imag, -over])


def _distortion(
    points: FloatArray, grid: Points, weld: Weld, width: float, rng: Generator
) -> FloatArray:
    """How far each point is moved outward by curvature, spatter, waviness and noise."""
    plan = points[:, 0] + 1j * points[:, 1]
    across_bend = (plan * np.exp(1j * rng.uniform(0, 7))).real
    lift = across_bend**2 * _sometimes(rng.normal(0, 0.003), 0.6, rng)
    if weld.joint == Joint.BUTT and rng.random() < PIPE_SHARE:
        lift = -(points[:, 0] ** 2) / (2 * rng.uniform(0.7, 2.5) * width)
    for _ in range(rng.poisson(3)):  # spatter and dents
        distance = np.abs(grid - rng.choice(grid)) / rng.uniform(0.5, 1.8)
        lift += rng.uniform(-0.4, 1.2) * np.sqrt(np.maximum(1 - distance**2, 0))
    lift += rng.uniform(0, 0.08) * _waves(grid.real, rng, 12) * _waves(grid.imag, rng, 12)
    noise = rng.choice([rng.uniform(0.01, 0.12), rng.uniform(0.1, 0.7)], p=[0.85, 0.15])
    return lift + rng.normal(0, noise, len(grid))


def _outside_dropouts(grid: Points, rng: Generator) -> Mask:
    """Which points remain after single ones and oval patches have dropped out."""
    seen = rng.random(len(grid)) > rng.uniform(0, 0.1)
    for _ in range(rng.poisson(1.5)):
        offset = (grid - rng.choice(grid)) * np.exp(1j * rng.uniform(0, 7))
        seen &= np.hypot(offset.real / rng.uniform(1, 10), offset.imag / rng.uniform(0.5, 4)) > 1
    return seen


def rough_scan(rng: Generator, shapes: list[str], joint: Joint) -> GeneratedScan:
    """Scans a random weld as scanners do: curved, noisy, in lines, with dropouts and spatter."""
    weld = random_weld(rng, shapes, Joint.BUTT if joint == Joint.NONE else joint)
    if rng.random() < MULTI_PASS_SHARES[weld.joint]:
        weld = in_passes(weld, rng)
    width = rng.uniform(weld.width + 22, weld.width + 70)
    length = rng.choice([rng.uniform(12, 40), rng.uniform(40, 90)], p=[0.2, 0.8])
    stub = joint == Joint.FILLET and weld.opening == 90 and rng.random() < 0.5
    if stub:
        width += 25
        length = rng.uniform(40, 90)
    grid = _scan_grid(weld, width, length, rng)
    if stub:
        bend = 1 / (rng.uniform(8, 50) + weld.run / 2)
        grid = grid[np.abs(grid.imag) * bend < rng.uniform(0.8, 1.6)]
    else:
        bend = rng.normal(0, 0.006)
    if joint == Joint.NONE:
        points = np.column_stack([grid.real, grid.imag, 0 * grid.real])
        bead = np.zeros(len(grid), bool)
    else:
        points, bead = surface(weld, grid.real, grid.imag, rng, bend, rng.uniform(0, 1))
    if joint == Joint.FILLET and rng.random() < 0.5:
        _end_upright(points, weld, bend, rng)
    if joint == Joint.BUTT and abs(weld.rise) < 0.5 and rng.random() < 0.4:
        _add_branch(points, bead, weld, rng)
    outward = outward_of(weld)
    lift = _distortion(points, grid, weld, width, rng)
    seen = _outside_dropouts(grid, rng)
    if stub:  # the side of a stub is scanned at a glancing angle
        seen &= bead | (grid.real < 0) | (rng.random(len(grid)) < rng.uniform(0.2, 1))
    return GeneratedScan((points + lift[:, None] * outward)[seen], bead[seen], outward, weld)
