"""What the film network learns from: views, and the maps that it should give for them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.boxes import NEUTRAL
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.film_maps import BOX, BOX_UNIT, BRIGHT, CELL, FIRST_CLASS, WELD
from weldcrawler.training.export import normalise
from weldcrawler.training.xray import films
from weldcrawler.training.xray.chance import Chance
from weldcrawler.training.xray.flaws import LABELS, Flaws
from weldcrawler.training.xray.welds import pixel_grid

SIDE = 192  # of a view
REPEATS = 6  # a view is used about this often: making one costs more than learning from it
POOLS = (2, 100), (5, 60)  # batches that are made at once and that are kept: on a CPU, and a GPU


class Samples(NamedTuple):
    """Each is films x channels x rows x columns."""

    views: Tensor  # bytes
    targets: Tensor  # the channels of `film_maps`
    weights: Tensor  # of each target: 0 where it is not known
    spans: Tensor  # for each class, the boxes that its mask must reach from side to side


@dataclass(frozen=True)
class Classes:
    names: list[str]
    round: list[str]  # those that get boxes, and not masks

    @functools.cached_property
    def kinds(self) -> list[int]:
        """For each class, the kind that the generator draws under its name, or -1."""
        drawn = [same_class(label) for label in LABELS]
        return [drawn.index(name) if name in drawn else -1 for name in map(same_class, self.names)]

    def relabelled(self, flaws: Flaws) -> tuple[Tensor, Tensor]:
        """The masks and boxes of generated flaws, by class in place of kind."""
        masks = functional.pad(flaws.masks, (0, 0, 0, 0, 0, 1))[:, self.kinds]
        labels = [self.kinds.index(n) if n in self.kinds else -1 for n in range(len(LABELS))]
        boxes = flaws.boxes
        boxes[..., 4] = boxes.new_tensor([*labels, -1])[boxes[..., 4].long()]
        return masks, boxes


@functools.cache
def _averaging(length: int, side: int, device: torch.device) -> Tensor:
    """The matrix of a box filter that repeats the pixels at the ends."""
    sources = torch.arange(length)[:, None] + torch.arange(side) - side // 2
    counts = torch.zeros(length, length)
    counts.scatter_add_(1, sources.clamp(0, length - 1), torch.ones(length, side))
    return (counts / side).to(device)


def _box_blur(images: Tensor, side: int) -> Tensor:
    down, across = (_averaging(length, side, images.device) for length in images.shape[1:])
    return down @ images @ across.T


def views(pixels: Tensor, overview: bool) -> Tensor:
    """As `film_maps.view`, for a batch."""
    low, high = pixels.amin((1, 2), keepdim=True), pixels.amax((1, 2), keepdim=True)
    levelled = (pixels - (low + high) / 2) / (high - low + 1e-9)
    return torch.stack(film_maps.planes(levelled, _box_blur, overview), 1).round().byte()


def as_input(views: Tensor) -> Tensor:
    return normalise(views.contiguous(memory_format=torch.channels_last).float())


def to_cells(pixels: Tensor) -> Tensor:
    return functional.avg_pool2d(pixels, CELL)


def flaw_targets(masks: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Targets and weights for all but the weld. `boxes` has rows of x, y, width, height, class.

    A round flaw is a peak at its middle, and each cell of the peak gives its box.
    """
    count, classes, rows, columns = masks.shape
    grid_x, grid_y = (CELL * axis[None] for axis in pixel_grid((rows, columns), masks.device))
    x, y, width, height, label = boxes[..., None, None].unbind(2)
    spreads = [(side / 5).clamp(min=2.6) for side in (width, height)]
    peaks = (-0.5 * ((x - grid_x) / spreads[0]).square()).exp() * (label >= 0)
    peaks = peaks * (-0.5 * ((y - grid_y) / spreads[1]).square()).exp()
    peak, nearest = peaks.max(1, keepdim=True)
    own = boxes.gather(1, nearest.flatten(1)[..., None].expand(-1, -1, 5))
    x, y, width, height, label = own.mT.reshape(count, 5, 1, rows, columns).unbind(1)

    targets = masks.new_zeros(count, FIRST_CLASS + classes, rows, columns)
    weights = torch.zeros_like(targets)
    sizes = [(side.clamp(min=1) / BOX_UNIT).log() for side in (width, height)]
    targets[:, BOX] = torch.cat([(x - grid_x) / CELL, (y - grid_y) / CELL, *sizes], 1) * (
        peak > 0.03
    )
    # So that a large pore, with its many cells, counts little more than a small one
    share = (BOX_UNIT**2 / (width * height + 1)).clamp(max=1) ** 0.75
    weights[:, BOX] = peak * (peak > 0.03) * share
    is_own = label == torch.arange(classes, device=masks.device)[:, None, None]
    targets[:, FIRST_CLASS:] = masks.maximum((1.35 * peak).clamp(max=1) * is_own)
    weights[:, FIRST_CLASS:] = 1
    return targets, weights


def close_ups(chance: Chance, classes: Classes) -> Samples:
    """Generated welds, at the scale at which they are searched."""
    made = films.generate(chance, (SIDE, SIDE))
    targets, weights = flaw_targets(*classes.relabelled(made.flaws))
    shown = to_cells(made.shown)[:, None] > 0.5
    targets[:, FIRST_CLASS:] *= shown
    weights[:, BOX] *= shown
    # A class that is never drawn may look like one that is.
    weights[:, [FIRST_CLASS + n for n, kind in enumerate(classes.kinds) if kind < 0]] = 0
    targets[:, WELD] = to_cells(made.weld)
    weights[:, WELD] = 0.1
    spans = torch.zeros_like(targets[:, FIRST_CLASS:], dtype=torch.bool)
    return Samples(views(made.pixels, overview=False), targets, weights, spans)


def as_overviews(pixels: Tensor, weld: Tensor, classes: Classes) -> Samples:
    """Each with a sign by chance. `weld` is 1 on a weld. The sides are whole cells, up to SIDE."""
    count, height, width = pixels.shape
    sign = Chance(count, pixels.device).sign()
    targets = sign.new_zeros(count, FIRST_CLASS + len(classes.names), SIDE // CELL, SIDE // CELL)
    weights = torch.zeros_like(targets)
    targets[:, WELD, : height // CELL, : width // CELL] = to_cells(weld)
    weights[:, WELD, : height // CELL, : width // CELL] = 1
    targets[:, BRIGHT] = sign > 0
    weights[:, BRIGHT] = targets[:, WELD]
    seen = views(pixels * sign, overview=True)
    seen = functional.pad(seen, (0, SIDE - width, 0, SIDE - height), value=NEUTRAL)
    return Samples(seen, targets, weights, targets[:, FIRST_CLASS:] > 0)


def overviews(chance: Chance, classes: Classes) -> Samples:
    """Whole generated films of either sign: half of them strips, and half nearly square."""
    half = Chance(-(-chance.films // 2), chance.device)
    heights = [CELL * int(torch.randint(*span, ())) for span in ((14, 28), (28, SIDE // CELL + 1))]
    made = [films.generate(half, (height, SIDE), overview=True) for height in heights]
    return joined([as_overviews(each.pixels, each.weld, classes) for each in made])


def joined(parts: Sequence[Samples]) -> Samples:
    return Samples(*map(torch.cat, zip(*parts, strict=True)))


def _transposed(samples: Samples) -> Samples:
    turned = Samples(*(part.mT for part in samples))
    turned.targets[:, BOX] = (
        torch.unflatten(turned.targets[:, BOX], 1, (2, 2)).flip(2).flatten(1, 2)
    )
    return turned


def _mirrored(samples: Samples) -> Samples:
    turned = Samples(*(part.flip(3) for part in samples))
    turned.targets[:, BOX.start] *= -1
    return turned


def batches(
    make: Callable[[Chance], Samples], size: int, device: torch.device
) -> Iterator[Samples]:
    """Without end, from a pool in which new views replace the oldest. Each batch is turned anew."""
    at_once, capacity = (size * count for count in POOLS[device.type == "cuda"])
    pool, made = None, 0
    while True:
        fresh = Samples(*(part[:at_once] for part in make(Chance(at_once, device))))
        pool = pool or Samples(*(part.new_empty(capacity, *part.shape[1:]) for part in fresh))
        for kept, part in zip(pool, fresh, strict=True):
            kept[made % capacity :][:at_once] = part
        made += at_once
        # A pool that is still small is drawn from less often.
        for _ in range(min(REPEATS, 1 + made // at_once) * at_once // size):
            chosen = torch.randint(min(made, capacity), (size,), device=device)
            batch = Samples(*(part[chosen] for part in pool))
            for change in (_mirrored, _transposed, _mirrored):
                batch = change(batch) if torch.rand(()) < 0.5 else batch
            yield batch
