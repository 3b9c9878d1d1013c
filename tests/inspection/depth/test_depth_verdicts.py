"""What a depth verdict may rest on, and how it is summed up."""

import csv
from pathlib import Path

import numpy as np
import pytest

from depth import multi_pass, posed
from weldcrawler.cli.inspect_text import describe_measurements
from weldcrawler.core.resources import resource
from weldcrawler.datasets.depth.generated import Weld, clean_scan, surface
from weldcrawler.inspection.depth import DepthInspector
from weldcrawler.inspection.depth.axes import Axes
from weldcrawler.inspection.depth.scan import Scan
from weldcrawler.settings.job import Job

X, Y = np.arange(200) * 0.25 - 25, np.arange(160) * 0.25
JUDGED = {"level": "C", "thickness": 10}
INSPECTOR = DepthInspector(**JUDGED)


def heights_of(weld):
    rng = np.random.default_rng(0)
    return 5 + surface(weld, X, 0 * X, rng)[0][:, 2] + rng.normal(0, 0.01, (len(Y), len(X)))


def stated(heights):
    return Scan(heights, (0.25, 0.25), "mm", heights=True)


SOUND = heights_of(Weld(shape="parabola", run=14))
UNDERCUT = SOUND.copy()
UNDERCUT[100:130] = heights_of(Weld(shape="parabola", run=14, undercut=0.8, undercut_width=2))[:30]
POINTS = clean_scan(Weld(shape="sine", run=14), np.random.default_rng(0), spacing=0.3).points


@pytest.mark.parametrize(
    ("scan", "option", "remedy"),
    [
        (Scan(POINTS, outward=(0, 0, 1)), "--units", {"units": "mm"}),
        (Scan(SOUND, (0.25, 0.25), heights=True), "--units", {"units": "mm"}),
        (Scan(8 - SOUND, (0.25, 0.25), "mm"), "--distances", {"heights": False}),
        (
            Scan(SOUND * 1000, units="um", heights=True, axes=Axes(X, Y)),
            "--pixel-size",
            {"spacing": (0.25, 0.25)},
        ),
    ],
    ids=["a cloud's units", "an image's units", "sign", "scale"],
)
def test_nothing_is_accepted_on_a_guess(scan, option, remedy):
    report = INSPECTOR(scan)
    assert (report.verdict, option in report.reason) == ("not assessed", True)
    assert report.details["bead"]["height_mm"] == pytest.approx(2, abs=0.1)
    assert INSPECTOR(Scan(**vars(scan) | remedy)).verdict == "accept"


def test_a_users_own_limits_are_not_called_iso_5817(tmp_path):
    text = resource("config/iso5817.yaml").read_text()
    (copy := tmp_path / "iso5817.yaml").write_text(text)
    assert "ISO 5817" in DepthInspector(**JUDGED, limits=copy)(stated(SOUND)).reason
    copy.write_text(text.replace("per_thickness: 0.1, max: 0.5", "base: 2"))
    report = DepthInspector(**JUDGED, limits=copy)(stated(UNDERCUT))
    assert (report.verdict, report.details["standard"]["limits"]) == ("accept", "own limits")
    assert "your own limits" in report.reason
    assert "5817" not in str(report.record())


@pytest.mark.parametrize("turned", [False, True])
def test_the_summary_gives_the_worst_value_its_limit_and_its_place(turned):
    report = INSPECTOR(stated(UNDERCUT.T if turned else UNDERCUT))
    worst = report.details["worst"]["undercut"]
    across, along = worst["place"][:: -1 if turned else 1]
    assert worst["value"] == pytest.approx(0.8, abs=0.04)
    assert across == pytest.approx(72, abs=2)  # the toe
    assert along == pytest.approx(115, abs=15)
    assert worst["at_mm"] == pytest.approx(along * 0.25, abs=2)
    words = f"undercut {worst['value']:.2f} mm (limit 0.50) at {worst['at_mm']:.0f} mm along"
    assert words in report.reason
    (line,) = (line for line in describe_measurements(report) if "undercut" in line)
    assert words in line


def test_the_worst_is_given_with_no_limits_too_and_in_the_csv(crawler):
    np.savetxt("a.csv", UNDERCUT, "%.3f", ",")
    words = "inspect", "depth", "a.csv", "--pixel-size=0.25", "--units=mm", "--heights"
    _, (result,), _ = crawler(*words, "--csv=out.csv")
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    worst = float(row["max_undercut_mm"]), result["extremes"]["undercut_mm"]["value"]
    assert worst == pytest.approx((0.8, 0.8), abs=0.04)


def test_heights_and_distances_are_drawn_the_same_way_round():
    maps = [
        INSPECTOR.analyse(scan).height_map.heights
        for scan in (stated(UNDERCUT), Scan(100 - UNDERCUT, (0.25, 0.25), "mm"))
    ]
    np.testing.assert_allclose(*maps, atol=0.05)


def test_a_clouds_worst_place_is_in_its_own_coordinates():
    x, y = np.meshgrid(X, Y)
    points = np.c_[x.ravel() + 300, y.ravel() + 500, UNDERCUT.ravel()] / 1000
    worst = INSPECTOR(Scan(points, units="m", outward=(0, 0, 1))).details["worst"]["undercut"]
    assert worst["place"] == pytest.approx([0.293, 0.529, 0.005], abs=0.004)


def test_a_job_overrides_what_it_states_until_the_next_job():
    inspector, verdicts = DepthInspector(**JUDGED), []
    for job in (Job(level="D"), Job(level="D", thickness_mm=3.5), Job()):
        inspector.use_job(job)
        report = inspector(stated(UNDERCUT))
        verdicts.append(report.details["worst"]["undercut"]["limit"])
    assert verdicts == [1, 0.7, 0.5]


def test_a_cap_of_three_passes_is_measured_whole():
    report = INSPECTOR(stated(heights_of(Weld(run=22, height=2.2, passes=3, overlap=0.28))))
    bead = report.details["bead"]
    assert (bead["width_mm"], bead["height_mm"]) == pytest.approx((22, 2.2), abs=0.1)
    assert (report.verdict, bead["length_mm"]) == ("accept", pytest.approx(39, abs=1.5))


@pytest.mark.parametrize("seed", range(8))
def test_caps_of_any_number_of_passes(seed):
    weld = multi_pass(rng := np.random.default_rng(seed), "butt" if seed % 4 else "fillet")
    details = INSPECTOR(posed(weld, rng)).details
    assert details["bead"]["width_mm"] == pytest.approx(weld.width, abs=0.5)
    assert details["bead"]["height_mm"] == pytest.approx(weld.height, abs=0.15)
    assert details["length_mm"] == pytest.approx(48, abs=6)


def test_a_valley_below_the_plates_is_not_accepted():
    cap = heights_of(Weld(shape="parabola", run=18, height=1.5, passes=2, overlap=0.15))
    report = INSPECTOR(stated(cap - 1.4 * np.exp(-(X**2))))
    assert (report.verdict, "below the plates" in report.reason) == ("not assessed", True)
