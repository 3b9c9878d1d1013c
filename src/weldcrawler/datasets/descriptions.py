"""Reads what describes a YOLO data set: Ultralytics' data.yaml and Darknet's obj.data."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.datasets.text import read_text
from weldcrawler.settings.schema import MAX_MB, read_yaml

USUAL_STEMS = "data", "dataset", "obj"
NAME_FILES = "classes.txt", "_darknet.labels"
_DESCRIBES = re.compile(rb"""(?im)(^|[{,])\W*(train|val|valid|names)["']?\s*[:=]""")

Descriptions = dict[Path, dict[str, Any]]


def read_descriptions(files: list[Path]) -> Descriptions:
    """The fields of each such file. One with a usual name comes before the others."""
    found: Descriptions = {}
    for file in sorted(files, key=lambda file: file.stem.lower() not in USUAL_STEMS):
        suffix = file.suffix.lower()
        if suffix not in (".yaml", ".yml", ".data") or not 0 < file.stat().st_size <= MAX_MB * 1e6:
            continue
        if not _DESCRIBES.search(read_bytes(file, MAX_MB).replace(b"\0", b"")):
            continue  # another program's settings
        if suffix == ".data":
            fields = re.findall(r"(?m)^\s*(\w+)\s*=[ \t]*([^#\r\n]*)", read_text(file))
            found[file] = {key.lower(): value for key, value in fields if key.lower() != "names"}
        else:
            found[file] = read_yaml(file, literal=True)
    return found


def read_class_names(files: list[Path]) -> dict[Path, list[str]]:
    """The classes that YOLO labels number, for each folder that names them."""
    found: dict[Path, list[str]] = {}
    for file, fields in read_descriptions(files).items():
        if (names := fields.get("names")) is None:
            continue
        if isinstance(names, dict):
            numbered = {str(number).strip(): name for number, name in names.items()}
            names = [numbered.get(str(number)) for number in range(len(names))]
        if not isinstance(names, list) or None in names:
            raise InputError(file, "names: give a list, or number them from 0 with none left out")
        found.setdefault(file.parent, [str(name) for name in names])
    if found:
        return found
    for file in files:
        if file.name.lower() in NAME_FILES or file.suffix.lower() == ".names":
            lines = [line for line in read_text(file).splitlines() if line.strip()]
            found.setdefault(file.parent, lines)
    return found
