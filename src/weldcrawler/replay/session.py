"""One replay: the bag's inputs go through the stages, and their outputs meet the recorded ones."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Command, Frame, InspectionResult
from weldcrawler.inspection import open_inspector
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.stage import Perception
from weldcrawler.record.bag import Bag
from weldcrawler.replay.comparison import ReplayComparison
from weldcrawler.replay.differences import RECORDED, REPLAYED
from weldcrawler.replay.operator import ReplayOperator
from weldcrawler.replay.output import Output
from weldcrawler.replay.prefetch import PrefetchingDetector
from weldcrawler.replay.settings import Options, parameters_for, steady
from weldcrawler.replay.source import COMPRESSED, LENS, MADE_FROM, RAW, choose_topics, events
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.runner import Runner
from weldcrawler.stack.wiring import STAGES

TICK = min(stage.tick for stage in STAGES.values() if stage.tick)
BREAK = 10.0  # s with nothing in the bag, after which the stages start afresh
INSPECTION_PERIOD = 0.19  # s
RESULTS = {topic for stage in STAGES.values() for topic in stage.outputs} | {"indications"}
WORKERS = min(os.cpu_count() or 1, 4)  # more would only wait for the interpreter
STEERING = "cmd_vel_auto"


class _Runner(Runner):
    """With a given detector. With `divert`, the follower's commands go there, not to the gate."""

    def __init__(
        self,
        parameters: Parameters,
        detector: PrefetchingDetector,
        divert: Callable[[Command], None] | None,
    ) -> None:
        super().__init__(parameters)
        self._divert, seeing = divert, Perception(detector).on_frame
        self._readers[RAW] = [
            (name, seeing if name == "perception" else handler)
            for name, handler in self._readers[RAW]
        ]

    def _collect(self, name: str, outputs: Iterable[Any]) -> None:
        for signal in outputs:
            if self._divert and name == "follower" and isinstance(signal, Command):
                self._divert(signal)
            else:
                super()._collect(name, [signal])


class Replay:
    """Raises InputError for a bag or an option that cannot be used. `close` it afterwards."""

    def __init__(self, path: Path, options: Options, out: Path | None = None) -> None:
        self.bag = Bag(path)
        self.listeners: list[Callable[[str, Any, float], None]] = []  # as the runner's
        self._topics = topics = choose_topics(self.bag, options.topics)
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crawler-")))
            self._parameters, self._notes = parameters_for(self.bag, topics, options, scratch)
            self._detector = PrefetchingDetector(self._parameters, options.threads or WORKERS)
            self._inspector = self._open_inspector(options)
            self._runner = self._new_runner()
            output = stack.enter_context(Output(out)) if out else None
            self._stack = stack.pop_all()
        compared = topics.keys() - {"indications"} | ({"indications"} if self._inspector else set())
        self._judge = ReplayComparison(compared, output)
        self._director = ReplayOperator(self._runner, topics, self._notes)
        self._camera = robot_of(self._parameters).camera
        self._inspected, self._elapsed = -math.inf, 0.0

    def __enter__(self) -> Replay:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def close(self) -> None:
        self._stack.close()

    def steps(self) -> Iterator[float]:
        """Before each signal, yields the seconds into the bag at which it is due."""
        judge, director, last = self._judge, self._director, None
        signals, skip = events(self.bag, self._topics), partial(self.bag.skip, COMPRESSED)
        for topic, signal, now in self._detector.through(signals, RAW, skip):
            if last is None or not -1 < now - last < BREAK:
                if last is not None:  # the robot was restarted
                    judge.settle(last, director.steering, last=True)
                    self._runner = self._new_runner()
                    director.restart(self._runner)
                judge.begin(now, self._elapsed)
                last = ticked = now
            now = max(now, last)
            self._elapsed, last = self._elapsed + now - last, now
            yield self._elapsed
            while ticked + TICK < now:
                self._runner.tick(ticked := ticked + TICK)
                judge.settle(ticked, director.steering)
            self._take(topic, signal, now)
        if last is None or not judge.record()["frames"]:
            cause = [*self.bag.unreadable, *self.bag.losses(), "the bag ends before the first"][0]
            raise InputError(self.bag.path, f"no frame can be read: {cause}")
        judge.settle(last, director.steering, last=True)

    def result(self) -> dict[str, Any]:
        """As `crawler replay --json` prints it."""
        bag = self.bag
        cut = bag.losses()
        skipped = [f"skipped {count} on {cause}" for cause, count in bag.unreadable.items()]
        return {
            "file": str(bag.path),
            "duration_s": round(self._elapsed, 3),
            "truncated": bool(cut),
            **self._judge.record(),
            "topics": self._topics,
            "precision": self._parameters.perception.precision,
            "notes": [*cut, *skipped, *self._notes],
        }

    def _open_inspector(self, options: Options) -> Any:
        if not (options.surface or options.surface_model):
            return None
        model = Path(self._parameters.inspection.surface_model)
        precision = steady(options.precision, model)
        return open_inspector("surface", model, options.threads or WORKERS, precision=precision)

    def _new_runner(self) -> Runner:
        """The gate judges the recorded commands where there are any. The recorded wheels cannot
        obey new ones, and it would take that for a fault."""
        divert = self._steered if STEERING in self._topics else None
        runner = _Runner(self._parameters, self._detector, divert)
        runner.listeners.append(self._hear)
        return runner

    def _take(self, topic: str, signal: Any, now: float) -> None:
        if topic in RESULTS and topic not in MADE_FROM:
            self._judge.see(RECORDED, topic, signal)
        self._director.see(topic, signal, now)
        if topic == RAW:
            self._look(signal, now)
        if topic not in RESULTS or topic in (*MADE_FROM, STEERING):
            self._runner.publish(topic, signal, now)

    def _look(self, frame: Frame, now: float) -> None:
        size = frame.image.shape[1], frame.image.shape[0]
        if LENS not in self._topics:
            self._runner.publish(LENS, ideal_lens(self._camera, size), now)
        if self._inspector and not 0 <= frame.stamp - self._inspected < INSPECTION_PERIOD:
            self._inspected, report = frame.stamp, self._inspector(frame.image)
            found = [indication.record() for indication in report.indications]
            facts = size, report.verdict, report.reason, found, report.details
            self._hear("indications", InspectionResult(frame.stamp, "surface", *facts), now)

    def _steered(self, command: Command) -> None:
        self._judge.see(REPLAYED, STEERING, command)

    def _hear(self, topic: str, signal: Any, now: float) -> None:
        """All that passes through the runner, whether it was fed in or made there."""
        if not (topic == STEERING and STEERING in self._topics):
            self._judge.see(REPLAYED, topic, signal)
        for listener in self.listeners:
            listener(topic, signal, now)
