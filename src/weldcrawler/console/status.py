"""The robot's latest signals, in the form that the page draws."""

from __future__ import annotations

import math
import time
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Polyline
from weldcrawler.core.seam_map import SeamMap, pairs
from weldcrawler.core.signals import FenceState, GateState, MapCorrection, RunState
from weldcrawler.core.states import FenceStatus, Phase
from weldcrawler.settings.parameters import Parameters

# The topics that the page shows, and the age in seconds after which each is no longer shown.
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
# Subscribed with no page open too: they come only during a run, and a map fix is not sent again.
ALWAYS_SUBSCRIBED = "map/fix", "run/state"
MAX_CENTERLINE_AGE = 0.2  # s between a frame and the one whose centreline may be drawn on it
MAP_TOLERANCE = 0.002  # m by which a weld that is drawn on the map may be simplified


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def simplified(points: Polyline) -> Any:
    """A polyline as [u, v] pairs, without the points that add nothing to its drawing."""
    if not len(points):
        return []
    corners = cv2.approxPolyDP(
        np.c_[points.real, points.imag].astype(np.float32), MAP_TOLERANCE, False
    )
    return corners.reshape(-1, 2).astype(float).round(3).tolist()


def _fence(fence: FenceState | None) -> dict[str, Any] | None:
    """The fence's edges, or None unless the gate enforces it."""
    if not fence or fence.status != FenceStatus.ENFORCED:
        return None
    area = fence.area
    return {"u": [area.u_min, area.u_max], "v": [area.v_min, area.v_max], "outline": fence.outline}


def map_drawing(seams: SeamMap) -> dict[str, Any]:
    """The welds, junctions and skipped stretches, as the page's map draws them."""
    return {
        "welds": [simplified(weld.points) for weld in seams.welds],
        "junctions": [{"place": pairs(place), "kind": kind} for place, kind in seams.junctions],
        "skipped": [{"points": simplified(s.points), "reason": s.reason} for s in seams.skipped],
    }


def _gate(gate: GateState) -> dict[str, Any]:
    """The page branches on `mode` and `cause`. It only shows `reason` and `hazard`."""
    return {
        "mode": gate.mode,
        "cause": gate.cause.name.lower() if gate.cause else None,
        "reason": gate.reason,
        "hazard": gate.hazard.text,
    }


def _run(run: RunState) -> dict[str, Any]:
    return {
        "kind": run.kind,
        "phase": run.phase,
        "outcome": run.outcome or "",
        "reason": run.reason,
        "distance": _rounded(run.distance, 1),
        "name": run.run.rstrip("/").rpartition("/")[2],
    }


class RobotStatus:
    """Keeps the newest signal of each topic. Any thread may pass one in."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._latest: dict[str, tuple[Any, float]] = {}  # by topic, with its time of arrival
        self._refusal = ""

    def on_signal(self, topic: str, signal: Any) -> None:
        if topic == "run/state":
            self._refusal = signal.reason if signal.phase == Phase.REFUSED else ""
            if signal.phase == Phase.REFUSED:  # the run before it is still the last
                return
        self._latest[topic] = signal, time.monotonic()

    def last(self, topic: str) -> Any:
        """The topic's newest signal, however old; None if there has been none."""
        signal, _ = self._latest.get(topic, (None, 0.0))
        return signal

    def fresh(self, topic: str) -> Any:
        """The topic's newest signal, or None if it is too old to show."""
        signal, received_at = self._latest.get(topic, (None, 0.0))
        return signal if time.monotonic() - received_at < STATE_TOPICS[topic] else None

    @property
    def running(self) -> bool:
        run = self.fresh("run/state")
        return bool(run and run.phase != Phase.ENDED)

    @property
    def seams(self) -> SeamMap:
        """The last run's map of welds, which is empty once a newer run has begun."""
        seams = self.last("map/seams")
        run = self.last("run/state")
        current = seams and not (run and run.run and run.run != seams.run)
        return seams if current else SeamMap(0, "")

    def setup(self) -> dict[str, Any]:
        """The robot's settings, which the page asks for once."""
        parameters = self._parameters
        site = parameters.site
        servos = parameters.servos
        area = {"u": [site.u_min, site.u_max], "v": [site.v_min, site.v_max]}
        return {
            "own_area": area if site.fenced else None,
            "start": [site.start_u, site.start_v],
            "circumference": math.pi * site.diameter,
            "max_speed": parameters.gate.max_speed,
            "stop_margin": parameters.adhesion.stop_margin,
            "low_volts": parameters.battery.low,
            "aim": None if servos.kind == "none" else [servos.pan_limit, servos.tilt_limit],
        }

    def state(self) -> dict[str, Any]:
        """The robot's state, which is sent many times a second. Stale readings are left out."""
        state: dict[str, Any] = {
            "running": self.running,
            "map": self.seams.stamp,
            "refusal": self._refusal,
        }
        gate = self.fresh("gate/state")
        if gate:
            state["gate"] = _gate(gate)
            state["fence"] = _fence(self.last("gate/fence"))
        adhesion = self.fresh("adhesion")
        if adhesion and adhesion.valid:
            state["margin"] = _rounded(adhesion.margin, 2)
        battery = self.fresh("battery")
        if battery:
            state["volts"] = _rounded(battery.volts, 1)
        pose = self._pose()
        if pose and not (gate and gate.hazard.loses_place):
            state["pose"] = pose
        pan_tilt = self.fresh("pan_tilt/state")
        if pan_tilt:
            state["aim"] = [round(math.degrees(angle)) for angle in (pan_tilt.pan, pan_tilt.tilt)]
        run = self.last("run/state")
        if run:
            state["run"] = _run(run)
        record = self.fresh("record/state")
        if record:
            state["recorded"] = record.run
            state["record_error"] = record.trouble
        return state

    def _pose(self) -> list[float] | None:
        """The robot's u, v and heading in degrees on the map, if its odometry is fresh."""
        motion = self.fresh("odom")
        if not motion:
            return None
        correction = self.last("map/fix") or MapCorrection(0)
        place, heading = correction.applied(motion).pose
        if not np.isfinite([place, heading]).all():
            return None
        return [*pairs(place), round(math.degrees(heading), 1)]

    def centerline(self, stamp: float) -> dict[str, Any]:
        """The seam's centreline to draw on the frame with this stamp, if there is a recent one."""
        view = self.last("seam/centerline")
        if not (view and abs(view.stamp - stamp) <= MAX_CENTERLINE_AGE):
            return {}
        points = (view.centerline + 0.5) / view.size  # from 0 to 1 across the frame
        line = points.round(4).tolist() if view.found and np.isfinite(points).all() else []
        return {"line": line, "frozen": bool(view.frozen)}
