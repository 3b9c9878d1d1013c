"""Compares the replay with the recording as both go by, and keeps the stretches that differ."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from weldcrawler.core.seam_map import pairs
from weldcrawler.replay.measures import Gap, Measure

MAX_GAP = 0.6  # s between differences that count as one stretch
MAX_WAITING = 1000  # signals of one side, if their stamps do not advance


class Side(StrEnum):
    """Where a signal comes from. A value is its name in sentences."""

    RECORDED = "the recording"
    REPLAYED = "the replay"


class TopicComparison:
    """Compares each signal of one topic, from either side, with those of the other side."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.compared = self.differing = 0
        self.largest = 0.0  # of the gaps that have a size
        self._recent: dict[Side, deque[Any]] = {
            side: deque(maxlen=MAX_WAITING) for side in (Side.RECORDED, Side.REPLAYED)
        }
        self._waiting: deque[tuple[Side, Any]] = deque(maxlen=2 * MAX_WAITING)

    def forget(self) -> None:
        for signals in (*self._recent.values(), self._waiting):
            signals.clear()

    def add(self, side: Side, signal: Any) -> None:
        self._recent[side].append(signal)
        if side == Side.REPLAYED or self.measure.window > 1e-3:  # a pair of frames counts once
            self._waiting.append((side, signal))

    def settle(self, now: float, since: float, last: bool) -> Iterator[tuple[float, Gap]]:
        """Each difference from the stamp `since` on that no later signal could explain."""
        measure = self.measure
        window = measure.window
        horizon = now - window - (0 if last else measure.delay)
        while self._waiting and not horizon < self._waiting[0][1].stamp < now + measure.delay:
            side, signal = self._waiting.popleft()
            other = Side.REPLAYED if side == Side.RECORDED else Side.RECORDED
            stamp = signal.stamp
            recent = self._recent[other]
            while recent and recent[0].stamp < stamp - window - measure.delay:
                recent.popleft()
            gap = measure.gap(signal, [s for s in recent if abs(s.stamp - stamp) <= window])
            if gap is None or stamp < since:
                continue
            self.compared += 1
            self.largest = max(self.largest, gap.size) if gap.size < math.inf else self.largest
            if not gap.size <= measure.tolerance:
                self.differing += 1
                text = gap.text.replace("{this}", side).replace("{other}", other)
                yield stamp, gap._replace(text=text)

    def record(self) -> dict[str, Any]:
        sized = {"largest": round(self.largest, 4), "unit": self.measure.unit}
        counts = {"compared": self.compared, "differing": self.differing}
        return counts | sized if self.measure.unit else counts


class Moment(NamedTuple):
    """When and where the robot was."""

    time: float  # s into the bag
    place: complex | None  # on the map


@dataclass
class Stretch:
    """A span of time in which the replay differs from the recording in one way."""

    number: int
    kind: str
    start: Moment
    end: Moment
    worst: Gap
    count: int = 1
    picture: str | None = None

    def record(self) -> dict[str, Any]:
        places = (None if place is None else pairs(place) for _, place in (self.start, self.end))
        return {
            "kind": self.kind,
            "start_s": round(self.start.time, 3),
            "end_s": round(self.end.time, 3),
            **dict(zip(("start_m", "end_m"), places, strict=True)),
            "count": self.count,
            "what": self.worst.text,
        } | ({"picture": self.picture} if self.picture else {})


class Stretches:
    """Joins differences into stretches."""

    LIMIT = 1000  # that are listed; later ones are only counted

    def __init__(self) -> None:
        self.listed: list[Stretch] = []
        self.total = 0
        self._open: dict[str, Stretch] = {}

    def add(self, kind: str, at: Moment, gap: Gap) -> Stretch | None:
        """Gives the stretch if it is listed and this is its worst moment so far."""
        stretch = self._open.get(kind)
        if stretch is None or at.time > stretch.end.time + MAX_GAP:
            self.total += 1
            stretch = self._open[kind] = Stretch(self.total, kind, at, at, gap)
            if self.total <= self.LIMIT:
                self.listed.append(stretch)
        else:
            stretch.count += 1
            stretch.start = at if at.time < stretch.start.time else stretch.start
            stretch.end = at if at.time > stretch.end.time else stretch.end
            if not gap.size > stretch.worst.size:
                return None
            stretch.worst = gap
        return stretch if stretch.number <= self.LIMIT else None
