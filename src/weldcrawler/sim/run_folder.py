"""The run folder: what a simulated run was given, and how it ended."""

from __future__ import annotations

import fcntl
import json
import math
import os
import time
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.core.states import Outcome
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import load_job
from weldcrawler.settings.parameters import Parameters, load_parameters
from weldcrawler.settings.robot import Robot
from weldcrawler.sim import scoring
from weldcrawler.sim.world import World, load_world

VERSION = 1
TRUTH_HEADER = "t,u,v,heading_deg,gap"
RUN_VARIABLE = "CRAWLER_RUN"  # how the system inside Gazebo finds its run folder


def truth_row(now: float, pose: Pose, gap: float) -> str:
    place, heading = pose
    return f"{now:.3f},{place.real:.6f},{place.imag:.6f},{math.degrees(heading):.3f},{gap:.6f}"


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    payload: float = 0.0
    faults: dict[str, float] = field(default_factory=dict)  # kind: from when
    realtime: bool = False
    gui: bool = False
    manual: bool = False  # arm the robot, and leave the driving to `cmd_vel`
    scanner: bool = False
    timeout: float = 600.0  # simulated seconds
    owner: int = field(default_factory=os.getpid)  # the run ends if this process does
    engine: str = "gazebo"
    survey: bool = False
    inspect: bool = False  # the surface inspector runs
    viewers: tuple[str, ...] = ()  # nodes: console, markers

    @property
    def timed_out(self) -> tuple[Outcome, str]:
        return Outcome.TIMEOUT, f"not done after {self.timeout:g} simulated seconds"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.result, self.truth = self.path / "result.json", self.path / "truth.csv"
        self.video, self.logs = self.path / "camera.mp4", self.path / "logs"
        self.survey, self.job_file = self.path / "survey.json", self.path / "job.yaml"
        self.sdf, self.urdf = self.path / "world.sdf", self.path / "robot.urdf"
        self.world_file, self.parameter_file = (
            self.path / "world.yaml",
            self.path / "parameters.yaml",
        )
        self._settings_file = self.path / "settings.json"
        self.started = self.logs / "started"  # written when the nodes take over: the simulated time
        self.ending = self.logs / "ending"  # what the robot said, while the plant sees if it falls

    def write_settings(self, settings: Settings) -> None:
        self._settings_file.write_text(
            json.dumps({"version": VERSION, **asdict(settings)}, indent=2)
        )

    @cached_property
    def settings(self) -> Settings:
        fields = json.loads(self._settings_file.read_text())
        return Settings(**{key: value for key, value in fields.items() if key != "version"})

    @cached_property
    def world(self) -> World:
        return load_world(self.world_file)

    @cached_property
    def parameters(self) -> Parameters:
        return load_parameters(self.parameter_file)

    @cached_property
    def robot(self) -> Robot:
        return robot_of(self.parameters)

    def read_truth(self) -> Floats:
        """The whole rows so far."""
        rows = self.truth.read_text().split("\n")[1:-1] if self.truth.exists() else []
        return np.array([row.split(",") for row in rows], float).reshape(-1, 5)

    def finish(self, outcome: Outcome, reason: str) -> dict[str, Any]:
        """Score the run and write result.json. Any process may; the first to do so is believed."""
        with self._settings_file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.result.exists():
                draft = self.logs / "result.part"
                draft.write_text(json.dumps(self._score(outcome, reason), indent=2) + "\n")
                draft.replace(self.result)
        return dict(json.loads(self.result.read_text()))

    def _score(self, outcome: Outcome, reason: str) -> dict[str, Any]:
        truth, pace = self.read_truth(), None
        if self.started.exists() and (began := self.started.read_text()):
            waited = time.time() - self.started.stat().st_mtime
            pace = round((truth[-1, 0] - float(began)) / waited, 2)
        figures = scoring.figures(self.world, truth)
        site = self.parameters.site.narrowed(load_job(self.job_file).edges())
        if self.settings.survey:  # which leaves its seams on purpose
            from weldcrawler.sim import survey_scoring

            figures["lateral_error_mm"] = {"rms": None, "max": None}
            figures["survey"] = survey_scoring.figures(self.world, site, truth)
        elif outcome == Outcome.COMPLETED and (
            doubt := scoring.doubt(self.world, site, self.parameters.odometry, truth)
        ):
            outcome, reason = Outcome.SEAM_LOST, f"the robot reported that it {reason}, but {doubt}"
        return {
            "version": VERSION,
            "outcome": outcome,
            "reason": reason,
            "engine": self.settings.engine,
            "seed": self.settings.seed,
            **figures,
            "real_time_factor": pace,
        }
