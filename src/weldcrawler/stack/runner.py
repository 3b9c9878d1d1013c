"""Steps the stages in one process, with no ROS and on whatever time it is told."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from weldcrawler.core.signals import Reply, RunProgress
from weldcrawler.messages.topics import TOPICS, carrying
from weldcrawler.mission.stage import Goal
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.wiring import STAGES


class Runner:
    def __init__(self, parameters: Parameters) -> None:
        self._stages = {name: stage.build(parameters) for name, stage in STAGES.items()}
        self._queue: deque[tuple[str, Any]] = deque()
        self.latest: dict[str, Any] = {}  # on each topic
        self._readers = {
            topic: [
                (name, getattr(self._stages[name], stage.inputs[topic]))
                for name, stage in STAGES.items()
                if topic in stage.inputs
            ]
            for topic in TOPICS
        }
        self.listeners: list[Callable[[str, Any, float], None]] = []  # get topic, signal and time
        self.progress = RunProgress(0)

    def publish(self, topic: str, signal: Any, now: float) -> None:
        """Deliver a signal, and everything that follows from it."""
        self._queue.append((topic, signal))
        self._drain(now)

    def tick(self, now: float) -> None:
        for name, stage in self._stages.items():
            if STAGES[name].tick:
                self._collect(name, stage.on_tick(now))
        self._drain(now)

    def call(self, service: str, *arguments: Any, now: float) -> Reply:
        name = next(name for name, stage in STAGES.items() if service in stage.services)
        reply: Reply = getattr(self._stages[name], service)(*arguments)
        self.tick(now)
        return reply

    def start(self, action: str, goal: Goal, now: float) -> Reply:
        """`follow_seam` or `survey`. `progress` then says how it goes."""
        reply: Reply = getattr(self._stages["follower"], action)(goal, now)
        if reply.success:
            self.progress = RunProgress(0)
        self.tick(now)
        return reply

    def cancel(self, now: float) -> None:
        self._collect("follower", self._stages["follower"].cancel(now))
        self._drain(now)

    def _collect(self, name: str, outputs: Iterable[Any]) -> None:
        for signal in outputs:
            if isinstance(signal, RunProgress):
                self.progress = signal
            self._queue.extend((topic, signal) for topic in carrying(signal, STAGES[name].outputs))

    def _drain(self, now: float) -> None:
        while self._queue:
            topic, signal = self._queue.popleft()
            self.latest[topic] = signal
            for listener in self.listeners:
                listener(topic, signal, now)
            for name, handler in self._readers[topic]:
                self._collect(name, handler(signal, now))
