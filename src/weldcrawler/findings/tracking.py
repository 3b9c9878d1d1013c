"""Tracks each possible flaw while one pass has it in view, and fuses what the views say."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict, deque
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import Mask, Points, Polyline
from weldcrawler.core.errors import InputError
from weldcrawler.core.weld_strip import WeldStrip
from weldcrawler.findings.footprint import distance_inside
from weldcrawler.findings.matching import MAX_SPOT_LENGTH
from weldcrawler.findings.observations import TrackedFinding
from weldcrawler.findings.sighting import MAX_STEP, PlacedSighting, bounds_of
from weldcrawler.inspection.surface.fusion import Calibration, fused_score
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.localization.map_history import MapPose

MAX_LENGTH = 0.5  # m, after which a stretch is continued as another finding
MAX_TURN = math.radians(50)  # of the robot, after which a pass is over
MAX_GAP = 20.0  # s with no frame, after which a pass is over
VIEW_TOLERANCE = 0.02  # m outside a frame that still count as in view
STRIP_MARGIN = 0.004  # m from a strip's edges, within which it says nothing against a flaw
GLARE_RADIUS = 0.005  # m round the middle of a cell with glare
NEW_VIEW = 0.02  # m that the view must move for a frame to count in full
MIN_WEIGHT = 0.02  # of a frame from the same place as the last
CUT_WEIGHT = 0.25  # of a view whose edge runs through the flaw
REMEMBERED_VIEWS = 12
SIZE_VIEWS = 15  # whose median is a flaw's size


class View(NamedTuple):
    """What one frame showed of the wall."""

    pose: MapPose
    outline: Polyline
    strips: list[WeldStrip]
    glare: Points
    is_sound: bool  # it has no fault, so where it shows no flaw there may be none

    def would_show(self, places: Points) -> Mask:
        """Whether a flaw at each place should have been seen."""
        shown = np.zeros(len(places), bool)
        for strip in self.strips if self.is_sound and len(places) else ():
            shown |= strip.shows(places, STRIP_MARGIN)
        return shown & (np.abs(places[:, None] - self.glare) > GLARE_RADIUS).all(1)


class _Track:
    """The evidence for one flaw."""

    def __init__(self, number: int, first: PlacedSighting, pose: MapPose) -> None:
        self.number = number
        self.heading = pose.motion.pose.heading  # of the robot, at the first sighting
        self.latest = first
        self.last_seen = -math.inf
        self.weight = 0.0  # of all the views that showed its place
        self._scores: dict[str, float] = defaultdict(float)  # by label: scores times weights
        self._evidence = 0.0  # the same, with each view's best label
        self._first_stamp = pose.time.stamp
        self._best = first
        self._pictured: PlacedSighting | None = None
        self._whole: deque[Sighting] = deque(maxlen=SIZE_VIEWS)  # those that were not cut
        self._bounds = bounds_of(first.corners)  # of all sightings
        self._frames = 0
        self._pose = pose
        self._place = first.place
        self._place_rank = True, math.inf  # of the view that gave it: whether cut, and how far

    def mismatch(self, sighting: PlacedSighting) -> float:
        spans = np.ptp(np.vstack([self._bounds, bounds_of(sighting.corners)]), axis=0)
        return self.latest.mismatch(sighting) if spans.max() <= MAX_LENGTH else math.inf

    def extend(self, sightings: list[PlacedSighting], pose: MapPose, weight: float) -> None:
        """Adds one frame's sightings of it, the surest first."""
        surest = sightings[0]
        self.latest = surest
        self.last_seen = pose.time.stamp
        self._frames += 1
        if surest.cut and surest.length <= MAX_SPOT_LENGTH:  # half a flaw scores low
            weight *= CUT_WEIGHT
        self.weight += weight
        self._evidence += weight * surest.seen.score
        for label, score in {s.seen.label: s.seen.score for s in reversed(sightings)}.items():
            self._scores[label] += weight * score
        if not surest.cut:
            self._whole.append(surest.seen)
        has_become_long = self._best.length <= MAX_SPOT_LENGTH < surest.length
        if surest is self._best or has_become_long or surest.is_better_than(self._best):
            self._best = surest
        # The bead's height and an error of the camera's pitch move a far view's flaw the most.
        rank = surest.cut, abs(surest.place - pose.motion.pose.place)
        if rank < self._place_rank:
            self._place_rank = rank
            self._pose = pose
            self._place = surest.place
        joined = np.vstack([self._bounds, *(bounds_of(each.corners) for each in sightings)])
        self._bounds = np.array([joined.min(0), joined.max(0)])
        if self._best.length > MAX_SPOT_LENGTH:
            self._pose = pose
            self._place = complex(*self._bounds.mean(0))

    def finding(self, calibrations: dict[str, Calibration]) -> TrackedFinding:
        """As it stands now. Each new picture is handed out once."""
        (label, _), *others = sorted(self._scores.items(), key=lambda item: -item[1])
        calibration = calibrations[label]
        score = fused_score(self._evidence, self.weight)
        labels = {label: self._scores[label]} | {
            other: total
            for other, total in others
            if fused_score(total, self.weight) >= calibrations[other].threshold
        }
        best = self._best
        length = best.length
        width = best.seen.width
        spans = np.ptp(bounds_of(best.corners), axis=0)
        if length > MAX_SPOT_LENGTH:  # a stretch of weld: all that its frames have shown
            spans = np.ptp(self._bounds, axis=0)
            length = max(length, math.sqrt(max(np.square(spans).sum() - width**2, 0)))
        elif self._whole:
            length = median(each.length for each in self._whole)
            width = median(each.width for each in self._whole)
        is_listed = score >= calibration.threshold
        picture = None
        if is_listed and self._pictured is not best:
            self._pictured = best
            with suppress(InputError):
                picture = best.picture()
        return TrackedFinding(
            number=self.number,
            is_listed=is_listed,
            time=self._pose.time,
            place=self._place,
            uncertainty=self._pose.motion.uncertainty,
            labels=labels,
            score=calibration.probability(score),
            merit=best.merit,
            length=length,
            width=width,
            span=complex(*spans),
            cut=best.cut,
            frames=self._frames,
            first_stamp=self._first_stamp,
            picture=picture,
        )


class IndicationTracker:
    """Joins the sightings of successive frames into findings, by their place on the wall.

    A view that shows a track's place and no flaw there counts against it.
    """

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = itertools.count()
        self._views: deque[tuple[View, float]] = deque(maxlen=REMEMBERED_VIEWS)  # with weights
        self._calibrations: dict[str, Calibration] = {}

    def add(
        self, view: View, seen: list[Sighting], calibrations: dict[str, Calibration]
    ) -> tuple[list[int], list[TrackedFinding]]:
        """Adds a frame's sightings, the surest first.

        Returns each one's finding number, and all findings in view.
        """
        self._calibrations |= calibrations
        self._drop_finished(view)
        weight = self._weight(view)
        sightings = [PlacedSighting(each, view.strips[each.strip]) for each in seen]
        old_count = len(self._tracks)
        tracks = self._assign(sightings, view)
        self._count_earlier_views(self._tracks[old_count:])
        by_track: dict[_Track, list[PlacedSighting]] = {}
        for track, sighting in zip(tracks, sightings, strict=True):
            by_track.setdefault(track, []).append(sighting)
        for track, own in by_track.items():
            track.extend(own, view.pose, weight)
        _count_misses([track for track in self._tracks if track not in by_track], view, weight)
        if weight > MIN_WEIGHT:
            self._views.append((view, weight))
        findings = [track.finding(self._calibrations) for track in self._tracks]
        return [track.number for track in tracks], findings

    def _weight(self, view: View) -> float:
        """A frame from where the last one was taken has the same glints, and adds little."""
        if not self._views:
            return 1.0
        moved = abs(view.outline.mean() - self._views[-1][0].outline.mean())
        return min(moved / NEW_VIEW, 1.0) if moved > NEW_VIEW / 4 else MIN_WEIGHT

    def _count_earlier_views(self, new_tracks: list[_Track]) -> None:
        for view, weight in self._views:
            _count_misses(new_tracks, view, weight)

    def _drop_finished(self, view: View) -> None:
        def is_same_pass(heading: float) -> bool:
            turn = math.remainder(view.pose.motion.pose.heading - heading, math.tau)
            return abs(turn) < MAX_TURN

        def is_in_view(sighting: PlacedSighting) -> bool:
            places = np.r_[sighting.corners, sighting.place]
            return bool(distance_inside(view.outline, places).max() > -VIEW_TOLERANCE)

        stamp = view.pose.time.stamp
        kept = [
            (earlier, weight)
            for earlier, weight in self._views
            if is_same_pass(earlier.pose.motion.pose.heading)
            and 0 <= stamp - earlier.pose.time.stamp < MAX_GAP
        ]
        self._views = deque(kept, REMEMBERED_VIEWS)
        self._tracks = [
            track
            for track in self._tracks
            if is_same_pass(track.heading)
            and stamp - track.last_seen < MAX_GAP
            and is_in_view(track.latest)
        ]

    def _assign(self, sightings: list[PlacedSighting], view: View) -> list[_Track]:
        """The track of each sighting. Pairs are one to one, so neighbouring flaws stay apart."""
        candidates = [
            (track.mismatch(sighting), n, track)
            for n, sighting in enumerate(sightings)
            for track in self._tracks
            if _are_near(track.latest, sighting)
        ]
        matches: dict[int, _Track] = {}
        originals = [_duplicated(sightings, n) for n in range(len(sightings))]
        taken = set()
        for mismatch, n, track in sorted(candidates, key=lambda candidate: candidate[0]):
            if mismatch < 1 and originals[n] is None and n not in matches and track not in taken:
                matches[n] = track
                taken.add(track)
        for n, (sighting, original) in enumerate(zip(sightings, originals, strict=True)):
            if original is not None:
                matches[n] = matches[original]
            elif n not in matches:
                matches[n] = _Track(next(self._numbers), sighting, view.pose)
                self._tracks.append(matches[n])
        return [matches[n] for n in range(len(sightings))]


def _are_near(one: PlacedSighting, other: PlacedSighting) -> bool:
    return abs(one.place - other.place) < one.length + other.length + MAX_STEP


def _duplicated(sightings: list[PlacedSighting], n: int) -> int | None:
    """The surer sighting of the same frame that shows the same flaw, if there is one.

    It has another label, is in a crossing strip, or is another part of one crack.
    """
    sighting = sightings[n]
    for earlier, other in enumerate(sightings[:n]):
        if _are_near(other, sighting) and other.mismatch(sighting) < 1:
            longest = max(sighting.length, other.length)
            reach = longest / 2 if other.strip is sighting.strip else MAX_STEP / 2
            if longest > MAX_SPOT_LENGTH or abs(other.place - sighting.place) < reach:
                return earlier
    return None


def _count_misses(tracks: list[_Track], view: View, weight: float) -> None:
    places = np.array([track.latest.place for track in tracks], complex)
    for track in itertools.compress(tracks, view.would_show(places)):
        track.weight += weight
