"""Holds everything that the replay gives against the recording."""

from __future__ import annotations

import cmath
import hashlib
import math
from collections.abc import Collection
from typing import Any

from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import MapCorrection, RunState
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.replay.differences import RECORDED, REPLAYED, Comparison, Moment, Stretches
from weldcrawler.replay.measures import MEASURES, Gap
from weldcrawler.replay.output import Output

COMMANDS = "cmd_vel_auto", "cmd_vel_safe"
CATCHING_UP = 1.0  # s that a stage gets to learn what it knew already when the bag began


class ReplayComparison:
    def __init__(self, topics: Collection[str], output: Output | None) -> None:
        """`topics` are those to compare."""
        self._comparisons = {t: Comparison(m) for t, m in MEASURES.items() if t in topics}
        self._output, self._stretches, self._digest = output, Stretches(), hashlib.sha256()
        self._outcomes: dict[str, str | None] = dict.fromkeys((RECORDED, REPLAYED))
        self._frames = self._found = 0

    def begin(self, now: float, elapsed: float) -> None:
        """At the start of the bag, and after each jump of its clock."""
        self._origin, self._motions, self._fix = now - elapsed, PoseHistory(1000), MapCorrection(0)
        self._endings: dict[str, tuple[RunState, Moment]] = {}
        self._fair = {"gate/state": now + CATCHING_UP}  # the stamp from which each is compared
        for comparison in self._comparisons.values():
            comparison.forget()

    def add(self, side: str, topic: str, signal: Any) -> None:
        if topic == "indications" and not (topic in self._comparisons and signal.kind == "surface"):
            return
        if topic in self._comparisons:
            self._comparisons[topic].add(side, signal)
        if self._output:
            self._output.see(side, signal)
        if topic == "run/state" and signal.outcome:
            self._end(side, signal)
        elif topic == "run/state" and signal.run:
            self._endings.pop(side, None)
        elif topic == "odom" and cmath.isfinite(signal.pose.place + signal.pose.heading):
            self._motions.add(self._fix.applied(signal))
        elif side == REPLAYED:
            self._tally(topic, signal)
        elif topic == "map/fix":
            self._fix = signal
        elif topic in COMMANDS and topic not in self._fair:
            under_way = signal.twist != Twist()
            self._fair[topic] = signal.stamp + CATCHING_UP * under_way

    def settle(self, now: float, steering: bool, last: bool = False) -> None:
        """Judge what both sides have had their say on. With `last`, nothing more will come."""
        for topic, comparison in self._comparisons.items():
            fair = self._fair.get(topic, -math.inf)
            fair = fair if steering or topic != "cmd_vel_auto" else math.inf
            for stamp, gap in comparison.settle(now, fair, last):
                stretch = self._stretches.add(comparison.measure.name, self._moment(stamp), gap)
                if stretch and self._output:
                    self._output.draw(stretch, stamp)

    def record(self) -> dict[str, Any]:
        stretches = sorted(self._stretches.listed, key=lambda stretch: stretch.start.time)
        return {
            "frames": self._frames,
            "found": self._found,
            "outcome": {"recorded": self._outcomes[RECORDED], "replayed": self._outcomes[REPLAYED]},
            "compared": {c.measure.name: c.record() for c in self._comparisons.values()},
            "stretches": self._stretches.total,
            "differences": [stretch.record() for stretch in stretches],
            "digest": self._digest.hexdigest()[:16],
        }

    def _tally(self, topic: str, signal: Any) -> None:
        if topic == "seam/centerline":
            self._frames, self._found = self._frames + 1, self._found + signal.found
            self._digest.update(signal.chords.tobytes())
        elif topic in COMMANDS:
            self._digest.update(repr(signal).encode())

    def _end(self, side: str, state: RunState) -> None:
        self._endings[side] = state, self._moment(state.stamp)
        if side == REPLAYED and RECORDED in self._endings:  # it was stopped with the recording
            self._outcomes[side], self._endings = None, {}
            return
        self._outcomes[side] = state.outcome
        if side == RECORDED and REPLAYED in self._endings:
            (replayed, moment), self._endings = self._endings[REPLAYED], {}
            if replayed.outcome != state.outcome:
                text = f"{replayed.outcome} in the replay ({replayed.reason})"
                gap = Gap(math.inf, f"{text}, {state.outcome} in the recording")
                self._stretches.add("outcome", moment, gap)

    def _moment(self, stamp: float) -> Moment:
        motion = self._motions.at(stamp) or self._motions.latest
        return Moment(max(stamp - self._origin, 0), motion.pose.place if motion else None)
