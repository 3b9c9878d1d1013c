"""Carries out the requests that reach the gate's local socket, and describes the robot's state."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from typing import Any

from weldcrawler.core.signals import Reply
from weldcrawler.core.states import BrakeCause, FenceStatus, Mode, Phase
from weldcrawler.stack.gate_socket import Request

SERVICES: dict[Request, tuple[Any, ...]] = {  # the gate's service, and its arguments
    "stop": ("estop",),
    "arm": ("arm", True),
    "reset": ("reset",),
}
OPEN_TO_ALL = "stop", "status"  # the others are for root and the user who started the robot
# topic: s after which its last signal is no longer shown
STATUS_TOPICS = {
    "gate/state": math.inf,
    "gate/fence": math.inf,
    "drive/state": math.inf,
    "adhesion": 1.0,
    "battery": 3.0,
    "odom": 1.0,
    "run/state": 3.0,  # unless it has ended
}


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


class GateRequests:
    """Answers `crawler stop`, `status`, `arm` and `reset`. `call` runs a service of the gate."""

    def __init__(self, call: Callable[..., Reply]) -> None:
        self._call = call
        self._latest: dict[str, tuple[Any, float]] = {}  # and when it came

    def take(self, topic: str, signal: Any) -> None:
        if topic != "run/state" or signal.phase != Phase.REFUSED:  # a refusal ends no run
            self._latest[topic] = signal, time.monotonic()

    def answer(self, request: Request, user: int) -> dict[str, Any]:
        """The gate's reply, and the state after it."""
        if request not in OPEN_TO_ALL and user not in (0, os.geteuid()):
            reply = Reply(False, "another user started this robot; ask them, or use sudo")
        elif request in SERVICES:
            reply = self._call(*SERVICES[request])
        else:
            reply = Reply(True)
        return {"success": reply.success, "message": reply.message, **self._status()}

    def _fresh(self, topic: str) -> Any:
        signal, came = self._latest.get(topic, (None, 0.0))
        return signal if time.monotonic() - came < STATUS_TOPICS[topic] else None

    def _status(self) -> dict[str, Any]:
        """A reading that has fallen silent is None."""
        gate = self._fresh("gate/state")
        drive = self._fresh("drive/state")
        adhesion = self._fresh("adhesion")
        battery = self._fresh("battery")
        motion = self._fresh("odom")
        return {
            "mode": gate.mode if gate else Mode.DISARMED,
            "reason": gate.reason if gate else BrakeCause.DISARMED.text,
            "hazard": gate.hazard if gate else "",
            "hazard_text": gate.hazard.text if gate else "",
            "button": bool(drive and drive.button),
            "speed": _rounded(abs(motion.twist.linear), 3) if motion else None,
            "margin": _rounded(adhesion.margin, 2) if adhesion and adhesion.valid else None,
            "volts": _rounded(battery.volts, 1) if battery else None,
            "fence": self._fence(),
            "run": self._run(),
        }

    def _fence(self) -> dict[str, Any]:
        """It has edges only while the gate enforces them."""
        fence = self._fresh("gate/fence")
        if not fence or fence.status != FenceStatus.ENFORCED:
            return {"status": fence.status if fence else FenceStatus.NONE}
        area = fence.area
        return {
            "status": fence.status,
            "u": [area.u_min, area.u_max],
            "v": [area.v_min, area.v_max],
            "outline": _rounded(fence.outline, 3),
        }

    def _run(self) -> dict[str, Any] | None:
        run, _ = self._latest.get("run/state", (None, 0.0))
        if not (run and run.kind) or (run.phase != Phase.ENDED and not self._fresh("run/state")):
            return None
        return {
            "name": run.run,
            "kind": run.kind,
            "phase": run.phase,
            "distance": _rounded(run.distance, 2),
            "outcome": run.outcome or "",
            "reason": run.reason,
        }
