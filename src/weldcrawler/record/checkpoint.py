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
from weldcrawler.findings.provenance import phase_of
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

# How many of each topic's last messages are needed to make the camera's last view.
TAIL_LENGTHS = {
    JPEG_FRAMES: 10,
    "odom": 100,
    "map/fix": 1,
    "camera/camera_info": 1,
    "pan_tilt/state": 1,
}
MAX_UNCERTAINTY = 0.1  # m. With more, a survey that was still anchoring had no known place.


def load_checkpoint(folder: Path) -> Checkpoint:
    """The map, job, work area and last camera view of the survey in a run's folder."""
    with RunRecord(folder) as store, store.snapshot():
        last_pose = store.rows("SELECT uncertainty FROM poses ORDER BY rowid DESC LIMIT 1")
        if not last_pose:
            raise InputError(folder, "the record holds no position to resume from")
        uncertainty = last_pose[0]["uncertainty"]
        area = Site(**store.sessions()[-1]["parameters"]["site"]).area
        unlocated = uncertainty > MAX_UNCERTAINTY and not _had_anchored(store)
        view = None if unlocated else _last_view(folder / BAG)
        return Checkpoint(store.seam_map(), store.job(), area, uncertainty, view)


def _had_anchored(store: RunRecord) -> bool:
    """Whether the robot had found its place, going by the last phase in which it drove."""
    for event in reversed(store.run_events()):
        phase = phase_of(event)
        if phase not in (Phase.ENDED, Phase.PAUSED, Phase.WAITING):
            return phase != Phase.ANCHORING
    return False


def _last_view(bag: Path) -> CameraView | None:
    """The view from the bag's last file, or from the one before if the last had just begun."""
    for file in reversed(storage_files(bag)[-2:]):
        with suppress(InputError, ValueError):
            view = _view_from(_last_signals(Bag(file)))
            if view:
                return view
    return None


def _last_signals(bag: Bag) -> dict[str, list[Any]]:
    tails = {topic: deque[bytes](maxlen=length) for topic, length in TAIL_LENGTHS.items()}
    names = {name: topic for topic in TAIL_LENGTHS for name in bag.named(topic)}
    for topic, data, _ in bag.messages(names):
        tails[topic].append(data)
    return {topic: [cdr.decode(topic, data) for data in tail] for topic, tail in tails.items()}


def _view_from(signals: dict[str, list[Any]]) -> CameraView | None:
    """The last frame that has a pose, with that pose on the map."""
    if not (signals["map/fix"] and signals["camera/camera_info"]):
        return None
    [correction] = signals["map/fix"]
    [camera_info] = signals["camera/camera_info"]
    [pan_tilt] = signals["pan_tilt/state"] or [PanTiltState(0)]
    history = PoseHistory()
    for motion in signals["odom"]:
        history.add(motion)
    for jpeg in reversed(signals[JPEG_FRAMES]):
        motion = history.at(jpeg.stamp)
        if motion:
            pose = correction.applied(motion).pose
            return CameraView(from_jpeg(jpeg).image, camera_info, pan_tilt, pose)
    return None
