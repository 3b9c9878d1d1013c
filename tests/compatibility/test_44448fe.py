"""All that the first release stored opens whole. make_44448fe.py made the files, with its code."""

import base64
import csv
import hashlib
import json
import math
import shutil
import sqlite3
import tarfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml

import weldcrawler
from drives import Defect, Drive, line
from weldcrawler.console import run_tasks
from weldcrawler.findings.run_results import RunResults
from weldcrawler.record.bag import read_signals
from weldcrawler.record.checkpoint import load_checkpoint
from weldcrawler.record.store import RunRecord
from weldcrawler.record.stored_strips import read_strips
from weldcrawler.report.signing import sign_report
from weldcrawler.report.strips import WeldPictures
from weldcrawler.settings.calibration import load_calibration
from weldcrawler.settings.job import load_job


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The unpacked files, which no test may change."""
    folder = tmp_path_factory.mktemp("44448fe")
    with tarfile.open(Path(__file__).with_name("44448fe.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old_run(released, tmp_path):
    """A copy of the survey, with the earlier run beside it."""
    shutil.copytree(released / "earlier", tmp_path / "earlier")
    return shutil.copytree(released / "run", tmp_path / "run")


def read_json(file):
    return json.loads(file.read_text())


def read_csv(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def assert_holds(now, then, where="top"):
    """`now` has every field of `then` with the same value, and may have more fields."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value, f"{where}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for n, value in enumerate(then):
            assert_holds(now[n], value, f"{where}[{n}]")
    else:
        assert now == then, where


def test_a_new_report_says_all_that_the_old_one_did(released, old_run, crawler):
    assert crawler("report", "run", "--since=earlier")[0] == 0
    then = read_json(released / "run/report.json")
    assert [len(finding["reviews"]) for finding in then["findings"]] == [0, 2, 1, 0]
    assert (len(then["attachments"]), len(then["changes"])) == (1, 3)
    assert_holds(read_json(old_run / "report.json"), then)
    for name in ("findings.csv", "coverage.csv", "changes.csv"):
        assert_holds(read_csv(old_run / name), read_csv(released / "run" / name), name)


def test_the_page_shows_every_picture_review_and_attachment(old_run, crawler):
    assert crawler("report", "run")[0] == 0
    page = (old_run / "report.html").read_text()
    report = read_json(old_run / "report.json")
    with closing(sqlite3.connect(old_run / "record.sqlite")) as database:
        stored = database.execute(
            "SELECT findings.id, jpeg FROM findings JOIN pictures ON picture = pictures.id"
        ).fetchall()
    shown = {number for number, jpeg in stored if base64.b64encode(jpeg).decode() in page}
    for finding in report["findings"]:
        assert shown & {finding["id"], *finding["joined"]}
    assert 'class="strip">\n<img' in page
    for text in ("Tank 7, Süd", "=Check, with a lamp", "A pore, Ø 5 mm", "B. Reviewer"):
        assert text in page
    (attachment,) = report["attachments"]
    assert attachment["file"] in page
    content = (old_run / attachment["file"]).read_bytes()
    assert hashlib.sha256(content).hexdigest() == attachment["sha256"]


def test_the_page_does_not_pass_off_boxes_as_outlines(old_run, crawler, tmp_path):
    assert crawler("report", "run")[0] == 0
    page = (old_run / "report.html").read_text()
    assert ("size of a box" in page, "by its outline" in page) == (True, False)
    Drive(new := tmp_path / "new", [line(0.2j, 1j)], [Defect(0.5j)]).go(0, 0.5j).end()
    assert crawler("report", str(new), "--since=run")[0] == 0
    page = (new / "report.html").read_text()
    assert ("by its outline" in page, "compare the pictures for growth" in page) == (True, True)


def test_the_old_reports_comparison_is_kept(released, old_run, crawler):
    assert crawler("report", "run")[0] == 0
    then = read_json(released / "run/report.json")
    assert_holds(read_json(old_run / "report.json")["changes"], then["changes"])


def test_new_reviews_join_the_old_ones(old_run, crawler):
    assert crawler("review", "run", "2,5,6", "confirm", "Seen again")[0] == 0
    status, (summary,), _ = crawler("report", "run")
    assert (status, summary["status"]) == (0, "reviewed")
    findings = read_json(old_run / "report.json")["findings"]
    actions = {each["id"]: [review["action"] for review in each["reviews"]] for each in findings}
    assert actions == {
        1: ["comment", "confirm"],
        2: ["dismiss", "confirm"],
        5: ["confirm"],
        6: ["confirm"],
    }


def test_the_bag_replays(released, old_run, crawler):
    status, (result,), _ = crawler("replay", "run", "--threads=1")
    assert (status, result["truncated"]) == (0, False)
    frames = read_json(released / "run-signals.json")["camera/image_raw/compressed"]
    assert result["frames"] == len(frames)
    assert result["found"] > 50
    assert result["outcome"]["recorded"] == read_json(old_run / "result.json")["outcome"]


def test_a_run_that_is_resumed_keeps_its_findings_and_pictures_beside_the_new_ones(old_run):
    def contents():
        with RunRecord(old_run) as store:
            found = {each.id: (each.label, each.state, each.picture) for each in store.findings()}
            return store.value("PRAGMA user_version"), found, read_strips(store)

    version, findings, patches = contents()
    assert (version, contents()[0]) == (1, 1)  # reading changes nothing
    Drive(old_run, [line(9 + 0.2j, 9 + 1j)], [Defect(9 + 0.5j)]).go(9, 9 + 0.5j).end()
    version, now, strips = contents()
    assert (version, len(now), now | findings == now) == (2, len(findings) + 1, True)
    assert [each.picture for each in strips[: len(patches)]] == [each.picture for each in patches]
    assert 0 < len(patches) < len(strips)
    with RunRecord(old_run) as store:
        layout = store.layout()
        assert all(row.jpeg for row in [*WeldPictures(store, layout).rows(layout.welds[0])][:2])


def test_the_survey_can_be_resumed_from_its_map(old_run):
    saved = load_checkpoint(old_run)
    survey = read_json(old_run / "survey.json")
    for part in ("welds", "junctions", "skipped", "starts"):
        assert_holds(saved.seams.content()[part], survey[part], part)
    assert saved.seams.graph
    assert saved.view


def uv(places):
    return np.stack([np.real(places), np.imag(places)], -1).tolist()


def seam_map_fields(seams):
    return [
        seams.stamp,
        seams.run,
        [[uv(weld.points), weld.closed] for weld in seams.welds],
        [[uv(junction.place), junction.kind] for junction in seams.junctions],
        [[uv(skipped.points), skipped.reason] for skipped in seams.skipped],
        [[closure.since, closure.stamp, uv(closure.shift)] for closure in seams.closures],
        seams.graph,
        uv(seams.starts),
    ]


@pytest.mark.parametrize("name", ["run", "samples"])
def test_every_message_is_read_as_the_release_read_it(released, name):
    """The seam map and the slip are compared field by field, and the others by their stamps."""
    read = defaultdict(list)
    for topic, signal, _ in read_signals(released / name):
        if topic == "map/seams":
            read[topic].append(seam_map_fields(signal))
        elif topic == "odom/slip":
            read[topic].append([signal.stamp, uv(signal.offset), signal.checked])
        else:
            read[topic].append(signal.stamp)
    then = read_json(released / f"{name}-signals.json")
    assert {"map/seams", "odom/slip"} < then.keys()
    assert_holds(dict(read), then)


def test_a_bag_that_a_power_cut_left_unfinished_is_recovered_whole(released, old_run, crawler):
    file = old_run / "bag/bag_0.mcap"
    file.write_bytes(file.read_bytes()[:-100])
    (old_run / "bag/metadata.yaml").unlink()
    assert crawler("report", "run")[0] == 0
    assert_holds(
        yaml.safe_load((old_run / "bag/metadata.yaml").read_text()),
        yaml.safe_load((released / "run/bag/metadata.yaml").read_text()),
    )
    maps = [seam_map_fields(seams) for _, seams, _ in read_signals(old_run, ["map/seams"])]
    assert_holds(maps, read_json(released / "run-signals.json")["map/seams"])


def test_the_job_keeps_every_field(released):
    file = released / "run/job.yaml"
    assert_holds(json.loads(load_job(file).as_json()), yaml.safe_load(file.read_text()))


def test_the_calibration_keeps_every_figure(released):
    file = released / "calibration.yaml"
    then = yaml.safe_load(file.read_text())
    assert then.keys() == {"version", "camera", "wheels", "adhesion", "imu"}
    assert_holds(json.loads(json.dumps(load_calibration(file), default=dict)), then)


def test_the_trained_thermal_model_measures_what_it_did(released):
    (attachment,) = read_json(released / "run/report.json")["attachments"]
    inspector = weldcrawler.open_inspector("thermal", released / "thermal/thermal.onnx", k=6)
    now = inspector(released / "run" / attachment["file"]).record()
    assert (now["verdict"], now["reason"]) == ("reject", attachment["reason"])
    for name in ("thickness_mm", "d_min_mm", "d_max_mm", "d_min_interval_mm"):
        assert now[name] == pytest.approx(attachment[name], abs=0.002)


# The other models are the release's own graphs and metadata, with weights of zero.
NOISE = np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8)


def test_a_seam_model_opens_and_runs(released):
    detector = weldcrawler.SeamDetector(released / "models/seam.onnx")
    assert detector(NOISE).mask().shape == NOISE.shape[:2]


@pytest.mark.parametrize("kind", ["surface", "xray"])
def test_a_detector_keeps_its_classes_and_thresholds(released, kind):
    inspector = weldcrawler.open_inspector(kind, released / f"models/{kind}.onnx")
    assert inspector.thresholds == read_json(released / "models/thresholds.json")[kind]
    assert inspector(NOISE).verdict in ("review", "no indication", "not assessed")


@pytest.mark.torch
def test_surface_weights_become_the_deep_part_of_todays_network(released):
    from weldcrawler.training.detection import job, presets, task

    recipe = presets.PRESETS["surface", "pi"]
    classes = weldcrawler.open_inspector("surface").classes
    network = task.build_network(recipe, len(classes), [], pretrained=False)
    job._load_start(network, released / "models/surface.pt", recipe, classes)
    stored = job.read_weights(released / "models/surface.pt", "surface")["weights"]
    assert all(stored[key].equal(value) for key, value in network.deep.state_dict().items())


def test_a_depth_model_opens_and_runs(released):
    inspector = weldcrawler.open_inspector("depth", released / "models/depth.onnx", units="mm")
    x, y = np.meshgrid(np.arange(-30, 30, 0.5), np.arange(0, 40, 0.5))
    plate = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    assert inspector(plate).verdict == "not assessed"


@pytest.mark.torch
@pytest.mark.parametrize("kind", ["seam", "surface", "xray"])
def test_weights_to_fine_tune_from_are_read(released, kind):
    pytest.importorskip("torch")
    from weldcrawler.training.weights import read_weights

    assert read_weights(released / f"models/{kind}.pt", kind)["weights"]


def test_an_old_run_is_shown_edited_and_signed(old_run, reviewing, reported):
    shown = json.loads(run_tasks.state(old_run, "", None))["items"]
    findings = [item for key, item in shown.items() if key.startswith("finding/")]
    first = findings[0]
    assert run_tasks.closeup(old_run, first["id"])
    for level in range(4):
        column = math.floor(first["distance"] / 0.8192 * 2**level)
        assert run_tasks.tile(old_run, first["weld"], level, column)
    before = reported(old_run)
    session = reviewing(old_run)
    for finding in findings:
        session.do("relabel", finding=finding["id"], label="spatter")
    sign_report(old_run, "A")
    after = reported(old_run)
    assert after["status"] == "signed"
    for old, new in zip(before["findings"], after["findings"], strict=True):
        assert (new["label"], new["reviews"][:-1]) == ("spatter", old["reviews"])
    assert (after["coverage"], after["attachments"]) == (before["coverage"], before["attachments"])


def test_what_a_signature_is_for_stays_the_same_from_release_to_release(old_run):
    """If this changes, every report that has been signed turns unsigned."""
    with RunRecord(old_run) as store:
        digest = hashlib.sha256(RunResults(store).statement).hexdigest()
    assert digest == "43229b4553fa3849a96aada3bf95b63b5d6e34d706fb3379b2eb749e123d1d07"
