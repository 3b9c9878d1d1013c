"""Every way in which the simulation itself ends a run, with its outcome and its wording.

The endings that the robot reports are in core/endings.py.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from weldcrawler.core.states import Outcome


class SimEndCause(Enum):
    """Why the simulation ended a run, or overruled the robot's own ending."""

    DETACHED = auto()
    SLID_DOWN = auto()
    TIMEOUT = auto()
    FALSE_COMPLETION = auto()

    STOPPED = auto()
    WINDOW_CLOSED = auto()

    CAMERA_NOT_STARTED = auto()
    NODES_NOT_STARTED = auto()
    GOAL_REFUSED = auto()
    CAMERA_SILENT = auto()
    NODES_SILENT = auto()
    PROCESS_DIED = auto()
    OS_ERROR = auto()
    PLANT_FAILED = auto()
    COMMAND_KILLED = auto()

    def ending(self, **facts: object) -> SimEnding:
        """Returns this cause's outcome and reason. `facts` fill the gaps in its wording."""
        outcome, wording = _ENDINGS[self]
        return SimEnding(outcome, wording.format(**facts))


class SimEnding(NamedTuple):
    """How a simulated run ended, as result.json gives it."""

    outcome: Outcome
    reason: str


_WORDING = {
    Outcome.FELL: {
        SimEndCause.DETACHED: "the magnets left the wall",
        SimEndCause.SLID_DOWN: "the robot slid down the wall",
    },
    Outcome.TIMEOUT: {SimEndCause.TIMEOUT: "not done after {seconds:g} simulated seconds"},
    Outcome.SEAM_LOST: {
        SimEndCause.FALSE_COMPLETION: "the robot reported that it {claim}, but {why}",
    },
    Outcome.INTERRUPTED: {
        SimEndCause.STOPPED: "the run was stopped",
        SimEndCause.WINDOW_CLOSED: "the window was closed",
    },
    Outcome.FAULT: {
        SimEndCause.CAMERA_NOT_STARTED: (
            "Gazebo's camera did not start within {seconds} s; see logs/"
        ),
        SimEndCause.NODES_NOT_STARTED: "the nodes did not start within {seconds} s; see logs/",
        SimEndCause.GOAL_REFUSED: "the robot would not set off: {why}",
        SimEndCause.CAMERA_SILENT: "Gazebo's camera did not answer for {seconds} s",
        SimEndCause.NODES_SILENT: "the nodes did not answer for {seconds} s",
        SimEndCause.PROCESS_DIED: "{death}; see logs/{name}.log",
        SimEndCause.OS_ERROR: "{error}",
        SimEndCause.PLANT_FAILED: "the simulated robot failed: {error!r}",
        SimEndCause.COMMAND_KILLED: "the command that started the run was killed",
    },
}
_ENDINGS = {
    cause: (outcome, wording)
    for outcome, causes in _WORDING.items()
    for cause, wording in causes.items()
}
