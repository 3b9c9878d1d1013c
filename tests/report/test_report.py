"""The report's files, and the commands that change what is in them."""

import base64
import csv
import json
import re
import shutil
import time

import cv2
import numpy as np
import pytest

from drives import SIZE, Defect, line
from samples import film
from weldcrawler.console import run_tasks
from weldcrawler.core.seam_map import Junction
from weldcrawler.core.signals import InspectionResult


def table(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def test_it_is_a_draft_until_every_finding_is_decided(run, crawler):
    def status():
        return crawler("report", run)[1][0]["status"], "DRAFT" in (run / "report.html").read_text()

    assert crawler("review", run, 1, "comment", "Look again")[0] == 0
    assert status() == ("draft", True)
    code, lines, _ = crawler("review", run, "7,1", "dismiss", "--by", "Shift B")
    assert (code, ["error" in line for line in lines]) == (2, [True, False])
    assert status() == ("reviewed", False)
    (row,) = table(run / "findings.csv")
    assert (row["label"], row["state"], row["distance_m"]) == ("porosity", "dismissed", "0.5")
    assert re.fullmatch(r"\S+ \S+ comment: Look again\n\S+ Shift B dismiss:", row["reviews"])


def test_the_welds_picture_is_to_scale(drive, reported):
    pores = [Defect(0.99 + 0.6j, 0.008 + 0.008j), Defect(1.015 + 0.9j, 0.008 + 0.008j)]
    reported(folder := drive(pores).go(1 + 1.2j, 1 + 0.4j).end())
    rows = re.findall(
        r'%" src="data:image/jpeg;base64,(.*?)"', (folder / "report.html").read_text()
    )
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(rows[-1]), np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (96, 1000, 3)  # from 0.5 to 1 m, at 0.5 mm a pixel
    dark = (np.abs(picture - np.array([30, 30, 35])).max(2) < 9).astype(np.uint8)
    spots = cv2.connectedComponentsWithStats(cv2.erode(dark, np.ones((5, 5), np.uint8)))[3][1:]
    assert sorted(spots.tolist()) == pytest.approx(np.array([(200, 28), (800, 78)]), abs=2.5)


def test_a_run_that_saw_nothing_and_never_ended_has_a_report(drive, reported):
    (run := drive(welds=[], job={})).close()
    report = reported(run.folder)
    assert (report["methods"], report["outcome"], report["findings"]) == ([], "", [])
    assert "It did not end" in (run.folder / "report.html").read_text()


def test_the_job_can_be_edited_afterwards_and_the_edit_stays(run, crawler, tmp_path, reported):
    text = "procedure: 1.10\ndatum: {u: 1, v: 0.4}\nwelds: [{u: 1, v: 1, name: L1}]\n"
    (job := tmp_path / "job.yaml").write_text(text)
    assert crawler("report", run, "--job", job, "--out", tmp_path / "out")[0] == 0
    assert not (run / "report.html").exists()
    job.write_text("level: E")
    assert crawler("report", run, "--job", job)[0] == 2
    report = reported(run)
    assert (report["job"]["item"], report["job"]["procedure"]) == ("Tank 1", "1.10")
    assert (report["findings"][0]["weld"], report["findings"][0]["distance_m"]) == ("L1", 0.1)


def test_a_radiograph_is_kept_with_its_findings_and_covers_only_its_stated_length(
    run, crawler, tmp_path, reported
):
    cv2.imwrite(str(file := tmp_path / "film.png"), film([(100, 120), (220, 130)], (256, 320), 0))
    words = "attach", run, file, "--kind", "xray", "--weld"
    for wrong in (["V9", "--at", 0.5], ["V1", "--at", 1.5], ["V1", "--at", 0.5, "--level", "B"]):
        assert crawler(*words, *wrong)[0] == 2
    assert not (run / "attachments").exists()
    for _ in range(2):
        status, (result,), _ = crawler(*words, "V1", "--at", 0.7, "--length", 0.1)
    assert status == 0, result
    report = reported(run)
    (kept,), (covered,) = report["attachments"], report["coverage"]["xray"]["covered"]
    assert (run / kept["file"]).read_bytes() == file.read_bytes()
    assert 0.65 <= covered["from_m"] <= 0.656 < 0.744 <= covered["to_m"] <= 0.75
    found = [each for each in report["findings"] if each["method"] == "xray"]
    assert [each["distance_m"] for each in found] == [0.7] * len(result["indications"]) != []
    assert report["methods"] == ["surface", "xray"]
    assert kept["model"]["file"].endswith(".int8.onnx") == (kept["model"]["precision"] == "int8")


@pytest.mark.parametrize("limits", ["ISO 5817", "own limits"])
def test_only_its_own_limits_are_called_iso_5817(drive, reported, limits):
    run = drive(job={"level": "C"}).go(1, 1 + 0.3j)
    details = {"standard": {"limits": limits}}
    run.send("indications", InspectionResult(run.now, "depth", SIZE, "accept", "", [], details))
    reported(folder := run.end())
    page = (folder / "report.html").read_text()
    assert f"{limits}, level C".lower() in page.lower()
    assert ("ISO 5817" in page) == (limits == "ISO 5817")


def test_a_rejection_during_the_run_is_a_finding_but_covers_nothing(drive, reported):
    run = drive().go(1, 1 + 0.3j)
    run.send(
        "indications", InspectionResult(run.now, "thermal", SIZE, "reject", "too small", [], {})
    )
    report = reported(run.end())
    assert [(f["method"], f["weld"]) for f in report["findings"]] == [("thermal", "V1")]
    assert report["coverage"]["thermal"]["covered_m"] == 0


@pytest.mark.parametrize("origin", [0, 5 - 2j])
def test_changes_go_by_datum_and_weld_and_gone_needs_an_inspection(drive, reported, origin):
    def survey(name, defects, start, end, shift, datum):
        welds = [line(1 + 0.2j + shift, 1 + 1.4j + shift), line(1 + 1j + shift, 1.3 + 1j + shift)]
        job = {"datum": {"u": datum.real, "v": datum.imag}} if origin else {}
        run = drive(
            [Defect(1 + 1j * v, mm * (0.001 + 0.001j)) for v, mm in defects], name, welds, job
        )
        run.chart(welds, junctions=[Junction(1 + 1j + shift, "tee")])
        run.error = shift
        run.welds = [line(*weld.points - shift) for weld in welds]
        return run.go(start, end).end()

    old = [(0.3, 5), (0.6, 5), (0.62, 5), (0.7, 5), (0.9, 5)]
    new = [(0.6, 5), (0.62, 5), (0.7, 8), (0.8, 5), (1.3, 5)]
    before = survey("before", old, 1, 1 + 0.9j, 0, 0j)
    now = survey("now", new, 1 + 1.6j, 1 + 0.7j, origin + 0.02 + 0.035j, origin)
    changes = reported(now, before)["changes"]
    kinds = [change["change"] for change in sorted(changes, key=lambda each: each["distance_m"])]
    assert kinds == [
        "not inspected now", "unchanged", "unchanged", "grown", "new", "gone",
        "not inspected before",
    ]  # fmt: skip
    assert len(table(now / "changes.csv")) == 7


def test_another_wall_is_not_compared(run, drive, crawler):
    other = drive(name="other", welds=[line(3j, 2 + 3j)]).end()
    status, (said,), _ = crawler("report", other, "--since", run)
    assert (status, said["file"]) == (2, str(run))
    assert "its welds are not where" in said["error"]


def test_only_an_earlier_run_of_the_same_source_is_compared(run, drive, crawler, tmp_path):
    later = drive(name="later").go(1, 1 + 0.1j).end()
    copy = shutil.copytree(run, tmp_path / "copy")
    for since, why in ((later, "swap the two"), (run, "the same run"), (copy, "the same run")):
        status, (said,), _ = crawler("report", run, "--since", since)
        assert (status, why in said["error"]) == (2, True)
    assert not (run / "report.html").exists()
    real = drive(name="real", now=time.time()).end()
    assert "cannot be compared" in crawler("report", real, "--since", run)[1][0]["error"]


def test_a_rebuilt_report_keeps_its_comparison(drive, crawler, tmp_path):
    drive([Defect(1 + 0.3j)], "runs/before").go(1, 1 + 0.3j).end()
    drive([Defect(1 + 0.4j)], "runs/now").go(1, 1 + 0.3j).end()
    changes = crawler("report", "runs/now", "--since", "runs/before")[1][0]["changes"]
    assert changes == {"new": 1, "gone": 1}
    now = (tmp_path / "runs").rename(tmp_path / "moved") / "now"
    assert crawler("review", now, 1, "confirm")[0] == 0
    assert "Changes since" in run_tasks.report(now, None, pdf=False).read_text()
    assert crawler("report", now, "--out", "out")[1][0]["changes"] == changes

    shutil.rmtree(now.with_name("before"))
    for _ in range(2):
        assert crawler("report", now)[1][0]["changes"] == changes
    assert "Against run before." in (now / "report.html").read_text()

    aside = shutil.move(now / "compared-with", tmp_path / "aside")
    status, (said,), _ = crawler("report", now)
    assert (status, "--no-since" in said["error"]) == (2, True)
    assert "Changes since" in (now / "report.html").read_text()
    shutil.move(aside, now / "compared-with")
    assert crawler("report", now, "--no-since")[1][0]["changes"] is None
    assert not (now / "changes.csv").exists()
    assert not (now / "compared-with").exists()


def test_a_stored_comparison_with_a_later_run_is_not_made_again(run, drive, reported):
    later = reported(drive(name="later").end())
    (run / "report.json").write_text(json.dumps(reported(run) | {"since": later}))
    assert "changes" not in reported(run)


def test_an_interrupted_report_leaves_every_file_as_it_was(run, crawler, monkeypatch):
    def files():
        return {file.name: file.read_bytes() for file in run.glob("*.*")}

    def interrupted(*_):
        yield "<!DOCTYPE html>"
        raise KeyboardInterrupt

    crawler("report", run)
    crawler("review", run, 1, "confirm")
    before = files()
    monkeypatch.setattr("weldcrawler.report.files.render_page", interrupted)
    assert crawler("report", run)[0] == 130
    assert files() == before
