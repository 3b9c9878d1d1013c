"""Results that are about one place on a weld: a radiograph's, a scan's or a thermal video's."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weldcrawler.core.arrays import Image
from weldcrawler.core.inference import Precision, model_file
from weldcrawler.core.states import Verdict
from weldcrawler.findings.pictures import closeup


def fingerprint(file: Path) -> dict[str, str]:
    """Names a model or an attachment beyond doubt. The hash is empty if it cannot be read."""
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


def findings_of(attachment: dict[str, Any], film: Image | None = None) -> Iterator[dict[str, Any]]:
    """Rows of `findings` for one of `attachments`: each defect, or else a rejection.

    With the `film` that the boxes are on, each has a picture.
    """
    result = json.loads(attachment["result"])
    defects = [found for found in result["indications"] if found["defect"]]
    if result["verdict"] == Verdict.REJECT and not defects:
        defects = [{"label": "rejected", "score": 1.0}]
    for defect in defects:
        width, length = sorted(mm / 1000 for mm in defect.get("size_mm", ())) or (None, None)
        yield {name: attachment[name] for name in ("t", "fixed", "u", "v", "method")} | {
            "labels": json.dumps({defect["label"]: defect["score"]}),
            "score": defect["score"],
            "merit": 0,
            "length": length,
            "width": width,
            "cut": False,
            "frames": 1,
            "picture": None if film is None else closeup(film, defect["box"], 3),
        }
