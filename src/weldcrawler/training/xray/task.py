"""Sets up the film network's batches, loss, optimizer and validation for the training loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn

from weldcrawler.core.arrays import FloatArray, ImageBGRA
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.inspection.xray.film_search import FilmSearch
from weldcrawler.training import distributed, loop
from weldcrawler.training.detection.augment import group_weights
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.device import mixed_precision, training_device
from weldcrawler.training.optimizers import build_optimizer
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.data import flaw_classes
from weldcrawler.training.xray.loss import film_loss
from weldcrawler.training.xray.network import FilmNet
from weldcrawler.training.xray.real_samples import Frame, RealSamples
from weldcrawler.training.xray.sample_pool import pooled_batches
from weldcrawler.training.xray.samples import Samples

LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.05
FULL_BATCH = 16  # the backbone's rate falls with the root of a smaller one
FINE_TUNING = 0.18  # of that rate
STEADY_BATCH = 32  # from this size, a batch's own statistics are good enough to normalize it by
# Shares of a batch
OVERVIEWS = 0.22
REAL_BESIDE_GENERATED = 0.4  # real frames, when every generated kind is a class too
REAL_ALONE = 0.6  # and when only the labels' classes are


def as_forward(network: nn.Module) -> Forward:
    """The network as the inspector calls it: from one view to its maps."""
    device = next(network.parameters()).device

    @torch.no_grad()
    def forward(view: ImageBGRA) -> FloatArray:
        planes = torch.from_numpy(view[None, ..., :3]).to(device).permute(0, 3, 1, 2)
        return network(samples.as_input(planes))[0].cpu().numpy()

    return forward


def build_task(
    network: FilmNet, data: BoxData[Frame], batch_size: int, generated: bool, fine_tuning: bool
) -> loop.Task:
    """Moves `network` to the training device, and sets up how it learns."""
    device = training_device()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    classes = flaw_classes(data)
    is_round = torch.tensor([name in classes.round for name in classes.names], device=device)
    batches = _batches(data, batch_size, generated)

    def loss(model: nn.Module, _done: float) -> Tensor:
        if fine_tuning and batch_size < STEADY_BATCH:
            network.eval()
        batch = next(batches)
        with mixed_precision():
            maps = model(samples.as_input(batch.views))
        return film_loss(maps, batch, is_round[:, None, None])

    def validate(model: nn.Module) -> dict[str, float]:
        search = FilmSearch(as_forward(model), classes.names, classes.round)
        return data.validate(
            lambda pixels, floor: search(XrayInspector.prepare_pixels(pixels), floor)[1]
        )

    backbone_rate = min(batch_size * distributed.world_size() / FULL_BATCH, 1) ** 0.5
    backbone_rate *= FINE_TUNING if fine_tuning else 1
    optimizer = build_optimizer(network, LEARNING_RATE, WEIGHT_DECAY, backbone_rate, muon=True)
    return loop.Task(network, optimizer, loss, validate, ema=True)


def _batches(data: BoxData[Frame], size: int, generated: bool) -> Iterator[Samples]:
    """Endless batches that mix overviews and close-ups, of generated films and of real frames."""
    classes = flaw_classes(data)
    real = (REAL_BESIDE_GENERATED if generated else REAL_ALONE) if data.examples else 0
    shares: list[tuple[Callable[[BatchRandom], Samples], float]] = [
        (partial(samples.overviews, classes=classes), OVERVIEWS * (1 - real)),
        (partial(samples.close_ups, classes=classes), (1 - OVERVIEWS) * (1 - real)),
    ]
    if real:
        frames = RealSamples(data.examples, group_weights(data.groups), classes)
        shares.append((frames.overviews, OVERVIEWS * real))
        shares.append((frames.close_ups, (1 - OVERVIEWS) * real))
    streams = [
        pooled_batches(make, max(round(share * size), 1), training_device())
        for make, share in shares
    ]
    return map(samples.concatenate, zip(*streams, strict=True))
