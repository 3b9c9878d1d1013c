"""The robot's states and their causes, each with its wording.

A member's value is the word that messages, records and JSON hold. Code branches on members, and
never on the sentences that are made from them.
"""

from __future__ import annotations

from enum import Enum, StrEnum, auto


class Mode(StrEnum):
    """The gate's mode."""

    DISARMED = auto()
    ARMED = auto()
    MANUAL = auto()  # armed, and the operator is driving
    RECOVERY = auto()
    FAULT = auto()
    ESTOP = auto()

    @property
    def may_move(self) -> bool:
        return self in (Mode.ARMED, Mode.MANUAL, Mode.RECOVERY)


class Hazard(StrEnum):
    """What keeps the robot from driving itself. `NONE` is false."""

    NONE = ""
    LOW_ADHESION = auto()
    NO_ADHESION = auto()
    NO_ODOMETRY = auto()
    NO_BATTERY = auto()
    LIFTED = auto()
    UNLOCATED = auto()
    LOW_BATTERY = auto()
    STALL = auto()
    SLIP = auto()
    DRIVE = auto()
    CLOCK = auto()

    @property
    def text(self) -> str:
        return _HAZARDS[self]

    @property
    def loses_place(self) -> bool:
        """Whether the robot's place on the map is unknown."""
        return self in (Hazard.LIFTED, Hazard.UNLOCATED)


_HAZARDS = {
    Hazard.NONE: "",
    Hazard.LOW_ADHESION: "the magnets are losing their grip",
    Hazard.NO_ADHESION: "no working adhesion sensor",
    Hazard.NO_ODOMETRY: "no odometry",
    Hazard.NO_BATTERY: "no battery readings",
    Hazard.LIFTED: "the robot was lifted; put it at the start and call set_start",
    Hazard.UNLOCATED: "the robot's place is not known; put it at the start and call set_start",
    Hazard.LOW_BATTERY: "the battery is low",
    Hazard.STALL: "the wheels do not turn",
    Hazard.SLIP: "the wheels are slipping",
    Hazard.DRIVE: "the drive has failed",
    Hazard.CLOCK: "the clock stepped back",
}


class BrakeCause(Enum):
    """Why the gate brakes, where that is not a `Hazard`."""

    DISARMED = "disarmed"
    ESTOP = "e-stop"
    NO_COMMAND = "no fresh command"
    NOT_A_NUMBER = "the command is not a number"
    FUTURE_COMMAND = "the command is stamped in the future"
    NO_WORK_AREA = "the work area is not set"
    FENCE = "the edge of the work area"
    RECOVERY_ENDED = "recovery has ended"

    @property
    def text(self) -> str:
        return self.value


class FenceStatus(StrEnum):
    """Whether the gate holds the robot inside a work area, or else why not."""

    ENFORCED = auto()
    NONE = auto()
    UNLOCATED = auto()
    RECOVERY = auto()


class RunKind(StrEnum):
    """What a run is for. `NONE`, before the first run, is false."""

    NONE = ""
    FOLLOW = auto()
    SURVEY = auto()
    IMPORT = auto()  # of a video or photos, with no robot


class Phase(StrEnum):
    """What a run is doing."""

    WAITING = auto()  # for the recorder
    LOCATING = auto()  # comparing the camera's view with the recorded one, to resume
    SEEKING = auto()
    ANCHORING = auto()  # driving to a known junction, to find its place on the map
    FOLLOWING = auto()
    RETRACING = auto()
    TURNING = auto()
    DETOUR = auto()
    PAUSED = auto()
    RETURNING = auto()
    SAVING = auto()
    ENDED = auto()
    REFUSED = auto()  # a goal that did not become a run


class Outcome(StrEnum):
    """How a run ended."""

    COMPLETED = auto()
    SEAM_LOST = auto()
    FELL = auto()
    LOW_ADHESION = auto()
    LOW_BATTERY = auto()
    ESTOP = auto()
    FAULT = auto()
    TIMEOUT = auto()
    INTERRUPTED = auto()


class Verdict(StrEnum):
    """An inspector's judgement of one capture."""

    REVIEW = auto()
    NO_INDICATION = "no indication"
    NOT_ASSESSED = "not assessed"
    ACCEPT = auto()  # this and REJECT come only from an inspector that measures
    REJECT = auto()
