"""The same converters serve rclpy and rosbags, so each must read what the other wrote."""

import json
import os
import struct
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

from messages.samples import SAMPLES, SIGNALS, T
from weldcrawler import messages
from weldcrawler.core import jpeg
from weldcrawler.core.signals import CameraInfo, Frame, Jpeg
from weldcrawler.messages import cdr
from weldcrawler.messages.migrations import migration
from weldcrawler.messages.topics import ROBOT_TOPICS
from weldcrawler.ros.common import blank, message_class

READABLE = [(topic, signal) for topic, signal in SAMPLES if messages.is_readable(topic)]


def test_every_topic_has_a_sample():
    assert {topic for topic, _ in SAMPLES} == set(ROBOT_TOPICS)


def test_rclpy_reads_our_bytes_as_its_own():
    for topic, signal in SAMPLES:
        kind = message_class(ROBOT_TOPICS[topic].message)
        theirs = serialize_message(messages.write(topic, signal, blank))
        ours = cdr.encode(topic, signal)
        assert str(deserialize_message(ours, kind)) == str(deserialize_message(theirs, kind))


def test_rclpys_bytes_give_the_signal_back():
    for topic, signal in READABLE:
        back = cdr.decode(topic, serialize_message(messages.write(topic, signal, blank)))
        expected = jpeg.to_jpeg(signal) if type(back) is not type(signal) else signal
        np.testing.assert_equal(astuple(back), astuple(expected), err_msg=topic)


def test_type_hashes_are_those_that_ros_worked_out():
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    for kind in {topic.message for topic in ROBOT_TOPICS.values()}:
        file = next(f for p in prefixes if (f := Path(p, "share", f"{kind}.json")).exists())
        hashes = json.loads(file.read_text())["type_hashes"]
        assert {"type_name": kind, "hash_string": cdr.typestore().hash_rihs01(kind)} in hashes


@pytest.mark.parametrize(("topic", "signal"), READABLE, ids=[topic for topic, _ in READABLE])
def test_damaged_bytes_give_a_signal_or_a_value_error(topic, signal):
    sound, rng, refused = cdr.encode(topic, signal), np.random.default_rng(0), 0
    for _ in range(150):
        data = np.frombuffer(sound, np.uint8).copy()
        data[rng.integers(0, len(data), 2)] = rng.choice([0, 1, 127, 240, 255], 2)
        try:
            cdr.decode(topic, data[: rng.choice([len(data)] * 5 + [len(data) // 2])].tobytes())
        except ValueError:
            refused += 1
    assert refused > 0
    assert cdr.decode(topic, sound).stamp == signal.stamp


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


def version_1_map(content):
    """The bytes of a seam map that holds JSON."""
    header = deserialize_message(
        cdr.encode("map/seams", SIGNALS[-1]), message_class("std_msgs/msg/Header")
    )
    start = serialize_message(header)[:20]  # up to the end of its frame, "map"
    return start + b"\4\0\0\0run\0" + struct.pack("<I", len(content) + 1) + content.encode() + b"\0"


MIGRATE = migration("/map/seams", "crawler/msg/SeamMap", "string run\nstring content")


def test_a_map_of_version_1_becomes_a_typed_one():
    migrated = MIGRATE(version_1_map(json.dumps(SIGNALS[-1].content())))
    np.testing.assert_equal(astuple(cdr.decode("map/seams", migrated)), astuple(SIGNALS[-1]))


@given(st.sampled_from(["points", "closed", "place", "kind", "reason", "shift", "graph"]), JSON)
def test_any_json_in_a_map_of_version_1_gives_a_map_or_a_value_error(key, value):
    content = json.loads(
        json.dumps(SIGNALS[-1].content()),
        object_hook=lambda part: part | {key: value} if key in part else part,
    )
    with suppress(ValueError):
        assert cdr.decode("map/seams", MIGRATE(version_1_map(json.dumps(content)))).run == "run"


def test_deeply_nested_json_in_a_map_of_version_1_is_refused():
    with pytest.raises(ValueError, match="version 1"):
        MIGRATE(version_1_map("[" * 100_000))


@pytest.mark.parametrize(
    ("topic", "field", "value"),
    [
        ("indications", "details", "[]"),
        ("map/fix", "offset", [1e300, 0.0]),
        ("gate/state", "hazard", "gremlins"),
        ("seam/centerline", "chords", [0.0, 1.0, 2.0, float("nan")]),
        ("camera/camera_info", "d", [float("inf")] * 5),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_field_that_would_break_a_stage_is_refused(topic, field, value):
    setattr(message := messages.write(topic, dict(SAMPLES)[topic], blank), field, value)
    with pytest.raises(ValueError, match=r"number|JSON|valid Hazard"):
        messages.read(topic, message)


def test_a_rational_lens_keeps_its_model():
    lens = CameraInfo((8, 6), np.diag([5.0, 5, 1]), np.arange(8) / 8, T)
    assert messages.write("camera/camera_info", lens, blank).distortion_model.startswith("rational")


def test_a_frame_that_claims_a_huge_size_is_refused():
    data = bytearray(jpeg.to_jpeg(Frame(T, np.zeros((8, 8, 3), np.uint8))).data)
    at = data.index(b"\xff\xc0") + 5
    data[at : at + 4] = (60000).to_bytes(2) * 2
    with pytest.raises(ValueError, match="limit"):
        jpeg.from_jpeg(Jpeg(T, bytes(data)))
