"""Generates patches of pores, cracks and spatter for views of a sound bead. Sizes are in pixels."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray
from weldcrawler.textures.steel import blend
from weldcrawler.training.detection.augment import log_uniform


class FlawPatch(NamedTuple):
    """A square patch that multiplies the steel under it, and then adds its own light."""

    gain: FloatArray
    light: FloatArray
    half: FloatArray  # of its box's width and height
    core: FloatArray  # how much each pixel is the thing itself, and not its shadow or stain


def _blob(radius: float, rng: Generator) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """An uneven round outline: each pixel's x, y and distance in its radii, and its half extent."""
    reach = int(2.4 * radius) + 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32) / radius
    angle = np.arctan2(y, x)
    phases = rng.uniform(0, 7, 3)
    sways = rng.random(3) * (0.25, 0.12, 0.08) * rng.random()
    outline = 1 + sum(sways[n] * np.cos((n + 2) * angle + phases[n]) for n in range(3))
    distance = np.hypot(x, y) / outline
    half = radius * np.array([np.abs(axis[distance <= 1]).max() for axis in (x, y)])
    turn = rng.uniform(0, 7)  # so that x points at the lamp
    cos = np.cos(turn)
    sin = np.sin(turn)
    return x * cos + y * sin, y * cos - x * sin, distance, 1.1 * half + 1.5


def pore(radius: float, rng: Generator) -> FlawPatch:
    """A dark pit, perhaps with a lit far wall, a bright lip, or soot or rust around it."""
    x, y, distance, half = _blob(radius, rng)
    core = np.clip((1 - distance) * radius / log_uniform(rng, 0.7, 0.7 + 0.6 * radius) + 0.5, 0, 1)
    wall, lip, stain, glint = rng.random(4) * (rng.random(4) < (0.5, 0.4, 0.3, 0.25))
    inside = log_uniform(rng, 0.03, 0.4) + 0.9 * wall * np.clip(-x, 0, 1) ** 2
    around = 1 + 0.5 * lip * np.exp(-(((distance - 1.15) / 0.2) ** 2)) * (0.6 - 0.6 * x)
    halo = stain * np.clip(2 - distance, 0, 1)[..., None] * rng.uniform(0.1, 0.3)
    gain = blend(around[..., None] * (1 - halo * (1.5, 1.2, 0.7)), inside[..., None], core)
    light = rng.uniform(0, 22) + 90 * glint * np.exp(-((x + 0.4) ** 2 + y**2) / 0.04)
    return FlawPatch(gain, (core * light)[..., None], half, core)


def spatter(radius: float, rng: Generator) -> FlawPatch:
    """A ball of metal or of the wall's own paint, with a glint, a shadow and perhaps a scorch."""
    x, y, distance, half = _blob(radius, rng)
    core = np.clip((1 - distance) * radius + 0.5, 0, 1)
    slant = rng.uniform(0, 0.9)
    ambient = rng.uniform(0.2, 0.85)
    facing = np.clip(slant * x + np.sqrt(np.clip(1 - distance**2, 0, 1) * (1 - slant**2)), 0, 1)
    shading = (ambient + (1 - ambient) * facing)[..., None]
    shadow, scorch, glint = rng.random(3) * (rng.random(3) < (0.65, 0.3, 0.7))
    ground = 1 - 0.7 * shadow * np.clip(2.5 - 2.2 * np.hypot(x + 0.7 * slant, y), 0, 1)
    ground *= 1 - 0.35 * scorch * np.clip(2.1 - distance, 0, 1)
    shine = np.exp(-((x - 0.55 * slant) ** 2 + y**2) / log_uniform(rng, 0.04, 0.25))
    painted = rng.random() < 0.25
    body = 0 if painted else rng.uniform(90, 270) * rng.uniform(0.92, 1.08, 3)
    gain = blend(ground[..., None], 1.3 * shading * painted, core)
    light = body * shading + (200 * glint * shine)[..., None]
    return FlawPatch(gain, core[..., None] * light, half, core)


def crack(length: float, heading: float, rng: Generator) -> FlawPatch:
    """A thin, jagged, dark line that may taper, branch, and have one bright edge."""
    corners = max(4, int(length / log_uniform(rng, 3, 11)))
    along = np.linspace(-0.5, 0.5, corners) * length
    wander = rng.normal(0, rng.uniform(0.05, 0.4) * length / corners, corners).cumsum()
    across = wander - wander[-1] * (along / length + 0.5)
    across += rng.uniform(-1, 1, corners) * rng.uniform(0.7, 3.2)
    lines = [(along + 1j * across) * np.exp(1j * heading)]
    if rng.random() < 0.25:
        aside = np.exp(1j * (heading + rng.choice([-1, 1]) * rng.normal(0.6, 0.3, 4)))
        lines.append(rng.choice(lines[0]) + np.r_[0, aside.cumsum()] * min(length / 20, 4))
    points = np.concatenate(lines).view(float).reshape(-1, 2)
    middle = (points.max(0) + points.min(0)) / 2
    half = np.ptp(points, axis=0) / 2 + 3.5
    side = 2 * int(half.max()) + 5
    width = log_uniform(rng, 0.9, 5.5)
    taper = rng.random()
    fine = np.zeros((3 * side, 3 * side), np.uint8)
    for number, line in enumerate(lines):
        path = (3 * (line.view(float).reshape(-1, 2) - middle + side / 2)).astype(int).tolist()
        for n in range(len(path) - 1):
            swell = 1 - 0.6 * taper * abs(2 * n / (len(path) - 2) - 1) ** 2
            thickness = max(1, round(2.6 * width * swell * rng.uniform(0.7, 1.2) / (1 + number)))
            cv2.line(fine, path[n], path[n + 1], [255], thickness)
    core = cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    edge = np.roll(core, rng.choice([-1, 1], 2), (0, 1)) * max(rng.uniform(-0.5, 0.5), 0)
    gain = (1 + edge) * (1 - core * rng.uniform(0.65, 0.97))
    return FlawPatch(gain[..., None], core[..., None] * rng.uniform(0, 15), half, core)
