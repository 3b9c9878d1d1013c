"""Reads depth images and point clouds."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np

from weldcrawler import media, tabular
from weldcrawler.errors import InputError, library_errors
from weldcrawler.inspection.depth.scan import MAX_POINTS, UNITS, Scan

SUFFIXES = {".png", ".tif", ".tiff", ".npy", ".pcd", ".ply", ".xyz", ".csv", ".txt"}
_UNIT = "|".join(UNITS)


def _header(content: bytes, source: str | Path, count: str) -> str:
    header = re.split(rb"end_header|\nDATA ", content[:4000])[0].decode(errors="replace")
    if (found := re.search(rf"{count} (\d+)", header)) and int(found[1]) > MAX_POINTS:
        raise InputError(source, f"larger than the limit of {MAX_POINTS} points")
    return header


def _stated_unit(header: str) -> str | None:
    found = re.search(rf"\bunits?\W+({_UNIT})\b", header, re.IGNORECASE)
    return found[1].lower() if found else None


def _pcd(content: bytes, source: str | Path) -> Scan:
    from pypcd4 import PointCloud

    header = _header(content, source, "POINTS")
    cloud = PointCloud.from_fileobj(io.BytesIO(content))
    points = np.column_stack([cloud.pc_data[axis] for axis in "xyz"])
    if len(points) < cloud.metadata.points:
        raise InputError(source, f"cut short after {len(points)} of {cloud.metadata.points} points")
    outward = None
    if any(sensor := cloud.metadata.viewpoint[:3]):  # the origin is what is written for "unknown"
        outward = tuple(sensor - np.nanmedian(points[:: len(points) // 2000 + 1], 0))
    return Scan(points, units=_stated_unit(header), outward=outward)


def _ply(content: bytes, source: str | Path) -> Scan:
    from trimesh.exchange.ply import load_ply

    header = _header(content, source, "element vertex")
    points = np.asarray(load_ply(io.BytesIO(content), skip_materials=True)["vertices"], float)
    if f"element vertex {len(points)}" not in header:
        raise InputError(source, f"cut short after {len(points)} points")
    return Scan(points, units=_stated_unit(header))


def _table(content: bytes, source: str | Path) -> Scan:
    names, table = tabular.numbers(content, source, 3)
    axes, units = {}, set()
    for index, name in enumerate(names):
        if found := re.fullmatch(rf"\W*([xyz])(?:[\W_]+({_UNIT})\W*)?", name.lower()):
            axes[found[1]] = index
            units.add(found[2])
    if len(units) > 1:
        raise InputError(source, "x, y and z are in different units")
    if len(axes) == 3:
        return Scan(table[:, [axes[axis] for axis in "xyz"]], units=units.pop())
    if table.shape[1] > 16:  # a depth image, row by row
        return Scan(table)
    if table.shape[1] > 3 and (np.diff(table[:100, 0]) == 1).all():
        raise InputError(source, "its first column counts the rows; name the columns x, y and z")
    return Scan(table[:, :3])


def _image(content: bytes, source: str | Path) -> Scan:
    image = media.decode(content, source, colour=False)
    if image.dtype == np.uint8:
        raise InputError(source, "8 bits are too few for depth; save it with 16, or as floats")
    return Scan(image)


def decode(content: bytes, source: str | Path) -> Scan:
    if content.startswith((b"\x89PNG", b"II*", b"MM\0", b"\xff\xd8")):
        return _image(content, source)
    with library_errors(source):
        if content.startswith(b"\x93NUMPY"):
            return Scan(np.load(io.BytesIO(content)))
        if content[:3].lower() == b"ply":
            return _ply(content, source)
        if re.search(rb"^FIELDS ", content[:1000], re.MULTILINE):
            return _pcd(content, source)
    return _table(content, source)
