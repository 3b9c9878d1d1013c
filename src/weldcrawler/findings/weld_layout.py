"""The map's welds with their names, and distances along them from the datum."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Points, Polyline
from weldcrawler.core.errors import InputError
from weldcrawler.core.polylines import arc_lengths
from weldcrawler.core.seam_map import Weld
from weldcrawler.findings.neighbours import argmin_by_group, pairs_within
from weldcrawler.settings.job import Job
from weldcrawler.settings.parameters.stages import Site

CHORD_LENGTH = 0.04  # m. Shorter chords would add the map's jitter to a weld's length.
AXIS_TOLERANCE = math.radians(5)  # a weld this near to level or plumb is measured as if it were
ROW_TOLERANCE = 0.1  # m within which welds count as in one row or column, for their numbers
MAX_NAME_DISTANCE = 0.25  # m from a place in the job to the weld that it names
MAX_WELD_OFFSET = 0.06  # m from a weld within which a finding or an attachment belongs to it
MAX_LISTED_WELDS = 20  # in an error message
ANCHORS = np.array([0.23, 0.52, 0.81])  # shares of a weld's length


class WeldKind(StrEnum):
    """How a weld runs. The value begins the name of a weld that the job does not name."""

    HORIZONTAL = "H"
    RING = "R"  # closed, but not round the shell
    VERTICAL = "V"


@dataclass(frozen=True)
class NamedWeld:
    """A weld of the map, with the distance from the datum at each of its points."""

    kind: WeldKind
    points: Polyline  # in the order of rising distance
    distances: FloatArray
    closed: bool
    name: str = ""

    @property
    def length(self) -> float:
        return float(self.distances[-1] - self.distances[0])

    @property
    def anchors(self) -> Points:
        """Places by which to know it again, as names change with the job and the map."""
        return self.at(self.distances[0] + ANCHORS * self.length)

    def at(self, distance: Any) -> Any:
        """The place at a distance along the weld, or at each of an array of them."""
        return np.interp(distance, self.distances, self.points)

    def direction(self, distance: Any) -> Any:
        """The unit direction of rising distance there."""
        chord = self.at(distance + CHORD_LENGTH) - self.at(distance - CHORD_LENGTH)
        return np.exp(1j * np.angle(chord))

    def beside(self, distance: Any, offset: Any) -> Any:
        """The place `offset` to the left of a distance. Past its ends, it runs straight on."""
        on_weld = np.clip(distance, *self.distances[[0, -1]])
        return self.at(on_weld) + self.direction(on_weld) * (distance - on_weld + 1j * offset)

    def between(self, start: float, end: float) -> float:
        """The signed length from one distance to another, the short way round a closed weld."""
        step = end - start
        return step - round(step / self.length) * self.length if self.closed else step


class WeldPositions(NamedTuple):
    """For each of some places, its nearest weld and its position against that weld."""

    weld: IntArray  # indices into `WeldLayout.welds`; -1 where there is none
    distance: FloatArray
    offset: FloatArray  # from the weld, positive to the left of its direction


def resampled(points: Polyline, step: float) -> Polyline:
    """The same line through evenly spaced points, at most `step` apart."""
    along = arc_lengths(points)
    return np.interp(np.linspace(0, along[-1], math.ceil(along[-1] / step) + 1), along, points)


def _ring(points: Polyline, datum: complex) -> NamedWeld:
    """A ring, measured anticlockwise from its point nearest to the datum."""
    ring = resampled(np.r_[points, points[:1]], CHORD_LENGTH / 10)[:-1]
    anticlockwise = (ring.conj() * np.roll(ring, -1)).imag.sum() > 0
    if not anticlockwise:
        ring = ring[::-1]
    ring = np.roll(ring, -int(np.abs(ring - datum).argmin()))
    ring = resampled(np.r_[ring, ring[:1]], CHORD_LENGTH / 2)
    return NamedWeld(WeldKind.RING, ring, arc_lengths(ring), closed=True)


def _girth_seam(points: Polyline, zero: float, site: Site) -> NamedWeld:
    """A seam round the shell, measured to the right from `zero` metres along its points."""
    along = arc_lengths(points)
    start = np.interp(zero, along, points)
    circumference = math.pi * site.diameter
    after = points[along > zero]
    before = points[1:][along[1:] < zero]
    points = np.r_[start, after, before + circumference, start + circumference]
    points = points[np.r_[np.abs(np.diff(points)) > 1e-6, True]]
    return NamedWeld(WeldKind.HORIZONTAL, points, arc_lengths(points), closed=True)


def _measure(weld: Weld, datum: complex, site: Site) -> NamedWeld:
    """A weld with its distances, which are 0 abreast of the datum. It has no name yet."""
    points = resampled(weld.points, CHORD_LENGTH)
    middle = points.mean()
    chord = points[-1] - points[0]
    datum = middle + site.wrap_offset(datum - middle)
    is_girth_seam = weld.closed and 0 < site.diameter < abs(chord)
    if (weld.closed and not is_girth_seam) or abs(chord) < CHORD_LENGTH / 10:
        return _ring(points, datum)
    vertical = abs(chord.imag) > abs(chord.real)
    axis = 1j if vertical else 1
    if (chord / axis).real < 0:
        points = points[::-1]
        chord = -chord
    direction = axis if abs(np.angle(chord / axis)) < AXIS_TOLERANCE else chord / abs(chord)
    past_datum = ((points - datum) / direction).real
    along = arc_lengths(points)
    zero = np.interp(0, np.maximum.accumulate(past_datum), along)
    zero -= max(past_datum[0], 0) + min(past_datum.max(), 0)  # the datum may be beyond either end
    if is_girth_seam:
        return _girth_seam(points, zero, site)
    kind = WeldKind.VERTICAL if vertical else WeldKind.HORIZONTAL
    return NamedWeld(kind, points, along - zero, closed=False)


def _in_numbering_order(welds: list[NamedWeld], middles: Points) -> list[NamedWeld]:
    """Sorts welds of one kind: vertical ones from left to right, and the others upwards."""
    vertical = welds[0].kind == WeldKind.VERTICAL
    primary = middles.real if vertical else middles.imag
    secondary = middles.imag if vertical else middles.real
    order = primary.argsort()
    rows = np.r_[0, np.cumsum(np.diff(primary[order]) > ROW_TOLERANCE)]
    return [welds[n] for n in order[np.lexsort((secondary[order], rows))]]


class WeldLayout:
    """The datum and the named welds of a run. It locates places of the map on those welds."""

    def __init__(self, welds: list[Weld], site: Site, job: Job, start: complex) -> None:
        self.site = site
        self.datum = complex(job.datum.u, job.datum.v) if job.datum else start
        long_enough = [weld for weld in welds if arc_lengths(weld.points)[-1] > CHORD_LENGTH / 4]
        measured = [_measure(weld, self.datum, site) for weld in long_enough]
        self._has_girth_seam = any(w.closed and w.kind == WeldKind.HORIZONTAL for w in measured)
        self.welds: list[NamedWeld] = []
        for kind in sorted({weld.kind for weld in measured}):
            of_kind = [weld for weld in measured if weld.kind == kind]
            middles = self.from_datum(np.array([weld.points.mean() for weld in of_kind]))
            self.welds += _in_numbering_order(of_kind, middles)

        # The chords of all welds in one row: start, vector, distance at the start, and weld.
        self._starts = np.concatenate([[], *(weld.points[:-1] for weld in self.welds)])
        self._chords = np.concatenate([[], *(np.diff(weld.points) for weld in self.welds)])
        self._distances = np.concatenate([[], *(weld.distances[:-1] for weld in self.welds)])
        self._owners = np.repeat(range(len(self.welds)), [len(w.points) - 1 for w in self.welds])

        self.unused_names: list[str] = []  # the job's, that have no weld of their own
        self._name_welds(job)

    def from_datum(self, places: Any) -> Any:
        """The offset of a place, or of each of an array of them, from the datum.

        It goes the short way round a shell, unless a girth seam counts all the way to the right.
        """
        half = math.pi * self.site.diameter / 2 - ROW_TOLERANCE if self._has_girth_seam else 0.0
        return self.site.wrap_offset(places - self.datum - half) + half

    def lines_from_datum(self, points: Polyline) -> list[Polyline]:
        """A line as maps draw it: from the datum, and in parts if it leaves a shell on one side."""
        shown = self.from_datum(points)
        wraps = np.flatnonzero(np.abs(np.diff(shown) - np.diff(points)) > 0.01) + 1
        return np.split(shown, wraps)

    def name_of(self, weld: int) -> str:
        """The name for an index that `locate` gave; empty if that is no weld's."""
        return self.welds[weld].name if weld >= 0 else ""

    def named(self, name: str) -> NamedWeld:
        """The weld of this name. Raises InputError if there is none."""
        for weld in self.welds:
            if weld.name == name:
                return weld
        known = ", ".join(weld.name for weld in self.welds[:MAX_LISTED_WELDS]) or "none"
        more = " and more" if self.welds[MAX_LISTED_WELDS:] else ""
        raise InputError("weld", f"the run has no weld {name!r}; it has {known}{more}")

    def locate(self, places: Points, max_offset: float) -> WeldPositions:
        """Each place's nearest weld within `max_offset`, and its position against that weld."""
        size = len(places)
        found = WeldPositions(np.full(size, -1), np.full(size, np.inf), np.full(size, np.inf))
        middles = self._starts + self._chords / 2
        place, chord = pairs_within(places, middles, max_offset + CHORD_LENGTH / 2, self.site)
        vectors = self._chords[chord]
        relative = self.site.wrap_offset(places[place] - self._starts[chord]) / vectors
        share = relative.real.clip(0, 1)
        away = np.abs((relative - share) * vectors)
        best = argmin_by_group(place, away)
        best = best[away[best] <= max_offset]
        found.weld[place[best]] = self._owners[chord[best]]
        found.distance[place[best]] = (self._distances[chord] + share * np.abs(vectors))[best]
        found.offset[place[best]] = np.copysign(away, relative.imag)[best]
        return found

    def welds_through(self, anchors: Points, max_offset: float) -> list[str]:
        """For each weld's anchors in turn, the name of the weld that has most of them, or ""."""
        located = self.locate(anchors, max_offset).weld.reshape(-1, len(ANCHORS))
        votes = (Counter(n for n in welds if n >= 0) for welds in located.tolist())
        return [self.name_of(max(each, key=each.__getitem__, default=-1)) for each in votes]

    def _names_from_job(self, job: Job) -> dict[int, str]:
        """The job's name for each weld that has one. Of two names for a weld, the nearer wins."""
        places = np.array([complex(named.u, named.v) for named in job.welds])
        found = self.locate(places, MAX_NAME_DISTANCE)
        given: dict[int, str] = {}
        for n in np.abs(found.offset).argsort(kind="stable"):
            weld = found.weld[n]
            name = job.welds[n].name.strip()
            if weld < 0 or weld in given or name in given.values():
                self.unused_names.append(name)
            elif name:
                given[weld] = name
        return given

    def _name_welds(self, job: Job) -> None:
        """Welds that the job does not name are numbered, past any name that the job uses."""
        given = self._names_from_job(job)
        taken = {named.name.strip() for named in job.welds}
        numbers = {kind: count(1) for kind in WeldKind}
        for n, weld in enumerate(self.welds):
            numbered = (f"{weld.kind}{number}" for number in numbers[weld.kind])
            name = given.get(n) or next(name for name in numbered if name not in taken)
            self.welds[n] = replace(weld, name=name)
