"""Records each run that is announced into its folder, and says whether it can."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import RecordState, RunState
from weldcrawler.core.states import Phase
from weldcrawler.findings.surface import BLURRED, LOST, NO_POSE
from weldcrawler.messages import cdr
from weldcrawler.messages.topics import TOPICS
from weldcrawler.record.bag import BagWriter
from weldcrawler.record.session import Session
from weldcrawler.settings.parameters import Parameters, write_parameters

BEAT = 0.5  # s between states, and at the most between commits
LINGER = 1.0  # s after a run's end, for the results and the map that are still on their way
SILENCE = 10.0  # s without word of a run, after which it is taken to have died
LAST_GB = 0.05  # left on the disk, so that the run's end and its reviews can be written
BAG, PARAMETERS = "bag", "parameters.yaml"
RAW, JPEG = "camera/image_raw", "camera/image_raw/compressed"

# What the tables are made from. The other topics only go to the bag.
HANDLERS: dict[str, Callable[[Session, Any], None]] = {
    "run/state": Session.on_run,
    "map/seams": lambda session, seams: session.journal.chart(seams),
    "map/fix": Session.on_fix,
    "gate/state": Session.on_gate,
    "drive/state": Session.on_drive,
    "odom": Session.on_motion,
    "adhesion": Session.on_adhesion,
    "pan_tilt/state": lambda session, aim: session.surface.aim(aim),
    "camera/camera_info": lambda session, lens: setattr(session.surface, "lens", lens),
    RAW: lambda session, frame: session.surface.frames.add(frame),
    JPEG: lambda session, frame: session.surface.frames.add(frame),
}
# Those whose last message from before a run still holds in it.
LATCHED = {name for name, topic in TOPICS.items() if topic.delivery == "latched"} - {"run/state"}
STANDING = LATCHED | {"camera/camera_info", "map/fix", "battery", "adhesion", "odom"}


def free_gb(folder: Path) -> float:
    folder = folder.absolute()
    return shutil.disk_usage(next(f for f in (folder, *folder.parents) if f.exists())).free / 1e9


class Recorder:
    """Trouble with the disk never raises: it is told in the state, until the run is over."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._root = Path(parameters.record.folder).expanduser()
        self._standing: dict[str, Any] = {}
        self._state = RecordState(0)
        self._session: Session | None = None
        self._bag: BagWriter | None = None
        self._beat = self._heard = -math.inf
        self._ended = False
        self._refused = -math.inf, ""  # when a run last could not be opened, and why

    @property
    def recording(self) -> bool:
        return self._session is not None

    def take(self, topic: str, signal: Any, now: float) -> Iterator[RecordState]:
        return iter(self._take(topic, signal, None, now))

    def take_raw(self, topic: str, data: bytes, now: float) -> Iterator[RecordState]:
        """A message as ROS serialises it. Raises ValueError for one that makes no sense."""
        wanted = topic in HANDLERS or topic == "indications"
        return iter(self._take(topic, cdr.decode(topic, data) if wanted else None, data, now))

    def on_tick(self, now: float) -> Iterator[RecordState]:
        """Call it at least twice a second."""
        return iter(self._step(now))

    def beat(self, now: float) -> RecordState:
        """Commit at once. Only needed while the clock stands still."""
        self._beat = now
        self._commit(now)
        return self._told(now)

    def close(self) -> None:
        if session := self._session:
            with self._guarded():
                list(session.judged(math.inf))
                session.surface.settle()
                session.journal.flush()
            session.journal.close()
            self._standing = {t: s for t, s in self._standing.items() if t in LATCHED}
        with self._guarded():
            if self._bag:
                self._bag.close()
        self._session, self._bag, self._state = None, None, RecordState(0)

    def _take(self, topic: str, signal: Any, data: bytes | None, now: float) -> list[RecordState]:
        if topic == "run/state":
            self._announced(signal, now)
        if topic == "record/state":  # our own, which is in the bag already
            return []
        if topic in STANDING and signal:
            self._standing[topic] = signal
        if session := self._session:
            self._record(session, topic, signal, data, now)
        return self._step(now)

    def _record(
        self, session: Session, topic: str, signal: Any, data: bytes | None, now: float
    ) -> None:
        if topic in ("run/state", "map/seams") and signal.run != self._state.run:
            return
        if topic == "indications":
            session.expect(signal, now)
        elif topic in HANDLERS:
            HANDLERS[topic](session, signal)
        if self._bag and not self._state.trouble:
            with self._guarded():
                if data is None or topic in (RAW, JPEG):
                    self._bag.write(topic, signal, now)
                else:
                    self._bag.write_raw(topic, data, now)

    def _announced(self, state: RunState, now: float) -> None:
        over = state.phase == Phase.ENDED
        if state.run and not over and (state.run != self._state.run or self._ended):
            self.close()
            self._open(state, now)
        if state.run == self._state.run and not self._ended:
            self._heard, self._ended = now, over
            self._beat = -math.inf if over or state.phase == Phase.SAVING else self._beat

    def _open(self, state: RunState, now: float) -> None:
        folder, self._beat, self._ended = self._root / state.run, -math.inf, False
        with self._guarded():
            self._need(self._parameters.record.room, folder)
            self._session = session = Session(folder, state, self._parameters)
            self._state = RecordState(now, state.run)
            if not (folder / PARAMETERS).exists():
                write_parameters(self._parameters, folder / PARAMETERS)
            self._bag = BagWriter(folder / BAG)
            for topic, signal in sorted(self._standing.items()):  # the fix before the pose
                self._record(session, topic, signal, None, now)
        self._refused = (now, self._state.trouble) if not self._session else (-math.inf, "")

    def _need(self, gigabytes: float, folder: Path) -> None:
        if (free := free_gb(folder)) < gigabytes:
            raise InputError(folder, f"no room: {free:.2f} GB free, and {gigabytes:g} are needed")

    def _step(self, now: float) -> list[RecordState]:
        due = abs(now - self._beat) >= 0.9 * BEAT
        judged = [*self._session.judged(now)] if self._session else []
        for stamp, fault in judged:
            if fault not in (LOST, NO_POSE):
                self._state = replace(self._state, inspected=stamp, blurred=fault == BLURRED)
        return [self.beat(now)] if due else [self._told(now)] if judged else []

    def _told(self, now: float) -> RecordState:
        state = replace(self._state, stamp=now)
        if self._session:
            self._record(self._session, "record/state", state, None, now)
        return state

    def _commit(self, now: float) -> None:
        if self._session and abs(now - self._heard) > (LINGER if self._ended else SILENCE):
            self.close()
        if not (session := self._session):
            when, why = self._refused
            self._state = RecordState(now, trouble=why if abs(now - when) < 2 * LINGER else "")
            with self._guarded():
                self._need(self._parameters.record.room, self._root / self._parameters.record.run)
            return
        with self._guarded():
            session.surface.settle(now + session.journal.clock)
            session.tell(now, "recorder", self._state.trouble)
            session.journal.flush()
            self._need(min(LAST_GB, self._parameters.record.room), self._root / self._state.run)
            if self._bag and self._ended and not self._state.trouble:
                self._bag.flush()  # until then, it does so by itself

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            cause = f"the run's folder: {error.strerror}" if isinstance(error, OSError) else error
            self._state = replace(self._state, trouble=self._state.trouble or str(cause))
