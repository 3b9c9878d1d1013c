"""Watches the recorder, so that the robot neither drives on nor completes a run unrecorded."""

from __future__ import annotations

import math

from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.signals import RecordState

# Seconds of the recorder's silence after which:
STOP_AFTER = 1.0  # the robot stops and waits
REFUSE_AFTER = 3.0  # no run starts
FAIL_AFTER = 30.0  # the run ends


class RecorderMonitor:
    """The mission's view of record/state."""

    def __init__(self, required: bool) -> None:
        """Unless `required`, a robot that has never heard a recorder follows seams without."""
        self._required = required
        self._state = RecordState(-math.inf)
        self._run = ""  # that must be recorded; empty if none must
        self._confirmed = -math.inf  # when it last had that run

    def update(self, state: RecordState, now: float) -> None:
        self._state = state
        if self._has_run():
            self._confirmed = now

    def objection(self, surveying: bool, now: float) -> str:
        """Why no run can start; empty if one can."""
        if now - self._state.stamp <= REFUSE_AFTER:
            return self._state.trouble and f"cannot record: {self._state.trouble}"
        return "the recorder is not running" if surveying or self._was_heard() else ""

    def expect(self, run: str, surveying: bool, now: float) -> None:
        """A run has begun. With an empty name, it is not one to record."""
        self._run = run if surveying or self._required or self._was_heard() else ""
        self._confirmed = now

    def is_waiting(self, now: float, from_the_start: bool) -> bool:
        """Whether the robot must wait. With `from_the_start`, also until the record is open."""
        unopened = from_the_start and not self._has_run()
        return bool(self._run) and (unopened or now - self._confirmed > STOP_AFTER)

    def has_saved(self, stamp: float) -> bool:
        """Whether everything up to this time is on the disk, or need not be."""
        return not (self._required and self._run) or (
            self._has_run() and self._state.stamp >= stamp
        )

    def failure(self, now: float) -> Ending | None:
        if self._run and self._state.trouble:
            return EndCause.CANNOT_RECORD.ending(why=self._state.trouble)
        if self._run and now - self._confirmed > FAIL_AFTER:
            return EndCause.RECORDER_STOPPED.ending()
        return None

    def _has_run(self) -> bool:
        return self._state.run == self._run and not self._state.trouble

    def _was_heard(self) -> bool:
        return self._state.stamp > -math.inf
