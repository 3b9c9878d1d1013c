"""Lays the welds of imported clips on a map: each a straight line along u, one above the other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import SeamMap, Skipped, Weld
from weldcrawler.findings.footage import Footage, ScaleBasis
from weldcrawler.findings.footprint import EDGE_MARGIN
from weldcrawler.findings.gap_causes import GapCause
from weldcrawler.footage.clips import Clip
from weldcrawler.footage.weld_path import WeldPath
from weldcrawler.record.results import fingerprint
from weldcrawler.settings.job import MAX_WELDS, Job, WeldName

WELD_SPACING = 0.2  # m between the welds on the map
MAX_UNFOLLOWED = 1.0  # s at either end of a video in which the camera's place may be unknown
UNKNOWN_LENGTH = 0.05  # m that stand for weld beyond either end


class NewWeld(NamedTuple):
    """A weld that is yet to be inspected, and its height on the map."""

    path: WeldPath
    v: float


def _left_out(clip: Clip, path: WeldPath) -> Iterator[tuple[float, float, GapCause]]:
    """The stretches that a clip passed or may have passed, and that no frame can vouch for."""
    start, end = path.extent
    yield start, start + EDGE_MARGIN / 2, GapCause.FOOTAGE_ENDS
    yield end - EDGE_MARGIN / 2, end, GapCause.FOOTAGE_ENDS
    yield from ((*gap, GapCause.PLACE_LOST) for gap in path.gaps)
    if clip.photos:
        return
    if _starts_lost(clip):
        yield start - UNKNOWN_LENGTH, start, GapCause.PLACE_LOST
    if clip.errors:
        yield end, end + UNKNOWN_LENGTH, GapCause.VIDEO_DAMAGED
    elif clip.seconds - max(track.until for track in clip.tracks) > MAX_UNFOLLOWED:
        yield end, end + UNKNOWN_LENGTH, GapCause.PLACE_LOST


def _starts_lost(clip: Clip) -> bool:
    return clip.tracks[0].keyframes[0].seconds > MAX_UNFOLLOWED


def _notes(clip: Clip, paths: list[WeldPath]) -> list[str]:
    notes = [f"{Path(error.source).name}: {error.cause}" for error in clip.errors]
    if not paths:
        lost = clip.shots and not clip.tracks
        cause = "it is too blurred or too plain to follow" if lost else "no weld was found"
        return [*notes, f"{clip.path.resolve().name}: {cause}"]
    bare = [
        view.keyframe.picture.name for path in paths if not path.has_bead for view in path.views
    ]
    return notes + [f"{name}: no weld was found" for name in bare]


@dataclass
class ImportedRun:
    """What a run's record is to hold, besides what the inspector finds."""

    job: Job
    seams: SeamMap = field(default_factory=lambda: SeamMap(0, "", starts=[0j]))
    footage: list[Footage] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [weld.name for weld in self.job.welds]

    def add_clip(
        self, clip: Clip, paths: list[WeldPath], name: str, basis: ScaleBasis
    ) -> list[NewWeld]:
        """Adds a clip's welds to the map, the job and the footage."""
        sha256 = fingerprint(clip.path)["sha256"]
        footage = Footage(clip.path.resolve().name, sha256, basis, _notes(clip, paths))
        paths = [path for path in paths if path.has_bead]
        if len(self.names) + len(paths) > MAX_WELDS:
            raise InputError(clip.path, f"more than the limit of {MAX_WELDS} welds or spots")
        spots = (spot for n in count(1) if (spot := f"{name}.{n}") not in self.names)
        welds = []
        for path in paths:
            v = WELD_SPACING * len(self.seams.welds)
            start, end = path.extent
            self.seams.welds.append(Weld(np.array([start, end]) + 1j * v))
            self.seams.skipped.extend(
                Skipped(np.array([low, high]) + 1j * v, cause)
                for low, high, cause in _left_out(clip, path)
            )
            self.job.welds.append(WeldName(name=next(spots) if paths[1:] else name, u=0, v=v))
            certain_to = start if _starts_lost(clip) else path.gaps[0][0] if path.gaps else None
            pictures = [
                (round(view.distance, 4), view.keyframe.picture.name) for view in path.views
            ]
            self.footage.append(replace(footage, v=v, certain_to=certain_to, pictures=pictures))
            footage = replace(footage, notes=[])
            welds.append(NewWeld(path, v))
        if not paths:
            self.footage.append(footage)
        return welds
