"""The recorder stage: it stores each run in its folder, and says whether it can."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.signals import RecordState, RunState
from weldcrawler.core.states import Phase
from weldcrawler.findings.observations import (
    SessionEnd,
    SessionStart,
    SpotObservation,
    SurfaceObservation,
)
from weldcrawler.messages.topics import ROBOT_TOPICS, Delivery
from weldcrawler.record.bag import BagWriter
from weldcrawler.record.session import Session
from weldcrawler.settings.parameters import Parameters, write_parameters

Output = Iterator[RecordState | SessionStart | SessionEnd]

COMMIT_PERIOD = 0.5  # s at the most between commits, each of which publishes the state
LINGER = 1.0  # s after a run's end, for the results and the map that are still on their way
RUN_TIMEOUT = 10.0  # s without a run's state, after which the run is taken to have died
RESERVE_GB = 0.05  # left on the disk, so that the run's end and its reviews can be written
BAG = "bag"
PARAMETERS = "parameters.yaml"

# What the tables are made from, besides `indications` and the defect mapper's observations.
HANDLERS: dict[str, Callable[[Session, Any], None]] = {
    "run/state": Session.on_run,
    "map/seams": Session.on_seams,
    "map/fix": Session.on_correction,
    "gate/state": Session.on_gate,
    "drive/state": Session.on_drive,
    "odom": Session.on_motion,
    "adhesion": Session.on_adhesion,
}
# Topics whose last signal from before a run still holds in it. Latched ones outlast a run.
_LATCHED = {name for name, topic in ROBOT_TOPICS.items() if topic.delivery is Delivery.LATCHED}
_CARRIED_IN = _LATCHED - {"run/state"} | {
    "camera/camera_info",
    "map/fix",
    "battery",
    "adhesion",
    "odom",
}


def free_gb(folder: Path) -> float:
    folder = folder.absolute()
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    return shutil.disk_usage(existing).free / 1e9


def _require_room(gigabytes: float, folder: Path) -> None:
    free = free_gb(folder)
    if free < gigabytes:
        raise InputError(folder, f"no room: {free:.2f} GB free, and {gigabytes:g} are needed")


class Recorder:
    """Opens a session for each run on run/state.

    An error of the disk is never raised. It is published in the state, until the run is over.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._root = Path(parameters.record.folder).expanduser()
        self._latest: dict[str, Any] = {}
        self._state = RecordState(0)
        self._session: Session | None = None
        self._bag: BagWriter | None = None
        self._committed_at = -math.inf
        self._run_heard_at = -math.inf
        self._run_ended = False
        self._failed_open = RecordState(-math.inf)  # when a run could not be opened, and why

    @property
    def recording(self) -> bool:
        return self._session is not None

    def take(self, topic: str, signal: Any, now: float, serialized: bytes | None = None) -> Output:
        """Record a signal. With `serialized`, it may be None on a topic that only the bag holds."""
        if topic == "run/state":
            yield from self._on_run(signal, now)
        if topic in _CARRIED_IN and signal:
            self._latest[topic] = signal
        self._record(topic, signal, now, serialized)
        yield from self.on_tick(now)

    def on_observation(
        self, observation: SurfaceObservation | SpotObservation, now: float
    ) -> Output:
        assert self._session
        if isinstance(observation, SpotObservation):
            self._session.on_spot(observation)
            return
        self._session.on_surface(observation)
        if observation.fault is not FrameFault.NO_POSE:
            blurred = observation.fault is FrameFault.BLURRED
            self._state = replace(self._state, inspected=observation.result.stamp, blurred=blurred)
        yield self._stamped_state(now)

    def on_tick(self, now: float) -> Output:
        if abs(now - self._committed_at) >= 0.9 * COMMIT_PERIOD:
            yield from self.commit(now)

    def commit(self, now: float) -> Output:
        """Put everything on the disk now, and publish the state."""
        self._committed_at = now
        timeout = LINGER if self._run_ended else RUN_TIMEOUT
        if self._session and abs(now - self._run_heard_at) > timeout:
            yield from self.on_close(now)
        if self._session:
            self._flush(self._session, now)
        else:
            self._check_readiness(now)
        yield self._stamped_state(now)

    def on_close(self, now: float) -> Output:
        """Finish the session, if there is one."""
        if self._session:
            yield SessionEnd()  # which the defect mapper answers with what it still holds
            with self._disk_errors():
                self._session.surface.finish_stretch()
                self._session.journal.flush()
            self._session.journal.close()
            self._latest = {t: signal for t, signal in self._latest.items() if t in _LATCHED}
        if self._bag:
            with self._disk_errors():
                self._bag.close()
        self._session = None
        self._bag = None
        self._state = RecordState(0)

    def _on_run(self, state: RunState, now: float) -> Output:
        ended = state.phase == Phase.ENDED
        if state.run and not ended and (state.run != self._state.run or self._run_ended):
            yield from self.on_close(now)
            yield from self._open(state, now)
        if state.run == self._state.run and not self._run_ended:
            self._run_heard_at = now
            self._run_ended = ended
            if ended or state.phase == Phase.SAVING:
                self._committed_at = -math.inf

    def _open(self, state: RunState, now: float) -> Output:
        folder = self._root / state.run
        self._committed_at = -math.inf
        self._run_ended = False
        with self._disk_errors():
            _require_room(self._parameters.record.room, folder)
            self._session = Session(folder, state, self._parameters)
            self._state = RecordState(now, state.run)
            if not (folder / PARAMETERS).exists():
                write_parameters(self._parameters, folder / PARAMETERS)
            self._bag = BagWriter(folder / BAG)
            for topic, signal in sorted(self._latest.items()):  # so map/fix comes before odom
                self._record(topic, signal, now)
        if not self._session:
            self._failed_open = replace(self._state, stamp=now)
            return
        self._failed_open = RecordState(-math.inf)
        yield SessionStart(
            run=state,
            resumed=self._session.journal.resumed,
            correction=self._latest.get("map/fix"),
            motion=self._latest.get("odom"),
        )

    def _record(self, topic: str, signal: Any, now: float, serialized: bytes | None = None) -> None:
        if not self._session:
            return
        if topic in ("run/state", "map/seams") and signal.run != self._state.run:
            return
        if topic == "indications":
            self._session.on_result(signal, now)
        elif topic in HANDLERS:
            HANDLERS[topic](self._session, signal)
        if self._bag and not self._state.trouble:
            with self._disk_errors():
                if serialized is None:
                    self._bag.write(topic, signal, now)
                else:
                    self._bag.write_raw(topic, serialized, now)

    def _stamped_state(self, now: float) -> RecordState:
        state = replace(self._state, stamp=now)
        self._record("record/state", state, now)
        return state

    def _check_readiness(self, now: float) -> None:
        """Between runs, the state says whether the next one could be recorded."""
        just_failed = abs(now - self._failed_open.stamp) < 2 * LINGER
        self._state = RecordState(now, trouble=self._failed_open.trouble if just_failed else "")
        with self._disk_errors():
            _require_room(self._parameters.record.room, self._root / self._parameters.record.run)

    def _flush(self, session: Session, now: float) -> None:
        with self._disk_errors():
            session.surface.finish_stretch(now)
            session.log(now, "recorder", self._state.trouble)
            session.journal.flush()
            reserve = min(RESERVE_GB, self._parameters.record.room)
            _require_room(reserve, self._root / self._state.run)
            if self._bag and self._run_ended and not self._state.trouble:
                self._bag.flush()  # until then, it does so by itself

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        """Turn an error into the state's `trouble`, where the first one stays."""
        try:
            yield
        except (InputError, OSError) as error:
            cause = f"the run's folder: {error.strerror}" if isinstance(error, OSError) else error
            self._state = replace(self._state, trouble=self._state.trouble or str(cause))
