"""Follows each indication from frame to frame, for as long as one pass has it in view."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.findings.footprint import FrameFootprint
from weldcrawler.findings.matching import LONG
from weldcrawler.findings.pictures import closeup
from weldcrawler.record.journal import Journal, Noted

LONGEST = 0.5  # m, after which a stretch is continued as another finding
STEP = 0.009  # m that a small one may seem to move from one frame to the next
TURN = math.radians(50)  # of the robot, which ends a pass
UNSEEN = 20.0  # s with no frame, which does so too
EDGE = 2  # pixels from the frame's border within which a box is cut by it
CONTEXT = 0.04  # m that its picture shows at the least


@dataclass(frozen=True)
class Sighting:
    label: str
    score: float
    box: Floats  # in pixels
    corners: Floats  # on the wall
    cut: bool
    flaw: float

    @classmethod
    def of(cls, indication: dict[str, Any], look: FrameFootprint) -> Sighting:
        x1, y1, x2, y2 = box = np.clip(indication["box"], 0, look.lens.size * 2)
        corners = look.on_wall(np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - 0.5)
        cut = min(x1, y1, *(look.lens.size - box[2:])) < EDGE
        flaw = look.flaws(box.reshape(2, 2).mean(0, keepdims=True))[0]
        return cls(indication["label"], indication["score"], box, corners, bool(cut), flaw)

    @cached_property
    def place(self) -> complex:
        return complex(self.corners.mean())

    @cached_property
    def sizes(self) -> list[float]:
        """Its length, and its width."""
        a, b, c, d = self.corners
        return sorted([abs(a - b + d - c) / 2, abs(a - d + b - c) / 2], reverse=True)

    @property
    def merit(self) -> tuple[bool, float]:
        """Whole before cut. Then the surest and nearest, or else the one that shows most."""
        return not self.cut, self.sizes[0] if self.cut else self.score / self.flaw


def _bounds(places: Floats) -> Floats:
    return np.array([[f(places.real), f(places.imag)] for f in (np.min, np.max)])


def _cost(one: Sighting, other: Sighting) -> float:
    """Under 1 if they are of the same thing."""
    a, b = _bounds(one.corners), _bounds(other.corners)
    shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(0).prod()
    small, large = sorted(np.ptp(each, axis=0).prod() + 1e-9 for each in (a, b))
    short, long = sorted((one.sizes[0], other.sizes[0]))
    alike, cut = one.label == other.label, one.cut or other.cut
    if long > LONG:  # a pore that lies on a bad stretch is not that stretch
        return 1.2 - shared / small if alike and (cut or short > long / 3) else math.inf
    if not alike:
        return 1.3 - shared / large
    near = abs(one.place - other.place) / max(STEP, long / 3)
    return min(near, 1.3 - shared / small) if cut else near


@dataclass
class _Track:
    row: dict[str, Any]  # of `findings`
    heading: float
    best: Sighting
    latest: Sighting
    bounds: Floats
    seen: float = -math.inf
    labels: dict[str, float] = field(default_factory=dict)  # each with its summed scores

    def cost(self, seen: Sighting) -> float:
        grown = np.ptp(np.vstack([self.bounds, _bounds(seen.corners)]), axis=0)
        return _cost(self.latest, seen) if grown.max() <= LONGEST else math.inf


class IndicationTracker:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._tracks: list[_Track] = []

    def add(
        self, defects: list[dict[str, Any]], look: FrameFootprint, noted: Noted, image: Image | None
    ) -> list[dict[str, Any]]:
        """Returns the row of `findings` that each has gone into."""
        heading = look.motion.pose.heading
        self._tracks = [
            track
            for track in self._tracks
            if abs(math.remainder(heading - track.heading, math.tau)) < TURN
            and noted.t - track.row["last"] < UNSEEN
            and look.holds(np.r_[track.latest.corners, track.latest.place]).any()
        ]
        sightings = [Sighting.of(defect, look) for defect in defects]
        matches = self._match(sightings)
        for n in sorted(
            range(len(sightings)), key=lambda n: (n not in matches, -sightings[n].score)
        ):
            seen = sightings[n]
            if n not in matches:
                matches[n] = self._twin(seen, noted.t) or self._begin(seen, heading, noted.t)
            self._extend(matches[n], seen, look, noted, image)
        for track in self._tracks:
            track.row["last"] = noted.t
            self._journal.add("findings", track.row)
        return [matches[n].row for n in range(len(sightings))]

    def _near(self, seen: Sighting) -> list[_Track]:
        reach = seen.sizes[0] + STEP
        return [
            track
            for track in self._tracks
            if abs(track.latest.place - seen.place) < reach + track.latest.sizes[0]
        ]

    def _match(self, sightings: list[Sighting]) -> dict[int, _Track]:
        """One to one, so that neighbours in the same frames stay apart."""
        pairs = [(t.cost(s), n, t) for n, s in enumerate(sightings) for t in self._near(s)]
        matches: dict[int, _Track] = {}
        taken = set()
        for cost, n, track in sorted(pairs, key=lambda pair: pair[0]):
            if cost < 1 and n not in matches and id(track) not in taken:
                matches[n] = track
                taken.add(id(track))
        return matches

    def _twin(self, seen: Sighting, t: float) -> _Track | None:
        """The model may put several boxes on one thing in one frame."""
        for track in self._near(seen):
            if track.seen == t and track.cost(seen) < 1:
                apart = abs(track.latest.place - seen.place)
                if seen.sizes[0] > LONG or apart < max(seen.sizes[0], track.latest.sizes[0]) / 2:
                    return track
        return None

    def _begin(self, seen: Sighting, heading: float, t: float) -> _Track:
        row = {"method": "surface", "first": t, "frames": 0, "score": 0.0}
        self._tracks.append(track := _Track(row, heading, seen, seen, _bounds(seen.corners)))
        return track

    def _extend(
        self, track: _Track, seen: Sighting, look: FrameFootprint, noted: Noted, image: Image | None
    ) -> None:
        row = track.row
        if track.seen < noted.t:
            track.latest, track.seen, row["frames"] = seen, noted.t, row["frames"] + 1
        track.labels[seen.label] = track.labels.get(seen.label, 0) + max(seen.score, 1e-6)
        row.update(labels=json.dumps(track.labels), score=max(row["score"], seen.score))
        better = seen is track.best or seen.merit > track.best.merit
        if image is not None and (better or "picture" not in row):
            row["picture"] = closeup(image, seen.box, CONTEXT / max(seen.sizes[0], 1e-4))
        if better:
            track.best = seen
            row.update(noted.at(seen.place), uncertainty=look.motion.uncertainty)
        best, joined = track.best, np.vstack([track.bounds, _bounds(seen.corners)])
        track.bounds = np.array([joined.min(0), joined.max(0)])
        (length, width), spans = best.sizes, np.ptp(_bounds(best.corners), axis=0)
        if length > LONG:  # a stretch: all that its frames have shown
            spans = np.ptp(track.bounds, axis=0)
            length = max(length, math.sqrt(max(np.square(spans).sum() - width**2, 0)))
            row.update(noted.at(complex(*track.bounds.mean(0))))
        row.update(length=length, width=width, span_u=spans[0], span_v=spans[1])
        row.update(cut=best.cut, merit=best.merit[1])
