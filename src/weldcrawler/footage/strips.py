"""Cuts a weld's views into strips, as if a robot had driven straight along it."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core import media, polylines
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.weld_strip import COARSEST_RESOLUTION, PIXEL_SIZE, WeldStrip
from weldcrawler.findings.camera_coverage import HALF_WIDTH
from weldcrawler.findings.footprint import RECTANGLE
from weldcrawler.footage.blur import blur_of
from weldcrawler.footage.parallel import in_parallel
from weldcrawler.footage.weld_path import WeldPath, WeldView
from weldcrawler.perception.bead_tracing import Bead
from weldcrawler.perception.frame_quality import is_blurred
from weldcrawler.perception.strip_cutter import at_strip_scale, cut_strip

MAX_LENGTH = 0.24  # m of bead in one strip, since the record and the report expect no more
HALF_VIEW = 0.04  # m to each side of the weld, that count as in view


class Piece(NamedTuple):
    """A stretch of weld in one picture, with its strip or the reason why it has none."""

    start: float  # distances along the weld
    end: float
    strip: WeldStrip | None = None  # its centreline is those distances
    fault: FrameFault | None = None

    @property
    def outline(self) -> Polyline:
        along = self.start + (self.end - self.start) * (RECTANGLE.real + 1) / 2
        return along + 1j * HALF_VIEW * RECTANGLE.imag


def _parts(bead: Bead) -> Iterator[tuple[Bead, float]]:
    """The bead in parts that each fit a strip, with the distance of each one's middle."""
    line = bead.centerline if bead.centerline[-1].real > 0 else bead.centerline[::-1]
    along = polylines.arc_lengths(line)
    foot = polylines.project(line, 0j)
    edges = np.linspace(0, along[-1], math.ceil(along[-1] / MAX_LENGTH) + 1)
    for start, end in itertools.pairwise(edges):
        points = np.interp(np.linspace(start, end, 21), along, line)
        yield Bead(points, bead.width), (start + end) / 2 - foot.along + foot.place.real


def _pieces(seen: WeldView) -> Iterator[Piece]:
    if seen.view.spacing > COARSEST_RESOLUTION:
        yield from _without_strips(*seen.extent, FrameFault.COARSE)
        return
    image = seen.keyframe.picture.image.read()
    if seen.bead is None:
        blurred = is_blurred(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        yield from _without_strips(*seen.extent, FrameFault.BLURRED if blurred else None)
        return
    scaled = at_strip_scale(image, seen.view, seen.view.spacing)
    for part, middle in _parts(seen.bead):
        strip = cut_strip(*scaled, part, HALF_WIDTH)
        if strip is None:
            yield from _without_strips(*seen.extent, FrameFault.CROPPED)
            continue
        start = seen.distance + middle - strip.locate(part.centerline[10:11])[0].real
        end = start + strip.length
        grey = cv2.cvtColor(media.decode_picture(strip.jpeg), cv2.COLOR_BGR2GRAY)
        resolution = max(strip.resolution, blur_of(grey) * PIXEL_SIZE)
        if resolution > COARSEST_RESOLUTION:
            yield Piece(start, end, None, FrameFault.BLURRED)
        else:
            line = np.array([start, end], complex)
            yield Piece(start, end, replace(strip, centerline=line, resolution=resolution))


def _without_strips(start: float, end: float, fault: FrameFault | None) -> Iterator[Piece]:
    edges = np.linspace(start, end, min(math.ceil((end - start) / MAX_LENGTH), 20) + 1)
    return (Piece(*ends, None, fault) for ends in itertools.pairwise(edges.tolist()))


def pieces_along(path: WeldPath) -> Iterator[Piece]:
    """The pieces of all views, in about the order of their middles."""
    waiting: list[tuple[float, int, Piece]] = []
    numbers = itertools.count()
    cut = in_parallel(lambda seen: [*_pieces(seen)], path.views)
    for seen, pieces in zip(path.views, cut, strict=True):
        while waiting and waiting[0][0] < seen.extent[0]:
            yield heapq.heappop(waiting)[2]
        for piece in pieces:
            heapq.heappush(waiting, ((piece.start + piece.end) / 2, next(numbers), piece))
    yield from (piece for _, _, piece in sorted(waiting))
