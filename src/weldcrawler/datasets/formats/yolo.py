"""Reads YOLO data sets: label files, Ultralytics' data.yaml and Darknet's obj.data."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.datasets.formats.annotation import Annotation, Shape, as_points
from weldcrawler.datasets.formats.text import read_text
from weldcrawler.settings.schema import MAX_MB, read_yaml

USUAL_STEMS = "data", "dataset", "obj"
NAME_FILES = "classes.txt", "_darknet.labels"
_CONFIG_KEY = re.compile(rb"""(?im)(^|[{,])\W*(train|val|valid|names)["']?\s*[:=]""")

Configs = dict[Path, dict[str, Any]]


def read_annotation(file: Path) -> Annotation:
    """The boxes and polygons in a label file. Each shape's label is its class number, as text."""
    shapes = []
    for number, *coordinates in _read_rows(file):
        if len(coordinates) < 4 or len(coordinates) % 2:
            raise ValueError("a line is not `class x y width height`, nor a polygon")
        points = as_points(coordinates)
        if len(points) == 2:
            centre, sides = points
            shapes.append(Shape(number, [*(centre - sides / 2), *sides]))
        else:
            shapes.append(Shape(number, polygons=[points]))
    return Annotation(shapes, normalized=True)


def _read_rows(file: Path) -> list[list[str]]:
    """The fields of each line of a label file: a class, then coordinates."""
    # Between spaces or semicolons, a comma inside a number is a decimal comma.
    lines = [
        re.split(r",?[;\s]+|$", line.strip())[:-1]
        for line in read_text(file).splitlines()
        if line.strip(" \t,;")
    ]
    return [
        [n.replace(",", ".") for n in (line if line[1:] else line[0].split(",")) if n]
        for line in lines
    ]


def read_configs(files: list[Path]) -> Configs:
    """The fields of each data.yaml or obj.data among `files`, those with a usual name first."""
    found: Configs = {}
    for file in sorted(files, key=lambda file: file.stem.lower() not in USUAL_STEMS):
        suffix = file.suffix.lower()
        if suffix not in (".yaml", ".yml", ".data") or not 0 < file.stat().st_size <= MAX_MB * 1e6:
            continue
        if not _CONFIG_KEY.search(read_bytes(file, MAX_MB).replace(b"\0", b"")):
            continue  # another program's settings
        if suffix == ".data":
            fields = re.findall(r"(?m)^\s*(\w+)\s*=[ \t]*([^#\r\n]*)", read_text(file))
            found[file] = {key.lower(): value for key, value in fields if key.lower() != "names"}
        else:
            found[file] = read_yaml(file, literal=True)
    return found


def read_class_names(files: list[Path]) -> dict[Path, list[str]]:
    """The class names in YOLO's order, for each folder that has a file that lists them."""
    found: dict[Path, list[str]] = {}
    for file, fields in read_configs(files).items():
        names = fields.get("names")
        if names is None:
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
