"""Each defect is listed once, at its distance from the datum."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drives import SIZE, Defect, line
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import LoopClosure, Weld
from weldcrawler.core.signals import InspectionResult, MapCorrection, MotionEstimate, PanTiltState
from weldcrawler.findings.matching import group_by_defect
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.job import parse_job
from weldcrawler.settings.parameters import load_parameters

FLAT = load_parameters().site
SHELL = load_parameters(changes={"site.diameter": 4.0}).site
TURN, UP = 4 * math.pi, math.pi / 2


def findings(folder):
    with RunRecord(folder) as store:
        return sorted(store.findings(), key=lambda finding: finding.place.imag)


def layout(welds, site=FLAT, datum=0j, names=()):
    named = [{"u": place.real, "v": place.imag, "name": name} for place, name in names]
    return WeldLayout(welds, site, parse_job({"welds": named}, "job"), datum)


def distance(of, place):
    found = of.locate(np.array([place]), 0.06)
    return of.welds[found.weld[0]].name, pytest.approx(found.distance[0], abs=0.003)


@pytest.mark.parametrize("error", [0.015j, -0.015j, 0.015])
def test_two_pores_20_mm_apart_stay_two_after_a_pass_the_other_way(drive, error):
    run = drive([Defect(1 + 0.5j), Defect(1 + 0.52j)]).go(1 + 0.1j, 1 + 0.5j)
    run.error = error
    low, high = findings(run.go(1 + 0.9j, 1 + 0.5j).end())
    assert (low.weld, low.label, low.state) == ("V1", "porosity", "unreviewed")
    assert [low.distance, high.distance] == pytest.approx([0.5, 0.52], abs=0.008)
    assert low.length == pytest.approx(0.005, abs=0.0005)
    assert min(low.frames, high.frames) >= 5


@given(st.integers(0, 999), st.complex_numbers(max_magnitude=0.015))
def test_a_cloud_of_spatter_is_matched_one_to_one_between_passes(seed, error):
    rng = np.random.default_rng(seed)
    cloud = rng.choice(np.add.outer(np.arange(3), 1j * np.arange(8)).ravel(), 12, False) * 0.022
    row = {"label": "spatter", "length": 0.003, "attachment": None, "frames": 1}
    rows = [row | {"first": t, "last": t + 1} for t in (0, 50) for _ in cloud]
    groups = group_by_defect(rows, np.r_[cloud, cloud + error + rng.normal(0, 0.0003, 12)], FLAT)
    assert groups == [[n, n + 12] for n in range(12)]


def test_a_crack_is_one_finding_though_passes_disagree_on_its_length():
    row = {"label": "crack", "attachment": None, "frames": 1, "span_u": 0.003, "span_v": 0.04}
    rows = [row | {"first": t, "last": t + 1, "length": mm / 1000} for t, mm in ((0, 36), (9, 44))]
    assert group_by_defect(rows, np.array([0, 0.012j]), FLAT) == [[0, 1]]


def test_a_stretch_longer_than_a_frame_is_one_finding_and_a_pore_on_it_another(drive):
    run = drive([Defect(1 + 0.6j, 0.016 + 0.3j, "bad_weld"), Defect(1 + 0.55j)])
    pore, stretch = findings(run.go(1, 1 + 0.8j).go(1 + 1.1j, 1 + 0.4j).end())
    assert (pore.label, stretch.label, stretch.cut) == ("porosity", "bad_weld", True)
    assert (stretch.distance, stretch.length) == pytest.approx((0.6, 0.3), abs=0.01)


def test_two_names_for_one_thing_are_one_finding_that_keeps_both(drive):
    run = drive([Defect(1 + 0.5j), Defect(1 + 0.5j, label="spatter")]).go(1 + 0.1j, 1 + 0.5j)
    (finding,) = findings(run.end())
    assert {finding.label, *finding.also} == {"porosity", "spatter"}


def test_a_result_for_a_whole_photo_or_for_lost_strips_counts_for_nothing(drive):
    run = drive().go(1, 1 + 0.1j)
    crack = {"label": "crack", "defect": True, "score": 0.5, "box": [150, 100, 170, 120]}
    for details in ({}, {"sightings": [[0, "crack", 0.9, [9, 9, 40, 20], 0.006, 0.001]]}):
        result = InspectionResult(run.now - 0.1, "surface", SIZE, "review", "", [crack], details)
        run.send("indications", result)
    assert run.state.inspected == run.now
    assert not findings(run.end())


def test_a_closure_moves_what_was_stored_and_a_review_follows_the_merge(drive):
    run = drive([Defect(1 + 0.5j)]).go(1 + 0.1j, 1 + 0.5j)
    run.error, since = 0.05j, run.now
    run.go(1 + 0.9j, 1 + 0.5j).commit()
    with RunRecord(run.folder) as store:
        ReviewSession(store).submit(finding=store.findings()[1].id, action="confirm", reviewer="A")
    run.chart([line(1 + 0.2j, 1 + 1j)], closures=[LoopClosure(since, since + 0.1, -0.05j)])
    (finding,) = findings(run.end())
    assert (finding.id, finding.state) == (1, "confirmed")
    assert finding.distance == pytest.approx(0.5, abs=0.002)


def test_a_closure_is_shared_out_by_time_and_spares_what_the_new_fix_placed(drive):
    run = drive()
    run.chart([], closures=[LoopClosure(2, 4, 0.1)])
    run.send("map/fix", MapCorrection(4, 0.1))
    for stamp in range(1, 6):
        run.send("odom", MotionEstimate(stamp, Pose(0j, 0), Twist()))
    with RunRecord(run.end()) as store:
        places = store.places(store.rows("SELECT * FROM poses"))
    assert places.real == pytest.approx([0, 0, 0.05, 0.1, 0.1])


def test_a_fix_made_on_a_later_reading_than_the_frame_still_applies(drive):
    run = drive([Defect(1 + 0.5j)])
    run.error = 0.3
    run.send("map/fix", MapCorrection(run.now, -0.3, 0.01, basis=0.0002))
    run.step(Pose(1 + 0.3j, UP))
    assert findings(run.end())[0].place == pytest.approx(1 + 0.5j, abs=0.002)


def test_a_frame_is_placed_by_the_aim_at_its_capture(drive):
    run = drive([Defect(1 + 0.5j)])
    run.cutter.add_pan_tilt(PanTiltState(run.now + run.period + 0.01, pan=0.5))
    run.step(Pose(1 + 0.3j, UP))
    assert findings(run.end())[0].place == pytest.approx(1 + 0.5j, abs=0.002)


def test_distances_are_signed_from_abreast_of_the_datum_whichever_way_a_weld_was_driven():
    tilted = line(6.02 + 3j, 6 + 2j)  # a perpendicular from the datum would land 0.1 m off
    wall = layout([tilted, line(3 + 1j, -2 + 1j), line(-1, -1 + 0.5j)], datum=1 + 1.5j)
    assert distance(wall, 6.01 + 2.5j) == ("V2", 1.0)
    assert distance(wall, -1 + 0.2j) == ("V1", -1.3)
    assert distance(wall, -0.5 + 1.02j) == ("H1", -1.5)
    assert distance(layout([line(1 + 1j, 3 + 2j)], datum=2j), 3 + 2j) == ("H1", 6 / math.sqrt(5))


@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(0.01, TURN - 0.01), st.booleans())
def test_a_girth_seam_counts_from_the_datum_to_the_circumference(start, datum, along, leftwards):
    seam = line(start + 1j, start + (-TURN if leftwards else TURN) + 1j, closed=True)
    wall = layout([seam], SHELL, datum)
    assert wall.welds[0].distances[[0, -1]] == pytest.approx([0, TURN])
    assert distance(wall, datum + along - 2 * TURN + 1j) == ("H1", along)


def test_a_ring_is_measured_anticlockwise_and_jitter_does_not_lengthen_a_weld():
    ring = Weld(2 + 0.3 * np.exp(-1j * np.linspace(0, math.tau, 200)), True)
    assert distance(layout([ring]), 2 - 0.3j) == ("R1", 0.15 * math.pi)
    jitter = np.random.default_rng(0).normal(0, 0.001, 501)
    assert distance(layout([Weld(jitter + np.linspace(0, 5j, 501))]), 4.9j) == ("V1", 4.9)


def test_the_jobs_names_come_first_and_no_name_is_given_twice():
    names = [(3 + 0.5j, "V1"), (2.1 + 0.5j, "V1"), (9j, "Far")]
    wall = layout([line(u, u + 1j) for u in (3, 1, 2)], names=names)
    assert [weld.name for weld in wall.welds] == ["V2", "V3", "V1"]
    assert wall.unused_names == ["V1", "Far"]


@given(st.integers(0, 999), st.floats(0.05, 9), st.sampled_from([FLAT, SHELL]))
def test_the_grid_finds_the_same_neighbours_as_comparing_all(seed, reach, site):
    these, those = np.random.default_rng(seed).normal(0, (9, 1), (2, 40, 2)) @ (1, 1j)
    expected = np.argwhere(np.abs(site.wrap_offset(these[:, None] - those)) <= reach)
    assert (
        sorted(np.transpose(pairs_within(these, those, reach, site)).tolist()) == expected.tolist()
    )


def test_a_frame_from_before_the_records_odometry_does_not_list_a_defect_twice(drive):
    run = drive([Defect(1 + 0.25j)])
    before = run.now - 0.5
    run.go(1, 1 + 0.001j)
    strips = replace(run.recorder.latest["weld/strips"], stamp=before)
    run.send("weld/strips", strips)
    run.send("indications", run.result(strips, [Sighting(0, "porosity", 0.9, [9] * 4, 1e-3, 1e-3)]))
    with RunRecord(run.go(1, 1 + 0.1j).end()) as record:
        assert [found.distance for found in record.findings()] == [pytest.approx(0.25, abs=0.002)]
        assert len(record.rows("SELECT * FROM indications WHERE finding IS NULL")) == 1
