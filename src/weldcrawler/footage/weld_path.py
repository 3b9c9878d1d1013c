"""Finds the weld in a clip's keyframes, and how far along it each of them is."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.arrays import ImageBGR
from weldcrawler.findings.footage import NOMINAL_BEAD_WIDTH
from weldcrawler.footage.clips import Clip
from weldcrawler.footage.focal_length import focal_length
from weldcrawler.footage.keyframes import Keyframe, Track, neighbours
from weldcrawler.footage.parallel import in_parallel
from weldcrawler.footage.plane import PlaneView, lay_out
from weldcrawler.perception.bead_tracing import Bead
from weldcrawler.perception.detector import Detection

MIN_TRAVEL = 0.4  # frames that the camera must move, for its path to show the weld's direction
MIN_COSINE = 0.6  # between a bead and that path; a bead across it is another weld's
MIN_GAP = 0.04  # m that is left between two tracks, so that their flaws are never joined

BeadFinder = Callable[[ImageBGR], Detection | None]


class Scale(NamedTuple):
    """What the user knows of the pictures' size, in metres."""

    spacing: float | None = None  # of the pixels in the first frame
    bead_width: float | None = None


class WeldView(NamedTuple):
    """A keyframe's picture on the weld. Its place 0 is at `distance`, and +x is along the weld."""

    keyframe: Keyframe
    view: PlaneView
    bead: Bead | None
    distance: float

    def moved(self, factor: complex) -> WeldView:
        """With its own places multiplied by `factor`."""
        bead = self.bead and Bead(self.bead.centerline * factor, self.bead.width * abs(factor))
        return self._replace(view=self.view.moved(factor), bead=bead)

    @property
    def extent(self) -> tuple[float, float]:
        """The distances between which it shows the weld."""
        along = np.linspace(-1, 1, 401) * np.abs(self.view.border).max()
        shown = np.r_[0, along[self.view.shows(along + 0j)]]
        return self.distance + shown.min(), self.distance + shown.max()


@dataclass
class WeldPath:
    """The views along one weld, by rising distance."""

    views: list[WeldView]
    gaps: list[tuple[float, float]] = field(default_factory=list)  # their lengths are guesses

    @property
    def extent(self) -> tuple[float, float]:
        extents = np.array([view.extent for view in self.views])
        return float(extents.min()), float(extents.max())

    @property
    def has_bead(self) -> bool:
        return any(view.bead for view in self.views)


def _bead(detection: Detection | None, view: PlaneView) -> Bead | None:
    if detection is None:
        return None
    centerline = view.on_wall(detection.centerline)
    one, other = view.on_wall(detection.chords).reshape(-1, 2).T
    widths = np.abs(other - one)
    away = np.abs((one + other)[:, None] / 2 - centerline).min(1)
    own = away < np.maximum(widths / 2, np.abs(np.diff(centerline)).max())
    return Bead(centerline, float(np.median(widths[own]))) if own.any() else None


def _beads(views: dict[Keyframe, PlaneView], find_bead: BeadFinder) -> dict[Keyframe, Bead]:
    """A weld shows in several keyframes in a row, and a likeness of one seldom does."""

    def bead_in(keyframe: Keyframe) -> Bead | None:
        return _bead(find_bead(keyframe.picture.image.read()), views[keyframe])

    found = dict(zip(views, in_parallel(bead_in, views), strict=True))

    def is_borne_out(keyframe: Keyframe) -> bool:
        seen = [bool(found[other]) for other, _ in neighbours(keyframe, 2)]
        return 2 * sum(seen) >= len(seen)

    return {each: bead for each, bead in found.items() if bead and is_borne_out(each)}


def _travel(keyframe: Keyframe, views: dict[Keyframe, PlaneView]) -> complex:
    """The direction of the camera's path near a keyframe, either way; 0 if it hardly moved."""
    near = [keyframe, *(other for other, _ in neighbours(keyframe, 3))]
    middles = np.array([views[each].middle for each in near])
    longest = max((middles[:, None] - middles).ravel(), key=abs)
    frame = np.abs(views[keyframe].border - views[keyframe].middle).min() * 2
    return polylines.unit(longest) if abs(longest) > MIN_TRAVEL * frame else 0j


def _along_weld(track: Track, focal: float, find_bead: BeadFinder) -> list[WeldView]:
    """A track's views in the order of its keyframes. The unit is a pixel of its first shot."""
    views = lay_out(track, focal)
    beads = _beads(views, find_bead)
    anchors: dict[Keyframe, polylines.Projection] = {}  # on the weld, abreast of each middle
    found = []
    for keyframe, view in views.items():
        bead = beads.get(keyframe)
        before = anchors[keyframe.parent] if keyframe.parent else None
        travel = _travel(keyframe, views)
        place = view.middle
        direction = travel or (before.direction if before else 1)
        if bead:
            heading = polylines.unit(bead.centerline[-1] - bead.centerline[0])
            if travel and abs((heading / travel).real) < MIN_COSINE:
                bead = None
            else:
                direction = heading
                foot = polylines.project(bead.centerline, place).place
                place += 1j * heading * ((foot - place) / heading).imag
        before = before or polylines.Projection(0, 0j, direction)
        direction *= 1 if (direction / before.direction).real >= 0 else -1
        step = (place - before.place) / polylines.unit(direction + before.direction)
        anchors[keyframe] = polylines.Projection(before.along + step.real, place, direction)
        centred = bead and bead._replace(centerline=bead.centerline - place)
        shifted = WeldView(keyframe, view.moved(1, -place), centred, anchors[keyframe].along)
        found.append(shifted.moved(1 / direction))
    furthest = max((view.distance for view in found), key=abs)
    return found if furthest >= 0 else _scaled(found, -1)


def _scaled(views: list[WeldView], factor: float, offset: float = 0) -> list[WeldView]:
    return [each.moved(factor)._replace(distance=each.distance * factor + offset) for each in views]


def _in_metres(tracks: list[list[WeldView]], scale: Scale) -> list[list[WeldView]]:
    """With a spacing, or with no bead to go by, a track starts as near as the last one ended."""
    bead_width = scale.bead_width or NOMINAL_BEAD_WIDTH
    widths = [[view.bead.width for view in views if view.bead] for views in tracks]
    by_bead = [bead_width / median(each) if each else 0.0 for each in widths]
    spacing = scale.spacing or next(filter(None, by_bead))
    scaled = []
    for views, own in zip(tracks, by_bead, strict=True):
        scaled.append(_scaled(views, spacing if scale.spacing else own or spacing))
        spacing = scaled[-1][-1].view.spacing
    return scaled


def _joined(tracks: list[Track], views: list[list[WeldView]]) -> WeldPath:
    """One weld from a video's tracks. Between them, the camera is taken to have kept its speed."""
    path = WeldPath(views[0])
    for (before, track), own in zip(itertools.pairwise(tracks), views[1:], strict=True):
        reached = max(view.distance for view in path.views)
        speed = reached / max(before.until - tracks[0].keyframes[0].seconds, 1)
        end = path.extent[1]
        start = WeldPath(own).extent[0]
        guessed = reached + speed * (track.keyframes[0].seconds - before.until)
        offset = max(guessed, end + MIN_GAP - start)
        path.gaps.append((end, start + offset))
        path.views += _scaled(own, 1, offset)
    return path


def weld_paths(clip: Clip, find_bead: BeadFinder, scale: Scale) -> list[WeldPath]:
    """A video's weld, or one for each row of photos that overlap. Some may have no bead."""
    focal = focal_length(clip.tracks)
    tracks = [_along_weld(track, focal, find_bead) for track in clip.tracks]
    if not any(view.bead for views in tracks for view in views):
        return []
    tracks = _in_metres(tracks, scale)
    paths = [*map(WeldPath, tracks)] if clip.photos else [_joined(clip.tracks, tracks)]
    for path in paths:
        path.views.sort(key=lambda view: view.distance)
    return paths
