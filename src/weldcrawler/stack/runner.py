"""Runs rows of the wiring table in one process, with no ROS and on whatever time it is given."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from weldcrawler.core.signals import Reply, RunProgress
from weldcrawler.messages.topics import IN_PROCESS_TOPICS, carrying
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.wiring import NODES, STAGES

if TYPE_CHECKING:
    from weldcrawler.mission.goal import Goal

Listener = Callable[[str, Any, float], None]  # gets a topic, its signal and the time


class Runner:
    """Delivers each signal to the stages that take it, and then whatever they yield.

    On a robot the background stages have their own processes, and their outputs arrive a little
    late. Here those outputs wait for the next `poll`.
    """

    def __init__(
        self,
        parameters: Parameters,
        nodes: Iterable[str] = NODES,
        substitutes: Mapping[str, Any] | None = None,
    ) -> None:
        """Runs the stages of these nodes. `substitutes` are stages that are already built."""
        given = substitutes or {}
        wanted = set(nodes)
        self.stages = {
            name: given.get(name) or row.build(parameters)
            for name, row in STAGES.items()
            if row.node in wanted
        }
        self.listeners: list[Listener] = []
        self.diverted: dict[str, Callable[[Any], None]] = {}  # gets the stages' output on a topic
        self.latest: dict[str, Any] = {}  # on each topic
        self.progress = RunProgress(0)  # of the last run that was started
        self._queue: deque[tuple[str, Any]] = deque()
        self._delayed: deque[tuple[str, Any]] = deque()
        self._connect()

    def publish(self, topic: str, signal: Any, now: float, serialized: bytes | None = None) -> None:
        """Deliver a signal, and all that follows from it. Taps also get its `serialized` form."""
        self._deliver(topic, signal, now, serialized)
        self._drain(now)

    def tick(self, now: float) -> None:
        """Call the timers of the stages that steer."""
        self._tick(now, background=False)

    def poll(self, now: float) -> None:
        """Call the background stages' timers, and deliver what those stages have yielded."""
        self._tick(now, background=True)
        self.deliver_delayed(now)

    def deliver_delayed(self, now: float) -> None:
        while self._delayed:
            self.publish(*self._delayed.popleft(), now)

    def step(self, name: str, handler: str, now: float) -> None:
        """Call one of a stage's handlers that takes only the time."""
        self._route(name, getattr(self.stages[name], handler)(now), now)
        self._drain(now)

    def call(self, service: str, *arguments: Any, now: float) -> Reply:
        name = next(name for name in self.stages if service in STAGES[name].services)
        reply: Reply = getattr(self.stages[name], service)(*arguments)
        self.tick(now)
        return reply

    def start(self, action: str, goal: Goal, now: float) -> Reply:
        """Send a goal to `follow_seam` or `survey`. `progress` then says how it goes."""
        name = next(name for name in self.stages if action in STAGES[name].actions)
        reply: Reply = getattr(self.stages[name], action)(goal, now)
        if reply.success:
            self.progress = RunProgress(0)
        self.tick(now)
        return reply

    def cancel(self, now: float) -> None:
        for name in self.stages:
            if STAGES[name].actions:
                self.step(name, "cancel", now)

    def close(self, now: float) -> None:
        """Shut the background stages down. Those that hold files finish them first."""
        for name, stage in self.stages.items():
            if hasattr(stage, "on_close"):
                self.step(name, "on_close", now)
        self.stages = {name: s for name, s in self.stages.items() if not STAGES[name].background}
        self._delayed.clear()
        self._connect()

    def _connect(self) -> None:
        self._handlers: dict[str, list[tuple[str, Any]]] = defaultdict(list)
        self._taps: dict[str, list[str]] = defaultdict(list)
        for name, stage in self.stages.items():
            for topic, handler in STAGES[name].inputs.items():
                self._handlers[topic].append((name, getattr(stage, handler)))
            for topic in STAGES[name].taps:
                self._taps[topic].append(name)

    def _tick(self, now: float, background: bool) -> None:
        for name, stage in self.stages.items():
            if hasattr(stage, "on_tick") and STAGES[name].background == background:
                self._route(name, stage.on_tick(now), now)
        self._drain(now)

    def _route(self, name: str, outputs: Iterable[Any], now: float) -> None:
        row = STAGES[name]
        for signal in outputs:
            if isinstance(signal, RunProgress):
                self.progress = signal
            for topic in carrying(signal, row.outputs):
                if topic in self.diverted:
                    self.diverted[topic](signal)
                elif topic in IN_PROCESS_TOPICS:  # before the stage goes on, as in a ROS node
                    self._deliver(topic, signal, now)
                elif row.background:
                    self._delayed.append((topic, signal))
                else:
                    self._queue.append((topic, signal))

    def _drain(self, now: float) -> None:
        while self._queue:
            self._deliver(*self._queue.popleft(), now)

    def _deliver(
        self, topic: str, signal: Any, now: float, serialized: bytes | None = None
    ) -> None:
        self.latest[topic] = signal
        for listener in self.listeners:
            listener(topic, signal, now)
        for name, handler in self._handlers[topic]:
            self._route(name, handler(signal, now), now)
        for name in self._taps[topic]:
            self._route(name, self.stages[name].take(topic, signal, now, serialized), now)
