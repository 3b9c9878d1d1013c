"""The paper's ablation, at the shipped input size and with the same budget for every row."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

import torch

from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.training.device import training_device
from weldcrawler.training.loop import Budget
from weldcrawler.training.seam.data import build_pool, load_photos
from weldcrawler.training.seam.network import SeamNet
from weldcrawler.training.seam.presets import PI, Recipe
from weldcrawler.training.seam.task import fit, mean_iou

SHIPPED = Recipe(PI, rate=2e-3, batch=48, generated=400)
ROWS = {
    "DeepLabv3+, ResNet34": Recipe(replace(PI, stages=(), cbam=False, depthwise=False)),
    "+ CBAM": Recipe(replace(PI, stages=(), depthwise=False)),
    "+ MobileNetV2": Recipe(replace(PI, depthwise=False)),
    "+ depthwise dilation (shipped)": Recipe(PI),
    "shipped, without copy-paste": Recipe(PI, copy_paste=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--row", type=int, action="append", help="only these, counted from 0")
    args = parser.parse_args()
    device = training_device()
    splits = {root.name: train_and_val(root) for root in args.data}
    pool = build_pool([s for train, _ in splits.values() for s in train], SHIPPED, device, 0)
    size = 2 * PI.size[0], 2 * PI.size[1]
    val = {name: load_photos(held, size) for name, (_, held) in splits.items()}
    for number, (name, row) in enumerate(ROWS.items()):
        if args.row and number not in args.row:
            continue
        torch.manual_seed(0)
        network = SeamNet(row.architecture)
        network.backbone.load_imagenet_weights()
        recipe = replace(SHIPPED, architecture=row.architecture, copy_paste=row.copy_paste)
        fit(network, recipe, pool, {}, Budget(args.steps))
        print(
            name, {key: round(mean_iou(network, photos, device), 3) for key, photos in val.items()}
        )


if __name__ == "__main__":
    main()
