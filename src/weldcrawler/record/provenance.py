"""What a run's sessions say about the run as a whole: what made it, and how it ended."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from weldcrawler.core.states import Outcome, Phase

Source = Literal["robot", "simulation", "mock"]

SIMULATED_LAG = 1e9  # s. A simulator's clock starts at 0, and so is decades behind the calendar.
WORKING_PHASES = {
    Phase.FOLLOWING,
    Phase.RETRACING,
    Phase.TURNING,
    Phase.DETOUR,
}  # a return has none of these


def _session_source(session: dict[str, Any]) -> Source:
    parameters = session["parameters"]
    stamp = session["t"] - session["clock"]
    if parameters["files"]["mock"] or parameters["camera"]["kind"] == "video":
        return "mock"
    if datetime.fromisoformat(session["date"]).timestamp() - stamp > SIMULATED_LAG:
        return "simulation"
    return "robot"


def source_of(sessions: list[dict[str, Any]]) -> Source:
    """`robot` only if every session ran on real parts, by the real clock."""
    return next((source for source in map(_session_source, sessions) if source != "robot"), "robot")


def deciding_session(sessions: list[dict[str, Any]], events: list[Any]) -> dict[str, Any]:
    """The session whose outcome is the run's. `events` are the rows of kind `run`.

    A later session that worked on no seam, such as a return to the start, changes no outcome.
    """
    working = [row["t"] for row in events if row["text"].partition(",")[0] in WORKING_PHASES]
    last_worked = max(working, default=sessions[0]["t"])
    deciding = sessions[0]
    for session in sessions[1:]:
        unfinished = deciding["outcome"] != Outcome.COMPLETED
        finishes = unfinished and session["outcome"] == Outcome.COMPLETED
        if session["t"] <= last_worked or finishes or not deciding["outcome"]:
            deciding = session
    return deciding
