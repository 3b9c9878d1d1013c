"""The one place that every velocity passes. It has no I/O: events and the time come in."""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import Enum, auto

from weldcrawler.control import limits
from weldcrawler.control.limits import REACTION, SILENCE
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

REPEAT, REPORT, LOG = 0.07, 0.5, 2.0  # s: a command that moves, the state, a line in recovery
UP_TO_DATE = 0.06  # s that the adhesion reading may be old when a frame's command is judged
NOTICEABLE = 0.001  # m/s
GLANCING = 0.02  # of a command, which is too little to be worth passing
FIRST_STEP = 0.05  # s of acceleration that a command from rest is granted


class Gate:
    """Starts disarmed. The operator overrides the follower; faults hold until `reset`."""

    def __init__(self, parameters: Parameters, lever: float, job: Area, outline: float) -> None:
        """`job` is the saved job's area, and `outline` the robot's reach from its midpoint."""
        self._limits, self._lever = parameters.gate, lever
        self._fence = Fence(parameters, lever, job, outline)
        self._watch = HazardMonitor(parameters, lever)
        self._retreat = BacktrackPath(parameters.adhesion.stop_margin, lever)
        self._strafing = grip_limits.HALL_STRAFING if parameters.grip.kind == "hall" else math.inf
        self._state = Mode.DISARMED
        self._fault = Hazard.NONE
        self._drive = DriveState(0)
        self._command: Command | None = None  # in force
        self._waiting: Command | None = None  # the follower's, for a newer adhesion reading
        self._by_hand = False
        self._twist = Twist()  # what the drive was last told
        self._now = self._heard = self._ramped = self._sent = self._logged = -math.inf
        self._reported = GateState(-math.inf, Mode.DISARMED, "")

    def on_operator(self, command: Command, now: float) -> Output:
        self._command, self._by_hand, self._waiting = command, True, None
        return self._decide(now, command)

    def on_mission(self, command: Command, now: float) -> Output:
        if self._state == Mode.RECOVERY or self._mode(now) == Mode.MANUAL:
            return
        adhesion = self._watch.adhesion
        if adhesion and UP_TO_DATE < now - adhesion.stamp <= SILENCE and command.twist != Twist():
            self._waiting = command
            return
        self._command, self._by_hand, self._waiting, self._heard = command, False, None, now
        yield from self._decide(now, command)

    def on_adhesion(self, adhesion: Adhesion, now: float) -> Output:
        last = self._watch.adhesion
        if self._watch.see_adhesion(adhesion, now):
            seconds = min(max(adhesion.stamp - last.stamp, 0), SILENCE) if last else 0
            self._retreat.update(adhesion.margin, self._twist.scaled(seconds))
            self._fence.see_margin(adhesion.margin)
        return self.on_mission(self._waiting, now) if self._waiting else self._decide(now)

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        if self._watch.see_motion(motion, self._twist, now):
            self._fence.see_motion(motion)
        return self._decide(now)

    def on_correction(self, fix: MapCorrection, now: float) -> Output:
        self._fence.see_fix(fix)
        return iter(())

    def on_placement(self, placement: Placement, now: float) -> Output:
        self._fence.see_placement(placement)
        return self._decide(now)

    def on_job_area(self, job: WorkArea, now: float) -> Output:
        self._fence.job_area = job.area
        return self._decide(now)

    def on_run_area(self, run: WorkArea, now: float) -> Output:
        self._fence.job_area = Area()  # the follower has taken it into account
        self._fence.run_area = run.area
        return self._decide(now)

    def on_voltage(self, voltage: BatteryVoltage, now: float) -> Output:
        self._watch.see_voltage(voltage, now)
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
        """A bag has looped."""
        self._fence.reset_to_start()

    def health(self, now: float) -> Health:
        state = self._reported
        text = ": ".join(filter(None, (state.mode, state.hazard.text)))
        if state.mode in (Mode.FAULT, Mode.ESTOP):
            return Health("error", text)
        return Health("warn" if state.hazard or state.mode == Mode.RECOVERY else "ok", text)

    def _take(self, event: Event) -> Reply:
        if not (state := (TRANSITIONS[self._state] | ALWAYS).get(event)):
            return Reply(False, f"the gate is in {self._state} mode; call reset first")
        if state != self._state:
            self._state, self._command, self._waiting = state, None, None
        return Reply(True, "stopped until reset" if state == Mode.ESTOP else state)

    def _mode(self, now: float) -> Mode:
        command, timeout = self._command, self._limits.timeout
        by_hand = self._by_hand and command and not limits.objection(command, now, timeout)
        return Mode.MANUAL if self._state == Mode.ARMED and by_hand else self._state

    def _decide(self, now: float, asked: Command | None = None) -> Output:
        """Every event ends here. A command that was `asked` for is always answered."""
        if not now >= self._now:
            self._command = self._waiting = None
            self._sent = self._logged = self._ramped = -math.inf
            self._fail(Hazard.CLOCK)
        self._now = now
        self._fail(Hazard.DRIVE if self._drive.fault else self._watch.fault())
        command = self._command
        if (objection := self._objection(now)) or command is None:
            twist, stamp = Twist(), asked.stamp if asked else now
            if command and limits.objection(command, now, self._limits.timeout):
                self._command = None  # or one from the future would be obeyed in its time
        else:
            twist, objection = self._trimmed(command, now)
            stamp = command.stamp
        repeat = REPORT if twist == Twist() else REPEAT
        change = Twist(twist.linear - self._twist.linear, twist.turn - self._twist.turn)
        stopping = twist == Twist() != self._twist
        if (
            asked
            or stopping
            or change.speed(self._lever) > NOTICEABLE
            or not now - self._sent < repeat
        ):
            self._twist, self._sent = twist, now
            yield Command(stamp, twist)
        yield from self._fence.changes(now, self._state == Mode.RECOVERY)
        yield from self._report(objection, now)

    def _fail(self, hazard: Hazard) -> None:
        if hazard and self._take(Event.FAIL).success:
            self._fault = hazard

    def _objection(self, now: float) -> Objection:
        if self._state == Mode.FAULT:
            return Hazard.DRIVE if self._drive.fault else self._fault or BrakeCause.RECOVERY_ENDED
        if self._state not in (Mode.ARMED, Mode.RECOVERY):
            return BrakeCause.ESTOP if self._state == Mode.ESTOP else BrakeCause.DISARMED
        if self._command is None or not (self._by_hand or now - self._heard <= SILENCE):
            return BrakeCause.NO_COMMAND
        if cause := limits.objection(self._command, now, self._limits.timeout):
            return cause
        if self._state == Mode.RECOVERY:
            return None
        if not (self._by_hand or self._fence.area.bounded):
            return BrakeCause.NO_WORK_AREA
        return self._watch.lack(now, self._by_hand) or self._fence.hazard or None

    def _trimmed(self, command: Command, now: float) -> tuple[Twist, Objection]:
        """The twist within every limit, and the reason if that leaves nothing of it."""
        settings, lever, recovering = self._limits, self._lever, self._state == Mode.RECOVERY
        adhesion, retreat = self._watch.adhesion, self._retreat
        # The follower's ramp runs on its frames' stamps, so that a replay gives the same one.
        time = now if self._by_hand else command.stamp
        seconds = FIRST_STEP if self._twist == Twist() else max(time - self._ramped, 0)
        self._ramped, step = time, settings.acceleration * min(seconds, SILENCE)
        twist = limits.limited(command.twist, settings)
        why: Objection = None
        if retreat.active and (not recovering or (retreat.known and self._watch.senses_grip(now))):
            twist, why = retreat.allowed(twist), Hazard.LOW_ADHESION
        twist = limits.ramped(twist, self._twist, step, lever)
        if retreat.active or recovering:
            twist = limits.slowed(twist, settings.crawl_speed, lever)
        else:
            if self._fence.active:
                inside = self._fence.clip(twist, now, settings.acceleration)
                twist, why = inside, BrakeCause.FENCE if inside != twist else None
            else:
                twist = limits.slowed(twist, settings.crawl_speed, lever)
            if adhesion:
                delay = adhesion.delay + max(now - adhesion.stamp, REACTION) + REACTION
                braking = settings.acceleration
                twist = grip_limits.within_grip(twist, adhesion.reach, delay, braking, lever)
                twist = grip_limits.strafing_limited(twist, self._strafing)
        # A push almost square at the fence would otherwise creep along it.
        asked = limits.limited(command.twist, settings).speed(lever)
        held = asked > 0 and twist.speed(lever) < max(
            NOTICEABLE, GLANCING * asked * (why is BrakeCause.FENCE)
        )
        return (Twist(), why) if held and why else (twist, None)

    def _report(self, objection: Objection, now: float) -> Output:
        reason = objection.text if objection else ""
        if objection is Hazard.DRIVE:
            reason = self._drive.fault or reason
        cause = objection if isinstance(objection, BrakeCause) else None
        hazard = self._fault or self._watch.lack(now, by_hand=False) or self._fence.hazard
        if self._retreat.active and self._watch.senses_grip(now) and not self._fault:
            hazard = Hazard.LOW_ADHESION
        state, last = GateState(now, self._mode(now), reason, hazard, cause), self._reported
        changed = (state.mode, hazard) != (last.mode, last.hazard)
        if changed or reason != last.reason or not 0 <= now - last.stamp < REPORT:
            self._reported = state
            yield state
        if changed and {state.mode, last.mode} != {Mode.ARMED, Mode.MANUAL}:
            yield LogMessage(self.health(now).text)
        if state.mode == Mode.RECOVERY and self._twist != Twist() and now - self._logged >= LOG:
            self._logged, (linear, turn) = now, self._twist
            yield LogMessage(
                f"recovery: {linear.real:.3f} m/s forward, {linear.imag:.3f} m/s left, "
                f"{turn:.2f} rad/s, with no fence"
            )
