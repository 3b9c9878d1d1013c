"""Generates what lies on a film and is no flaw: lead letters, wires, scratches and its edge."""

from __future__ import annotations

import functools
import string

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.training.xray.batch_random import BatchRandom, stacked

# The sheet of lettering
LINES = 96
LINE_HEIGHT = 64
LINE_LENGTH = 768

# An image quality indicator, as in ISO 19232-1
WIRES = 7
WIRE_RATIO = 0.8


@functools.cache
def _lettering(device: torch.device) -> Tensor:
    """Lines of random text, some on tape, on a bar or cut out of a plate: sharp, and blurred."""
    random = np.random.default_rng(0)
    sheet = np.zeros((LINES, LINE_HEIGHT, LINE_LENGTH), np.uint8)
    alphabet = list(string.ascii_uppercase + 2 * string.digits + "-/")
    for line in sheet:
        text = str(random.choice(["", " "])).join(random.choice(alphabet, random.integers(1, 10)))
        font = int(random.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX]))
        (length, _), _ = cv2.getTextSize(text, font, 1.8, 2)
        left = max((LINE_LENGTH - length) // 2, 12)
        cv2.putText(line, text, (left, 51), font, 1.8, 255, 2, cv2.LINE_AA)
        line[:] = cv2.dilate(line, np.ones((random.integers(1, 8),) * 2, np.uint8))
        backing = line[4:-4, left - 8 : min(left + length + 8, LINE_LENGTH - 4)]
        style = random.random()
        if style < 0.3:
            np.maximum(backing, int(random.integers(5, 50)), out=backing)
        elif style < 0.5:
            backing[-9:] = 255
        elif style < 0.65:
            backing[:] = 255 - backing
    sharp = sheet.reshape(-1, LINE_LENGTH).astype(np.float32) / 255
    copies = [cv2.GaussianBlur(sharp, (0, 0), blur) for blur in (0.8, 2.5)]
    return torch.from_numpy(np.stack(copies)).to(device)[None]


def text(rng: BatchRandom, x: Tensor, y: Tensor, height: Tensor) -> Tensor:
    """A line of text around x = y = 0, which may be mirrored, as coverage from 0 to 1."""
    u = x * rng.sign() * rng.uniform(0.8, 1.6) / height * (2 * LINE_HEIGHT / LINE_LENGTH)
    down = (y * rng.sign() / height).clamp(-0.5, 0.5) + 0.5
    v = (rng.uniform(0, LINES).floor() + down) * (2 / LINES) - 1
    sheet = _lettering(rng.device).expand(rng.films, -1, -1, -1)
    grid = stacked(u, v).movedim(0, 3)
    sharp, blurred = functional.grid_sample(sheet, grid, align_corners=False).unbind(1)
    return torch.where((height < 20) | rng.bernoulli(0.2), blurred, sharp) * (y.abs() < height / 2)


def lead_letters(rng: BatchRandom, along: Tensor, across: Tensor, width: Tensor) -> Tensor:
    """The thickness of lead letters, mostly beside the weld. A few are in ink, which is dark."""
    height = (width * rng.log_uniform(0.3, 1.3)).clamp(min=5)
    beside = rng.sign() * (0.45 * width + 0.4 * height + rng.uniform(0, 1.2) ** 2 * width)
    astray = rng.bernoulli(0.1)
    along = along - rng.uniform(-130, 130)
    across = across - torch.where(astray, rng.normal(0.5) * width, beside)
    letters = text(rng, along, across + rng.normal(0.04) * along, height)
    ink = rng.bernoulli(0.12) & ~astray
    return letters * rng.bernoulli(0.6) * rng.log_uniform(0.4, 6) * torch.where(ink, -0.4, 1)


def wires(rng: BatchRandom, along: Tensor, across: Tensor, width: Tensor) -> Tensor:
    """An image quality indicator laid across the weld, with its plastic sleeve, from 0 to 1."""
    pitch = width * rng.uniform(0.15, 0.55)
    place = (along - rng.uniform(-100, 100) + across * rng.normal(0.07)) * rng.sign()
    number = (place / pitch + WIRES // 2).round().clamp(0, WIRES - 1)
    thinning = WIRE_RATIO**number
    radius = (width * rng.log_uniform(0.006, 0.025) * thinning).clamp(min=0.8)
    offset = (place - (number - WIRES // 2) * pitch) / radius
    wire = thinning * (1 - offset.square()).clamp(min=0).sqrt()
    spanned = (across - rng.normal(0.6) * width).abs() < width * rng.uniform(0.6, 2)
    sleeve = rng.uniform(0, 0.15) * (place.abs() < pitch * (WIRES + 1) / 2)
    return (wire + sleeve) * spanned * rng.bernoulli(0.35)


def scratch(rng: BatchRandom, along: Tensor, across: Tensor, width: Tensor) -> Tensor:
    """A bright hair anywhere, or a dark scratch or grinding mark off the weld, from -1 to 1."""
    angle = rng.uniform(0, 3.14)
    along = along - rng.uniform(-100, 100)
    shifted = across - rng.normal(0.8) * width
    u = along * angle.cos() + shifted * angle.sin()
    v = shifted * angle.cos() - along * angle.sin()
    v = (v + rng.normal(0.003) * u.square()) / rng.log_uniform(0.6, 3)
    taper = (1 - (u / rng.log_uniform(8, 150)).square()).clamp(min=0)
    line = (1 - v.square()).clamp(min=0) * taper
    off_weld = (across.abs() / width * 8 - 5.6).clamp(0, 1)
    return line * torch.where(rng.bernoulli(0.4), 1, -off_weld) * rng.bernoulli(0.4)


def beyond_edge(rng: BatchRandom, x: Tensor, y: Tensor) -> Tensor:
    """A mask that is 1 where the scanner saw past the film, or the grabber past the screen."""
    width = x.shape[2]
    height = y.shape[1]
    tilt = rng.normal(0.015)
    reach = rng.log_uniform(1, 45)
    u = torch.where(rng.bernoulli(0.5), x, width - x) + tilt * (y - height / 2)
    v = torch.where(rng.bernoulli(0.5), y, height - y) + tilt * (x - width / 2)
    inward = torch.where(rng.bernoulli(0.5), u, v * width / height)
    inward = torch.where(rng.bernoulli(0.25), u.minimum(v), inward)
    screen = rng.uniform(0.5, 0.7) * width - torch.hypot(x - width / 2, y - height / 2)
    inward = torch.where(rng.bernoulli(0.1), screen + reach, inward)
    inward = inward + rng.uniform(0, 0.7) * rng.smooth_noise(x / 8, y / 8)
    return ((reach - inward) / rng.log_uniform(0.2, 2)).sigmoid() * rng.bernoulli(0.35)
