import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from recorded_bags import BEND, edited, foreign, record
from weldcrawler.cli import main
from weldcrawler.core.geometry import Twist
from weldcrawler.core.jpeg import from_jpeg, to_jpeg
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import Frame, InspectionResult, Jpeg
from weldcrawler.record.bag import read_signals

RAW, JPEG = "camera/image_raw", "camera/image_raw/compressed"
RECORDED = [*read_signals(BEND)]
FRAMES = [(signal, now) for topic, signal, now in RECORDED if topic == JPEG]


@pytest.fixture
def replay(crawler):
    def call(*words):
        status, (result,), _ = crawler("replay", *words)
        assert status == 0, result
        return result

    return call


def kinds(result):
    return {stretch["kind"] for stretch in result["differences"]}


def test_the_recorded_bend_replays_as_it_was_driven_and_the_same_each_time(replay):
    """If a change of steering was meant, record it again with tests/recorded_bags.py."""
    result = replay(BEND, "--check")
    assert (result["frames"], result["differences"]) == (len(FRAMES), [])
    assert result["outcome"]["recorded"] == "completed"
    assert result["compared"]["seam"]["compared"] == len(FRAMES)
    assert result["compared"]["steering"]["compared"] > len(FRAMES)
    assert replay(BEND, "--threads", 1) == replay(BEND, "--threads", 3) == result
    assert sum(file.stat().st_size for file in BEND.rglob("*")) < 1e6


def test_a_run_replays_with_its_own_robot_speed_and_emergency_stop(replay, tmp_path):
    def stop(engine):
        if engine.now > 1.7:
            engine.runner.call("estop", now=engine.now)

    (robot := tmp_path / "robot.yaml").write_text("camera: {yaw_deg: 12}")
    run, _ = record(tmp_path, 0.1, stop, **{"files.robot": str(robot)})
    robot.unlink()  # it stayed on the robot
    result = replay(run)
    assert result["outcome"] == {"recorded": "estop", "replayed": "estop"}
    assert (result["differences"], result["notes"]) == ([], [])
    with closing(sqlite3.connect(run / "record.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert main(["replay", str(run)]) == 2


def test_a_survey_is_paused_and_ended_as_the_operator_did(replay, tmp_path):
    def operate(engine):
        if (now := round(engine.now, 3)) in (2.2, 3.0):
            assert engine.runner.call("pause", now == 2.2, now=now).success
        elif now == 3.8:
            engine.runner.cancel(now)

    run, _ = record(tmp_path, meddle=operate, action="survey")
    result = replay(run)
    assert (result["differences"], result["notes"]) == ([], [])
    assert result["outcome"]["recorded"] == "interrupted"
    shutil.copy(run / "bag/bag_0.mcap", run / "bag/bag_1.mcap")  # resumed, with the clock reset
    twice = replay(run)
    assert (twice["differences"], twice["frames"]) == ([], 2 * result["frames"])
    assert "resumed" in twice["notes"][0]


def test_other_parameters_show_as_a_stretch_of_time_and_place(crawler, tmp_path):
    (tmp_path / "slow.yaml").write_text("follower: {speed: 0.1}")
    status, (result,), _ = crawler("replay", BEND, "--params", "slow.yaml", "--check")
    (stretch,) = result["differences"]
    assert (status, stretch["kind"]) == (1, "steering")
    assert stretch["end_s"] - stretch["start_s"] > 1
    assert stretch["start_m"] == pytest.approx([0.71, 0.37], abs=0.03)
    assert stretch["end_m"] == pytest.approx([0.73, 0.75], abs=0.04)


def test_one_wrong_command_is_found(replay, tmp_path):
    stamp = FRAMES[20][0].stamp

    def swerve(topic, signal, now):
        wrong = topic == "cmd_vel_auto" and signal.stamp == stamp
        return replace(signal, twist=Twist(0.2 + 0.1j)) if wrong else signal

    found = [d for d in replay(edited(tmp_path, swerve))["differences"] if d["kind"] == "steering"]
    assert [(d["count"], d["start_s"]) for d in found] == [(1, round(stamp - RECORDED[0][2], 3))]


def test_a_model_that_finds_nothing_is_shown_with_pictures(replay, tmp_path, capfd):
    content = resource("models/seam.int8.onnx").read_bytes()
    blind = re.sub(rb'(?<="evidence": )[-\d.]+', lambda old: b"9" * len(old[0]), content)
    (tmp_path / "blind.onnx").write_bytes(blind)
    result = replay(BEND, "--model", "blind.onnx", "--out", "out")
    assert (result["found"], kinds(result)) == (0, {"seam", "steering", "outcome"})
    assert result["outcome"] == {"recorded": "completed", "replayed": "seam_lost"}
    seam = next(stretch for stretch in result["differences"] if stretch["kind"] == "seam")
    green = (np.abs(cv2.imread(seam["picture"]) - np.array([80, 255, 80])).max(2) < 40).sum(0)
    assert (green[:320].sum() > 100, green[320:].sum()) == (True, 0)
    lines = (tmp_path / "out/frames.jsonl").read_text().splitlines()
    assert [json.loads(line)["stamp"] for line in lines] == [frame.stamp for frame, _ in FRAMES]
    assert main(["replay", str(BEND), "--model", "blind.onnx"]) == 0
    assert re.search(r"0.0 to .* m: seam: only the recording finds a seam", capfd.readouterr().out)
    assert main(["replay", str(BEND), "--out", "out"]) == 2


def test_the_surface_inspector_is_held_against_the_recorded_one(replay, tmp_path):
    crack = {"label": "gremlin", "defect": True, "score": 0.9, "box": [1, 1, 9, 9]}
    seen = InspectionResult(FRAMES[2][0].stamp, "surface", (320, 240), "review", "", [crack], {})
    signals = [(JPEG, JPEG, *frame) for frame in FRAMES[:16]]
    bag = foreign(tmp_path / "bag", [*signals, ("indications", "indications", seen, FRAMES[5][1])])
    assert replay(bag)["differences"] == []
    whats = [stretch["what"] for stretch in replay(bag, "--surface")["differences"]]
    assert "only the recording shows gremlin" in whats


@pytest.mark.parametrize(("storage", "late"), [("SQLITE3", 0), ("MCAP", 1.7e9)])
def test_another_recorders_bag_of_raw_frames_and_other_names(replay, tmp_path, storage, late):
    """Written a topic at a time, with no word of the run, and once on another clock."""
    names = {
        JPEG: "/front/rgb",
        "camera/camera_info": "/front/camera_info",
        "joint_states": "/wheels",
        "imu": "/mpu/data",
        "cmd_vel_auto": "/bot/cmd_vel_auto",
        "seam/centerline": "/bot/seam/centerline",
    }
    signals = [
        (name, RAW, from_jpeg(s), now + late) if t == JPEG else (name, t, s, now + late)
        for topic, name in names.items()
        for t, s, now in RECORDED
        if t == topic
    ]
    bag = foreign(tmp_path / "bag", signals, storage)
    result = replay(bag, "--params", BEND / "parameters.yaml")
    assert set(result["topics"].values()) == set(names.values())
    assert (result["frames"], result["differences"]) == (len(FRAMES), [])
    assert result["compared"]["steering"]["compared"] > len(FRAMES)


def test_two_cameras_and_nothing_else(crawler, replay, tmp_path):
    bare = Frame(0, np.full((48, 64, 3), 90, np.uint8))  # from a driver that gives no stamps
    png = Jpeg(0, cv2.imencode(".png", from_jpeg(FRAMES[0][0]).image)[1].tobytes())
    signals = [("/rear/raw", RAW, bare, 1 + n) for n in range(3)]
    signals += [("/front/compressed", JPEG, frame, 1) for frame in (png, Jpeg(0, b"junk"))]
    bag = foreign(tmp_path / "bag", signals)
    status, (refusal,), _ = crawler("replay", bag)
    assert (status, "--topic camera/image_raw=" in refusal["error"]) == (2, True)
    rear = replay(bag, "--topic", "camera/image_raw=rear/raw")
    assert (rear["frames"], rear["found"], rear["duration_s"], rear["compared"]) == (3, 0, 2, {})
    front = replay(bag, "--topic", "camera/image_raw=/front/compressed")
    assert (front["frames"], front["found"]) == (1, 1)
    assert "skipped 1 on camera/image_raw/compressed" in front["notes"][0]


def test_a_frozen_camera_gives_the_same_on_any_number_of_threads(replay, tmp_path):
    def freeze(topic, signal, now):
        return Jpeg(signal.stamp, FRAMES[9][0].data) if topic == JPEG and 1 < now < 1.33 else signal

    run = edited(tmp_path, freeze)
    assert replay(run, "--threads", 1) == (result := replay(run, "--threads", 4))
    assert "steering" in kinds(result)


def test_a_bag_that_begins_under_way_and_has_half_the_frames(replay, tmp_path):
    halved = {frame.stamp for frame, _ in FRAMES[::2]}

    def thin(topic, signal, now):
        late = now > 1.0 or topic in ("run/state", "gate/state", "camera/camera_info")
        if topic == JPEG:
            return to_jpeg(from_jpeg(signal), 40) if late and signal.stamp in halved else None
        return signal if late else None

    result = replay(edited(tmp_path, thin))
    assert (result["differences"], result["notes"]) == ([], [])
    assert result["compared"]["steering"]["compared"] > 20


@pytest.mark.parametrize("storage", ["ours", "MCAP", "SQLITE3"])
def test_a_truncated_bag_replays_as_far_as_it_goes_and_says_so(crawler, tmp_path, storage):
    if storage == "ours":
        bag = shutil.copytree(BEND, tmp_path / "run") / "bag"
    else:
        signals = [(RAW, RAW, from_jpeg(frame), now) for frame, now in FRAMES[:20]]
        bag = foreign(tmp_path / "bag", signals, storage)
    file = next(file for file in bag.iterdir() if file.suffix != ".yaml")
    file.write_bytes(cut := file.read_bytes()[: file.stat().st_size * 3 // 5])
    status, (result,), said = crawler("replay", bag)
    assert (status, result["truncated"], result["differences"]) == (1, True, [])
    assert 0.35 < result["frames"] / (len(FRAMES) if storage == "ours" else 20) < 0.65
    assert f"{file.name} is truncated" in said
    assert file.read_bytes() == cut


def test_bad_inputs_are_named_and_the_rest_is_done(crawler, tmp_path):
    for name in ("junk.mcap", "junk.db3"):
        (tmp_path / name).write_bytes(b"junk" * 99)
    (tmp_path / "empty").mkdir()
    blind = foreign(tmp_path / "blind", [(t, t, s, now) for t, s, now in RECORDED if t == "imu"])
    bad = "missing", "junk.mcap", "junk.db3", "empty", blind
    good = foreign(tmp_path / "good", [(JPEG, JPEG, *FRAMES[0])])
    status, results, _ = crawler("replay", *bad, good)
    assert (status, ["error" in result for result in results]) == (2, [True] * 5 + [False])
    assert crawler("replay", good, "--topic", "gremlins=/x")[0] == 2
    assert crawler("replay", good, "--topic", "imu=/x")[0] == 2
