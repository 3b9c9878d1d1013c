"""The run folder: what a simulated run was given, and how it ended."""

from __future__ import annotations

import fcntl
import json
import time
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.atomic import replacing
from weldcrawler.core.states import Outcome
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import load_job
from weldcrawler.settings.parameters import Parameters, load_parameters
from weldcrawler.settings.robot import Robot
from weldcrawler.sim import scoring
from weldcrawler.sim.endings import SimEndCause, SimEnding
from weldcrawler.sim.settings import Engine, SimSettings
from weldcrawler.sim.truth import GroundTruth, read_rows
from weldcrawler.sim.world import World, load_world

FORMAT_VERSION = 1
RUN_VARIABLE = "CRAWLER_RUN"  # how the system inside Gazebo finds its run folder


class RunFolder:
    """The files of one simulated run, which all of its processes share."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.world_file = self.path / "world.yaml"
        self.parameter_file = self.path / "parameters.yaml"
        self.job_file = self.path / "job.yaml"
        self._settings_file = self.path / "settings.json"
        self.sdf = self.path / "world.sdf"
        self.urdf = self.path / "robot.urdf"
        self.result = self.path / "result.json"
        self.survey = self.path / "survey.json"
        self.truth = self.path / "truth.csv"
        self.video = self.path / "camera.mp4"
        self.logs = self.path / "logs"
        self.started = self.logs / "started"  # holds the simulated time when the nodes took over
        self._pending_ending = self.logs / "ending"

    def write_settings(self, settings: SimSettings) -> None:
        fields = {"version": FORMAT_VERSION, **asdict(settings)}
        self._settings_file.write_text(json.dumps(fields, indent=2))

    @cached_property
    def settings(self) -> SimSettings:
        fields = json.loads(self._settings_file.read_text())
        del fields["version"]
        fields["engine"] = Engine(fields.get("engine", Engine.GAZEBO))
        return SimSettings(**fields)

    @cached_property
    def world(self) -> World:
        return load_world(self.world_file)

    @cached_property
    def parameters(self) -> Parameters:
        return load_parameters(self.parameter_file)

    @cached_property
    def robot(self) -> Robot:
        return robot_of(self.parameters)

    @property
    def detail_size(self) -> tuple[int, int] | None:
        """The size of the frames that weld strips are cut from; None if none are drawn."""
        size = self.parameters.camera.detail_size(self.robot.camera.pixels)
        return size if self.settings.inspect else None

    def read_truth(self) -> FloatArray:
        """Returns the rows of truth.csv so far."""
        return read_rows(self.truth)

    def write_pending_ending(self, outcome: Outcome, reason: str) -> None:
        """Stores the robot's own ending, which counts only if the robot then stays on the wall."""
        with replacing(self._pending_ending) as draft:
            draft.write_text(f"{outcome}\n{reason}")

    def read_pending_ending(self) -> SimEnding | None:
        """Returns what `write_pending_ending` stored, or None if it has not been called."""
        if not self._pending_ending.exists():
            return None
        outcome, _, reason = self._pending_ending.read_text().partition("\n")
        return SimEnding(Outcome(outcome), reason)

    def finish(self, outcome: Outcome, reason: str) -> dict[str, Any]:
        """Scores the run, writes result.json and returns its content.

        Any of the run's processes may call this. The lock lets only the first one write.
        """
        with self._settings_file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.result.exists():
                result = self._score(outcome, reason)
                with replacing(self.result) as draft:
                    draft.write_text(json.dumps(result, indent=2) + "\n")
        return dict(json.loads(self.result.read_text()))

    def _real_time_factor(self, truth: GroundTruth) -> float | None:
        """Returns the simulated seconds for each real second since the nodes took over."""
        start_time = self.started.read_text() if self.started.exists() else ""
        if not start_time:
            return None
        elapsed = time.time() - self.started.stat().st_mtime
        return round((truth.times[-1] - float(start_time)) / elapsed, 2)

    def _score(self, outcome: Outcome, reason: str) -> dict[str, Any]:
        rows = self.read_truth()
        truth = GroundTruth.from_rows(rows)
        real_time_factor = self._real_time_factor(truth)
        figures = scoring.tracking_figures(self.world, truth)
        site = self.parameters.site.narrowed(load_job(self.job_file).edges())
        if self.settings.survey:
            from weldcrawler.sim import survey_scoring

            # A survey leaves its seams on purpose.
            figures["lateral_error_mm"] = {"rms": None, "max": None}
            figures["survey"] = survey_scoring.figures(self.world, site, rows)
        elif outcome == Outcome.COMPLETED:
            why = scoring.why_incomplete(self.world, site, self.parameters.odometry, truth)
            if why:
                outcome, reason = SimEndCause.FALSE_COMPLETION.ending(claim=reason, why=why)
        return {
            "version": FORMAT_VERSION,
            "outcome": outcome,
            "reason": reason,
            "engine": self.settings.engine,
            "seed": self.settings.seed,
            **figures,
            "real_time_factor": real_time_factor,
        }
