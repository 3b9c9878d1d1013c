"""Times our models on one thread, beside their peers in the same run. interfaces.py runs this.

The peers have random weights, which run as fast as trained ones, and get our own export and resize.
A random mask has no seam, so their figures leave out everything after the network.
"""

from __future__ import annotations

import argparse
import contextlib
import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import torch
import torchvision
from torch.utils.flop_counter import FlopCounterMode

from ablation import ROWS
from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.inference import Precision
from weldcrawler.inspection import open_inspector
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.training import export
from weldcrawler.training.quantization import quantize
from weldcrawler.training.seam.network import SeamNet
from weldcrawler.training.seam.presets import PAPER

Size = tuple[int, int]
Pipeline = Callable[[ImageBGR], Any]
FRAME = 640, 480
PRECISIONS: tuple[Precision, ...] = "int8", "fp32"

os.environ["YOLO_OFFLINE"] = "1"
logging.disable(logging.WARNING)


def deeplab() -> torch.nn.Module:
    import segmentation_models_pytorch

    return segmentation_models_pytorch.DeepLabV3Plus("mobilenet_v2", encoder_weights=None)


def lraspp() -> torch.nn.Module:
    build = torchvision.models.segmentation.lraspp_mobilenet_v3_large
    return build(num_classes=1, weights_backbone=None)


def yolo_segmenter(name: str) -> torch.nn.Module:
    from ultralytics import YOLO

    network = YOLO(f"{name}.yaml").model.eval().fuse(verbose=False)
    # For export, the semantic head would enlarge its logits, which doubles its time.
    network.model[-1].export = name.endswith("seg")
    network.model[-1].format = "onnx"
    return network


def yolo_detector() -> torch.nn.Module:
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolo26n.yaml", nc=6, verbose=False).eval()
    network.model[-1].export = network.model[-1].end2end = True  # so it needs no NMS
    return network.fuse(verbose=False)


PEERS: dict[str, tuple[Callable[[], torch.nn.Module], int]] = {  # with the input's side
    "DeepLabv3+/MobileNetV2": (deeplab, 384),
    "LR-ASPP": (lraspp, 320),
    "YOLO26n-sem": (partial(yolo_segmenter, "yolo26n-sem"), 320),
    "YOLO26n-seg": (partial(yolo_segmenter, "yolo26n-seg"), 320),
    "YOLO26n": (yolo_detector, 640),
}


def infer(session: Any, size: Size, frame: ImageBGR) -> None:
    session.run(None, {"image": cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2BGRA)[None]})


def exported(name: str, network: torch.nn.Module, size: Size) -> dict[str, Pipeline]:
    """The network in both precisions, each as a function of a frame, by a name with its size."""
    with FlopCounterMode(display=False) as counter:
        network.eval()(torch.zeros(1, 3, *size[::-1]))
    traced = export.trace(network, size)
    options = onnxruntime.SessionOptions()
    work = counter.get_total_flops() / 2e9
    megabytes = traced.ByteSize() / 1e6
    name += f" ({work:.2f} G multiply-adds, {megabytes:.1f} MB)"
    options.intra_op_num_threads = 1
    graphs = {"fp32": traced, "int8": quantize(traced, torch.randn(2, 3, *size[::-1]))}
    contents = {
        key: export.with_byte_input(graph).SerializeToString() for key, graph in graphs.items()
    }
    return {
        f"{name}, {key}": partial(infer, onnxruntime.InferenceSession(content, options), size)
        for key, content in contents.items()
    }


def _load(names: Iterable[str]) -> dict[str, Pipeline]:
    pipelines: dict[str, Pipeline] = {}
    for name in names:
        build, side = PEERS[name]
        size = FRAME if name == "YOLO26n" else (side, side)  # it takes a frame as it is
        with contextlib.suppress(ModuleNotFoundError):
            pipelines |= exported(f"{name}, {side} px", build(), size)
    return pipelines


def race(
    title: str, ours: dict[str, Pipeline], others: dict[str, Pipeline], files: list[Path]
) -> None:
    """Times every pipeline on about 20 of the images, and prints a table of medians."""
    cv2.setNumThreads(1)
    images = [media.read_image(file) for file in files[:: len(files) // 20 or 1]]
    if title == "surface":
        images = [media.resized(image, FRAME) for image in images]
    times = defaultdict(list)
    for _ in range(3):  # in turns, so that a slow spell of the machine hits all alike
        for name, pipeline in (ours | others).items():
            for image in images:
                start = time.process_time()
                pipeline(image)
                times[name].append(time.process_time() - start)
    medians = {name: np.median(samples) * 1000 for name, samples in times.items()}
    best = min(medians[name] for name in ours)
    print(f"\n| {title} | ms | Against our best |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} | {median / best:.1f}x |")


def _seam_detectors() -> dict[str, Pipeline]:
    return {f"crawler, {p}": SeamDetector(precision=p) for p in PRECISIONS}


def compare(folders: dict[str, Path]) -> None:
    """Times track, surface and xray, each on its folder. Absent peers are left out."""
    detectors = _load(["YOLO26n"]) if folders.keys() - {"track"} else {}
    for kind, folder in folders.items():
        files = media.files_in(folder, media.IMAGE_SUFFIXES)
        if kind == "track":
            race(kind, _seam_detectors(), _load(list(PEERS)[:-1]), files)
        else:
            ours = {f"crawler, {p}": open_inspector(kind, precision=p) for p in PRECISIONS}
            race(kind, {**ours}, detectors, files)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time our own variants of the seam network.")
    parser.add_argument("photos", type=Path, help="a folder of photos of seams")
    files = media.files_in(parser.parse_args().photos, media.IMAGE_SUFFIXES)
    designs = {name: row.architecture for name, row in ROWS.items()} | {"preset paper": PAPER}
    variants: dict[str, Pipeline] = {}
    for name, design in designs.items():
        variants |= exported(name, SeamNet(design), design.size)
    race("track", _seam_detectors(), variants, files)


if __name__ == "__main__":
    main()
