import json
import signal

import pytest

from weldcrawler.sim import gazebo
from weldcrawler.sim.world import find_world


def test_it_stands_in_for_gazebo_and_writes_the_same_folder(crawler, tmp_path, monkeypatch):
    monkeypatch.setattr(gazebo, "installed", lambda: False)
    (tmp_path / "w.yaml").write_text(find_world("vertical").read_text().replace("2.4]", "1.0]"))
    status, [result], err = crawler("sim", "--world", "w.yaml", "--out", "run")
    assert (status, result["outcome"], result["engine"]) == (0, "completed", "loopback")
    assert "Gazebo is not installed" in err
    assert "no physics" in err
    assert (
        signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )  # or a forked worker could not be ended
    assert result["lateral_error_mm"]["max"] < 1
    files = {file.name for file in (tmp_path / "run").iterdir()}
    assert {"result.json", "truth.csv", "report.html", "bag", "record.sqlite"} <= files
    coverage = json.loads((tmp_path / "run/report.json").read_text())["coverage"]["surface"]
    seen = 0.6 - 0.12  # the camera never saw what lay under the robot at the start
    assert (coverage["covered_m"], coverage["total_m"]) == pytest.approx((0, seen), abs=0.03)


@pytest.mark.parametrize(("detail_width", "smallest_flaw"), [(1280, 1.3), (640, 2.5)])
def test_small_flaws_reach_the_report_with_their_sizes_and_replay_finds_them_again(
    crawler, tmp_path, detail_width, smallest_flaw
):
    (tmp_path / "w.yaml").write_text(
        "wall: {shape: flat, width: 2, height: 1.2}\n"
        "surface: rusty\n"
        "seams: [{points: [[1, 0.3], [1, 0.9]], defects: [\n"
        "  {s: 0.3, kind: porosity, size: 0.0015}, {s: 0.4, kind: crack, size: 0.006}]}]\n"
        "start: {u: 1, v: 0.32, heading_deg: 90}"
    )
    (tmp_path / "p.yaml").write_text(f"camera.detail_width: {detail_width}")
    words = "--engine=loopback", "--world=w.yaml", "--params=p.yaml", "--inspect=surface"
    crawler("sim", *words, "--out=run")
    report = json.loads((tmp_path / "run/report.json").read_text())
    coverage = report["coverage"]["surface"]
    assert coverage["covered_m"] > 0.3
    assert coverage["smallest_flaw_mm"] == pytest.approx(smallest_flaw, abs=0.25)
    assert [(f["label"], f["distance_m"], f["length_mm"]) for f in report["findings"]] == [
        ("porosity", pytest.approx(0.28, abs=0.003), pytest.approx(1.5, abs=0.5)),
        ("crack", pytest.approx(0.38, abs=0.003), pytest.approx(6, abs=1)),
    ]
    (replay,) = crawler("replay", "run", "--surface")[1]
    assert "surface" in replay["compared"]
    assert not [each for each in replay["differences"] if each["kind"] == "surface"]


def test_a_survey_slows_until_its_exposure_smears_no_more_than_a_pixel(crawler, tmp_path):
    (tmp_path / "w.yaml").write_text(
        "wall: {shape: flat, width: 2, height: 1.2}\n"
        "seams: [{points: [[1, 0.3], [1, 0.8]]}]\n"
        "conditions: {exposure: 0.003}\n"
        "start: {u: 1, v: 0.32, heading_deg: 90}"
    )
    crawler("sim", "--engine=loopback", "--world=w.yaml", "--survey", "--out=run")
    coverage = json.loads((tmp_path / "run/report.json").read_text())["coverage"]["surface"]
    assert (coverage["share"] > 0.95, coverage["smallest_flaw_mm"] < 1.5) == (True, True)


@pytest.mark.parametrize("words", [("--world", "weak"), ("--payload", 1), ("--manual",)])
def test_it_refuses_what_needs_physics_or_ros(crawler, tmp_path, words):
    status, _, err = crawler("sim", "--engine", "loopback", *words)
    assert (status, "needs Gazebo" in err) == (2, True)
    assert not (tmp_path / "runs").exists()
