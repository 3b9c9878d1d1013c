"""A 640x480 frame to a centreline on one thread, beside the peers in the same run.

The peers have random weights, which run as fast as trained ones, and get our own export and
resize. A random mask has no seam, so their figures leave out everything after the network.
"""

from __future__ import annotations

import argparse
import logging
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import segmentation_models_pytorch
import torch
import torchvision
from torch.utils.flop_counter import FlopCounterMode

from ablation import ROWS
from weldcrawler import media
from weldcrawler.arrays import Image
from weldcrawler.seam.detector import SeamDetector
from weldcrawler.training import export
from weldcrawler.training.network import SeamNet
from weldcrawler.training.presets import PAPER

Size = tuple[int, int]
STOCK = "DeepLabv3+/MobileNetV2, 384 px"


def yolo(name: str) -> torch.nn.Module:
    os.environ["YOLO_OFFLINE"] = "1"
    from ultralytics import YOLO

    network = YOLO(f"{name}.yaml").model.eval().fuse(verbose=False)
    # For export, the semantic head would enlarge its logits, which doubles its time.
    network.model[-1].export, network.model[-1].format = name.endswith("seg"), "onnx"
    return network


def peers() -> dict[str, tuple[torch.nn.Module, Size]]:
    stock = segmentation_models_pytorch.DeepLabV3Plus("mobilenet_v2", encoder_weights=None)
    lraspp = torchvision.models.segmentation.lraspp_mobilenet_v3_large
    return {
        STOCK: (stock, (384, 384)),
        "YOLO26n-sem, 320 px": (yolo("yolo26n-sem"), (320, 320)),
        "YOLO26n-seg, 320 px": (yolo("yolo26n-seg"), (320, 320)),
        "LR-ASPP, 320 px": (lraspp(num_classes=1, weights_backbone=None), (320, 320)),
    }


def variants() -> dict[str, tuple[torch.nn.Module, Size]]:
    designs = {name: row.architecture for name, row in ROWS.items()} | {"preset paper": PAPER}
    return {name: (SeamNet(design), design.size) for name, design in designs.items()}


def infer(session: Any, size: Size, frame: Image) -> None:
    session.run(None, {"image": cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2BGRA)[None]})


def exported(name: str, network: torch.nn.Module, size: Size) -> dict[str, Callable[[Image], Any]]:
    with FlopCounterMode(display=False) as counter:
        network.eval()(torch.zeros(1, 3, *size[::-1]))
    traced, options = export.trace(network, size), onnxruntime.SessionOptions()
    work, megabytes = counter.get_total_flops() / 2e9, traced.ByteSize() / 1e6
    print(f"{name}: {work:.2f} G multiply-adds, {megabytes:.1f} MB")
    options.intra_op_num_threads = 1
    graphs = {"fp32": traced, "int8": export.quantise(traced, torch.randn(2, 3, *size[::-1]))}
    contents = {
        key: export.with_byte_input(graph).SerializeToString() for key, graph in graphs.items()
    }
    return {
        f"{name}, {key}": partial(infer, onnxruntime.InferenceSession(content, options), size)
        for key, content in contents.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos of seams")
    parser.add_argument("--peers", help="the folder that ultralytics was installed into")
    parser.add_argument("--variants", action="store_true", help="time our own variants instead")
    args = parser.parse_args()
    sys.path.append(args.peers or ".")
    logging.disable(logging.WARNING)
    files = media.files_in(args.photos, media.IMAGE_SUFFIXES)[:40]
    frames = [media.landscape(media.read_image(file), (640, 480)) for file in files]
    entrants: dict[str, Callable[[Image], Any]] = {
        "crawler, int8": SeamDetector(precision="int8"),
        "crawler, fp32": SeamDetector(precision="fp32"),
    }
    for name, (network, size) in (variants() if args.variants else peers()).items():
        entrants |= exported(name, network, size)

    cv2.setNumThreads(1)
    times: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(5):  # in turns, so that a slow spell of the machine hits all alike
        for name, entrant in entrants.items():
            for frame in frames:
                start = time.perf_counter()
                entrant(frame)
                times[name].append(time.perf_counter() - start)
    medians = {name: np.median(samples) * 1000 for name, samples in times.items()}
    ours = min(medians["crawler, int8"], medians["crawler, fp32"])
    for name, median in medians.items():
        print(f"{name:48} {median:6.2f} ms {median / ours:5.1f}x")


if __name__ == "__main__":
    main()
