"""Opens a model with ONNX Runtime, in whichever precision is faster on this machine."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime

from weldcrawler.arrays import Floats, Image
from weldcrawler.errors import InputError, read_bytes

Precision = Literal["auto", "fp32", "int8"]
METADATA_KEY = "crawler"
METADATA_VERSION = 1
MAX_MODEL_MB = 500


def int8_twin(path: Path) -> Path:
    return path.with_suffix(".int8.onnx")


class Network:
    """One ONNX graph that takes a BGRA image and gives one array."""

    def __init__(self, path: Path, kind: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Spinning threads would take the control loop's core between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        content = read_bytes(path, MAX_MODEL_MB)
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no narrower base
            raise InputError(path, "not an ONNX model, or a damaged one") from None
        self.metadata = self._read_metadata(path, kind)
        _, height, width, _ = self._session.get_inputs()[0].shape
        if not isinstance(width, int):  # it takes any size, and its metadata gives a typical one
            typical = self.metadata.get("input", {})
            width, height = typical.get("width", 256), typical.get("height", 256)
        self.size: tuple[int, int] = width, height
        self._opened_with = path, kind, threads

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same file, and so has the same precision."""
        return Network, self._opened_with

    def _read_metadata(self, path: Path, kind: str) -> dict[str, Any]:
        try:
            text = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            metadata: dict[str, Any] = json.loads(text)
            version, actual = int(metadata["version"]), metadata["kind"]
        except (KeyError, TypeError, ValueError):
            raise InputError(path, "metadata: missing; make models with `crawler train`") from None
        if version > METADATA_VERSION:
            raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
        if actual != kind:
            raise InputError(path, f"kind: this is a {actual} model, not a {kind} model")
        return metadata

    def __call__(self, image: Image) -> Floats:
        output: Floats = self._session.run(None, {"image": image[None]})[0][0]
        return output

    def seconds(self) -> float:
        """The least CPU time of a few runs, which other work on the machine hardly disturbs."""
        image = np.zeros((*self.size[::-1], 4), np.uint8)
        times = []
        for _ in range(3):
            start = time.process_time()
            self(image)
            times.append(time.process_time() - start)
        return min(times)


def open_network(path: Path, kind: str, threads: int, precision: Precision) -> Network:
    """`path`, or the `.int8.onnx` file beside it: int8 is slower on some processors."""
    twin = int8_twin(path)
    if precision == "int8":
        return Network(twin, kind, threads)
    network = Network(path, kind, threads)
    if precision == "fp32" or not twin.exists():
        return network
    return min(network, Network(twin, kind, threads), key=Network.seconds)
