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


def test_the_surface_inspectors_findings_reach_the_report(crawler, tmp_path):
    (tmp_path / "w.yaml").write_text(
        "wall: {shape: flat, width: 2, height: 1.2}\n"
        "seams: [{points: [[1, 0.3], [1, 0.8]],\n"
        "  defects: [{s: 0.3, kind: porosity, size: 0.005}]}]\n"
        "start: {u: 1, v: 0.32, heading_deg: 90}"
    )
    crawler("sim", "--engine=loopback", "--world=w.yaml", "--inspect=surface", "--out=run")
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert report["coverage"]["surface"]["covered_m"] > 0.25
    assert "porosity" in {finding["label"] for finding in report["findings"]}


@pytest.mark.parametrize("words", [("--world", "weak"), ("--payload", 1), ("--manual",)])
def test_it_refuses_what_needs_physics_or_ros(crawler, tmp_path, words):
    status, _, err = crawler("sim", "--engine", "loopback", *words)
    assert (status, "needs Gazebo" in err) == (2, True)
    assert not (tmp_path / "runs").exists()
