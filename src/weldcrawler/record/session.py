"""What goes into the record's tables between a run's start, or its resumption, and its end."""

from __future__ import annotations

import cmath
import json
import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.inference import Precision
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import (
    Adhesion,
    DriveState,
    GateState,
    InspectionResult,
    MapCorrection,
    MotionEstimate,
    RunState,
)
from weldcrawler.core.states import Phase, RunKind
from weldcrawler.findings.surface import ADRIFT, NO_POSE, Surface
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.record import database
from weldcrawler.record.journal import Journal, Noted
from weldcrawler.record.results import findings_of, model_used
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import parse_job
from weldcrawler.settings.parameters import Parameters

PERIOD = 0.1  # s between the poses that are kept, and the readings of adhesion
PATIENCE = 0.3  # s that a result waits for its frame and its pose
READINGS = 2000  # of the odometry, which must reach back to a slow inspector's frame


def _model(kind: str, file: str, precision: Precision) -> list[dict[str, str]]:
    return [model_used(Path(file or resource(f"models/{kind}.onnx")), precision)]


class Session:
    def __init__(self, folder: Path, state: RunState, parameters: Parameters) -> None:
        self._robot, site = robot_of(parameters), parameters.site
        seam = _model("seam", parameters.files.model, parameters.perception.precision)
        self._models = {"seam": seam}
        self._surface_model = parameters.inspection.surface_model
        config = {"parameters": parameters, "robot": self._robot, "models": self._models}
        facts = {name: json.dumps(value, default=dict) for name, value in config.items()}
        self.journal = Journal(folder, state.stamp, facts | {"kind": state.kind})
        self.surface = Surface(self.journal, self._robot, site.diameter)
        self._began, self._job = state.stamp, ""
        self._motions = PoseHistory(READINGS)
        self._fixes: deque[MapCorrection] = deque(maxlen=READINGS)
        self._mapped = state.kind == RunKind.SURVEY  # so a pose means nothing without a fix
        start = Pose(complex(site.start_u, site.start_v), math.radians(site.start_heading_deg))
        self._last = MotionEstimate(state.stamp, start, Twist())  # on the map
        self._posed = -math.inf
        self._weakest: Adhesion | None = None
        self._gripped = -math.inf
        self._waiting: deque[tuple[InspectionResult, float]] = deque()
        self._adrift = math.inf, math.inf  # from when to when a resumed run was anchoring
        self._said: dict[str, str] = {}
        self._ended = False

    def tell(self, stamp: float, kind: str, text: str) -> None:
        """An event, unless it is the same as the last of its kind."""
        if self._said.get(kind, "") != text:
            self._said[kind] = text
            self.journal.event(stamp, kind, text)

    def on_run(self, state: RunState) -> None:
        ending = f"{state.outcome}: {state.reason}" if state.outcome else state.reason
        self.tell(state.stamp, "run", ", ".join(filter(None, (state.phase, ending))))
        since, until = self._adrift
        if state.phase == Phase.ANCHORING or (
            state.phase == Phase.WAITING and self.journal.resumed
        ):
            self._adrift = min(since, state.stamp - 1), math.inf
        elif since < until == math.inf and state.phase not in (Phase.PAUSED, Phase.WAITING):
            self._adrift = since, state.stamp
        if state.outcome and not self._ended:
            self._ended = True
            self.journal.note(outcome=state.outcome, reason=state.reason)
        if state.job != self._job:
            self._job = state.job
            try:
                job = parse_job(dict(json.loads(state.job)), "job")
                self.journal.add("jobs", {"job": job.as_json()})
            except (InputError, TypeError, ValueError) as error:
                self.tell(state.stamp, "job", f"it could not be read: {error}")

    def on_gate(self, state: GateState) -> None:
        self.tell(state.stamp, "gate", ", ".join(filter(None, (state.mode, state.hazard))))

    def on_drive(self, state: DriveState) -> None:
        self.tell(state.stamp, "drive", "the e-stop is pressed" if state.button else state.fault)

    def on_fix(self, fix: MapCorrection) -> None:
        self._fixes.append(fix)

    def on_motion(self, motion: MotionEstimate) -> None:
        if not self._motions.add(motion):
            self._posed = self._gripped = -math.inf
            self.tell(motion.stamp, "clock", "it stepped back")
        if motion.stamp - self._posed > 0.99 * PERIOD and (found := self._on_map(motion)):
            (self._last, noted), self._posed = found, motion.stamp
            pose = {"heading": self._last.pose.heading, "uncertainty": self._last.uncertainty}
            self.journal.add("poses", noted.at(self._last.pose.place) | pose)

    def on_adhesion(self, reading: Adhesion) -> None:
        """Of those in each period, the weakest."""
        if not reading.valid:
            return
        weakest = self._weakest = min(self._weakest or reading, reading, key=lambda r: r.margin)
        if reading.stamp - self._gripped > 0.99 * PERIOD and (found := self._at(weakest.stamp)):
            self._weakest, self._gripped = None, reading.stamp
            grip = {"pull": weakest.pull, "margin": weakest.margin}
            self.journal.add("adhesion", found[1].at(found[0].pose.place) | grip)
        elif reading.stamp - weakest.stamp > 1:  # it will never get a pose
            self._weakest = None

    def expect(self, result: InspectionResult, now: float) -> None:
        self._waiting.append((result, now))

    def judged(self, now: float) -> Iterator[tuple[float, str]]:
        """Records the results that can be. Yields each frame's stamp, and any fault with it."""
        while self._waiting:
            result, came = self._waiting[0]
            framed = result.kind != "surface" or self.surface.frames.have_reached(result.stamp)
            found = self._at(result.stamp)
            if not (found and framed) and 0 <= now - came < PATIENCE:
                return
            self._waiting.popleft()
            t = self._last.stamp + self.journal.clock
            motion, noted = found or (self._last, Noted(t, t))
            if result.kind != "surface":
                self._spot(result, motion, noted)
            elif min(result.size) > 0:
                adrift = self._adrift[0] <= result.stamp < self._adrift[1]
                doubt = ADRIFT if adrift else "" if found else NO_POSE
                yield result.stamp, self.surface.judge(result, motion, noted, doubt)
                self._note_inspector(result.details)
            else:
                self.tell(now, "surface", f"{result.verdict}: {result.reason}")

    def _note_inspector(self, details: dict[str, Any]) -> None:
        """The surface inspector says its own precision, since it may be on another computer."""
        if "surface" not in self._models:
            precision: Precision = details.get("precision", "auto")
            self._models["surface"] = _model("surface", self._surface_model, precision)
            self.journal.note(models=json.dumps(self._models))
        if "recall" in details and "recall" not in self._said:
            self._said["recall"] = json.dumps(details["recall"])
            self.journal.note(recall=self._said["recall"])

    def _spot(self, result: InspectionResult, motion: MotionEstimate, noted: Noted) -> None:
        """Nothing says where another inspector was looking, so it goes at the scanner's line."""
        place = motion.pose.place + cmath.rect(self._robot.scanner.x, motion.pose.heading)
        said = {"verdict": result.verdict, "reason": result.reason, **result.details}
        row = noted.at(place) | {"method": result.kind, "date": database.today()}
        row["result"] = json.dumps(said | {"indications": result.indications})
        self.journal.add("attachments", row)
        for finding in findings_of(row):
            self.journal.add("findings", finding | {"attachment": row})

    def _at(self, stamp: float) -> tuple[MotionEstimate, Noted] | None:
        motion = self._motions.at(stamp)
        return self._on_map(motion) if motion else None

    def _on_map(self, motion: MotionEstimate) -> tuple[MotionEstimate, Noted] | None:
        fixes, clock = self._fixes, self.journal.clock
        if not cmath.isfinite(motion.pose.place + motion.pose.heading + motion.uncertainty):
            return None
        if not fixes:
            return None if self._mapped else (motion, Noted(*[motion.stamp + clock] * 2))
        fix = next((fix for fix in reversed(fixes) if fix.stamp <= motion.stamp), fixes[0])
        return fix.applied(motion), Noted(motion.stamp + clock, max(fix.stamp, self._began) + clock)
