"""Reads a label file as text or as JSON, up to a limit of size."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError, read_bytes

MAX_LABEL_MB = 200


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_bytes(file, MAX_LABEL_MB))
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"not valid JSON: {error}") from None


def read_text(file: Path) -> str:
    content = read_bytes(file, MAX_LABEL_MB) if file.stat().st_size else b""
    try:
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeDecodeError:
        raise InputError(file, "not text in UTF-8 or UTF-16") from None
