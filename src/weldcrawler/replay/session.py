"""One replay: the bag's inputs go through the stages, and their outputs meet the recorded ones."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Command
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.messages.topics import JPEG_FRAMES, RAW_FRAMES, STRIPS
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.stage import Perception
from weldcrawler.record.bag import Bag
from weldcrawler.replay.comparison import ReplayComparison
from weldcrawler.replay.differences import Side
from weldcrawler.replay.operator import ReplayOperator
from weldcrawler.replay.output import ReplayOutput
from weldcrawler.replay.prefetch import PrefetchingDetector
from weldcrawler.replay.settings import Options, fixed_precision, parameters_for
from weldcrawler.replay.source import CAMERA_INFO, MADE_FROM, choose_topics, events
from weldcrawler.replay.throttled_inspector import ThrottledInspector
from weldcrawler.settings.calibration import robot_of
from weldcrawler.stack.runner import Runner
from weldcrawler.stack.wiring import NODES, STAGES

TICK = min(stage.tick for stage in STAGES.values() if stage.tick)  # s
RESTART_GAP = 10.0  # s with nothing in the bag, after which the stages start afresh
# What the replay makes anew. The recorder is not run, so its recorded state is an input.
RESULTS = {topic for stage in STAGES.values() for topic in stage.outputs} - {"record/state"}
WORKERS = min(os.cpu_count() or 1, 4)  # more would only wait for the interpreter
STEERING = "cmd_vel_auto"


class Replay:
    """A replay of one bag. Raises InputError for a bag or an option that cannot be used."""

    def __init__(self, path: Path, options: Options, out: Path | None = None) -> None:
        self.bag = Bag(path)
        self.listeners: list[Callable[[str, Any, float], None]] = []  # as the runner's
        topics = choose_topics(self.bag, options.topics)
        self._topics = topics
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crawler-")))
            self._parameters, self._notes = parameters_for(self.bag, topics, options, scratch)
            self._detector = PrefetchingDetector(self._parameters, options.threads or WORKERS)
            self._inspector = self._open_inspector(options)
            self._runner = self._new_runner()
            output = stack.enter_context(ReplayOutput(out)) if out else None
            self._stack = stack.pop_all()
        compared = topics.keys() - {"indications"}
        if self._inspector:
            compared.add("indications")
        self._comparison = ReplayComparison(compared, output)
        self._operator = ReplayOperator(self._runner, topics, self._notes)
        self._camera = robot_of(self._parameters).camera
        self._elapsed = 0.0

    def __enter__(self) -> Replay:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def close(self) -> None:
        self._stack.close()

    def steps(self) -> Iterator[float]:
        """Replay the bag. Before each signal, yields the second of the bag at which it is due."""
        recorded = events(self.bag, self._topics)
        skip = partial(self.bag.skip, JPEG_FRAMES)
        last: float | None = None
        for topic, signal, now in self._detector.prefetch(recorded, RAW_FRAMES, skip):
            if last is None or not -1 < now - last < RESTART_GAP:
                if last is not None:
                    self._restart(last)
                self._comparison.begin(now, self._elapsed)
                last = ticked = now
            now = max(now, last)
            self._elapsed = self._elapsed + now - last
            last = now
            yield self._elapsed
            while ticked + TICK < now:
                ticked += TICK
                self._runner.tick(ticked)
                self._comparison.settle(ticked, self._operator.steering)
            self._feed(topic, signal, now)
        if last is None or not self._comparison.record()["frames"]:
            cause = [*self.bag.unreadable, *self.bag.losses(), "the bag ends before the first"][0]
            raise InputError(self.bag.path, f"no frame can be read: {cause}")
        self._comparison.settle(last, self._operator.steering, last=True)

    def result(self) -> dict[str, Any]:
        """The result, as `crawler replay --json` prints it."""
        bag = self.bag
        cut = bag.losses()
        skipped = [f"skipped {count} on {cause}" for cause, count in bag.unreadable.items()]
        return {
            "file": str(bag.path),
            "duration_s": round(self._elapsed, 3),
            "truncated": bool(cut),
            **self._comparison.record(),
            "topics": self._topics,
            "precision": self._parameters.perception.precision,
            "notes": [*cut, *skipped, *self._notes],
        }

    def _open_inspector(self, options: Options) -> ThrottledInspector | None:
        if not (options.surface or options.surface_model):
            return None
        model = Path(self._parameters.inspection.surface_model)
        precision = fixed_precision(options.precision, model)
        inspector = SurfaceInspector(model, options.threads or WORKERS, precision)
        return ThrottledInspector(self._parameters, inspector, STRIPS in self._topics)

    def _new_runner(self) -> Runner:
        stages: dict[str, Any] = {"perception": Perception(self._detector)}
        nodes = [*NODES]
        if self._inspector:
            stages["surface"] = self._inspector
            nodes.append("surface")
        runner = Runner(self._parameters, nodes, stages)
        runner.listeners.append(self._on_signal)
        # The gate judges the recorded commands where there are any. The recorded wheels cannot
        # obey new ones, and it would take that for a fault.
        if STEERING in self._topics:
            runner.diverted[STEERING] = self._on_command
        return runner

    def _restart(self, last: float) -> None:
        """The robot was restarted, so the stages start afresh too."""
        self._comparison.settle(last, self._operator.steering, last=True)
        self._runner = self._new_runner()
        self._operator.restart(self._runner)

    def _feed(self, topic: str, signal: Any, now: float) -> None:
        """Give a recorded signal to the comparison, or to the stages, or to both."""
        if topic == "indications" and STRIPS in self._topics and "sightings" not in signal.details:
            return  # it is for a whole frame, from just before or after the run
        if topic in RESULTS and topic not in MADE_FROM:
            self._comparison.add(Side.RECORDED, topic, signal)
        self._operator.observe(topic, signal, now)
        if topic == RAW_FRAMES and CAMERA_INFO not in self._topics:
            height, width = signal.image.shape[:2]
            self._runner.publish(CAMERA_INFO, ideal_camera_info(self._camera, (width, height)), now)
        if topic == STRIPS and self._inspector:
            for result in self._inspector.inspect_strips(signal):
                self._runner.publish("indications", result, now)
        if topic not in RESULTS or topic in (*MADE_FROM, STEERING):
            self._runner.publish(topic, signal, now)
            self._runner.deliver_delayed(now)

    def _on_command(self, command: Command) -> None:
        self._comparison.add(Side.REPLAYED, STEERING, command)

    def _on_signal(self, topic: str, signal: Any, now: float) -> None:
        """Gets all that passes through the runner, whether it was fed in or made there."""
        if not (topic == STEERING and STEERING in self._topics):
            self._comparison.add(Side.REPLAYED, topic, signal)
        for listener in self.listeners:
            listener(topic, signal, now)
