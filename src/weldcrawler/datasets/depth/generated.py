"""Scans of butt, fillet and lap joints whose geometry is known. None of this is real data.

A cross-section is swept along a line or an arc, so that a fillet can also run round a stub.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import Flags, Floats

# A bead's height over its chord, from one toe at -1 to the other at 1. Each peaks at 1.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "arc": lambda x: (np.sqrt(1.5 - x**2) - 0.5**0.5) / (1.5**0.5 - 0.5**0.5),
    "parabola": lambda x: 1 - x**2,
    "two passes": lambda x: (1 - x**2) * (0.9 + 1.6 * x**2) / 0.9765625,
    "worn": lambda x: (1 - x**2) ** 1.5,
    "sine": lambda x: np.cos(x * np.pi / 2),
    "flat top": lambda x: 1 - np.abs(x) ** 3.5,
    "leaning": lambda x: (1 - x**2) * (1 + 0.5 * x) / 1.0563,
}
TRAINED, UNSEEN = list(SHAPES)[:4], list(SHAPES)[4:]
ALONG_A_PIPE = 0.2  # the share of rough butts and plates
MULTI_PASS = {"butt": 0.4, "fillet": 0.2, "lap": 0.1}  # the share of rough scans


@dataclass(frozen=True)
class Weld:
    """Millimetres. `rise` is a butt's misalignment, or the upright leg of a fillet or lap."""

    joint: str = "butt"
    shape: str = "arc"
    run: float = 12.0  # from toe to toe along the first plate
    rise: float = 0.0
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


class Generated(NamedTuple):
    points: Floats  # N x 3
    bead: Flags
    outward: Floats
    weld: Weld


def _waves(along: Floats, rng: Generator, length: float) -> Floats:
    """Smooth, and within 1 of 0."""
    waves = [np.sin(along * rng.uniform(2, 9) / length + rng.uniform(0, 7)) for _ in range(3)]
    return np.mean(waves, 0)


def _cap(weld: Weld, x: Floats, rng: Generator, rough: float) -> Floats:
    """Like one of SHAPES, for all the passes together.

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
    weld: Weld, across: Floats, along: Floats, rng: Generator, bend: float = 0, rough: float = 0
) -> tuple[Floats, Flags]:
    """Points at distances over the surface from the bead's middle, and along it.

    `bend` is the seam's curvature; `rough` lets its size wander and gives it ripples.
    """
    half = weld.width / 2 * (1 + 0.12 * rough * _waves(along, rng, 25))
    across = across + 0.5 * rough * _waves(along, rng, 20)
    x, chord = (across / half).clip(-1, 1), complex(weld.run, weld.rise) / weld.width
    crest = weld.height * (1 + 0.25 * rough * _waves(along, rng, 25))
    ripple = 0.12 * rough * np.sin(rng.uniform(1.5, 4) * (along + 3 * x**2)) * (1 - x**2)
    section = chord * (x * half + 1j * (crest * _cap(weld, x, rng, rough) + ripple))
    beyond = across - x * half
    onward = math.radians(180 - weld.opening) if weld.joint == "fillet" else weld.peaking
    section += beyond * np.where(beyond > 0, complex(math.cos(onward), math.sin(onward)), 1)
    section -= 1j * weld.undercut * np.sin(np.pi * (-beyond / weld.undercut_width).clip(0, 1)) ** 2
    radius = 1 / (bend or 1e-7)
    plan = radius + (section.real - radius) * np.exp(-1j * along / radius)
    return np.column_stack([plan.real, plan.imag, section.imag]), np.abs(x) < 1


def random_weld(rng: Generator, shapes: list[str], joint: str) -> Weld:
    undercut = rng.uniform(0.1, 1) * (rng.random() < 0.5)
    common: dict[str, Any] = {
        "shape": str(rng.choice(shapes)),
        "undercut": undercut,
        "undercut_width": rng.uniform(1.2, 2.5),
    }
    if joint == "butt":
        width = math.exp(rng.uniform(math.log(5), math.log(30)))
        height = rng.uniform(0.6, min(0.3 * width, 6))
        rise = rng.uniform(-1, 1) * min(height, 3) * (rng.random() < 0.5)
        return Weld(
            joint, run=width, rise=rise, height=height, peaking=rng.normal(0, 0.03), **common
        )
    leg = math.exp(rng.uniform(math.log(3.5), math.log(14)))
    rise, bulge = (
        leg * rng.uniform(0.7, 1.2),
        leg * rng.uniform(-0.08 if joint == "fillet" else 0.02, 0.15),
    )
    opening = 90 if rng.random() < 0.7 else rng.uniform(80, 125)
    return Weld(joint, run=leg, rise=rise, height=bulge, opening=opening, **common)


def in_passes(weld: Weld, rng: Generator) -> Weld:
    """The same joint capped by two to six passes, each 5 to 13 mm wide."""
    count = int(rng.integers(2, 7 if weld.joint == "butt" else 4))
    overlap = rng.uniform(0.08, 0.55)
    each = rng.uniform(5, 13 if weld.joint == "butt" else 9)
    width = min(each * (1 + (count - 1) * (1 - overlap)), 42)
    weld = replace(weld, passes=count, overlap=overlap)
    if weld.joint == "butt":
        height = rng.uniform(0.8, min(0.4 * each, 3.5))
        return replace(weld, run=width, rise=weld.rise * height / 6, height=height)
    scale = width / weld.width
    return replace(weld, run=weld.run * scale, rise=weld.rise * scale, height=rng.uniform(0.4, 1.6))


def outward_of(weld: Weld) -> Floats:
    lean = math.radians(180 - weld.opening) / 2 if weld.joint == "fillet" else 0
    return np.array([-math.sin(lean), 0, math.cos(lean)])


def clean_scan(
    weld: Weld, rng: Generator, noise: float = 0.05, spacing: float = 0.2, length: float = 50
) -> Generated:
    """A straight, even weld, on a grid that is turned against it."""
    reach = weld.width / 2 + 22
    grid = np.add.outer(
        np.arange(-reach, reach, spacing), 1j * np.arange(0, length, spacing)
    ).ravel()
    grid = (grid - 0.5j * length) * np.exp(1j * rng.uniform(-0.15, 0.15))
    points, bead = surface(weld, grid.real, grid.imag, rng)
    outward = outward_of(weld)
    return Generated(points + rng.normal(0, noise, (len(points), 1)) * outward, bead, outward, weld)


def _branch(points: Floats, bead: Flags, weld: Weld, rng: Generator) -> None:
    """A second bead that meets the first, or that lies alone and ends."""
    local = (points[:, 0] + 1j * (points[:, 1] - rng.uniform(-15, 15))) * np.exp(
        1j * rng.uniform(0, 7)
    )
    half = weld.width / 2 * rng.uniform(0.7, 1.2)
    x = np.abs(local - local.real.clip(0, rng.uniform(20, 90))) / half
    plate = np.where(bead, 0, points[:, 2])
    points[:, 2] = np.where(
        x < 1, np.maximum(points[:, 2], plate + weld.height * (1 - x**2)), points[:, 2]
    )
    bead |= x < 1


def rough_scan(rng: Generator, shapes: list[str], joint: str) -> Generated:
    """As scanners give them: curved, tilted, noisy, in lines, with dropouts and spatter."""
    weld = random_weld(rng, shapes, "butt" if joint == "none" else joint)
    if rng.random() < MULTI_PASS[weld.joint]:
        weld = in_passes(weld, rng)
    size = (
        rng.uniform(weld.width + 22, weld.width + 70),
        rng.choice([rng.uniform(12, 40), rng.uniform(40, 90)], p=[0.2, 0.8]),
    )
    stub = joint == "fillet" and weld.opening == 90 and rng.random() < 0.5
    size = (size[0] + 25, rng.uniform(40, 90)) if stub else size
    steps = (
        rng.uniform(0.3, 0.5),
        rng.choice([rng.uniform(0.3, 0.7), rng.uniform(0.7, 4)], p=[0.85, 0.15]),
    )
    grid = np.add.outer(
        *(
            unit * np.arange(-s / 2, s / 2, step)
            for unit, s, step in zip((1, 1j), size, steps, strict=True)
        )
    ).ravel()
    slant = rng.normal(0, 0.35) if size[1] > 40 else rng.normal(0, 0.1)
    grid = grid * np.exp(1j * slant) + rng.uniform(-0.3, 0.3) * (size[0] - weld.width - 16)
    bend = 1 / (rng.uniform(8, 50) + weld.run / 2) if stub else rng.normal(0, 0.006)
    if stub:
        grid = grid[np.abs(grid.imag) * bend < rng.uniform(0.8, 1.6)]
    if joint == "none":  # a plate, bent or not, with no bead
        points, bead = (
            np.column_stack([grid.real, grid.imag, 0 * grid.real]),
            np.zeros(len(grid), bool),
        )
    else:
        points, bead = surface(weld, grid.real, grid.imag, rng, bend, rng.uniform(0, 1))
    if joint == "fillet" and rng.random() < 0.5:  # the upright ends, and its top shows
        over = (points[:, 2] - weld.rise / 2 - rng.uniform(6, 40)).clip(0, 0.5 / abs(bend))
        inward = (1 / bend - points[:, 0] - 1j * points[:, 1]) * bend
        inward *= over / np.abs(inward)
        points += np.column_stack([inward.real, inward.imag, -over])
    if joint == "butt" and abs(weld.rise) < 0.5 and rng.random() < 0.4:
        _branch(points, bead, weld, rng)
    outward, plan = outward_of(weld), points[:, 0] + 1j * points[:, 1]
    lift = (
        (plan * np.exp(1j * rng.uniform(0, 7))).real ** 2
        * rng.normal(0, 0.003)
        * (rng.random() < 0.6)
    )
    if weld.joint == "butt" and rng.random() < ALONG_A_PIPE:
        lift = -(points[:, 0] ** 2) / (2 * rng.uniform(0.7, 2.5) * size[0])
    for _ in range(rng.poisson(3)):  # spatter and dents
        distance = np.abs(grid - rng.choice(grid)) / rng.uniform(0.5, 1.8)
        lift += rng.uniform(-0.4, 1.2) * np.sqrt(np.maximum(1 - distance**2, 0))
    lift += rng.uniform(0, 0.08) * _waves(grid.real, rng, 12) * _waves(grid.imag, rng, 12)
    lift += rng.normal(
        0, rng.choice([rng.uniform(0.01, 0.12), rng.uniform(0.1, 0.7)], p=[0.85, 0.15]), len(grid)
    )
    seen = rng.random(len(grid)) > rng.uniform(0, 0.1)
    for _ in range(rng.poisson(1.5)):
        offset = (grid - rng.choice(grid)) * np.exp(1j * rng.uniform(0, 7))
        seen &= np.hypot(offset.real / rng.uniform(1, 10), offset.imag / rng.uniform(0.5, 4)) > 1
    if stub:  # the side of a stub is scanned at a glance
        seen &= bead | (grid.real < 0) | (rng.random(len(grid)) < rng.uniform(0.2, 1))
    return Generated((points + lift[:, None] * outward)[seen], bead[seen], outward, weld)
