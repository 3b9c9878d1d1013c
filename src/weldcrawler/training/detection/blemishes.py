"""Pores, cracks and spatter, drawn into a view of a sound bead. Sizes are in the view's pixels."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.textures.steel import blend
from weldcrawler.training.detection.flaws import Random, between


class Blemish(NamedTuple):
    """A square patch that multiplies the steel under it, and then adds its own light."""

    gain: Floats
    light: Floats
    half: Floats  # of its box's width and height
    core: Floats  # how much each pixel is the thing itself, and not its shadow or stain


def _blob(radius: float, random: Random) -> tuple[Floats, Floats, Floats, Floats]:
    """About an uneven round outline: x, y and distance in its radii, and its half extent."""
    reach = int(2.4 * radius) + 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32) / radius
    angle, phases = np.arctan2(y, x), random.uniform(0, 7, 3)
    sways = random.random(3) * (0.25, 0.12, 0.08) * random.random()
    outline = 1 + sum(sways[n] * np.cos((n + 2) * angle + phases[n]) for n in range(3))
    distance = np.hypot(x, y) / outline
    half = radius * np.array([np.abs(axis[distance <= 1]).max() for axis in (x, y)])
    turn = random.uniform(0, 7)  # so that x points at the lamp
    cos, sin = np.cos(turn), np.sin(turn)
    return x * cos + y * sin, y * cos - x * sin, distance, 1.1 * half + 1.5


def pore(radius: float, random: Random) -> Blemish:
    """A dark pit, perhaps with a lit far wall, a bright lip, or soot or rust around it."""
    x, y, distance, half = _blob(radius, random)
    core = np.clip((1 - distance) * radius / between(random, 0.7, 0.7 + 0.6 * radius) + 0.5, 0, 1)
    wall, lip, stain, glint = random.random(4) * (random.random(4) < (0.5, 0.4, 0.3, 0.25))
    inside = between(random, 0.03, 0.4) + 0.9 * wall * np.clip(-x, 0, 1) ** 2
    around = 1 + 0.5 * lip * np.exp(-(((distance - 1.15) / 0.2) ** 2)) * (0.6 - 0.6 * x)
    halo = stain * np.clip(2 - distance, 0, 1)[..., None] * random.uniform(0.1, 0.3)
    gain = blend(around[..., None] * (1 - halo * (1.5, 1.2, 0.7)), inside[..., None], core)
    light = random.uniform(0, 22) + 90 * glint * np.exp(-((x + 0.4) ** 2 + y**2) / 0.04)
    return Blemish(gain, (core * light)[..., None], half, core)


def spatter(radius: float, random: Random) -> Blemish:
    """A ball of metal or of the wall's own paint, with a glint, a shadow and perhaps a scorch."""
    x, y, distance, half = _blob(radius, random)
    core = np.clip((1 - distance) * radius + 0.5, 0, 1)
    slant, ambient = random.uniform(0, 0.9), random.uniform(0.2, 0.85)
    facing = np.clip(slant * x + np.sqrt(np.clip(1 - distance**2, 0, 1) * (1 - slant**2)), 0, 1)
    shading = (ambient + (1 - ambient) * facing)[..., None]
    shadow, scorch, glint = random.random(3) * (random.random(3) < (0.65, 0.3, 0.7))
    ground = 1 - 0.7 * shadow * np.clip(2.5 - 2.2 * np.hypot(x + 0.7 * slant, y), 0, 1)
    ground *= 1 - 0.35 * scorch * np.clip(2.1 - distance, 0, 1)
    shine = np.exp(-((x - 0.55 * slant) ** 2 + y**2) / between(random, 0.04, 0.25))
    painted = random.random() < 0.25
    body = 0 if painted else random.uniform(90, 270) * random.uniform(0.92, 1.08, 3)
    gain = blend(ground[..., None], 1.3 * shading * painted, core)
    light = body * shading + (200 * glint * shine)[..., None]
    return Blemish(gain, core[..., None] * light, half, core)


def crack(length: float, heading: float, random: Random) -> Blemish:
    """A thin, jagged, dark line that may taper, branch, and have one bright edge."""
    corners = max(4, int(length / between(random, 3, 11)))
    along = np.linspace(-0.5, 0.5, corners) * length
    wander = random.normal(0, random.uniform(0.05, 0.4) * length / corners, corners).cumsum()
    across = wander - wander[-1] * (along / length + 0.5)
    across += random.uniform(-1, 1, corners) * random.uniform(0.7, 3.2)
    lines = [(along + 1j * across) * np.exp(1j * heading)]
    if random.random() < 0.25:
        aside = np.exp(1j * (heading + random.choice([-1, 1]) * random.normal(0.6, 0.3, 4)))
        lines.append(random.choice(lines[0]) + np.r_[0, aside.cumsum()] * min(length / 20, 4))
    points = np.concatenate(lines).view(float).reshape(-1, 2)
    middle, half = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0) / 2 + 3.5
    side, width, taper = 2 * int(half.max()) + 5, between(random, 0.9, 4), random.random()
    fine = np.zeros((3 * side, 3 * side), np.uint8)
    for number, line in enumerate(lines):
        path = (3 * (line.view(float).reshape(-1, 2) - middle + side / 2)).astype(int).tolist()
        for n in range(len(path) - 1):
            swell = 1 - 0.6 * taper * abs(2 * n / (len(path) - 2) - 1) ** 2
            thickness = max(1, round(2.6 * width * swell * random.uniform(0.7, 1.2) / (1 + number)))
            cv2.line(fine, path[n], path[n + 1], [255], thickness)
    core = cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    edge = np.roll(core, random.choice([-1, 1], 2), (0, 1)) * max(random.uniform(-0.5, 0.5), 0)
    gain = (1 + edge) * (1 - core * random.uniform(0.65, 0.97))
    return Blemish(gain[..., None], core[..., None] * random.uniform(0, 15), half, core)


def borrowed(photo: Floats, box: Floats, radius: float, random: Random) -> Blemish:
    """A real pore or ball, as the change that it makes to the steel around it."""
    reach, sides = int(1.7 * radius) + 2, box[2:4] - box[:2]
    zoom = 2.5 * radius / sides.max()
    linear = cv2.getRotationMatrix2D((0, 0), 90.0 * random.integers(4), zoom)[:, :2]
    matrix = np.column_stack([linear, reach - linear @ (box[:2] + box[2:4] - 1) / 2])
    patch = cv2.warpAffine(photo, matrix, (2 * reach + 1,) * 2, borderMode=cv2.BORDER_REFLECT)
    grey = patch.mean(2, dtype=np.float32) + 10
    half = np.abs(linear) @ sides / 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.hypot(x / half[0], y / half[1])
    change = (grey / np.median(grey[distance > 1]) - 1) * np.clip((1.2 - distance) / 0.4, 0, 1)
    return Blemish((1 + change)[..., None], np.zeros(1), half, np.clip(1.6 - 2 * distance, 0, 1))
