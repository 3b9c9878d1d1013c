import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from depth import borderline, depth_image, out_of_limits, posed
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.datasets.depth import examples
from weldcrawler.datasets.depth.generated import UNSEEN, Weld, clean_scan, random_weld, surface
from weldcrawler.inspection.depth import DepthInspector
from weldcrawler.inspection.depth.assembly import ProfileAssembler
from weldcrawler.inspection.depth.scan import Scan

SOUND = Weld(shape="sine", run=14, height=1.5)
STRICT = DepthInspector(level="B", thickness=10)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def image_scan(image):
    return Scan(image, (0.15, 0.15), "mm")


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["butt", "fillet", "lap"]))
def test_known_geometry_is_measured_in_any_pose(seed, joint):
    weld = random_weld(rng := np.random.default_rng(seed), UNSEEN, joint)
    details = STRICT(posed(weld, rng)).details
    bead = details["bead"]
    assert details["seam_type"] == joint
    assert bead["width_mm"] == pytest.approx(weld.width, abs=0.5)
    assert (bead["height_mm"], bead["undercut_mm"]) == pytest.approx(
        (max(weld.height, 0), weld.undercut), abs=0.1
    )
    assert details["noise_mm"] == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize(("joint", "bulge"), [("fillet", 0.8), ("fillet", -0.5), ("lap", 0.5)])
def test_legs_and_throat(rng, joint, bulge):
    bead = STRICT(posed(Weld(joint, "sine", 8, 6, bulge), rng)).details["bead"]
    measured = bead["short_leg_mm"], bead["long_leg_mm"], bead["throat_mm"]
    assert measured == pytest.approx((6, 8, 4.8 + min(bulge, 0)), abs=0.2)


@pytest.mark.parametrize(
    "weld", [Weld(run=45, height=3), Weld(undercut=0.7, undercut_width=5)], ids=["bead", "undercut"]
)
def test_what_is_wider_than_any_in_training(rng, weld):
    bead = STRICT(posed(weld, rng)).details["bead"]
    assert bead["width_mm"] == pytest.approx(weld.width, abs=0.5)
    measured = bead["height_mm"], bead["undercut_mm"], bead["misalignment_mm"]
    assert measured == pytest.approx((weld.height, weld.undercut, 0), abs=0.1)


def test_a_groove_too_wide_to_tell_from_the_plate_is_not_accepted(rng):
    assert STRICT(posed(replace(SOUND, undercut=0.7, undercut_width=8), rng)).verdict != "accept"


def test_coarse_depth_values_condemn_nothing(rng):
    assert (
        STRICT(image_scan(depth_image(SOUND, rng, (400, 400), 0.15).round())).verdict
        == "not assessed"
    )


def test_misalignment_and_toe_angle(rng):
    bead = STRICT(posed(replace(SOUND, rise=0.8), rng)).details["bead"]
    flank = math.atan(1.5 * math.pi / 14) + math.atan(0.8 / 14)
    assert bead["misalignment_mm"] == pytest.approx(0.8, abs=0.05)
    assert bead["toe_angle_deg"] == pytest.approx(180 - math.degrees(flank), abs=2)


def test_a_pipes_curvature_is_neither_undercut_nor_misalignment(rng):
    x, y, z = clean_scan(SOUND, rng).points.T
    points = np.c_[(60 + z) * np.sin(x / 60), y, (60 + z) * np.cos(x / 60)]
    assert STRICT(Scan(points, units="mm", outward=(0, 0, 1))).verdict == "accept"


@pytest.mark.parametrize("noise", [0.05, 1.0])
def test_nothing_out_of_limits_is_accepted(rng, noise):
    inspectors = [DepthInspector(level=level, thickness=10) for level in "BCD"]
    for weld, level in borderline(16, rng):
        wrong = "accept" if out_of_limits(weld, level) else "reject"
        assert inspectors[level](posed(weld, rng, noise)).verdict != wrong, weld


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"height": 3.2}, "excess_weld_metal"),
        ({"undercut": 0.9}, "undercut"),
    ],
)
def test_a_clear_flaw_is_rejected_and_boxed_in_the_images_pixels(rng, change, label):
    image = depth_image(SOUND, rng, (400, 400), 0.15, 0)
    image[150:210] = depth_image(replace(SOUND, **change), rng, (60, 400), 0.15, 0)
    report = STRICT(image_scan(image))
    (box,) = (found.box for found in report.indications if found.label == label)
    assert report.verdict == "reject"
    assert box == pytest.approx((153, 150, 246, 210), abs=14)


@pytest.mark.parametrize("hole", [0, np.nan])
def test_holes_are_not_geometry_and_are_not_assessed(rng, hole):
    image = depth_image(SOUND, rng, (400, 400), 0.15, 0)
    image[rng.random(image.shape) < 0.05] = hole
    assert STRICT(image_scan(image)).verdict == "accept"
    for where in (np.s_[180:215, 140:160], np.s_[150:250], np.s_[:100, 140:260]):
        (holed := image.copy())[where] = hole
        report = STRICT(image_scan(holed))
        assert (report.verdict, report.indications) == ("not assessed", [])
        assert report.details["bead"]["height_mm"] == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(
    ("where", "depth"), [(np.s_[190:205, 190:205], 1.2), (np.s_[250:], None)], ids=["pit", "end"]
)
def test_a_pit_or_a_missing_stretch_of_bead_is_not_accepted(rng, where, depth):
    image = depth_image(SOUND, rng, (400, 400), 0.15, 0)
    bare = depth_image(replace(SOUND, height=0), rng, (400, 400), 0.15, 0)
    image[where] = image[where] + depth if depth else bare[where]
    assert STRICT(image_scan(image)).verdict == "not assessed"


@pytest.mark.parametrize("height", [0, -1.5], ids=["flat", "groove"])
@pytest.mark.parametrize("scale", [1, 0.001])
def test_a_plate_or_a_groove_is_no_seam(rng, height, scale):
    image = depth_image(replace(SOUND, height=height), rng, (300, 300), 0.2) * scale
    report = STRICT(Scan(image, (0.2, 0.2), heights=False))
    assert (report.verdict, report.reason, report.details["bead"]) == (
        "not assessed",
        "no seam",
        None,
    )


@pytest.mark.parametrize("side", [1, -1])
def test_an_inferred_side_gives_figures_and_no_verdict(rng, side):
    report = STRICT(clean_scan(SOUND, rng).points * (1, side, side))
    assert (report.verdict, report.details["outer_side_inferred"]) == ("not assessed", True)
    assert report.details["bead"]["height_mm"] == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(
    ("options", "verdict", "reason"),
    [
        ({"level": "C"}, "not assessed", "--thickness"),
        ({"level": "C", "thickness": 2}, "not assessed", "over 3 mm"),
        ({"level": "C", "thickness": 10}, "not assessed", "--throat"),
        ({"level": "C", "thickness": 10, "throat": 4}, "accept", "within level C"),
        ({"level": "C", "thickness": 10, "throat": 6}, "reject", "thin throat"),
    ],
)
def test_what_a_fillets_verdict_needs(rng, options, verdict, reason):
    report = DepthInspector(**options)(posed(Weld("fillet", "sine", 8, 6, 0.5), rng))
    assert report.verdict == verdict
    assert reason in report.reason


@pytest.mark.parametrize("rise", [3, 4, 5, 6])
def test_a_badly_misaligned_butt_does_not_pass_as_a_lap(rng, rise):
    inspector = DepthInspector(level="D", thickness=10, throat=2)
    assert inspector(posed(Weld(rise=rise, height=1.2), rng)).verdict != "accept"


def test_the_table_can_be_edited(rng, tmp_path):
    text = resource("config/iso5817.yaml").read_text().replace("0.1, max: 5", "0.1, max: 1")
    (table := tmp_path / "limits.yaml").write_text(text)
    assert (
        DepthInspector(level="b", thickness=10, limits=table)(posed(SOUND, rng)).verdict == "reject"
    )


def test_a_weld_hidden_behind_the_one_in_view_is_not_accepted_with_it(rng):
    front = clean_scan(SOUND, rng).points
    points = np.r_[front, front[::20] * (1, 1, -1) - (0, 0, 10)]
    assert STRICT(Scan(points, units="mm", outward=(0, 0, 1))).verdict == "not assessed"


def test_a_ring_closes_on_itself(rng):
    across, along = np.meshgrid(np.arange(-20, 22, 0.2), np.arange(0, math.tau * 35, 0.15))
    points = surface(SOUND, across.ravel(), along.ravel(), rng, bend=1 / 35)[0]
    bead = STRICT(Scan(points, outward=(0, 0, 1))).details["bead"]
    assert (bead["length_mm"], bead["width_mm"]) == pytest.approx((220, 14), rel=0.03)


def test_profiles_are_assembled_by_odometry(rng):
    assembler, scans, y = ProfileAssembler(), [], np.linspace(-30, 30, 300)
    profile = surface(SOUND, y, 0 * y, rng)[0][:, [1, 0, 2]]
    for step in range(700):
        points = (profile + (125, 0, -30) + rng.normal(0, 0.03, (300, 1)) * (0, 0, 1)) / 1000
        scans += assembler.on_profile(step * 0.01, points)
        if step % 2 == 0:
            place = 1 + 2j + min(step, 500) * 0.0005 * np.exp(0.7j)
            scans += assembler.on_motion(MotionEstimate(step * 0.01, Pose(place, 0.7), Twist()))
    reports = [DepthInspector(level="C", thickness=10)(scan) for scan in scans]
    assert [report.verdict for report in reports] == ["accept"] * 3
    assert sum(r.details["bead"]["length_mm"] for r in reports) == pytest.approx(290, abs=10)


def test_the_shipped_model_on_shapes_that_it_never_saw():
    scores = examples.score(STRICT.segmenter, examples.generate(40, 5, UNSEEN))
    assert scores["mean_accuracy"] > 0.927


@pytest.mark.parametrize(
    ("name", "joint", "width"),
    [("butt", "butt", 17), ("junction", "butt", 13), ("cylinder", "fillet", 11.5)],
)
def test_real_scans_give_the_same_after_a_rigid_motion(data, name, joint, width):
    scan = STRICT.read(data / f"depth/{name}.pcd")
    details = STRICT(scan).details
    assert (details["seam_type"], details["units"]) == (joint, "mm")
    assert details["bead"]["width_mm"] == pytest.approx(width, abs=1)
    for seed in range(3):
        moved = Rotation.random(random_state=seed).apply(scan.pixels[::-1]) / 1000 + seed
        assert STRICT(moved).details["bead"] == pytest.approx(details["bead"], rel=0.02, abs=0.05)


def test_the_command(crawler, rng, tmp_path):
    (tmp_path / "scans").mkdir()
    counts = depth_image(replace(SOUND, undercut=0.9), rng, (300, 300), 0.2) * 100
    cv2.imwrite("scans/a.png", counts.round().astype(np.uint16))
    (tmp_path / "scans/b.pcd").write_text("FIELDS x y z\nPOINTS 9")
    words = "inspect", "depth", "scans", "--level=b", "--thickness=10", "--pixel-size=0.2"
    status, (good, bad), _ = crawler(*words, "--units=0.01", "--overlays=out", "--csv=a.csv")
    assert (status, good["seam_type"], good["verdict"]) == (2, "butt", "reject")
    assert good["worst"]["undercut"]["value"] == pytest.approx(0.9, abs=0.15)
    assert "damaged" in bad["error"]
    assert cv2.imread("out/a.jpg").std() > 20
    assert "bead_width_mm" in (tmp_path / "a.csv").read_text()
    assert "--units" in crawler(*words)[1][0]["error"]
    assert "--pixel-size" in crawler(*words[:3])[1][0]["error"]
    assert "--k: is not for depth" in crawler(*words, "--k=4")[2]
