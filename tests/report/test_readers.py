"""What the report tells the owner, the repair crew and the auditor."""

import csv
import html
import math
import re
import time

import numpy as np
import pytest

from drives import Defect, line
from weldcrawler.core.seam_map import Junction, Skipped, Weld
from weldcrawler.report.signing import sign_report


def words(folder, element="main"):
    """The text of the page's `main`, or of the section or the finding with this id."""
    page = (folder / "report.html").read_text()
    pattern = rf'(?:<{element}>|<(?:section|article) id="{element}".*?>)(.*?)</'
    end = "main" if element == "main" else "(?:section|article)"
    text = re.sub("</?(b|bdi|a|span)( [^>]*)?>", "", re.search(pattern + end, page, re.S)[1])
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


def test_an_item_simply_passes_only_when_all_is_inspected_accepted_and_signed(
    drive, reviewing, reported
):
    welds = [line(1 + 0.2j, 1 + 0.4j)]
    run = drive([Defect(1 + 0.3j)], welds=welds, now=time.time()).go(1 - 0.1j, 1 + 0.3j)
    run.announce("ended", "completed")
    run.commit()
    folder = run.folder
    session = reviewing(folder)

    def result():
        fields = reported(folder)["result"]
        assert words(folder, "result").lower().startswith(fields["verdict"])
        return fields["verdict"], *fields["reservations"]

    assert result() == ("not decided", "not_signed")
    session.do("relabel", finding=1, label="crack")
    assert result() == ("failed", "not_signed")
    assert "1 of 1 weld rejected: V1." in words(folder, "result")
    assert "the model said surface pore" in words(folder, "f1")
    session.do("repaired", "Welder 7", finding=1)
    assert result() == ("not decided", "not_signed")
    session.do("accept", "Ann", weld="V1")
    assert result() == ("passed with reservations", "not_signed")
    assert "Accepted by Ann" in words(folder, "verdicts")
    assert "Marked as repaired by Welder 7" in words(folder, "f1")
    signature = sign_report(folder, "Ann", "VT 2")
    assert result() == ("passed",)
    assert re.search(f"Ann .* VT 2 .* {signature.sha256}$", words(folder, "signature"))

    run.restart()
    run.chart(welds, skipped=[Skipped(np.array([1 + 0.4j, 1.2 + 0.4j]), "weak steel")])
    run.end()
    assert result() == ("passed with reservations", "not_signed", "unmapped")
    assert re.search(f"2 is not signed.* Earlier .* {signature.sha256}", words(folder, "signature"))


def test_a_gap_is_a_reservation_and_a_crack_on_the_plate_bars_a_pass(drive, reviewing, reported):
    folder = drive(now=time.time()).go(1, 1 + 0.3j).end("low_battery")
    session = reviewing(folder)
    session.do("accept", weld="V1", comment="The rest by eye")
    sign_report(folder, "A")
    result = reported(folder)["result"]
    assert (result["verdict"], result["not_inspected_welds"]) == (
        "passed with reservations",
        ["V1"],
    )
    assert result["reservations"] == ["not_inspected", "unfinished"]
    assert f"Not inspected: {result['not_inspected_m']:.3f} m" in words(folder, "result")
    session.do(
        "add", weld="V1", label="crack", box={"along": 0.01, "across": 0.001, "distance": 0.9}
    )
    moved = drive(now=time.time())  # the map no longer has the weld that far up
    moved.chart([line(1 + 0.2j, 1 + 0.8j)])
    report = reported(moved.end())
    assert [report["welds"][0]["verdict"], report["result"]["verdict"]] == ["accept", "not decided"]
    assert "On the plate: finding 1 is confirmed as cracked" in words(folder, "result")


def test_a_finding_is_measured_from_the_nearest_junction_of_its_weld(drive, reviewing, reported):
    circumference = math.pi * 2
    ring = Weld(3 + 0.1 * np.exp(1j * np.linspace(0, math.tau, 60, endpoint=False)), True)
    girth = line(1j, circumference + 1j, closed=True)
    welds = [girth, line(0.1 + 0.2j, 0.1 + 1j), line(0.3 + 1j, 0.3 + 2j), line(2 + 0.6j, 2 + 0.8j)]
    welds += [ring, line(3 + 0.1j, 3 + 1j)]
    run = drive(welds=welds, site={"diameter": 2})
    tees = [Junction(place, "tee") for place in (0.1 + 1j, 0.3 + 1j, 3 + 0.1j, 5 + 1j)]
    run.chart(welds, junctions=[*tees, Junction(0.1 + 0.2j, "end")])
    session = reviewing(folder := run.end())
    quarter = math.pi * 0.1 / 2
    expected = {
        ("V1", 0.3): ("H1/V1", 0.7, "down"),
        ("V2", 1.25): ("H1/V2", 0.25, "up"),
        ("H1", 0.45): ("H1/V2", 0.15, "right"),
        ("H1", 4.9): ("H1/unmapped seam", 0.1, "left"),
        ("H1", circumference - 0.2): ("H1/V1", 0.3, "left"),
        ("R1", 0.001): ("R1/V4", quarter, "anticlockwise"),
        ("V3", 0.7): ("R1/V4", math.hypot(1, 0.6), ""),
    }
    for weld, distance in expected:
        box = {"along": 0.01, "across": 0.002, "distance": distance}
        session.do("add", weld=weld, label="undercut", box=box)
    findings = sorted(reported(folder)["findings"], key=lambda each: each["id"])
    with (folder / "findings.csv").open(encoding="utf-8-sig") as lines:
        rows = sorted(csv.DictReader(lines), key=lambda each: int(each["id"]))
    for finding, row, (name, metres, way) in zip(findings, rows, expected.values(), strict=True):
        assert (row["junction"], row["junction_direction"]) == (name, way)
        assert finding["from_junction_m"] == pytest.approx(metres, abs=0.01)
    assert "0.700 m down from junction H1/V1" in words(folder, "f1")
    assert "1.000 m left and 0.600 m up from R1/V4" in words(folder, "repairs")


def test_the_repair_list_has_what_is_confirmed_and_not_repaired(drive, reviewing, reported):
    folder = drive([Defect(1 + 1j * v) for v in (0.3, 0.35, 0.4, 0.45)]).go(1, 1 + 0.3j).end()
    session = reviewing(folder)
    for finding, action in enumerate(("dismiss", "confirm", "repaired"), 1):
        session.do(action, "Ann", finding=finding, comment=f"Remark {finding}")
    session.do("reject", "Bo", weld="V1", comment="Too many")
    reported(folder)
    listed = words(folder, "repairs")
    assert re.findall(r"V1 at (\S+) m|(Remark \d)", listed) == [("0.350", ""), ("", "Remark 2")]
    assert all(
        each in listed for each in ("Rejected by Bo: Too many", "1 finding not yet reviewed")
    )


def test_a_flaw_that_is_accepted_with_its_weld_is_not_to_be_repaired(run, reviewing, reported):
    session = reviewing(run)
    session.do("confirm", finding=1)
    session.do("accept", weld="V1")
    reported(run)
    assert "no confirmed finding awaits repair" in words(run, "repairs")


def test_last_years_decision_is_proposed_beside_both_pictures(drive, reviewing, reported):
    before, now = (drive([Defect(1 + 0.3j)], name).go(1, 1 + 0.2j).end() for name in "ab")
    reviewing(before).do("dismiss", "Ann", finding=1, comment="Rust")
    reported(now, before)
    assert re.search(r"Proposed: dismissed\..* by Ann, .*: Rust", words(now, "f1"))
    assert (now / "report.html").read_text().count('<img alt="Finding 1"') == 2
    reviewing(now).do("confirm", finding=1)
    reported(now)
    assert "Proposed" not in words(now, "f1")


def test_the_job_is_shown_and_what_it_leaves_out_is_not_stated(drive, reported):
    job = {"client": "Port", "welding_process": "SAW", "light_level": "600 lx", "material": " "}
    reported(folder := drive(job=job).end())
    shown = words(folder, "job")
    for each in ("Client Port", "Welding process SAW", "Light level 600 lx", "Material Not stated"):
        assert each in shown


def test_inches_change_the_page_and_no_table(drive, crawler, tmp_path):
    job = {"datum": {"u": 0, "v": 0}, "thickness_mm": 12.7, "work_area": {"u": [0, 2.54]}}
    site = {"diameter": 4, "u_min": 0, "u_max": 3, "v_min": 0, "v_max": 2}
    run = drive([Defect(1 + 0.508j)], job=job, site=site).go(1 + 0.2j, 1 + 0.4j).end()
    crawler("report", run)
    crawler("report", run, "--inches", "--out", inches := tmp_path / "inches")
    assert "V1 at 0.508 m" in words(run)
    assert re.search(r"0\.\d\d\d in V1 at 20\.0\d in", words(inches, "f1"))
    assert all(each in words(inches) for each in ("0.500 in", "100.0 in wide", "10 12 14 16 18"))
    assert not re.search(r"\d mm?\b|, mm?\b|[Mm]etres", words(inches))
    for name in ("report.json", "findings.csv", "coverage.csv"):
        assert (inches / name).read_bytes() == (run / name).read_bytes()
    (tmp_path / "job.yaml").write_text("units: Inch")
    crawler("report", run, "--job", tmp_path / "job.yaml")
    assert words(run, "f1") == words(inches, "f1")
