"""Compares all that the replay gives with the recording, and sums it up."""

from __future__ import annotations

import cmath
import hashlib
import math
from collections.abc import Collection
from typing import Any

from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import MapCorrection, RunState
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.replay.differences import Moment, Side, Stretches, TopicComparison
from weldcrawler.replay.measures import MEASURES, Gap
from weldcrawler.replay.output import ReplayOutput

COMMANDS = "cmd_vel_auto", "cmd_vel_safe"
CATCHING_UP = 1.0  # s that a stage gets to learn what it knew already when the bag began


class ReplayComparison:
    """Takes the signals of both sides as they go by, and keeps the stretches that differ."""

    def __init__(self, topics: Collection[str], output: ReplayOutput | None) -> None:
        """`topics` are those to compare."""
        self._comparisons = {t: TopicComparison(m) for t, m in MEASURES.items() if t in topics}
        self._output = output
        self._stretches = Stretches()
        self._digest = hashlib.sha256()
        self._outcomes: dict[Side, str | None] = dict.fromkeys((Side.RECORDED, Side.REPLAYED))
        self._frames = self._found = 0

    def begin(self, now: float, elapsed: float) -> None:
        """Call this at the start of the bag, and after each jump of its clock."""
        self._origin = now - elapsed
        self._motions = PoseHistory(1000)
        self._correction = MapCorrection(0)
        self._endings: dict[Side, tuple[RunState, Moment]] = {}
        self._compared_from = {
            "gate/state": now + CATCHING_UP
        }  # the stamp from which each is compared
        for comparison in self._comparisons.values():
            comparison.forget()

    def add(self, side: Side, topic: str, signal: Any) -> None:
        if topic == "indications" and not (topic in self._comparisons and signal.kind == "surface"):
            return
        if topic in self._comparisons:
            self._comparisons[topic].add(side, signal)
        if self._output:
            self._output.add(side, signal)
        if topic == "run/state" and signal.outcome:
            self._end(side, signal)
        elif topic == "run/state" and signal.run:
            self._endings.pop(side, None)
        elif topic == "odom" and cmath.isfinite(signal.pose.place + signal.pose.heading):
            self._motions.add(self._correction.applied(signal))
        elif side == Side.REPLAYED:
            self._count(topic, signal)
        elif topic == "map/fix":
            self._correction = signal
        elif topic in COMMANDS and topic not in self._compared_from:
            under_way = signal.twist != Twist()
            self._compared_from[topic] = signal.stamp + (CATCHING_UP if under_way else 0)

    def settle(self, now: float, steering: bool, last: bool = False) -> None:
        """Compare the signals that are old enough. With `last`, nothing more will come."""
        for topic, comparison in self._comparisons.items():
            since = self._compared_from.get(topic, -math.inf)
            since = since if steering or topic != "cmd_vel_auto" else math.inf
            for stamp, gap in comparison.settle(now, since, last):
                stretch = self._stretches.add(comparison.measure.name, self._moment(stamp), gap)
                if stretch and self._output:
                    self._output.draw(stretch, stamp)

    def record(self) -> dict[str, Any]:
        stretches = sorted(self._stretches.listed, key=lambda stretch: stretch.start.time)
        return {
            "frames": self._frames,
            "found": self._found,
            "outcome": {
                "recorded": self._outcomes[Side.RECORDED],
                "replayed": self._outcomes[Side.REPLAYED],
            },
            "compared": {c.measure.name: c.record() for c in self._comparisons.values()},
            "stretches": self._stretches.total,
            "differences": [stretch.record() for stretch in stretches],
            "digest": self._digest.hexdigest()[:16],
        }

    def _count(self, topic: str, signal: Any) -> None:
        if topic == "seam/centerline":
            self._frames += 1
            self._found += signal.found
            self._digest.update(signal.chords.tobytes())
        elif topic in COMMANDS:
            self._digest.update(repr(signal).encode())

    def _end(self, side: Side, state: RunState) -> None:
        self._endings[side] = state, self._moment(state.stamp)
        if (
            side == Side.REPLAYED and Side.RECORDED in self._endings
        ):  # it was stopped with the recording
            self._outcomes[side] = None
            self._endings = {}
            return
        self._outcomes[side] = state.outcome
        if side == Side.RECORDED and Side.REPLAYED in self._endings:
            replayed, moment = self._endings[Side.REPLAYED]
            self._endings = {}
            if replayed.outcome != state.outcome:
                text = f"{replayed.outcome} in the replay ({replayed.reason})"
                gap = Gap(math.inf, f"{text}, {state.outcome} in the recording")
                self._stretches.add("outcome", moment, gap)

    def _moment(self, stamp: float) -> Moment:
        motion = self._motions.at(stamp) or self._motions.latest
        return Moment(max(stamp - self._origin, 0), motion.pose.place if motion else None)
