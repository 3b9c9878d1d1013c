"""Other threads decode the next few frames and find their seams, while the stages work on one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from weldcrawler.core.arrays import ImageBGR, RawImage
from weldcrawler.core.jpeg import from_jpeg
from weldcrawler.core.signals import Frame, Jpeg
from weldcrawler.perception.detector import Detection, SeamDetector
from weldcrawler.settings.parameters import Parameters

Event = tuple[str, Any, float]
MAX_WAITING = 2000  # other signals, behind the frames that are being worked on


class PrefetchingDetector(SeamDetector):
    """A seam detector that has already worked on the frame that it is asked about.

    It guesses which frames perception will want mirrored, and a wrong guess costs only time.
    """

    def __init__(self, parameters: Parameters, workers: int) -> None:
        super().__init__(parameters.files.model, 1, parameters.perception.precision)
        self._workers = workers
        self._given = 0
        self._shift = 0
        self._ready: tuple[ImageBGR, bool, Detection] | None = None

    def __call__(self, frame: str | Path | RawImage, mirrored: bool = False) -> Detection:
        self._shift = (self._given + mirrored) % 2
        if self._ready and self._ready[0] is frame and self._ready[1] == mirrored:
            return self._ready[2]
        return super().__call__(frame, mirrored)

    def prefetch(
        self, events: Iterator[Event], camera: str, skip: Callable[[ValueError], None]
    ) -> Iterator[Event]:
        """The same events, with those on `camera` as `Frame`s. `skip` hears of damaged ones."""
        waiting: deque[Event] = deque()
        taken = self._given
        most = 3 * self._workers
        with ThreadPoolExecutor(self._workers) as pool:
            while (event := next(events, None)) or waiting:
                if event and event[0] == camera:
                    taken += 1
                    work = pool.submit(self._prepare, event[1], bool((taken + self._shift) % 2))
                    waiting.append((camera, work, event[2]))
                elif event:
                    waiting.append(event)
                while waiting and (
                    not event or taken - self._given > most or len(waiting) > MAX_WAITING
                ):
                    topic, signal, now = waiting.popleft()
                    if topic == camera:
                        self._given += 1
                        try:
                            signal, self._ready = signal.result()
                        except ValueError as error:
                            skip(error)
                            continue
                    yield topic, signal, now

    def _prepare(self, signal: Frame | Jpeg, mirrored: bool) -> Any:
        frame = from_jpeg(signal) if isinstance(signal, Jpeg) else signal
        return frame, (frame.image, mirrored, super().__call__(frame.image, mirrored))
