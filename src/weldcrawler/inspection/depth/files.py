"""Reads depth images and point clouds."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.errors import InputError, library_errors
from weldcrawler.inspection.depth import text
from weldcrawler.inspection.depth.scan import MAX_POINTS, Scan
from weldcrawler.inspection.depth.units import stated_unit

SUFFIXES = {".png", ".tif", ".tiff", ".npy", ".pcd", ".ply", ".xyz", ".csv", ".tsv", ".txt", ".asc"}


def _header(content: bytes, source: str | Path, count: str) -> str:
    """A cloud's text header, once the number of points after `count` has been checked."""
    header = re.split(rb"end_header|\nDATA ", content[:4000])[0].decode(errors="replace")
    found = re.search(rf"{count} (\d+)", header)
    if found and int(found[1]) > MAX_POINTS:
        raise InputError(source, f"larger than the limit of {MAX_POINTS} points")
    return header


def _read_pcd(content: bytes, source: str | Path) -> Scan:
    from pypcd4 import PointCloud

    header = _header(content, source, "POINTS")
    cloud = PointCloud.from_fileobj(io.BytesIO(content))
    points = np.column_stack([cloud.pc_data[axis] for axis in "xyz"])
    if len(points) < cloud.metadata.points:
        raise InputError(source, f"cut short after {len(points)} of {cloud.metadata.points} points")
    outward = None
    sensor = cloud.metadata.viewpoint[:3]
    if any(sensor):  # the origin is what is written for "unknown"
        outward = tuple(sensor - np.nanmedian(points[:: len(points) // 2000 + 1], 0))
    return Scan(points, units=stated_unit(header), outward=outward)


def _read_ply(content: bytes, source: str | Path) -> Scan:
    from trimesh.exchange.ply import load_ply

    header = _header(content, source, "element vertex")
    points = np.asarray(load_ply(io.BytesIO(content), skip_materials=True)["vertices"], float)
    if f"element vertex {len(points)}" not in header:
        raise InputError(source, f"cut short after {len(points)} points")
    return Scan(points, units=stated_unit(header))


def _read_image(content: bytes, source: str | Path) -> Scan:
    image = media.decode(content, source, colour=False)
    if image.dtype == np.uint8:
        raise InputError(source, "8 bits are too few for depth; save it with 16, or as floats")
    return Scan(image)


def decode(content: bytes, source: str | Path) -> Scan:
    """Reads a scan from a file's bytes, which tell its format."""
    if content.startswith((b"\x89PNG", b"II*", b"MM\0", b"\xff\xd8")):
        return _read_image(content, source)
    with library_errors(source):
        if content.startswith(b"\x93NUMPY"):
            return Scan(np.load(io.BytesIO(content)))
        if content[:3].lower() == b"ply":
            return _read_ply(content, source)
        if re.search(rb"^FIELDS ", content[:1000], re.MULTILINE):
            return _read_pcd(content, source)
    return text.decode(content, source)
