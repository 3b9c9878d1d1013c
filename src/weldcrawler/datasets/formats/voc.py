"""Reads the boxes in Pascal VOC's XML files."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.datasets.formats.annotation import Annotation, Shape, stated_size
from weldcrawler.datasets.formats.text import MAX_LABEL_MB


def read_annotation(file: Path) -> Annotation:
    try:
        root = ElementTree.fromstring(read_bytes(file, MAX_LABEL_MB).lstrip())
    except (ParseError, LookupError) as error:
        raise InputError(file, f"not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.lower()
    if root.tag != "annotation":
        raise ValueError("it is not a Pascal VOC annotation")
    shapes = [_shape(item) for item in root.findall("object")]
    height, width = (
        root.findtext(f"size/{side}", "").strip().replace(",", ".") for side in ("height", "width")
    )
    return Annotation(shapes, stated_size(height, width))


def _shape(item: Element) -> Shape:
    name = _required_text(item, "name")
    x1, y1, x2, y2 = (
        float(_required_text(item, f"bndbox/{side}").replace(",", "."))
        for side in ("xmin", "ymin", "xmax", "ymax")
    )
    return Shape(name, [min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1)])


def _required_text(parent: Element, path: str) -> str:
    text = parent.findtext(path, "").strip()
    if not text:
        raise KeyError(path)
    return text
