"""Tracks each indication from frame to frame, for as long as one pass has it in view."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, Points
from weldcrawler.findings.footprint import FrameFootprint
from weldcrawler.findings.matching import MAX_SPOT_LENGTH
from weldcrawler.findings.observations import TrackedFinding
from weldcrawler.findings.pictures import closeup
from weldcrawler.localization.map_history import MapTime

MAX_LENGTH = 0.5  # m, after which a stretch is continued as another finding
MAX_STEP = 0.009  # m that a small defect may seem to move from one frame to the next
MAX_TURN = math.radians(50)  # of the robot, after which a pass is over
MAX_GAP = 20.0  # s with no frame, after which a pass is over
BORDER = 2  # pixels from the frame's edge within which a box counts as cut by it
CONTEXT = 0.04  # m that a finding's picture shows at the least


def _bounds(places: Points) -> FloatArray:
    """The lowest and the highest u and v, as 2 x 2."""
    return np.array([[f(places.real), f(places.imag)] for f in (np.min, np.max)])


@dataclass(frozen=True)
class Sighting:
    """One indication in one frame, projected onto the wall."""

    label: str
    score: float
    box: FloatArray  # in pixels
    corners: Points  # of the box, on the wall
    cut: bool  # by the frame's edge
    smallest_flaw: float  # m that would show at its place in the frame

    @classmethod
    def from_indication(cls, indication: dict[str, Any], footprint: FrameFootprint) -> Sighting:
        size = footprint.camera_info.size
        box = np.clip(indication["box"], 0, size * 2)
        x1, y1, x2, y2 = box
        corners = footprint.on_wall(np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - 0.5)
        cut = min(x1, y1, *(size - box[2:])) < BORDER
        smallest_flaw = footprint.smallest_flaws_at(box.reshape(2, 2).mean(0, keepdims=True))[0]
        return cls(indication["label"], indication["score"], box, corners, bool(cut), smallest_flaw)

    @cached_property
    def place(self) -> complex:
        return complex(self.corners.mean())

    @cached_property
    def _sides(self) -> tuple[float, float]:
        a, b, c, d = self.corners
        return abs(a - b + d - c) / 2, abs(a - d + b - c) / 2

    @property
    def length(self) -> float:
        return max(self._sides)

    @property
    def width(self) -> float:
        return min(self._sides)

    @property
    def merit(self) -> float:
        """How good a view it is: the surest and nearest, or if cut, the one that shows most."""
        return self.length if self.cut else self.score / self.smallest_flaw

    def is_better_than(self, other: Sighting) -> bool:
        return (not self.cut, self.merit) > (not other.cut, other.merit)

    def mismatch(self, other: Sighting) -> float:
        """Under 1 if both are of the same defect."""
        ours = _bounds(self.corners)
        theirs = _bounds(other.corners)
        overlap = (np.minimum(ours[1], theirs[1]) - np.maximum(ours[0], theirs[0])).clip(0).prod()
        small, large = sorted(np.ptp(each, axis=0).prod() + 1e-9 for each in (ours, theirs))
        short, long = sorted((self.length, other.length))
        same_label = self.label == other.label
        cut = self.cut or other.cut
        if long > MAX_SPOT_LENGTH:  # a pore that lies on a bad stretch is not that stretch
            return 1.2 - overlap / small if same_label and (cut or short > long / 3) else math.inf
        if not same_label:
            return 1.3 - overlap / large
        distance = abs(self.place - other.place) / max(MAX_STEP, long / 3)
        return min(distance, 1.3 - overlap / small) if cut else distance


class _Track:
    """The sightings of one defect."""

    def __init__(self, number: int, first: Sighting, heading: float, time: MapTime) -> None:
        self.number = number
        self.heading = heading  # of the robot, at the first sighting
        self.latest = first
        self.last_seen = -math.inf
        self._first_stamp = time.stamp
        self._best = first
        self._bounds = _bounds(first.corners)  # of all sightings
        self._labels: dict[str, float] = {}
        self._score = 0.0
        self._frames = 0
        self._time = time
        self._place = first.place
        self._uncertainty = 0.0
        self._has_picture = False
        self._new_picture: ImageBGR | None = None

    def mismatch(self, sighting: Sighting) -> float:
        spans = np.ptp(np.vstack([self._bounds, _bounds(sighting.corners)]), axis=0)
        return self.latest.mismatch(sighting) if spans.max() <= MAX_LENGTH else math.inf

    def extend(
        self, sighting: Sighting, time: MapTime, uncertainty: float, image: ImageBGR | None
    ) -> None:
        if self.last_seen < time.stamp:
            self.latest = sighting
            self.last_seen = time.stamp
            self._frames += 1
        label = sighting.label
        self._labels[label] = self._labels.get(label, 0) + max(sighting.score, 1e-6)
        self._score = max(self._score, sighting.score)
        better = sighting is self._best or sighting.is_better_than(self._best)
        if image is not None and (better or not self._has_picture):
            self._new_picture = closeup(image, sighting.box, CONTEXT / max(sighting.length, 1e-4))
            self._has_picture = True
        if better:
            self._best = sighting
            self._time = time
            self._place = sighting.place
            self._uncertainty = uncertainty
        joined = np.vstack([self._bounds, _bounds(sighting.corners)])
        self._bounds = np.array([joined.min(0), joined.max(0)])
        if self._best.length > MAX_SPOT_LENGTH:
            self._time = time
            self._place = complex(*self._bounds.mean(0))

    def finding(self) -> TrackedFinding:
        """As it stands now. Each new picture is handed out once."""
        best = self._best
        length = best.length
        spans = np.ptp(_bounds(best.corners), axis=0)
        if length > MAX_SPOT_LENGTH:  # a stretch of weld: all that its frames have shown
            spans = np.ptp(self._bounds, axis=0)
            length = max(length, math.sqrt(max(np.square(spans).sum() - best.width**2, 0)))
        picture = self._new_picture
        self._new_picture = None
        return TrackedFinding(
            number=self.number,
            time=self._time,
            place=self._place,
            uncertainty=self._uncertainty,
            labels=dict(self._labels),
            score=self._score,
            merit=best.merit,
            length=length,
            width=best.width,
            span=complex(*spans),
            cut=best.cut,
            frames=self._frames,
            first_stamp=self._first_stamp,
            picture=picture,
        )


class IndicationTracker:
    """Joins the indications of successive frames into findings, by their place on the wall."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = itertools.count()
        self._last_stamp = -math.inf

    def add(
        self,
        defects: list[dict[str, Any]],
        footprint: FrameFootprint,
        time: MapTime,
        image: ImageBGR | None,
    ) -> tuple[list[int], list[TrackedFinding]]:
        """Add a frame's defects. Returns each one's finding number, and all findings in view."""
        motion = footprint.motion
        self._drop_finished(footprint, time.stamp)
        sightings = [Sighting.from_indication(defect, footprint) for defect in defects]
        matches = self._match(sightings)
        order = sorted(range(len(sightings)), key=lambda n: (n not in matches, -sightings[n].score))
        for n in order:
            sighting = sightings[n]
            track = matches.get(n) or self._duplicate_of(sighting, time.stamp)
            if track is None:
                track = _Track(next(self._numbers), sighting, motion.pose.heading, time)
                self._tracks.append(track)
            track.extend(sighting, time, motion.uncertainty, image)
            matches[n] = track
        numbers = [matches[n].number for n in range(len(sightings))]
        return numbers, [track.finding() for track in self._tracks]

    def _drop_finished(self, footprint: FrameFootprint, stamp: float) -> None:
        heading = footprint.motion.pose.heading
        self._tracks = [
            track
            for track in self._tracks
            if abs(math.remainder(heading - track.heading, math.tau)) < MAX_TURN
            and stamp - self._last_stamp < MAX_GAP
            and footprint.contains(np.r_[track.latest.corners, track.latest.place]).any()
        ]
        self._last_stamp = stamp

    def _tracks_near(self, sighting: Sighting) -> list[_Track]:
        reach = sighting.length + MAX_STEP
        return [
            track
            for track in self._tracks
            if abs(track.latest.place - sighting.place) < reach + track.latest.length
        ]

    def _match(self, sightings: list[Sighting]) -> dict[int, _Track]:
        """Pair sightings and tracks one to one, so that neighbouring defects stay apart."""
        candidates = [
            (track.mismatch(sighting), n, track)
            for n, sighting in enumerate(sightings)
            for track in self._tracks_near(sighting)
        ]
        matches: dict[int, _Track] = {}
        taken = set()
        for mismatch, n, track in sorted(candidates, key=lambda candidate: candidate[0]):
            if mismatch < 1 and n not in matches and track not in taken:
                matches[n] = track
                taken.add(track)
        return matches

    def _duplicate_of(self, sighting: Sighting, stamp: float) -> _Track | None:
        """The track of another box that the model has put on the same defect in this frame."""
        for track in self._tracks_near(sighting):
            if track.last_seen == stamp and track.mismatch(sighting) < 1:
                apart = abs(track.latest.place - sighting.place)
                if (
                    sighting.length > MAX_SPOT_LENGTH
                    or apart < max(sighting.length, track.latest.length) / 2
                ):
                    return track
        return None
