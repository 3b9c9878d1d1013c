"""Turns the signals of one session into rows of the record.

A session lasts from a run's start, or from its resumption, to its end.
"""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import Precision
from weldcrawler.core.resources import resource
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import (
    Adhesion,
    DriveState,
    GateState,
    InspectionResult,
    MapCorrection,
    MotionEstimate,
    RunState,
)
from weldcrawler.findings.observations import SpotObservation, SurfaceObservation
from weldcrawler.localization.map_history import SAMPLE_PERIOD, MapHistory
from weldcrawler.record import database
from weldcrawler.record.journal import Journal
from weldcrawler.record.results import findings_of, model_used
from weldcrawler.record.surface_tables import SurfaceTables
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import parse_job
from weldcrawler.settings.parameters import Parameters

POSE_WAIT = 1.0  # s after which an adhesion reading will never get a pose


def _model(kind: str, file: str, precision: Precision) -> list[dict[str, str]]:
    return [model_used(Path(file or resource(f"models/{kind}.onnx")), precision)]


def _joined(*words: str) -> str:
    return ", ".join(filter(None, words))


class Session:
    """Each `on_` method takes one topic's signals. The rows wait in `journal` for its flush."""

    def __init__(self, folder: Path, state: RunState, parameters: Parameters) -> None:
        seam_model = _model("seam", parameters.files.model, parameters.perception.precision)
        self._models = {"seam": seam_model}
        self._surface_model = parameters.inspection.surface_model
        config = {"parameters": parameters, "robot": robot_of(parameters), "models": self._models}
        facts = {name: json.dumps(value, default=dict) for name, value in config.items()}
        self.journal = Journal(folder, state.stamp, facts | {"kind": state.kind})
        self.surface = SurfaceTables(self.journal)
        self._history = MapHistory(state, parameters.site)
        self._job = ""
        self._weakest: Adhesion | None = None  # since the last row of adhesion
        self._adhesion_sampled = -math.inf
        self._last_events: dict[str, str] = {}  # by kind
        self._has_recall = False
        self._ended = False

    def log(self, stamp: float, kind: str, text: str) -> None:
        """Add an event, unless it is the same as the last of its kind."""
        if self._last_events.get(kind, "") != text:
            self._last_events[kind] = text
            self.journal.add_event(stamp, kind, text)

    def on_run(self, state: RunState) -> None:
        ending = f"{state.outcome}: {state.reason}" if state.outcome else state.reason
        self.log(state.stamp, "run", _joined(state.phase, ending))
        if state.outcome and not self._ended:
            self._ended = True
            self.journal.update_session(outcome=state.outcome, reason=state.reason)
        if state.job != self._job:
            self._job = state.job
            try:
                job = parse_job(dict(json.loads(state.job)), "job")
                self.journal.add("jobs", {"job": job.as_json()})
            except (InputError, TypeError, ValueError) as error:
                self.log(state.stamp, "job", f"it could not be read: {error}")

    def on_seams(self, seams: SeamMap) -> None:
        self.journal.set_map(seams)

    def on_gate(self, state: GateState) -> None:
        self.log(state.stamp, "gate", _joined(state.mode, state.hazard))

    def on_drive(self, state: DriveState) -> None:
        self.log(state.stamp, "drive", "the e-stop is pressed" if state.button else state.fault)

    def on_correction(self, correction: MapCorrection) -> None:
        self._history.add_correction(correction)

    def on_motion(self, motion: MotionEstimate) -> None:
        if self._history.steps_back(motion):
            self._adhesion_sampled = -math.inf
            self.log(motion.stamp, "clock", "it stepped back")
        sample = self._history.add_motion(motion)
        if sample:
            place, heading = sample.motion.pose
            row = self.journal.located(sample.time, place)
            row.update(heading=heading, uncertainty=sample.motion.uncertainty)
            self.journal.add("poses", row)

    def on_adhesion(self, reading: Adhesion) -> None:
        """Keep the weakest reading of each period."""
        if not reading.valid:
            return
        weakest = min(self._weakest or reading, reading, key=lambda each: each.margin)
        self._weakest = weakest
        due = reading.stamp - self._adhesion_sampled > 0.99 * SAMPLE_PERIOD
        pose = self._history.at(weakest.stamp) if due else None
        if pose:
            self._weakest = None
            self._adhesion_sampled = reading.stamp
            row = self.journal.located(pose.time, pose.motion.pose.place)
            row.update(pull=weakest.pull, margin=weakest.margin)
            self.journal.add("adhesion", row)
        elif reading.stamp - weakest.stamp > POSE_WAIT:
            self._weakest = None

    def on_result(self, result: InspectionResult, now: float) -> None:
        """The defect mapper passes on all other results, as observations."""
        if result.is_unread_frame:
            self.log(now, "surface", f"{result.verdict}: {result.reason}")

    def on_surface(self, observation: SurfaceObservation) -> None:
        self.surface.add(observation)
        details = observation.result.details
        # The inspector says its own precision, since it may be on another computer.
        if "surface" not in self._models:
            precision: Precision = details.get("precision", "auto")
            self._models["surface"] = _model("surface", self._surface_model, precision)
            self.journal.update_session(models=json.dumps(self._models))
        if "recall" in details and not self._has_recall:
            self._has_recall = True
            self.journal.update_session(recall=json.dumps(details["recall"]))

    def on_spot(self, observation: SpotObservation) -> None:
        result = observation.result
        content: dict[str, Any] = {"verdict": result.verdict, "reason": result.reason}
        content |= result.details | {"indications": result.indications}
        row = self.journal.located(observation.time, observation.place)
        row.update(method=result.kind, date=database.now_iso(), result=json.dumps(content))
        self.journal.add("attachments", row)
        for finding in findings_of(row):
            self.journal.add("findings", finding | {"attachment": row})
