"""The map's welds with their names, and distances along them from the datum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.polylines import distances
from weldcrawler.core.seam_map import Weld
from weldcrawler.findings.neighbours import least, near
from weldcrawler.settings.job import Job
from weldcrawler.settings.parameters.stages import Site

CHORD = 0.04  # m. Shorter ones would add the map's jitter to a weld's length
SQUARE = math.radians(5)  # a weld this near to level or plumb is measured as if it were
ABREAST = 0.1  # m within which welds count as in one row or column, for their numbers
NAME_REACH = 0.25  # m from a place in the job to the weld that it names


@dataclass(frozen=True)
class NamedWeld:
    name: str
    points: Floats  # in the order of rising distance
    distances: Floats
    closed: bool

    @property
    def length(self) -> float:
        return float(self.distances[-1] - self.distances[0])

    def at(self, distance: Any) -> Any:
        return np.interp(distance, self.distances, self.points)

    def direction(self, distance: Any) -> Any:
        return np.exp(1j * np.angle(self.at(distance + CHORD) - self.at(distance - CHORD)))


class Located(NamedTuple):
    weld: Floats  # indices; -1 where there is none
    distance: Floats
    offset: Floats  # from the weld, positive to the left of its direction


def resampled(points: Floats, step: float) -> Floats:
    along = distances(points)
    return np.interp(np.linspace(0, along[-1], math.ceil(along[-1] / step) + 1), along, points)


def _from_nearest(points: Floats, datum: complex) -> Floats:
    """A ring, anticlockwise from its point nearest to the datum."""
    ring = resampled(np.r_[points, points[:1]], CHORD / 10)[:-1]
    ring = ring if (ring.conj() * np.roll(ring, -1)).imag.sum() > 0 else ring[::-1]
    ring = np.roll(ring, -int(np.abs(ring - datum).argmin()))
    return resampled(np.r_[ring, ring[:1]], CHORD / 2)


def _measured(weld: Weld, datum: complex, site: Site) -> NamedWeld:
    """Named by its kind only: V, H, or R for a ring that does not go round the shell."""
    points = resampled(weld.points, CHORD)
    middle, chord = points.mean(), points[-1] - points[0]
    datum = middle + site.nearest(datum - middle)
    girth = weld.closed and 0 < site.diameter < abs(chord)
    if (weld.closed and not girth) or abs(chord) < CHORD / 10:
        points = _from_nearest(points, datum)
        return NamedWeld("R", points, distances(points), True)
    axis = 1j if abs(chord.imag) > abs(chord.real) else 1
    if (chord / axis).real < 0:
        points, chord = points[::-1], -chord
    way = axis if abs(np.angle(chord / axis)) < SQUARE else chord / abs(chord)
    ahead, along = ((points - datum) / way).real, distances(points)
    zero = np.interp(0, np.maximum.accumulate(ahead), along)
    zero -= max(ahead[0], 0) + min(ahead.max(), 0)
    if girth:
        cut, turn = np.interp(zero, along, points), math.pi * site.diameter
        after, before = points[along > zero], points[1:][along[1:] < zero]
        points = np.r_[cut, after, before + turn, cut + turn]
        points = points[np.r_[np.abs(np.diff(points)) > 1e-6, True]]
        return NamedWeld("H", points, distances(points), True)
    return NamedWeld("V" if axis == 1j else "H", points, along - zero, False)


def _in_order(welds: list[NamedWeld], middles: Floats) -> list[NamedWeld]:
    """Vertical welds from left to right and the others upwards, whichever was found first."""
    u, v = middles.real, middles.imag
    first, second = (u, v) if welds[0].name == "V" else (v, u)
    order = first.argsort()
    rows = np.r_[0, np.cumsum(np.diff(first[order]) > ABREAST)]
    return [welds[n] for n in order[np.lexsort((second[order], rows))]]


class WeldLayout:
    def __init__(self, welds: list[Weld], site: Site, job: Job, start: complex) -> None:
        self.site = site
        self.datum = complex(job.datum.u, job.datum.v) if job.datum else start
        real = [weld for weld in welds if distances(weld.points)[-1] > CHORD / 4]
        measured = [_measured(weld, self.datum, site) for weld in real]
        self._girded = any(weld.closed and weld.name == "H" for weld in measured)
        self.welds: list[NamedWeld] = []
        for kind in sorted({weld.name for weld in measured}):
            some = [weld for weld in measured if weld.name == kind]
            self.welds += _in_order(
                some, self.from_datum(np.array([w.points.mean() for w in some]))
            )
        lines = [np.zeros((3, 0))] + [
            (w.points[:-1], np.diff(w.points), w.distances[:-1]) for w in self.welds
        ]
        self._starts, self._chords, self._distances = np.hstack(lines)
        self._owners = np.repeat(range(len(self.welds)), [len(w.points) - 1 for w in self.welds])
        self.unused_names: list[str] = []  # the job's, that have no weld of their own
        self._name(job)

    def from_datum(self, places: Any) -> Any:
        """The short way round a shell, unless a girth seam counts all the way to the right."""
        half = (math.pi * self.site.diameter / 2 - ABREAST) * self._girded
        return self.site.nearest(places - self.datum - half) + half

    def _name(self, job: Job) -> None:
        places = np.array([complex(named.u, named.v) for named in job.welds])
        found = self.locate(places, NAME_REACH)
        given: dict[int, str] = {}
        for n in np.abs(found.offset).argsort(kind="stable"):
            weld, name = found.weld[n], job.welds[n].name.strip()
            if weld < 0 or weld in given or name in given.values():
                self.unused_names.append(name)
            elif name:
                given[weld] = name
        taken = {named.name.strip() for named in job.welds}
        numbers = {kind: count(1) for kind in "HRV"}
        for n, weld in enumerate(self.welds):
            name = given.get(n)
            while name is None or (n not in given and name in taken):
                name = f"{weld.name}{next(numbers[weld.name])}"
            self.welds[n] = replace(weld, name=name)

    def locate(self, places: Floats, reach: float) -> Located:
        """Each place's nearest weld within reach, and its foot on it."""
        found = Located(np.full(len(places), -1), *np.full((2, len(places)), np.inf))
        one, line = near(places, self._starts + self._chords / 2, reach + CHORD / 2, self.site)
        chords = self._chords[line]
        relative = self.site.nearest(places[one] - self._starts[line]) / chords
        share = relative.real.clip(0, 1)
        away = np.abs((relative - share) * chords)
        best = least(one, away)
        best = best[away[best] <= reach]
        found.weld[one[best]] = self._owners[line[best]]
        found.distance[one[best]] = (self._distances[line].real + share * np.abs(chords))[best]
        found.offset[one[best]] = np.copysign(away, relative.imag)[best]
        return found
