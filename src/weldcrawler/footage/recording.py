"""Gives imported welds to the robot's own inspector, defect mapper and recorder."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import MotionEstimate, RunState
from weldcrawler.core.states import Outcome, Phase, RunKind
from weldcrawler.core.weld_strip import WeldStrips
from weldcrawler.footage.strips import Piece
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.inspection.surface.stage import SurfaceStage
from weldcrawler.messages.topics import STRIPS
from weldcrawler.perception.frame_picker import LOOKAHEAD
from weldcrawler.settings.job import Job
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.runner import Runner

PERIOD = 0.1  # s between the stamps that pieces are given


class Recording:
    """One session of a run. Raises InputError when the disk fails."""

    def __init__(
        self,
        folder: Path,
        parameters: Parameters,
        inspector: SurfaceInspector,
        job: Job,
        seams: SeamMap,
    ) -> None:
        self._runner = Runner(parameters, ["recorder"])
        self._surface = SurfaceStage(parameters, inspector)
        self._now = time.time()
        run = str(folder.absolute())
        self._state = RunState(0, run, RunKind.IMPORT, Phase.FOLLOWING, job=job.as_json())
        self._publish("run/state", replace(self._state, stamp=self._now))
        self._publish("map/seams", replace(seams, stamp=self._now, run=run))
        self._commit()

    def add(self, piece: Piece, v: float) -> None:
        """Inspects and records a piece of the weld at this height of the map."""
        self._now += PERIOD
        behind = (piece.start + piece.end) / 2 - LOOKAHEAD  # where a robot would have stood
        pose = Pose(complex(behind, v), 0)
        ahead = [piece.strip.placed(Pose(-behind, 0))] if piece.strip else []
        strips = WeldStrips(self._now, np.asarray(piece.outline - behind), ahead, piece.fault)
        self._publish("run/state", replace(self._state, stamp=self._now))
        self._publish("odom", MotionEstimate(self._now, pose, Twist()))
        self._publish(STRIPS, strips)
        for result in self._surface.inspect_strips(strips):
            self._publish("indications", result)

    def close(self, outcome: Outcome, reason: str) -> None:
        self._now += PERIOD
        ended = replace(self._state, phase=Phase.ENDED, outcome=outcome, reason=reason)
        self._publish("run/state", replace(ended, stamp=self._now))
        self._commit()
        self._runner.close(self._now)

    def _publish(self, topic: str, signal: Any) -> None:
        self._runner.publish(topic, signal, self._now)
        self._runner.deliver_delayed(self._now)

    def _commit(self) -> None:
        self._runner.step("recorder", "commit", self._now)
        self._runner.deliver_delayed(self._now)
        trouble = self._runner.latest["record/state"].trouble
        if trouble:
            raise InputError(self._state.run, f"cannot record: {trouble}")
