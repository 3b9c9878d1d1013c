"""What the record keeps of an inspector's result: the model that gave it, and its findings."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.inference import Precision, model_file
from weldcrawler.findings.attachment import defects_in
from weldcrawler.findings.pictures import closeup

CLOSEUP_SCALE = 3  # times the size of a defect's box


def fingerprint(file: Path) -> dict[str, str]:
    """A file's path and SHA-256. The hash is empty if the file cannot be read."""
    try:
        with file.open("rb") as content:
            return {"file": str(file), "sha256": hashlib.file_digest(content, "sha256").hexdigest()}
    except OSError:
        return {"file": str(file), "sha256": ""}


def model_used(model: Path, precision: Precision) -> dict[str, str]:
    """The file that is opened for a model on this processor, with its hash and its precision."""
    named_int8 = model.name.endswith(".int8.onnx")
    file = model if named_int8 else model_file(model, precision)
    return fingerprint(file) | {"precision": "int8" if named_int8 or file != model else "fp32"}


def findings_of(
    attachment: dict[str, Any], film: ImageBGR | None = None
) -> Iterator[dict[str, Any]]:
    """The rows of `findings` for a row of `attachments`.

    With the `film` that the boxes are on, each has a close-up as its picture.
    """
    for defect in defects_in(json.loads(attachment["result"])):
        width, length = sorted(mm / 1000 for mm in defect.get("size_mm", ())) or (None, None)
        yield {name: attachment[name] for name in ("t", "fixed", "u", "v", "method")} | {
            "labels": json.dumps({defect["label"]: defect["score"]}),
            "score": defect["score"],
            "merit": 0,
            "length": length,
            "width": width,
            "cut": False,
            "frames": 1,
            "picture": None if film is None else closeup(film, defect["box"], CLOSEUP_SCALE),
        }
