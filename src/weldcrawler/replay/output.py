"""What a replay leaves in its output folder: a row for each frame, a picture of each difference."""

from __future__ import annotations

import json
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import Frame, InspectionResult, SeamView
from weldcrawler.perception.overlay import MAGENTA, overlay
from weldcrawler.replay.differences import Side, Stretch

HISTORY = 4.0  # s of frames that are kept, by when every difference is known


class ReplayOutput:
    """Writes the folder that `--out` names."""

    def __init__(self, folder: Path) -> None:
        if any(folder.glob("[!.]*")):  # a replay that was killed may have left a hidden draft
            raise InputError(folder, "already holds something; choose another --out")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._stack = ExitStack()
        draft = self._stack.enter_context(replacing(folder / "frames.jsonl"))
        self._lines = self._stack.enter_context(draft.open("w"))
        self._recent: deque[tuple[Side, Any]] = deque(maxlen=1000)

    def __enter__(self) -> ReplayOutput:
        return self

    def __exit__(self, *error: Any) -> None:
        """frames.jsonl appears only if the replay ran to its end."""
        self._stack.__exit__(*error)

    def add(self, side: Side, signal: Any) -> None:
        if isinstance(signal, SeamView) and side == Side.REPLAYED:
            line = {
                "stamp": signal.stamp,
                "found": signal.found,
                "confidence": round(signal.confidence, 3),
                "centerline": signal.centerline.round(2).tolist(),
            }
            print(json.dumps(line), file=self._lines)
        if isinstance(signal, Frame | SeamView | InspectionResult):
            self._recent.append((side, signal))
            while abs(signal.stamp - self._recent[0][1].stamp) > HISTORY:
                self._recent.popleft()

    def draw(self, stretch: Stretch, stamp: float) -> None:
        """Draw the frame nearest to the stamp twice, with each side's results."""
        frames = [signal for _, signal in self._recent if isinstance(signal, Frame)]
        if frames:
            frame = min(frames, key=lambda frame: abs(frame.stamp - stamp))
            both = np.hstack(
                [self._picture(side, frame) for side in (Side.RECORDED, Side.REPLAYED)]
            )
            file = self._folder / f"{stretch.number:04}-{stretch.kind}.jpg"
            with replacing(file) as draft:
                draft.write_bytes(to_jpeg(Frame(stamp, both)).data)
            stretch.picture = str(file)

    def _picture(self, side: Side, frame: Frame) -> Any:
        results = [s for whose, s in self._recent if whose == side and s.stamp == frame.stamp]
        view = next((result for result in results if isinstance(result, SeamView)), None)
        caption = f"{side}: {view.confidence:.2f}" if view else side
        picture = overlay(frame.image, view.centerline if view else np.zeros(0), caption)
        for result in results:
            for found in result.indications if isinstance(result, InspectionResult) else ():
                if found["defect"]:
                    left, top, right, bottom = np.nan_to_num(found["box"]).clip(0, 1e4).astype(int)
                    cv2.rectangle(picture, (left, top), (right, bottom), MAGENTA, 2)
        return picture
