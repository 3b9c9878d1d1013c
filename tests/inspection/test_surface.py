"""The surface inspector knows whether there is a weld, and measures flaws by their outlines."""

import cv2
import numpy as np
import pytest

from walls import draw_wall, photo
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.boxes import iou
from weldcrawler.inspection.imperfections import imperfection
from weldcrawler.inspection.surface.outline import for_measuring, measure_outline


@pytest.fixture(scope="module")
def inspector():
    return open_inspector("surface")


@pytest.mark.parametrize("surface", ["bare", "rusty", "painted"])
def test_a_photo_with_no_weld_is_not_assessed_even_if_it_has_pits(inspector, surface):
    image, _ = draw_wall((480, 640), [], surface, seed=5)
    for x in (100, 300, 420):
        cv2.circle(image, (x, x), 5, (20, 20, 20), -1)
    record = inspector(image).record()
    assert (record["weld_found"], record["verdict"]) == (False, "not assessed")
    assert (record["reason"], record["indications"]) == ("no weld was found", [])


def test_pores_are_named_on_nine_beads_in_ten_and_sound_beads_are_seldom_listed(inspector):
    images = [photo(seed, width=60)[0] for seed in range(1, 21)]
    assert sum(inspector(image).verdict == "review" for image in images) <= 4
    porous = [inspector(cv2.circle(image, (320, 240), 7, (20, 20, 20), -1)) for image in images]
    assert sum("porosity" in [found.label for found in each.indications] for each in porous) >= 18
    assert all(each.verdict != "no indication" for each in porous)


def test_a_plain_pore_is_listed_once(inspector):
    for seed in range(1, 7):
        image = cv2.circle(photo(seed, width=60)[0], (320, 240), 9, (20, 20, 20), -1)
        boxes = np.array([found.box for found in inspector(image).indications])
        assert (iou(boxes, np.array([[309, 229, 331, 251]])) > 0.4).sum() == 1


def rippled():
    """A bead with ripples and a dark toe, drawn four times too large."""
    x = np.arange(2400)
    image = np.tile(120 + 25 * np.sin(x / 6), (512, 1))
    image[330:350] *= 0.6
    return np.dstack([image] * 3).astype(np.uint8)


def measured(image, box, label):
    small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return measure_outline(for_measuring(small), np.array(box, float), label)


@pytest.mark.parametrize("diameter", [5, 7.5, 20])
@pytest.mark.parametrize(("label", "grey"), [("Porosity", 25), ("spatter", 240)])
def test_a_spots_size_does_not_depend_on_its_box(diameter, label, grey):
    image = cv2.circle(rippled(), (1202, 257), round(2 * diameter), (grey,) * 3, -1)
    for margin in (0, 5):
        half = diameter / 2 + margin
        outline = measured(image, [300 - half, 64 - half, 300 + half, 64 + half], label)
        assert (outline.length, outline.width) == pytest.approx((diameter, diameter), abs=1.3)


def test_a_crack_is_followed_past_its_box_and_not_into_the_toe():
    points = np.array([(400, 200), (900, 260), (1300, 180), (1600, 335)], np.int32)
    image = cv2.polylines(rippled(), [points], False, (20, 20, 20), 12)
    outline = measured(image, [200, 50, 260, 70], "crack")
    assert outline.length == pytest.approx(np.hypot(300, 34) + 3, abs=3)


def test_a_flaw_too_faint_to_trace_keeps_its_box():
    outline = measured(np.full((512, 512, 3), 99, np.uint8), [10, 10, 40, 20], "crack")
    assert (outline.box.tolist(), outline.length, outline.width) == ([10, 10, 40, 20], 30, 10)


@pytest.mark.parametrize("kind", ["surface", "xray"])
def test_every_shipped_defect_has_a_number_in_iso_6520(kind):
    assert all(imperfection(label).number for label in open_inspector(kind).defects)
    assert imperfection("Lack-of-Fusion") == ("lack of fusion", "401")
    assert imperfection("my_own") == ("my own", None)
