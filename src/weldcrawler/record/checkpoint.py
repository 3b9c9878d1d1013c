"""Reads from a run's folder what its survey needs to carry on."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.jpeg import from_jpeg
from weldcrawler.core.signals import PanTiltState
from weldcrawler.core.states import Phase
from weldcrawler.localization.place_recognition import CameraView
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.messages import cdr
from weldcrawler.messages.topics import JPEG_FRAMES
from weldcrawler.mission.resume import Checkpoint
from weldcrawler.record.bag import Bag
from weldcrawler.record.bag.files import storage_files
from weldcrawler.record.recorder import BAG
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.parameters.stages import Site

# How many of each topic's last messages make a view.
TAIL = {JPEG_FRAMES: 10, "odom": 100, "map/fix": 1, "camera/camera_info": 1, "pan_tilt/state": 1}
ADRIFT = 0.1  # m of uncertainty, with which a survey that was still anchoring had no known place


def checkpoint(folder: Path) -> Checkpoint:
    with RunRecord(folder) as store, store.snapshot():
        if not (last := store.rows("SELECT uncertainty FROM poses ORDER BY rowid DESC LIMIT 1")):
            raise InputError(folder, "the record holds no position to resume from")
        uncertainty = last[0]["uncertainty"]
        area = Site(**store.sessions()[-1]["parameters"]["site"]).area
        adrift = uncertainty > ADRIFT and not _had_anchored(store)
        view = None if adrift else _last_view(folder / BAG)
        return Checkpoint(store.seam_map(), store.job(), area, uncertainty, view)


def _had_anchored(store: RunRecord) -> bool:
    """By the last phase in which the robot drove."""
    for (text,) in store.rows("SELECT text FROM events WHERE kind = 'run' ORDER BY rowid DESC"):
        if (phase := text.partition(",")[0]) not in (Phase.ENDED, Phase.PAUSED, Phase.WAITING):
            return phase != Phase.ANCHORING
    return False


def _last_view(bag: Path) -> CameraView | None:
    """From the bag's last file, or the one before if the last was only just begun."""
    for file in storage_files(bag)[:-3:-1]:
        with suppress(InputError, ValueError):
            if view := _view(_tails(Bag(file))):
                return view
    return None


def _tails(bag: Bag) -> dict[str, list[Any]]:
    tails: dict[str, deque[bytes]] = {topic: deque(maxlen=n) for topic, n in TAIL.items()}
    names = {name: topic for topic in TAIL for name in bag.named(topic)}
    for topic, data, _ in bag.messages(names):
        tails[topic].append(data)
    return {topic: [cdr.decode(topic, data) for data in tail] for topic, tail in tails.items()}


def _view(tails: dict[str, list[Any]]) -> CameraView | None:
    if not (tails["map/fix"] and tails["camera/camera_info"]):
        return None
    [fix], [lens] = tails["map/fix"], tails["camera/camera_info"]
    [aim] = tails["pan_tilt/state"] or [PanTiltState(0)]
    motions = PoseHistory()
    for motion in tails["odom"]:
        motions.add(motion)
    for jpeg in reversed(tails[JPEG_FRAMES]):
        if motion := motions.at(jpeg.stamp):
            return CameraView(from_jpeg(jpeg).image, lens, aim, fix.applied(motion).pose)
    return None
