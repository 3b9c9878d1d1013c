"""Gathers photos, weld-free crops of them and generated views into tensors."""

from __future__ import annotations

import multiprocessing
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from weldcrawler.core.arrays import Image
from weldcrawler.core.media import landscape
from weldcrawler.datasets.seam_labels import SeamSample, weld_free_crop
from weldcrawler.training import generated
from weldcrawler.training.augment import Pool
from weldcrawler.training.presets import Recipe

# How much of a batch each kind of sample fills.
PHOTOS, WELD_FREE, GENERATED = 0.65, 0.09, 0.26


def _stack(images: list[Image]) -> Tensor:
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def _mirrored(crop: Image, size: tuple[int, int], zoom: float) -> Image:
    """A weld-free crop repeated to fill a frame, so that its grain stays sharp."""
    frame = cv2.warpAffine(crop, np.eye(2, 3) * zoom, size, borderMode=cv2.BORDER_REFLECT)
    return np.dstack([frame, np.zeros_like(frame[..., 0])])


def load_photos(samples: list[SeamSample], size: tuple[int, int]) -> Tensor:
    """Photos with their masks as a fourth channel. Any bad label is found here."""
    progress = tqdm(samples, "reading", unit="photo", leave=False, disable=None)
    return _stack([landscape(np.dstack(sample.load()), size) for sample in progress])


def build_pool(samples: list[SeamSample], recipe: Recipe, device: torch.device, seed: int) -> Pool:
    width, height = recipe.architecture.size
    photos = load_photos(samples, (2 * width, 2 * height))
    groups = [(photos, PHOTOS)]
    clutter = photos[:0]
    if recipe.generated:
        rng = np.random.default_rng(seed)
        crops = [
            _mirrored(crop, (2 * width, 2 * height), rng.uniform(0.7, 2))
            for photo in 3 * list(photos.permute(0, 2, 3, 1).numpy())
            if (crop := weld_free_crop(photo[..., :3], photo[..., 3], rng)) is not None
        ]
        seeds = rng.integers(2**32, size=recipe.generated).tolist()
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        with multiprocessing.get_context("fork").Pool() as workers:
            views = workers.imap(partial(generated.view, (2 * height, 2 * width)), seeds, 8)
            progress = tqdm(views, "generating", len(seeds), unit="view", leave=False, disable=None)
            groups.append((_stack(list(progress)), GENERATED))
            clutter = _stack(workers.map(partial(generated.clutter, (height, width)), seeds))
        if crops:
            groups.append((_stack(crops), WELD_FREE))
    weights = torch.cat([torch.full((len(group),), share / len(group)) for group, share in groups])
    images = torch.cat([group.to(device) for group, _ in groups])
    return Pool(images, weights.to(device), clutter.to(device))
