"""Tells from a run's sessions what made the run, and how it ended."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from weldcrawler.core.states import Outcome, Phase, RunKind
from weldcrawler.findings.recorded import Row

SIMULATED_LAG = 1e9  # s. A simulator's clock starts at 0, and so is decades behind the calendar.
# A return to the start has none of these.
WORKING_PHASES = {Phase.FOLLOWING, Phase.RETRACING, Phase.TURNING, Phase.DETOUR}


class Source(StrEnum):
    """What made a run."""

    ROBOT = auto()
    IMPORT = auto()
    SIMULATION = auto()
    MOCK = auto()

    @property
    def is_real(self) -> bool:
        return self in (Source.ROBOT, Source.IMPORT)


def _session_source(session: dict[str, Any]) -> Source:
    parameters = session["parameters"]
    stamp = session["t"] - session["clock"]
    if session["kind"] == RunKind.IMPORT:
        return Source.IMPORT
    if parameters["files"]["mock"] or parameters["camera"]["kind"] == "video":
        return Source.MOCK
    if datetime.fromisoformat(session["date"]).timestamp() - stamp > SIMULATED_LAG:
        return Source.SIMULATION
    return Source.ROBOT


def source_of(sessions: list[dict[str, Any]]) -> Source:
    """What made the run: a robot only if every session ran on real parts, by the real clock."""
    for session in sessions:
        source = _session_source(session)
        if source != Source.ROBOT:
            return source
    return Source.ROBOT


def phase_of(event: Row) -> str:
    """The value of the `Phase` with which the text of a `run` event begins."""
    return event["text"].partition(",")[0]


def deciding_session(sessions: list[dict[str, Any]], run_events: Sequence[Row]) -> dict[str, Any]:
    """The session whose outcome is the run's.

    A later session that worked on no seam, such as a return to the start, changes no outcome.
    """
    working = [event["t"] for event in run_events if phase_of(event) in WORKING_PHASES]
    last_worked = max(working, default=sessions[0]["t"])
    deciding = sessions[0]
    for session in sessions[1:]:
        unfinished = deciding["outcome"] != Outcome.COMPLETED
        finishes = unfinished and session["outcome"] == Outcome.COMPLETED
        if session["t"] <= last_worked or finishes or not deciding["outcome"]:
            deciding = session
    return deciding
