"""Opens a model with ONNX Runtime, in the precision that suits the processor's instructions."""

from __future__ import annotations

import contextlib
import functools
import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime

from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.core.errors import InputError, read_bytes

Precision = Literal["auto", "fp32", "int8"]
METADATA_KEY = "crawler"
METADATA_VERSION = 2
MAX_MODEL_MB = 500
CPU_INFO = Path("/proc/cpuinfo")
# Instructions that sum products of bytes, without which int8 can be slower than fp32.
# Linux's names are in lower case and NumPy's in upper.
DOT_PRODUCT_FEATURES = {"asimddp", "avx2", "ASIMDDP", "AVX2", "X86_V3"}


def int8_path(path: Path) -> Path:
    """The path of the quantized copy of a model."""
    return path.with_suffix(".int8.onnx")


@functools.cache
def processor_features() -> frozenset[str]:
    """The processor's instruction sets, from Linux or, on other systems, from NumPy."""
    with contextlib.suppress(OSError):
        return frozenset(CPU_INFO.read_text().split())
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return frozenset([*extensions.get("baseline", ()), *extensions.get("found", ())])


def model_file(path: Path, precision: Precision) -> Path:
    """The file that is opened for the model `path`: itself, or the `.int8.onnx` file beside it.

    `auto` takes the int8 file if there is one and the processor has dot-product instructions.
    """
    twin = int8_path(path)
    if precision == "auto":
        return twin if processor_features() & DOT_PRODUCT_FEATURES and twin.exists() else path
    return twin if precision == "int8" else path


class Network:
    """A model opened in ONNX Runtime, with its metadata. It maps one image to one array."""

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
            width = typical.get("width", 256)
            height = typical.get("height", 256)
        self.size: tuple[int, int] = width, height
        self.precision: str = self.metadata.get("precision", "fp32")
        self._opened_with = path, kind, threads

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as its path, so that another process opens the same file and precision."""
        return Network, self._opened_with

    def _read_metadata(self, path: Path, kind: str) -> dict[str, Any]:
        try:
            text = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            metadata: dict[str, Any] = json.loads(text)
            version = int(metadata["version"])
            actual = metadata["kind"]
        except (KeyError, TypeError, ValueError):
            raise InputError(path, "metadata: missing; make models with `crawler train`") from None
        if version > METADATA_VERSION:
            raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
        if actual != kind:
            raise InputError(path, f"kind: this is a {actual} model, not a {kind} model")
        return metadata

    def __call__(self, image: RawImage) -> FloatArray:
        output: FloatArray = self._session.run(None, {"image": image[None]})[0][0]
        return output


def open_network(path: Path, kind: str, threads: int, precision: Precision) -> Network:
    """Opens a model of this kind, or its int8 copy, as `precision` asks."""
    try:
        return Network(model_file(path, precision), kind, threads)
    except InputError:
        Network(path, kind, 1)  # a fault of the file that the user named is reported first
        raise
