"""The gate: the safety state machine that every velocity command passes. It has no I/O."""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import Enum, auto

from weldcrawler.control import limits
from weldcrawler.control.limits import REACTION_TIME, WATCHDOG_TIMEOUT
from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import (
    Adhesion,
    BatteryVoltage,
    Command,
    DriveState,
    FenceState,
    GateState,
    Health,
    LogMessage,
    MapCorrection,
    MotionEstimate,
    Placement,
    Reply,
    StartPoint,
    WorkArea,
)
from weldcrawler.core.states import BrakeCause, Hazard, Mode
from weldcrawler.safety import grip_limits
from weldcrawler.safety.backtrack import BacktrackPath
from weldcrawler.safety.fence import Fence
from weldcrawler.safety.hazards import HazardMonitor
from weldcrawler.settings.parameters import Parameters

Output = Iterator[Command | GateState | FenceState | StartPoint | LogMessage]


class Event(Enum):
    """What changes the gate's mode."""

    ARM = auto()
    DISARM = auto()
    RECOVER = auto()
    FAIL = auto()
    ESTOP = auto()
    RESET = auto()


# mode: {event: next mode}. An event that is not listed is refused and changes nothing.
_OPERABLE = {Event.ARM: Mode.ARMED, Event.DISARM: Mode.DISARMED, Event.RECOVER: Mode.RECOVERY}
TRANSITIONS = {
    Mode.DISARMED: _OPERABLE,
    Mode.ARMED: _OPERABLE | {Event.FAIL: Mode.FAULT},
    Mode.FAULT: {Event.DISARM: Mode.FAULT, Event.RECOVER: Mode.RECOVERY},
    Mode.RECOVERY: {Event.DISARM: Mode.FAULT, Event.RECOVER: Mode.RECOVERY},
    Mode.ESTOP: {Event.DISARM: Mode.ESTOP},
}
ALWAYS = {Event.ESTOP: Mode.ESTOP, Event.RESET: Mode.DISARMED}

Objection = BrakeCause | Hazard | None  # to moving; None if there is none

COMMAND_PERIOD = 0.07  # s at the most between commands while the robot moves
STATE_PERIOD = 0.5  # s at the most between states, and between commands to stand
LOG_PERIOD = 2.0  # s between the log's lines during recovery
MAX_ADHESION_AGE = 0.06  # s, beyond which the mission's command waits for the next reading
MIN_SPEED_CHANGE = 0.001  # m/s that are worth a new command
MIN_SHARE_AT_FENCE = 0.02  # of a command, below which the rest of it is not passed
FIRST_STEP = 0.05  # s of acceleration that a command from rest is granted


class Gate:
    """Starts disarmed. The operator overrides the mission, and a fault holds until `reset`."""

    def __init__(self, parameters: Parameters, lever: float, job: Area, outline: float) -> None:
        """`job` is the saved job's area, and `outline` the robot's reach from its midpoint."""
        self._limits = parameters.gate
        self._lever = lever
        self._fence = Fence(parameters, lever, job, outline)
        self._hazards = HazardMonitor(parameters, lever)
        self._backtrack = BacktrackPath(parameters.adhesion.stop_margin, lever)
        self._strafing = grip_limits.MAX_HALL_STRAFE if parameters.grip.kind == "hall" else math.inf
        self._state = Mode.DISARMED  # never MANUAL, which `_mode` works out
        self._fault = Hazard.NONE
        self._drive = DriveState(0)
        self._command: Command | None = None  # in force
        self._waiting: Command | None = None  # the mission's, for a newer adhesion reading
        self._by_hand = False
        self._twist = Twist()  # what the drive was last sent
        self._reported = GateState(-math.inf, Mode.DISARMED, "")
        self._now = -math.inf
        self._mission_heard_at = -math.inf
        self._ramped_at = -math.inf
        self._sent_at = -math.inf
        self._logged_at = -math.inf

    def on_operator(self, command: Command, now: float) -> Output:
        self._obey(command, by_hand=True)
        return self._decide(now, command)

    def on_mission(self, command: Command, now: float) -> Output:
        if self._state == Mode.RECOVERY or self._mode(now) == Mode.MANUAL:
            return
        adhesion = self._hazards.adhesion
        reading_is_due = adhesion and MAX_ADHESION_AGE < now - adhesion.stamp <= WATCHDOG_TIMEOUT
        if reading_is_due and command.twist != Twist():
            self._waiting = command
            return
        self._obey(command, by_hand=False)
        self._mission_heard_at = now
        yield from self._decide(now, command)

    def on_adhesion(self, adhesion: Adhesion, now: float) -> Output:
        last = self._hazards.adhesion
        if self._hazards.check_adhesion(adhesion, now):
            seconds = min(max(adhesion.stamp - last.stamp, 0), WATCHDOG_TIMEOUT) if last else 0
            self._backtrack.update(adhesion.margin, self._twist.scaled(seconds))
            self._fence.on_margin(adhesion.margin)
        return self.on_mission(self._waiting, now) if self._waiting else self._decide(now)

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        if self._hazards.check_motion(motion, self._twist, now):
            self._fence.on_motion(motion)
        return self._decide(now)

    def on_correction(self, correction: MapCorrection, now: float) -> Output:
        self._fence.on_correction(correction)
        return iter(())

    def on_placement(self, placement: Placement, now: float) -> Output:
        self._fence.on_placement(placement)
        return self._decide(now)

    def on_job_area(self, job: WorkArea, now: float) -> Output:
        """A job that was just saved holds at once, even on a robot that runs no mission."""
        self._fence.set_job_area(job.area)
        return self._decide(now)

    def on_run_area(self, run: WorkArea, now: float) -> Output:
        self._fence.set_run_area(run.area)
        return self._decide(now)

    def on_voltage(self, voltage: BatteryVoltage, now: float) -> Output:
        self._hazards.check_voltage(voltage, now)
        return self._decide(now)

    def on_drive(self, drive: DriveState, now: float) -> Output:
        self._drive = drive
        if drive.button:
            self._take(Event.ESTOP)
        return self._decide(now)

    def on_tick(self, now: float) -> Output:
        return self._decide(now)

    def arm(self, armed: bool) -> Reply:
        return self._take(Event.ARM if armed else Event.DISARM)

    def recover(self, wanted: bool) -> Reply:
        return self._take(Event.RECOVER if wanted else Event.DISARM)

    def estop(self) -> Reply:
        return self._take(Event.ESTOP)

    def reset(self) -> Reply:
        if self._drive.button:
            return Reply(False, "the e-stop button is pressed, or its wire is cut")
        self._fault = Hazard.NONE
        return self._take(Event.RESET)

    def set_start(self) -> Reply:
        return self._fence.set_start(self._now)

    def reset_to_start(self) -> None:
        """Take the robot to be at the start again, as when a bag has looped."""
        self._fence.reset_to_start()

    def health(self, now: float) -> Health:
        state = self._reported
        text = ": ".join(filter(None, (state.mode, state.hazard.text)))
        if state.mode in (Mode.FAULT, Mode.ESTOP):
            return Health("error", text)
        return Health("warn" if state.hazard or state.mode == Mode.RECOVERY else "ok", text)

    def _obey(self, command: Command, by_hand: bool) -> None:
        self._command = command
        self._by_hand = by_hand
        self._waiting = None

    def _forget_commands(self) -> None:
        self._command = None
        self._waiting = None

    def _take(self, event: Event) -> Reply:
        """Step the state machine."""
        state = (TRANSITIONS[self._state] | ALWAYS).get(event)
        if state is None:
            return Reply(False, f"the gate is in {self._state} mode; call reset first")
        if state != self._state:
            self._state = state
            self._forget_commands()
        return Reply(True, "stopped until reset" if state == Mode.ESTOP else state)

    def _mode(self, now: float) -> Mode:
        """The state, or MANUAL while it is armed and the operator's command is fresh."""
        if self._state != Mode.ARMED or not (self._by_hand and self._command):
            return self._state
        stale = limits.brake_cause(self._command, now, self._limits.timeout)
        return Mode.ARMED if stale else Mode.MANUAL

    def _decide(self, now: float, asked: Command | None = None) -> Output:
        """Work out the drive's command. Every event ends here; one that `asked` is answered."""
        if not now >= self._now:
            self._forget_commands()
            self._sent_at = self._logged_at = self._ramped_at = -math.inf
            self._fail(Hazard.CLOCK)
        self._now = now
        self._fail(Hazard.DRIVE if self._drive.fault else self._hazards.fault())
        command = self._command
        objection = self._objection(now)
        if objection or command is None:
            twist = Twist()
            stamp = asked.stamp if asked else now
            if command and limits.brake_cause(command, now, self._limits.timeout):
                self._command = None  # or one from the future would be obeyed in its time
        else:
            twist, objection = self._limited(command, now)
            stamp = command.stamp
        if asked or self._is_due(twist, now):
            self._twist = twist
            self._sent_at = now
            yield Command(stamp, twist)
        yield from self._fence.changes(now, self._state == Mode.RECOVERY)
        yield from self._report(objection, now)

    def _is_due(self, twist: Twist, now: float) -> bool:
        """Whether the drive must be sent this twist: it is new, or the last one is getting old."""
        standing = twist == Twist()
        if standing and self._twist != Twist():
            return True
        change = Twist(twist.linear - self._twist.linear, twist.turn - self._twist.turn)
        period = STATE_PERIOD if standing else COMMAND_PERIOD
        return change.speed(self._lever) > MIN_SPEED_CHANGE or not now - self._sent_at < period

    def _fail(self, hazard: Hazard) -> None:
        if hazard and self._take(Event.FAIL).success:
            self._fault = hazard

    def _objection(self, now: float) -> Objection:
        """Why the command in force must not be obeyed at all."""
        if self._state == Mode.FAULT:
            return Hazard.DRIVE if self._drive.fault else self._fault or BrakeCause.RECOVERY_ENDED
        if self._state not in (Mode.ARMED, Mode.RECOVERY):
            return BrakeCause.ESTOP if self._state == Mode.ESTOP else BrakeCause.DISARMED
        if self._command is None or not (
            self._by_hand or now - self._mission_heard_at <= WATCHDOG_TIMEOUT
        ):
            return BrakeCause.NO_COMMAND
        cause = limits.brake_cause(self._command, now, self._limits.timeout)
        if cause:
            return cause
        if self._state == Mode.RECOVERY:
            return None
        if not (self._by_hand or self._fence.area.bounded):
            return BrakeCause.NO_WORK_AREA
        return self._hazards.missing_sensor(now, self._by_hand) or self._fence.hazard or None

    def _limited(self, command: Command, now: float) -> tuple[Twist, Objection]:
        """The twist within every limit, and the objection if that leaves nothing of it."""
        settings = self._limits
        backtrack = self._backtrack
        recovering = self._state == Mode.RECOVERY
        wanted = limits.limit_velocity(command.twist, settings)
        twist = wanted
        objection: Objection = None
        if backtrack.active and (
            not recovering or (backtrack.known and self._hazards.has_fresh_adhesion(now))
        ):
            twist = backtrack.backward_part(twist)
            objection = Hazard.LOW_ADHESION
        twist = self._ramped(twist, now if self._by_hand else command.stamp)
        if backtrack.active or recovering:
            twist = limits.limit_speed(twist, settings.crawl_speed, self._lever)
        elif self._fence.active:
            inside = self._fence.clip(twist, now, settings.acceleration)
            objection = BrakeCause.FENCE if inside != twist else None
            twist = self._within_grip(inside, now)
        else:
            twist = self._within_grip(
                limits.limit_speed(twist, settings.crawl_speed, self._lever), now
            )
        wanted_speed = wanted.speed(self._lever)
        least = MIN_SPEED_CHANGE
        if objection is BrakeCause.FENCE:  # or a push almost square at it would creep along it
            least = max(least, MIN_SHARE_AT_FENCE * wanted_speed)
        if objection and wanted_speed > 0 and twist.speed(self._lever) < least:
            return Twist(), objection
        return twist, None

    def _ramped(self, twist: Twist, time: float) -> Twist:
        """Limit acceleration. The mission's `time` is its frame's, so that a replay agrees."""
        seconds = FIRST_STEP if self._twist == Twist() else max(time - self._ramped_at, 0)
        self._ramped_at = time
        step = self._limits.acceleration * min(seconds, WATCHDOG_TIMEOUT)
        return limits.limit_acceleration(twist, self._twist, step, self._lever)

    def _within_grip(self, twist: Twist, now: float) -> Twist:
        adhesion = self._hazards.adhesion
        if not adhesion:
            return twist
        delay = adhesion.delay + max(now - adhesion.stamp, REACTION_TIME) + REACTION_TIME
        braking = self._limits.acceleration
        twist = grip_limits.limit_to_grip(twist, adhesion.reach, delay, braking, self._lever)
        return grip_limits.limit_strafing(twist, self._strafing)

    def _hazard(self, now: float) -> Hazard:
        """What keeps the robot from driving itself."""
        if self._fault:
            return self._fault
        if self._backtrack.active and self._hazards.has_fresh_adhesion(now):
            return Hazard.LOW_ADHESION
        return self._hazards.missing_sensor(now, by_hand=False) or self._fence.hazard

    def _report(self, objection: Objection, now: float) -> Output:
        """Publish the state when it changes or is due, and log what matters."""
        reason = objection.text if objection else ""
        if objection is Hazard.DRIVE:
            reason = self._drive.fault or reason
        cause = objection if isinstance(objection, BrakeCause) else None
        state = GateState(now, self._mode(now), reason, self._hazard(now), cause)
        last = self._reported
        changed = (state.mode, state.hazard) != (last.mode, last.hazard)
        if changed or reason != last.reason or not 0 <= now - last.stamp < STATE_PERIOD:
            self._reported = state
            yield state
        if changed and {state.mode, last.mode} != {Mode.ARMED, Mode.MANUAL}:
            yield LogMessage(self.health(now).text)
        moving = self._twist != Twist()
        if state.mode == Mode.RECOVERY and moving and now - self._logged_at >= LOG_PERIOD:
            self._logged_at = now
            linear, turn = self._twist
            yield LogMessage(
                f"recovery: {linear.real:.3f} m/s forward, {linear.imag:.3f} m/s left, "
                f"{turn:.2f} rad/s, with no fence"
            )
