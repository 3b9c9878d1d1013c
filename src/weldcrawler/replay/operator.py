"""Does what the operator did. A bag holds no goals or service calls, but their effects show."""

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
PATIENCE = 2.0  # s in which a start is tried again, since its inputs may follow it in the bag
PAUSE = 2.0  # s without a command, after which the next one is of a new run


class ReplayOperator:
    def __init__(self, runner: Runner, topics: Collection[str], notes: list[str]) -> None:
        self.steering = True  # false during a run that the replay could not join
        self._topics, self._notes = topics, notes
        self._began = self._surveyed = False
        self.restart(runner)

    def restart(self, runner: Runner) -> None:
        self._runner, self._mode, self._state = runner, Mode.DISARMED, RunState(0)
        self._commanded = -PAUSE
        self._wanted: tuple[RunState, float] | None = None  # a run to start, and since when

    def observe(self, topic: str, signal: Any, now: float) -> None:
        """Takes each recorded signal, before the stages do."""
        if topic == "gate/state":
            self._on_gate(signal, now)
        elif topic == "run/state":
            self._on_run(signal, now)
        elif "run/state" not in self._topics:
            self._guess(topic, signal, now)
        if self._wanted:
            self._start(*self._wanted, now)

    def _on_gate(self, state: GateState, now: float) -> None:
        """A fault is not copied: the replayed gate must find it for itself."""
        last, mode = self._mode, Mode.ARMED if state.mode == Mode.MANUAL else state.mode
        self._mode, call = mode, self._runner.call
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
        last, self._state = self._state, state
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

    def _guess(self, topic: str, signal: Any, now: float) -> None:
        """With no word of runs, each series of commands was one. With none, all of it is."""
        if topic == "cmd_vel_auto":
            due, self._commanded = now - self._commanded >= PAUSE, now
        else:
            due = not self._began and "cmd_vel_auto" not in self._topics
        if due and ("odom" in self._topics or "joint_states" in self._topics):
            self._wanted, self._began = (RunState(now, kind=RunKind.FOLLOW), now), True

    def _start(self, state: RunState, since: float, now: float) -> None:
        if state.kind == RunKind.SURVEY and self._surveyed:
            return self._give_up("a survey was resumed, and from there only its seam is compared")
        if "gate/state" not in self._topics:
            self._on_gate(GateState(now, Mode.ARMED, ""), now)
        try:
            goal = Goal(state.speed, parse_job(dict(json.loads(state.job)), "job"), name=state.run)
        except (InputError, TypeError, ValueError):
            return self._give_up("a run could not start: its job cannot be read")
        if (reply := self._runner.start(ACTIONS[state.kind], goal, now)).success:
            self._wanted, self.steering = None, True
            self._surveyed |= state.kind == RunKind.SURVEY
        elif now - since > PATIENCE:
            self._give_up(f"a run could not start: {reply.message}")
        return None

    def _give_up(self, why: str) -> None:
        self._wanted, self.steering = None, False
        self._notes += [why] * (why not in self._notes)
