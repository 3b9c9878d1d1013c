"""The robot's latest signals, in the form that the page draws."""

from __future__ import annotations

import math
import time
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.seam_map import SeamMap, pairs
from weldcrawler.core.signals import FenceState, MapCorrection
from weldcrawler.core.states import FenceStatus, Phase
from weldcrawler.settings.parameters import Parameters

# topic: s after which its last signal is no longer shown
STATE_TOPICS = {
    "gate/state": 2.0,
    "gate/fence": math.inf,  # for as long as the gate is heard
    "adhesion": 1.0,
    "battery": 3.0,
    "odom": 1.0,
    "map/fix": math.inf,
    "map/seams": math.inf,
    "pan_tilt/state": 2.0,
    "run/state": 3.0,  # unless it has ended
    "record/state": 3.0,
}
# Heard with no page open too: they come only during a run, and a fix is not sent again.
STANDING_TOPICS = "map/fix", "run/state"
LINE_AGE = 0.2  # s between a frame and the one whose line may be drawn on it
DETAIL = 0.002  # m, on the map


def _number(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _outline(points: Floats) -> Any:
    """Without the points that add nothing."""
    if not len(points):
        return []
    corners = cv2.approxPolyDP(np.c_[points.real, points.imag].astype(np.float32), DETAIL, False)
    return corners.reshape(-1, 2).astype(float).round(3).tolist()


def _fence(fence: FenceState | None) -> dict[str, Any] | None:
    """None unless the gate enforces it."""
    if not fence or fence.status != FenceStatus.ENFORCED:
        return None
    area = fence.area
    return {"u": [area.u_min, area.u_max], "v": [area.v_min, area.v_max], "outline": fence.outline}


def drawing(seams: SeamMap) -> dict[str, Any]:
    return {
        "welds": [_outline(weld.points) for weld in seams.welds],
        "junctions": [{"place": pairs(place), "kind": kind} for place, kind in seams.junctions],
        "skipped": [{"points": _outline(s.points), "reason": s.reason} for s in seams.skipped],
    }


class Status:
    """Any thread may call `take`."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._latest: dict[str, tuple[Any, float]] = {}  # and when it came
        self._refusal = ""

    def take(self, topic: str, signal: Any) -> None:
        if topic == "run/state":
            self._refusal = signal.reason if signal.phase == Phase.REFUSED else ""
            if signal.phase == Phase.REFUSED:  # the run before it is still the last
                return
        self._latest[topic] = signal, time.monotonic()

    def last(self, topic: str) -> Any:
        return self._latest.get(topic, (None,))[0]

    def fresh(self, topic: str) -> Any:
        signal, came = self._latest.get(topic, (None, 0.0))
        return signal if time.monotonic() - came < STATE_TOPICS[topic] else None

    @property
    def running(self) -> bool:
        run = self.fresh("run/state")
        return bool(run and run.phase != Phase.ENDED)

    @property
    def seams(self) -> SeamMap:
        """Empty once a newer run has begun."""
        seams, run = self.last("map/seams"), self.last("run/state")
        current = seams and not (run and run.run and run.run != seams.run)
        return seams if current else SeamMap(0, "")

    def setup(self) -> dict[str, Any]:
        """What does not change."""
        parameters, site, servos = self._parameters, self._parameters.site, self._parameters.servos
        area = {"u": [site.u_min, site.u_max], "v": [site.v_min, site.v_max]}
        return {
            "own_area": area if site.fenced else None,
            "start": [site.start_u, site.start_v],
            "turn": math.pi * site.diameter,
            "max_speed": parameters.gate.max_speed,
            "stop_margin": parameters.adhesion.stop_margin,
            "low_volts": parameters.battery.low,
            "aim": None if servos.kind == "none" else [servos.pan_limit, servos.tilt_limit],
        }

    def state(self) -> dict[str, Any]:
        """Whatever has fallen silent is left out."""
        state: dict[str, Any] = {"running": self.running, "map": self.seams.stamp}
        state["refusal"] = self._refusal
        if gate := self.fresh("gate/state"):
            hazard = gate.hazard.text
            state["gate"] = {"mode": gate.mode, "reason": gate.reason, "hazard": hazard}
            state["fence"] = _fence(self.last("gate/fence"))
        if (adhesion := self.fresh("adhesion")) and adhesion.valid:
            state["margin"] = _number(adhesion.margin, 2)
        if battery := self.fresh("battery"):
            state["volts"] = _number(battery.volts, 1)
        lost = gate and gate.hazard.loses_place
        if (motion := self.fresh("odom")) and not lost:
            place, heading = (self.last("map/fix") or MapCorrection(0)).applied(motion).pose
            if np.isfinite([place, heading]).all():
                state["pose"] = [*pairs(place), round(math.degrees(heading), 1)]
        if aim := self.fresh("pan_tilt/state"):
            state["aim"] = [round(math.degrees(angle)) for angle in (aim.pan, aim.tilt)]
        if run := self.last("run/state"):
            state["run"] = {"kind": run.kind, "phase": run.phase, "outcome": run.outcome or ""}
            state["run"] |= {"reason": run.reason, "distance": _number(run.distance, 1)}
            state["run"]["name"] = run.run.rstrip("/").rpartition("/")[2]
        if record := self.fresh("record/state"):
            state |= {"recorded": record.run, "trouble": record.trouble}
        return state

    def line(self, stamp: float) -> dict[str, Any]:
        """For the frame with this stamp."""
        view = self.last("seam/centerline")
        if not (view and abs(view.stamp - stamp) <= LINE_AGE):
            return {}
        points = (view.centerline + 0.5) / view.size  # from 0 to 1 across the frame
        line = points.round(4).tolist() if view.found and np.isfinite(points).all() else []
        return {"line": line, "frozen": bool(view.frozen)}
