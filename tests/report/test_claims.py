"""A report says what made the run, how it ended, and how much of the wall it speaks for."""

import csv
import json
import time

import numpy as np
import pytest

from drives import line
from weldcrawler.cli import main
from weldcrawler.console import run_tasks
from weldcrawler.core.seam_map import NO_BEAD, Junction, SeamMap, Skipped


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def printed(folder, capsys):
    assert main(["report", str(folder)]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("real_clock", "changes", "source", "mark"),
    [
        (False, {}, "simulation", "SIMULATED RUN"),
        (True, {"files.mock": "bench"}, "mock", "MOCK RUN"),
        (True, {"camera.kind": "video"}, "mock", "MOCK RUN"),
        (True, {}, "robot", ""),
    ],
)
def test_the_source_is_in_every_file(drive, reported, real_clock, changes, source, mark):
    folder = drive(now=time.time() if real_clock else 1.0, **changes).go(1, 1 + 0.1j).end()
    assert reported(folder)["source"] == run_tasks.summaries([folder])[0]["source"] == source
    assert {row["source"] for row in table(folder / "coverage.csv")} == {source}
    html = (folder / "report.html").read_text()
    assert (f'@top-center {{ content: "{mark}' in html) == bool(mark)


def test_a_mock_run_that_a_robot_resumed_stays_marked(drive, reported):
    drive(now=time.time(), **{"files.mock": "bench"}).end("estop")
    assert reported(drive(now=time.time()).end())["source"] == "mock"


@pytest.mark.parametrize("tamper", [lambda *_: None, lambda _, image: image * 0])
def test_a_run_that_inspected_nothing_never_reads_as_clean(drive, reported, capsys, tamper):
    run = drive()
    run.tamper = tamper
    folder = run.go(1, 1 + 0.3j).end()
    assert reported(folder)["status"] == "not inspected"
    html = (folder / "report.html").read_text()
    for words in ("Completed", "Reviewed", "No findings", "0 findings", "<b>0</b>"):
        assert words not in html
    assert printed(folder, capsys).splitlines()[0].endswith("report.html: not inspected")
    assert "NOT INSPECTED" in (folder / "findings.csv").read_text()
    assert table(folder / "findings.csv") == []


def test_the_work_area_is_given_as_a_part_of_the_shell(drive, reported, capsys):
    site = {"diameter": 4.0, "u_min": -1e4, "u_max": 1e4, "v_min": 0, "v_max": 2}
    folder = drive(job={"work_area": {"u": [0, 4.2]}}, site=site).go(1, 1 + 0.1j).end()
    area = reported(folder)["work_area"]
    assert (area["u"], area["height_m"], area["share_of_circumference"]) == ([0, 4.2], 2, 0.33)
    words = "33 % of the shell"
    assert words in (folder / "report.html").read_text()
    assert words in printed(folder, capsys)
    assert reported(drive(name="all", site=site).end())["work_area"]["share_of_circumference"] == 1


def test_a_break_that_the_camera_passed_over_is_not_inspected_weld(drive, reported):
    run = drive().go(1, 1 + 0.9j)
    stored = SeamMap(0, "").content() | {
        "skipped": [{"points": [[1, 0.5], [1, 0.7]], "reason": NO_BEAD}]
    }
    (gap,) = SeamMap.from_content(0, "", stored).skipped  # as the first release stored it
    run.chart(run.welds, skipped=[gap, Skipped(np.array([1 + 0.8j, 1 + 0.9j]), "weak steel")])
    report = reported(run.end())
    (found,) = report["breaks"]
    assert (found["weld"], found["from_m"], found["to_m"]) == ("V1", 0.5, 0.7)
    assert 0.55 < report["coverage"]["surface"]["covered_m"] <= 0.6


def test_ends_in_line_are_a_break_and_staggered_seams_are_not(drive, reported, capsys):
    welds = [line(1, 1 + 0.4j), line(1 + 1.2j, 1 + 0.7j), line(2, 2 + 0.4j), line(2 + 0.9j, 2 + 2j)]
    tees = [Junction(place, "tee") for place in (1 + 0j, 2 + 0j, 2 + 0.4j, 2 + 0.9j, 2 + 2j)]
    run = drive(welds=welds)
    run.chart(welds, junctions=[*tees, *(Junction(1 + v * 1j, "end") for v in (0.4, 0.7, 1.2))])
    report = reported(folder := run.end())
    (found,), (end,) = report["breaks"], report["open_ends"]
    assert [found[name] for name in ("weld", "from_m", "to_m")] == ["V1", 0.4, 0.7]
    assert (found["resumes_as"], end["weld"], end["distance_m"]) == ("V2", "V2", 1.2)
    assert report["coverage"]["surface"]["unmapped"] == 1
    assert "300\N{NO-BREAK SPACE}mm in V1" in (folder / "report.html").read_text()
    assert "a break in V1 from 0.400 to 0.700 m" in printed(folder, capsys)


@pytest.mark.parametrize(
    ("first", "phase", "then", "outcome"),
    [
        ("completed", "returning", "estop", "completed"),
        ("completed", "seeking", "seam_lost", "completed"),
        ("completed", "returning", "", "completed"),
        ("low_adhesion", "returning", "interrupted", "low_adhesion"),
        ("completed", "following", "estop", "estop"),
        ("estop", "anchoring", "completed", "completed"),
    ],
)
def test_only_more_surveying_changes_an_outcome(drive, reported, first, phase, then, outcome):
    run = drive().go(1, 1 + 0.05j)
    run.announce("ended", first)
    run.announce("ended", "fault")
    run.now, run.phase = run.now + 0.5, phase
    report = reported(run.go(1 + 0.05j, 1).end(then))
    assert report["outcome"] == outcome
    assert [session["outcome"] for session in report["sessions"]] == [first, then]
    assert run_tasks.summaries([run.folder])[0]["resumable"] == (outcome != "completed")


@pytest.mark.parametrize("options", [(), ("--survey",)])
def test_bare_plate_before_a_weld_is_not_mapped_as_weld(crawler, tmp_path, options):
    """A survey first turns to the nearer edge of the work area, and sees no bead that way."""
    (tmp_path / "world.yaml").write_text(
        "wall: {shape: flat, width: 2, height: 2}\n"
        "seams: [{points: [[1, 0.8], [1, 1.2]]}]\n"
        "start: {u: 1, v: 0.58, heading_deg: 90}"
    )
    words = "--engine", "loopback", "--world", "world.yaml", "--inspect", "none", "--out", "run"
    crawler("sim", *words, *options)
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert report["source"] == "simulation"
    assert report["coverage"]["surface"]["total_m"] == pytest.approx(0.4, abs=0.025)
    assert report["open_ends"][-1]["place"] == pytest.approx([1, 1.2], abs=0.015)
