"""The record is whole whatever stops the run, and safe from newer and older programs."""

import errno
import hashlib
import os
import random
import shutil
import sqlite3
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import report as benchmark
from drives import SIZE, Defect, line
from messages.samples import GRAPH
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.resources import resource
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.core.signals import (
    GateState,
    InspectionResult,
    MapCorrection,
    MotionEstimate,
    RunState,
)
from weldcrawler.core.states import Mode, Outcome, RunKind
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.record.bag import read_signals
from weldcrawler.record.checkpoint import load_checkpoint
from weldcrawler.record.recorder import Recorder
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.parameters import load_parameters

SHARED = settings(
    max_examples=12,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_record_names_its_models_and_config_and_what_happened(drive):
    run = drive(**{"follower.speed": 0.11, "perception.precision": "int8"}).go(1, 1 + 0.1j)
    for _ in range(2):
        run.send("gate/state", GateState(run.now, Mode.ESTOP, ""))
    with RunRecord(run.end("estop")) as store:
        (session,), events = store.sessions(), store.rows("SELECT kind, text FROM events")
    model = hashlib.sha256(resource("models/surface.onnx").read_bytes()).hexdigest()
    (surface,), (seam,) = session["models"]["surface"], session["models"]["seam"]
    assert (surface["sha256"], surface["precision"]) == (model, "fp32")
    assert (Path(seam["file"]).name, seam["precision"]) == ("seam.int8.onnx", "int8")
    assert (session["parameters"]["follower"]["speed"], session["outcome"]) == (0.11, "estop")
    assert [text for kind, text in events if kind == "gate"] == ["estop"]
    topics = [topic for topic, *_ in read_signals(run.folder / "bag")]
    assert topics.index("camera/camera_info") < topics.index("run/state") < topics.index("odom")
    assert {"camera/image_raw/compressed", "indications", "record/state"} <= set(topics)


def test_an_int8_model_that_is_named_directly_is_recorded_as_that_file(drive):
    model = resource("models/seam.int8.onnx")
    with RunRecord(drive(**{"files.model": str(model)}).end()) as store:
        (seam,) = store.sessions()[0]["models"]["seam"]
    assert (seam["file"], seam["precision"], len(seam["sha256"])) == (str(model), "int8", 64)


@pytest.mark.system
def test_a_kill_or_a_full_disk_loses_at_most_a_second(run, tmp_path):
    rng = random.Random(1)
    for n in range(4):
        assert benchmark.killed(tmp_path / f"killed{n}", rng.uniform(0.1, 0.4)) <= 1
    assert benchmark.filled(tmp_path / "full", 400_000) <= 1


def test_a_run_does_not_start_without_room(drive):
    run = drive(**{"record.room": 1e6})
    assert (run.state.run, "no room" in run.state.trouble) == ("", True)
    assert not run.folder.exists()


def test_the_last_of_the_disk_is_kept_for_the_runs_end(drive, monkeypatch):
    run = drive(**{"record.room": 0.1}).go(1, 1 + 0.1j)
    monkeypatch.setattr("weldcrawler.record.recorder.free_gb", lambda _: 0.04)
    assert "no room" in run.go(1 + 0.1j, 1 + 0.2j).state.trouble
    with RunRecord(run.end("fault")) as store:
        assert store.sessions()[0]["outcome"] == "fault"


@pytest.mark.parametrize("failure", ["deleted", "replaced", "read error", "write error"])
def test_it_says_within_a_second_that_its_disk_has_failed(drive, monkeypatch, failure):
    def broken(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    run = drive().go(1, 1 + 0.1j)
    assert not run.state.trouble
    if failure == "deleted":
        shutil.rmtree(run.folder)
    elif failure == "replaced":
        shutil.copytree(run.folder.rename(run.folder.with_name("moved")), run.folder)
    elif failure == "read error":
        monkeypatch.setattr("shutil.disk_usage", broken)
    else:
        monkeypatch.setattr("os.fdatasync", broken)
        time.sleep(0.3)  # the bag is synchronised by the real clock
    cause = "Input/output error" if "error" in failure else "no longer there"
    assert cause in run.go(1 + 0.1j, 1 + 0.25j).state.trouble
    run.announce("ended", "fault")
    assert cause in run.state.trouble


def test_idle_it_speaks_twice_a_second_and_an_old_ending_opens_nothing(tmp_path):
    recorder = Recorder(load_parameters(changes={"record.folder": str(tmp_path), "record.room": 0}))
    old = RunState(0, "old", RunKind.SURVEY, outcome=Outcome.COMPLETED)
    list(recorder.take("run/state", old, 0))
    states = [state for tick in range(1, 41) for state in recorder.on_tick(tick / 10)]
    assert [(state.run, state.trouble) for state in states] == [("", "")] * 8
    assert not [*tmp_path.iterdir()]


def test_a_result_that_comes_just_after_the_end_is_kept_and_then_the_record_closes(drive):
    run = drive().go(1, 1 + 0.1j)
    strips = run.recorder.latest["weld/strips"]
    run.tamper = lambda *_: None
    run.go(1 + 0.3j, 1 + 0.35j).announce("ended", "completed")
    strips = replace(strips, stamp=run.now)
    run.send("weld/strips", strips)
    crack = Sighting(0, "crack", 0.9, [90, 120, 120, 130], 0.006, 0.002)
    run.send("indications", run.result(strips, [crack]))
    run.recorder.poll(run.now + 2)
    assert run.state.run == ""
    with RunRecord(run.folder) as store:
        assert len(store.findings()) == 1


def test_a_resumed_run_adds_to_the_record_though_the_clock_starts_again(drive, reported):
    pores, welds = [Defect(1 + 0.3j), Defect(1 + 0.8j)], [line(1 + 0.2j, 1 + 1j)]
    first = drive(pores).go(1, 1 + 0.3j)
    first.chart(welds, graph=GRAPH, closures=[LoopClosure(1, first.now, 0.001j)])
    first.send("odom", MotionEstimate(first.now + 0.5, Pose(1 + 0.35j, 1), Twist(), 0.02))
    first.close()
    saved = load_checkpoint(first.folder)
    assert (saved.seams.graph, saved.job.item, saved.uncertainty) == (GRAPH, "Tank 1", 0.02)
    second = drive(pores)
    second.send("map/fix", MapCorrection(0))
    second.chart(welds, closures=[LoopClosure(1, 1.1, 0.004j)])
    report = reported(second.go(1 + 0.35j, 1 + 0.8j).end())
    distances = [finding["distance_m"] for finding in report["findings"]]
    assert distances == pytest.approx([0.3, 0.804], abs=0.0008)
    assert (len(report["sessions"]), report["coverage"]["surface"]["share"]) == (2, 1)


def test_a_newer_record_is_refused_untouched(run, crawler, drive):
    with closing(sqlite3.connect(run / "record.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = contents(run)
    for words in (["report", run], ["review", run, 1, "confirm"]):
        status, (line,), _ = crawler(*words)
        assert (status, "newer" in line["error"]) == (2, True)
    assert "newer" in drive().go(1, 1 + 0.1j).state.trouble
    assert contents(run) == before


@pytest.mark.parametrize("keep", [0, 10, 5000, 30_000])
def test_a_record_that_is_cut_short_is_a_clear_error(run, crawler, keep):
    (file := run / "record.sqlite").write_bytes(file.read_bytes()[:keep])
    status, (line,), _ = crawler("report", run)
    assert (status, line["file"]) == (2, str(file))
    with pytest.raises(InputError):
        load_checkpoint(run)


def test_reviews_are_written_while_the_run_goes_on_and_never_replace_anything(drive):
    run = drive([Defect(1 + 0.3j)]).go(1, 1 + 0.3j)
    actions, said = st.sampled_from(["confirm", "dismiss", "comment"]), []
    with RunRecord(run.folder) as store:
        session = ReviewSession(store)
        (before,) = store.findings()

        @SHARED
        @given(actions, st.text(min_size=1).map("a{}".format))
        def review(action, text):
            session.submit(finding=before.id, action=action, comment=text, reviewer=text[:9])
            said.append((action, text))
            run.step(Pose(1 + 0.6j, 1.6))
            (now,) = store.findings()
            decided = [f"{each}ed" for each, _ in said if each != "comment"]
            assert [review[:2] for review in now.reviews] == said
            assert now.state == ["unreviewed", *decided][-1]
            assert (now.label, now.score, now.picture) == (
                before.label,
                before.score,
                before.picture,
            )

        review()
    assert not run.state.trouble


@pytest.mark.parametrize(
    "review",
    [(9, "confirm"), (2**70, "confirm"), (1, "approve"), (1, "comment", " "),
     (1, "comment", "x" * 2001), (1, "comment", "\ud800")],
)  # fmt: skip
def test_a_bad_review_is_refused(run, review):
    fields = dict(zip(("finding", "action", "comment"), review, strict=False))
    with RunRecord(run) as store:
        with pytest.raises(InputError):
            ReviewSession(store).submit(reviewer="A", **fields)
        assert not store.findings()[0].reviews


odd = st.floats() | st.floats(-50, 400)


@SHARED
@given(
    st.lists(st.tuples(odd, odd, odd, odd, odd), max_size=4),
    odd,
    st.sampled_from([SIZE, (1, 1), (0, 0)]),
)
def test_nonsense_from_an_inspector_or_the_odometry_stops_nothing(drive, boxes, u, size):
    run = drive(name=uuid.uuid4().hex).go(1, 1 + 0.05j)
    found = [{"label": "crack", "defect": True, "score": box[0], "box": box[1:]} for box in boxes]
    run.recorder.stages["recorder"]._bag = None  # whose messages could not hold all of these
    run.send("indications", InspectionResult(run.now, "surface", size, "review", "", found, {}))
    run.send("odom", MotionEstimate(run.now + 0.2, Pose(complex(u), 0), Twist()))
    assert not run.go(1 + 0.1j, 1 + 0.15j).state.trouble
    with RunRecord(run.end()) as store:
        assert len(store.findings()) <= len(boxes)
