"""What a bag can feed the stages, in order and on one clock."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.messages import is_readable
from weldcrawler.messages.topics import JPEG_FRAMES, RAW_FRAMES, ROBOT_TOPICS, TOPICS
from weldcrawler.record.bag import Bag

CAMERA_INFO = "camera/camera_info"
# Another robot's name for these will do, if the bag has only one of the type.
BY_TYPE = CAMERA_INFO, "odom", "imu", "joint_states", "battery"
# These stages remember what happened before the bag began, so their recorded output is taken
# where there is one, in place of their inputs.
MADE_FROM = {"odom": ("joint_states",), "adhesion": ("adhesion/pull", "imu")}
UNUSED = "gravity", "pan_tilt/command", "odom/slip"
SKEW = 5.0  # s. Frames received further from their stamps than this were on another clock.


def _only(bag: Bag, topic: str, names: list[str]) -> str:
    if len(names) > 1:
        choice = f"choose one with --topic {topic}=NAME"
        raise InputError(bag.path, f"{', '.join(names)} could each be {topic}; {choice}")
    return names[0]


def _camera(bag: Bag, given: str | None) -> tuple[str, str]:
    """Our topic for the bag's camera frames, and the bag's name for it."""
    kinds = {name: topic for topic in (RAW_FRAMES, JPEG_FRAMES) for name in bag.typed(topic)}
    if given is None:
        drawn = "seam/mask", "seam/overlay", "compressedDepth"
        others = [name for name in kinds if not any(word in name for word in drawn)]
        others = [n for n in others if kinds[n] == RAW_FRAMES or n.rpartition("/")[0] not in others]
        names = bag.named(RAW_FRAMES) or bag.named(JPEG_FRAMES) or others
        if not names:
            raise InputError(bag.path, "holds no Image or CompressedImage topic from a camera")
        given = _only(bag, RAW_FRAMES, names)
    if given not in kinds:
        raise InputError(bag.path, f"{given} is not one of its image topics: {', '.join(kinds)}")
    return kinds[given], given


def choose_topics(bag: Bag, given: dict[str, str]) -> dict[str, str]:
    """The bag's name for each of our topics that it has."""
    given = {t: name if name in bag.topics else f"/{name.lstrip('/')}" for t, name in given.items()}
    camera, name = _camera(bag, given.pop(JPEG_FRAMES, given.pop(RAW_FRAMES, None)))
    usable = [
        t for t in ROBOT_TOPICS if is_readable(t) and t not in (RAW_FRAMES, JPEG_FRAMES, *UNUSED)
    ]
    for topic, other in given.items():
        if topic not in usable:
            raise InputError(topic, f"replay reads no such topic; it reads {', '.join(usable)}")
        if other not in bag.typed(topic):
            raise InputError(bag.path, f"has no {TOPICS[topic].message} topic named {other}")
    named = {topic: bag.named(topic) for topic in usable}
    base = name.removesuffix("/compressed").rpartition("/")[0]
    if (beside := f"{base}/camera_info") in bag.typed(CAMERA_INFO):
        named[CAMERA_INFO] = [beside]
    known = {name for topic in ROBOT_TOPICS for name in bag.named(topic)} | set(given.values())
    for topic in BY_TYPE:
        spare = set(bag.typed(topic)) - known
        if not named[topic] and len(spare) == 1:
            named[topic] = [*spare]
    named |= {topic: [other] for topic, other in given.items()}
    for output, inputs in MADE_FROM.items():
        if named[output] and not given.keys() & inputs and (output == "odom" or named["odom"]):
            named |= {topic: [] for topic in inputs}
        elif named[inputs[0]]:
            named[output] = []
    return {camera: name} | {t: _only(bag, t, names) for t, names in named.items() if names}


def events(bag: Bag, topics: dict[str, str]) -> Iterator[tuple[str, Any, float]]:
    """Topic, signal and time. Frames come on camera/image_raw, compressed or not."""
    names = {name: topic for topic, name in topics.items()}
    camera = {name: topic for name, topic in names.items() if topic in (RAW_FRAMES, JPEG_FRAMES)}
    _, first, received = next(bag.signals(camera), ("", None, 0.0))
    # As when a simulation is recorded on the wall clock. Then the stamps are the only clock.
    skewed = first and first.stamp and abs(received - first.stamp) > SKEW
    now = 0.0
    for topic, signal, received in bag.signals(names):
        topic = RAW_FRAMES if topic == JPEG_FRAMES else topic
        if topic == RAW_FRAMES and not (
            skewed or signal.stamp
        ):  # from a driver that gives no stamps
            signal = replace(signal, stamp=received)
        now = max(now, signal.stamp) if skewed else received
        yield topic, signal, now
