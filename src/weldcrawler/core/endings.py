"""Every way in which a run can end, with its outcome and its wording."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from weldcrawler.core.states import Outcome


class EndCause(Enum):
    """Why a run, or one leg of a survey, ended."""

    BEAD_END = auto()
    FENCE = auto()
    LAP = auto()
    TARGET = auto()
    COVERED = auto()
    STOPPED_ON_RETURN = auto()

    NO_SEAM = auto()
    NO_SEAM_NEARBY = auto()
    CROSSWISE_SEAM = auto()
    SEAM_LOST = auto()
    KNOWN_SEAM_LOST = auto()
    MAP_MISMATCH = auto()
    PLACE_NOT_RECOGNISED = auto()

    WEAK_WALL = auto()
    WEAK_AT_START = auto()
    BACKED_OUT = auto()
    BACKED_TO_FENCE = auto()
    STUCK_BACKING_OUT = auto()
    NO_WAY_AROUND = auto()
    NO_WAY_ON = auto()
    NO_WAY_HOME = auto()

    BATTERY_LOW = auto()
    BATTERY_RESERVE = auto()
    ESTOP = auto()

    UNFIT_WALL = auto()
    GATE_FAULT = auto()
    NO_INPUT = auto()
    CLOCK = auto()
    CANNOT_RECORD = auto()
    RECORDER_STOPPED = auto()

    DISARMED = auto()
    OPERATOR = auto()
    CANCELLED = auto()
    RECALLED = auto()
    START_SET = auto()
    NO_ROOM = auto()

    def ending(self, **facts: object) -> Ending:
        """`facts` fill the gaps in this cause's wording."""
        outcome, wording = _ENDINGS[self]
        return Ending(outcome, wording.format(**facts), self)


class Ending(NamedTuple):
    """How a run ended: `outcome` and `reason` for users, and `cause` for code."""

    outcome: Outcome
    reason: str
    cause: EndCause


_WORDING = {
    Outcome.COMPLETED: {
        EndCause.BEAD_END: "reached the end of the bead",
        EndCause.FENCE: "reached the edge of the work area",
        EndCause.LAP: "made one lap of a closed seam",
        EndCause.TARGET: "reached the node",
        EndCause.COVERED: "covered {length:.1f} m of seam{left_out}",
        EndCause.STOPPED_ON_RETURN: "{covered}; on the way back, {why}",
    },
    Outcome.SEAM_LOST: {
        EndCause.NO_SEAM: "no seam in sight",
        EndCause.NO_SEAM_NEARBY: "no seam near the start",
        EndCause.CROSSWISE_SEAM: "the seam in sight does not run the way that the robot faces",
        EndCause.SEAM_LOST: "the seam went out of sight before its end",
        EndCause.KNOWN_SEAM_LOST: "a seam that was seen before is out of sight",
        EndCause.MAP_MISMATCH: "the seams here do not match the survey's map",
        EndCause.PLACE_NOT_RECOGNISED: (
            "the wall here is not recognised as where the survey stopped; "
            "put the robot at the start, and resume it as lifted"
        ),
    },
    Outcome.LOW_ADHESION: {
        EndCause.WEAK_WALL: "{why}",
        EndCause.WEAK_AT_START: "the grip is too weak to set off",
        EndCause.BACKED_OUT: "the grip weakened, so it backed out {distance:.2f} m",
        EndCause.BACKED_TO_FENCE: "it backed out as far as the edge of the work area",
        EndCause.STUCK_BACKING_OUT: "{why}",
        EndCause.NO_WAY_AROUND: "the grip weakened where there is no other way",
        EndCause.NO_WAY_ON: "no safe way is known to the seams that are left",
        EndCause.NO_WAY_HOME: "no safe way back to the start is known",
    },
    Outcome.LOW_BATTERY: {
        EndCause.BATTERY_LOW: "{why}",
        EndCause.BATTERY_RESERVE: "{arrival} while the battery lasted",
    },
    Outcome.ESTOP: {EndCause.ESTOP: "the e-stop was called"},
    Outcome.FAULT: {
        EndCause.UNFIT_WALL: "{why}",
        EndCause.GATE_FAULT: "{why}",
        EndCause.NO_INPUT: "{why}",
        EndCause.CLOCK: "the clock stepped back",
        EndCause.CANNOT_RECORD: "cannot record: {why}",
        EndCause.RECORDER_STOPPED: "the recorder has stopped",
    },
    Outcome.INTERRUPTED: {
        EndCause.DISARMED: "the robot was disarmed",
        EndCause.OPERATOR: "the operator took over",
        EndCause.CANCELLED: "the goal was cancelled",
        EndCause.RECALLED: "{arrival}",
        EndCause.START_SET: "set_start was called",
        EndCause.NO_ROOM: "the job's work area is outside the robot's",
    },
}
_ENDINGS = {
    cause: (outcome, wording)
    for outcome, causes in _WORDING.items()
    for cause, wording in causes.items()
}
