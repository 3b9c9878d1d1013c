"""The report never claims more than was inspected, and says why for the rest."""

import math

import cv2
import numpy as np
import pytest

from drives import SIZE, Defect, line
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.geometry import Pose
from weldcrawler.core.seam_map import Skipped, places
from weldcrawler.core.signals import PanTiltState
from weldcrawler.findings.footprint import EDGE_MARGIN
from weldcrawler.findings.gap_causes import GapCause
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.frame_quality import is_blurred
from weldcrawler.record.store import RunRecord
from weldcrawler.textures import steel


def coverage(report):
    return report["coverage"]["surface"]


def gaps(report):
    return [(g["from_m"], g["to_m"], g["reason"]) for g in coverage(report)["not_inspected"]]


def midway(change):
    return lambda pose, image: change(image) if 0.24 < pose.place.imag < 0.51 else image


@pytest.mark.parametrize("seed", range(3))
def test_no_claim_exceeds_the_frames_that_a_throttled_and_then_killed_inspector_saw(
    drive, reported, seed
):
    rng = np.random.default_rng(seed)
    run = drive(welds=[line(1 + 0.2j, 1 + 1.4j), line(0.5 + 0.6j, 1.5 + 0.6j)])
    death, run.error = rng.uniform(0.7, 1.1), 0.009 * np.exp(1j * rng.uniform(0, math.tau))
    run.tamper = lambda pose, im: im if rng.random() < 0.4 and pose.place.imag < death else None
    found = coverage(reported(run.go(1, 1 + 1.2j).end()))
    frames = [each.astype(np.complex64).view(np.float32).reshape(4, 2) for each in run.inspected]
    assert found["covered_m"] > 0.2
    for stretch in found["covered"]:
        for point in np.linspace(*places(stretch["points"])[[0, -1]], 100):
            assert max(cv2.pointPolygonTest(f, (point.real, point.imag), False) for f in frames) > 0
    lengths = [stretch["length_m"] for stretch in found["covered"] + found["not_inspected"]]
    assert sum(lengths) == pytest.approx(2.2, abs=0.002)
    reasons = {stretch["reason"] for stretch in found["not_inspected"]}
    assert reasons == {GapCause.NOT_JUDGED, GapCause.NOT_PASSED}


@pytest.mark.parametrize("diameter", [0.0, 4.0])
@pytest.mark.parametrize("start", [0, 0.04])
def test_frames_80_mm_apart_leave_no_gap_and_see_70_mm_into_a_branch(
    drive, reported, start, diameter
):
    run = drive(
        welds=[line(0.3 + 1j, 0.7 + 1j), line(0.5 + 1j, 0.5 + 2j)], **{"site.diameter": diameter}
    )
    run.period = 0.4
    report = reported(run.go(start + 1j, start + 0.56 + 1j).end())
    ((begins, _, reason),) = gaps(report)
    assert (1.07 <= begins < 1.11, reason) == (True, GapCause.NOT_PASSED)
    assert 3 < coverage(report)["smallest_flaw_mm"] <= 4


def burnt(image):
    image[:, 185:215] = 255
    return image


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda image: cv2.blur(image, (1, 10)), FrameFault.BLURRED.value),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 3), FrameFault.BLURRED.value),
        (burnt, GapCause.GLARE),
        (
            lambda _: np.random.default_rng(0).integers(99, size=(300, 400, 3), dtype="u1"),
            FrameFault.FROZEN.value,
        ),
        (lambda _: None, GapCause.NOT_JUDGED),
    ],
)
def test_bad_frames_leave_a_gap_with_its_reason(drive, reported, change, reason):
    run = drive()
    run.tamper = midway(change)
    ((start, end, why),) = gaps(reported(run.go(1, 1 + 0.8j).end()))
    assert (start < 0.53, end > 0.67, why) == (True, True, reason)


def test_glare_beside_the_weld_costs_nothing(drive, reported):
    run = drive()
    run.tamper = lambda _, image: cv2.circle(image, (50, 120), 30, (255,) * 3, -1)
    assert coverage(reported(run.go(1, 1 + 0.8j).end()))["share"] == 1


def test_the_robot_is_told_of_each_result_and_of_blur(drive):
    run = drive().go(1, 1 + 0.1j)
    assert (run.state.inspected, run.state.blurred) == (run.now, False)
    run.tamper = lambda _, image: cv2.blur(image, (1, 10))
    run.step(Pose(1 + 0.15j, math.pi / 2))
    assert (run.state.inspected, run.state.blurred) == (run.now, True)


@pytest.mark.parametrize("period", [4, 5, 6, 8])
def test_fine_ripples_on_a_cloudy_plate_are_not_taken_for_blur(period):
    cloud = steel.fractal_noise((240, 320), np.random.default_rng(0), 1.5)
    image = 128 + 12 * cloud / cloud.std()
    image[:, 150:175] += 12 * np.sin(np.arange(240) * math.tau / period)[:, None] - 50
    assert not is_blurred(image.astype(np.uint8))


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (PanTiltState(1, rates=(0.1, 0)), FrameFault.PAN_TILT_MOVING.value),
        ("square", FrameFault.NO_CAMERA_INFO.value),
        ("wide", FrameFault.COARSE.value),
    ],
)
def test_frames_of_unknown_or_coarse_geometry_do_not_count(drive, reported, robot, signal, reason):
    lenses = {
        "square": ideal_camera_info(robot.camera, (160, 160)),
        "wide": ideal_camera_info(robot.camera, SIZE),
    }
    lenses["wide"].matrix[[0, 1], [0, 1]] /= 4
    run = drive()
    if signal in lenses:
        run.cutter.camera_info = lenses[signal]
    else:
        run.cutter.add_pan_tilt(signal)
    report = reported(run.go(1, 1 + 0.3j).end())
    assert (coverage(report)["covered_m"], gaps(report)[0][2]) == (0, reason)


def test_not_assessed_does_not_count(drive, reported):
    run = drive()
    run.welds = []  # the map has it, but the camera finds no bead
    run.step(Pose(1 + 0.3j, math.pi / 2))
    report = reported(run.end())
    assert (coverage(report)["covered_m"], report["status"]) == (0, "not inspected")
    assert "not assessed: no weld was found" in [reason for *_, reason in gaps(report)]


def test_nothing_counts_while_a_resumed_survey_finds_its_place(drive, reported):
    run = drive([Defect(1 + 0.3j), Defect(1 + 0.9j)])
    run.phase = "anchoring"
    run.go(1, 1 + 0.3j).phase = "following"
    report = reported(run.go(1 + 0.5j, 1 + 0.8j).end())
    assert gaps(report)[0][::2] == (0.2, FrameFault.UNLOCATED.value)
    assert [finding["distance_m"] for finding in report["findings"]] == pytest.approx([0.9], 0.01)
    with RunRecord(run.folder) as store:
        assert store.rows("SELECT * FROM indications WHERE finding IS NULL")


def test_a_gap_grows_by_what_the_robot_does_not_know_of_its_place(drive, reported):
    def end(uncertainty):
        run = drive(name=str(uncertainty))
        run.uncertainty = uncertainty
        return gaps(reported(run.go(1, 1 + 0.3j).end()))[0][0]

    assert end(0) - end(0.04) == pytest.approx(0.04 - EDGE_MARGIN, abs=0.005)


def test_skipped_seam_is_listed_once_with_its_reason(drive, reported):
    run = drive()
    skipped = [Skipped(np.array([1 + 0.4j, 1 + 1j]), "low adhesion")]
    skipped.append(Skipped(np.array([1 + 0.3j, 1.5 + 0.3j]), "outside the work area"))
    run.chart([line(1 + 0.2j, 1 + 1j)], skipped=skipped)
    report = reported(run.go(1, 1 + 0.3j).end())
    assert [gap[1:] for gap in gaps(report)] == [(1, "low adhesion"), (None, skipped[1].reason)]
    assert (coverage(report)["total_m"], coverage(report)["unmapped"]) == (0.8, 1)
