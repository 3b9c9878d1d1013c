"""Keeps camera frames until the surface inspector's results for them arrive."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import ImageBGR, IntArray
from weldcrawler.core.jpeg import from_jpeg
from weldcrawler.core.signals import Frame, Jpeg

MAX_MEGABYTES = 64


class _Held(NamedTuple):
    frame: Frame | Jpeg
    frozen: bool  # it is the frame before it over again


def _content(frame: Frame | Jpeg) -> IntArray:
    return frame.image if isinstance(frame, Frame) else np.frombuffer(frame.data, np.uint8)


class FrameBuffer:
    """The latest frames, by stamp. A JPEG is decoded only if it is taken."""

    def __init__(self) -> None:
        self._held: OrderedDict[float, _Held] = OrderedDict()
        self._last: Frame | Jpeg | None = None
        self._bytes = 0

    def add(self, frame: Frame | Jpeg) -> None:
        if frame.stamp in self._held:
            return
        content = _content(frame)
        frozen = self._last is not None and np.array_equal(content, _content(self._last))
        self._held[frame.stamp] = _Held(frame, frozen)
        self._last = frame
        self._bytes += content.nbytes
        while self._bytes > MAX_MEGABYTES * 1e6 and len(self._held) > 1:
            self._drop_oldest()

    def has_reached(self, stamp: float) -> bool:
        return self._last is not None and self._last.stamp >= stamp

    def take(self, stamp: float) -> tuple[ImageBGR | None, bool]:
        """A frame's image, and whether the camera was frozen. Earlier frames are dropped."""
        if stamp not in self._held:
            return None, False
        while next(iter(self._held)) != stamp:
            self._drop_oldest()
        frame, frozen = self._held[stamp]
        with suppress(ValueError):
            return (from_jpeg(frame) if isinstance(frame, Jpeg) else frame).image, frozen
        return None, frozen

    def _drop_oldest(self) -> None:
        _, oldest = self._held.popitem(last=False)
        self._bytes -= _content(oldest.frame).nbytes
