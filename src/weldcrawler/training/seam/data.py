"""Gathers photos, weld-free crops of them, generated views and caps into tensors."""

from __future__ import annotations

import multiprocessing
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from weldcrawler.core.arrays import ImageBGR, ImageBGRA
from weldcrawler.core.media import landscape
from weldcrawler.datasets.seam_caps import side_by_side
from weldcrawler.datasets.seam_labels import SeamSample, weld_free_crop
from weldcrawler.training import synthetic_walls
from weldcrawler.training.seam.augment import SamplePool
from weldcrawler.training.seam.presets import Recipe

# How much of a batch each kind of sample fills.
PHOTOS = 0.6
WELD_FREE = 0.06
GENERATED = 0.21
CAPS = 0.13


def _stack(images: list[ImageBGRA]) -> Tensor:
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def _tiled(crop: ImageBGR, size: tuple[int, int], zoom: float) -> ImageBGRA:
    """A weld-free crop repeated to fill a frame, so that its grain stays sharp."""
    frame = cv2.warpAffine(crop, np.eye(2, 3) * zoom, size, borderMode=cv2.BORDER_REFLECT)
    return np.dstack([frame, np.zeros_like(frame[..., 0])])


def load_photos(samples: list[SeamSample], size: tuple[int, int]) -> Tensor:
    """Reads photos at `size`, with their masks as a fourth channel. A bad label is refused."""
    progress = tqdm(samples, "reading", unit="photo", leave=False, disable=None)
    return _stack([landscape(np.dstack(sample.load()), size) for sample in progress])


def build_pool(
    samples: list[SeamSample], recipe: Recipe, device: torch.device, seed: int
) -> SamplePool:
    """Reads the photos, and adds weld-free crops, generated views and multi-pass caps."""
    width, height = recipe.architecture.size
    photos = load_photos(samples, (2 * width, 2 * height))
    groups = [(photos, PHOTOS)]
    clutter = photos[:0]
    if recipe.generated:
        rng = np.random.default_rng(seed)
        crops = [
            _tiled(crop, (2 * width, 2 * height), rng.uniform(0.7, 2))
            for photo in 3 * list(photos.permute(0, 2, 3, 1).numpy())
            if (crop := weld_free_crop(photo[..., :3], photo[..., 3], rng)) is not None
        ]
        seeds = rng.integers(2**32, size=recipe.generated).tolist()
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        with multiprocessing.get_context("fork").Pool() as workers:
            views = workers.imap(
                partial(synthetic_walls.generate_view, (2 * height, 2 * width)), seeds, 8
            )
            progress = tqdm(views, "generating", len(seeds), unit="view", leave=False, disable=None)
            generated = list(progress)
            clutter = _stack(
                workers.map(partial(synthetic_walls.generate_clutter, (height, width)), seeds)
            )
        beads = [*photos.permute(0, 2, 3, 1).numpy(), *generated]
        caps = [cap for bead in beads if (cap := side_by_side(bead, rng)) is not None]
        made = (generated, GENERATED), (crops, WELD_FREE), (caps, CAPS)
        groups += [(_stack(images), share) for images, share in made if images]
    weights = torch.cat([torch.full((len(group),), share / len(group)) for group, share in groups])
    images = torch.cat([group.to(device) for group, _ in groups])
    return SamplePool(images, weights.to(device), clutter.to(device))
