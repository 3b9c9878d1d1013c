"""Repeats the operator's goals and service calls, which it infers from the recorded states."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import GateState, RunState
from weldcrawler.core.states import Mode, Phase, RunKind
from weldcrawler.mission.goal import Goal
from weldcrawler.settings.job import parse_job
from weldcrawler.stack.runner import Runner

ACTIONS = {RunKind.FOLLOW: "follow_seam", RunKind.SURVEY: "survey"}
RETRY_TIME = 2.0  # s in which a start is tried again, since its inputs may follow it in the bag
RUN_GAP = 2.0  # s without a command, after which the next one is of a new run


class ReplayOperator:
    """A bag holds no goals or service calls, but their effects show in gate/state and run/state."""

    def __init__(self, runner: Runner, topics: Collection[str], notes: list[str]) -> None:
        self.steering = True  # false during a run that the replay could not join
        self._topics = topics
        self._notes = notes
        self._began = self._surveyed = False
        self.restart(runner)

    def restart(self, runner: Runner) -> None:
        self._runner = runner
        self._mode = Mode.DISARMED
        self._state = RunState(0)
        self._commanded = -RUN_GAP
        self._wanted: tuple[RunState, float] | None = None  # a run to start, and since when

    def observe(self, topic: str, signal: Any, now: float) -> None:
        """Takes each recorded signal, before the stages do."""
        if topic == "gate/state":
            self._on_gate(signal, now)
        elif topic == "run/state":
            self._on_run(signal, now)
        elif "run/state" not in self._topics:
            self._infer_run(topic, signal, now)
        if self._wanted:
            self._start(*self._wanted, now)

    def _on_gate(self, state: GateState, now: float) -> None:
        """A fault is not copied: the replayed gate must find it for itself."""
        last = self._mode
        mode = Mode.ARMED if state.mode == Mode.MANUAL else state.mode
        self._mode = mode
        call = self._runner.call
        if mode != last:
            if mode in (Mode.ARMED, Mode.DISARMED):
                call("reset", now=now)
            if mode == Mode.ESTOP:
                call("estop", now=now)
            elif mode in (Mode.ARMED, Mode.RECOVERY):
                call("arm" if mode == Mode.ARMED else "recover", True, now=now)
            elif last == Mode.RECOVERY:
                call("recover", False, now=now)

    def _on_run(self, state: RunState, now: float) -> None:
        if state.kind not in ACTIONS:
            return
        last = self._state
        self._state = state
        if state.phase == Phase.ENDED:
            self._wanted = None
            self._runner.cancel(now)  # the recorded wheels will take it no further
        elif last.phase == Phase.ENDED or last.run != state.run:
            self._runner.cancel(now)
            self._wanted = state, now
        elif Phase.PAUSED in (state.phase, last.phase) and state.phase != last.phase:
            self._runner.call("pause", state.phase == Phase.PAUSED, now=now)
        own = self._runner.latest.get("run/state", RunState(0)).phase
        if state.phase == Phase.RETURNING != last.phase and own not in (
            Phase.RETURNING,
            Phase.ENDED,
        ):
            self._runner.call("return_to_start", now=now)

    def _infer_run(self, topic: str, signal: Any, now: float) -> None:
        """With no run/state, each series of commands was a run. With none, the bag is one."""
        if topic == "cmd_vel_auto":
            due = now - self._commanded >= RUN_GAP
            self._commanded = now
        else:
            due = not self._began and "cmd_vel_auto" not in self._topics
        if due and ("odom" in self._topics or "joint_states" in self._topics):
            self._wanted = (RunState(now, kind=RunKind.FOLLOW), now)
            self._began = True

    def _start(self, state: RunState, since: float, now: float) -> None:
        if state.kind == RunKind.SURVEY and self._surveyed:
            return self._give_up("a survey was resumed, and from there only its seam is compared")
        if "gate/state" not in self._topics:
            self._on_gate(GateState(now, Mode.ARMED, ""), now)
        try:
            goal = Goal(state.speed, parse_job(dict(json.loads(state.job)), "job"), name=state.run)
        except (InputError, TypeError, ValueError):
            return self._give_up("a run could not start: its job cannot be read")
        reply = self._runner.start(ACTIONS[state.kind], goal, now)
        if reply.success:
            self._wanted = None
            self.steering = True
            self._surveyed |= state.kind == RunKind.SURVEY
        elif now - since > RETRY_TIME:
            self._give_up(f"a run could not start: {reply.message}")
        return None

    def _give_up(self, why: str) -> None:
        self._wanted = None
        self.steering = False
        if why not in self._notes:
            self._notes.append(why)
