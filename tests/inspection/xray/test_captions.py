"""A caption that is burnt into a radiograph changes no finding, and no flaw is taken for one."""

import cv2
import numpy as np
import pytest

from inspection.scenes import middles
from samples import PORES, film
from weldcrawler.inspection.xray.marks import remove_marks

PLAIN = film()
DEEP = PLAIN.astype(np.uint16) * 16


def captioned(pixels, ink, place=(20, 40), size=0.8, stroke=2, smooth=True):
    cover = cv2.putText(np.zeros(pixels.shape, "u1"), "W12-B 160 kV", place, 0, size, 255, stroke)
    cover = cover / 255 if smooth else cover > 127
    drawn = pixels * (1.0 - cover) + float(ink) * cover
    return (drawn if pixels.dtype.kind == "f" else drawn.round()).astype(pixels.dtype)


def boxed(pixels, value):
    return cv2.rectangle(pixels.copy(), (10, 12), (230, 52), value, cv2.FILLED)


def as_jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_GRAYSCALE)


CAPTIONED = {
    "beyond 12 bits": captioned(DEEP, 65535),
    "beyond 12 bits, hard edges": captioned(DEEP, 65535, smooth=False),
    "top of 12 bits": captioned(DEEP, 4095, (400, 380)),
    "black in 12 bits": captioned(DEEP, 0),
    "black below an offset": captioned(DEEP + 30000, 0),
    "white": captioned(PLAIN, 255),
    "small": captioned(PLAIN, 255, size=0.45, stroke=1),
    "large": captioned(PLAIN, 255, (20, 70), size=2, stroke=5),
    "black on a negative": captioned(255 - PLAIN, 0, (20, 385)),
    "float": captioned(PLAIN / np.float32(255), 1),
    "white on a black box": captioned(boxed(PLAIN, 0), 255),
    "black on a white box": captioned(boxed(PLAIN, 255), 0),
    "two inks": captioned(captioned(PLAIN, 255), 210, (400, 380)),
    "as grey as the weld": captioned(PLAIN, 115),
    "upright": captioned(PLAIN.T.copy(), 255, (10, 30), size=0.5, smooth=False).T.copy(),
    "JPEG": as_jpeg(captioned(PLAIN, 255)),
}


@pytest.mark.parametrize("name", CAPTIONED)
def test_a_caption_changes_no_finding(xray, name):
    report = xray(CAPTIONED[name])
    assert [found.label for found in report.indications] == ["pore"] * len(PORES)
    expected = middles(xray(PLAIN).record()["indications"])
    assert middles(report.record()["indications"]) == pytest.approx(expected, abs=0.5)
    assert report.details["marks"]


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("colour", [(0, 255, 255), (0, 255, 0), (0, 0, 255)])
def test_a_coloured_caption_changes_no_finding(xray, tmp_path, colour, suffix):
    file = tmp_path / f"a{suffix}"
    cv2.imwrite(str(file), cv2.merge([captioned(PLAIN, ink) for ink in colour]))
    found, expected = (xray(each).record() for each in (file, PLAIN))
    assert (len(found["marks"]), found["reason"]) == (1, expected["reason"])
    assert middles(found["indications"]) == pytest.approx(middles(expected["indications"]), abs=0.5)


def test_a_bold_caption_on_a_burnt_out_plate_hides_only_itself():
    burnt = DEEP.clip(max=2500)
    burnt[:90] = 2500
    cleaned = remove_marks(captioned(burnt, 65535, (20, 60), size=1.5, stroke=9, smooth=False))
    assert np.array_equal(cleaned.pixels, burnt)


def test_a_tinted_film_has_no_marks(xray):
    report = xray(cv2.merge([PLAIN, PLAIN, PLAIN // 2]))
    assert (report.details["marks"], report.reason) == ([], xray(PLAIN).reason)


def test_a_caption_on_a_sound_weld_is_no_indication(xray):
    report = xray(captioned(film(pores=()), 255, (200, 210)))
    assert (report.verdict, report.indications) == ("no indication", [])
    ((left, top, right, bottom),) = report.details["marks"]
    assert left < 203 < 340 < right < 420
    assert 180 < top < 200 < bottom < 225


def test_a_lettered_band_is_cut_off_and_boxes_stay_in_the_files_pixels(xray):
    framed = captioned(np.pad(DEEP, ((60, 0), (0, 0))), 65535)
    assert np.array_equal(remove_marks(framed).pixels, DEEP)
    found, expected = (middles(xray(each).record()["indications"]) for each in (framed, DEEP))
    assert found == pytest.approx(expected + np.array([0, 60]), abs=0.1)


def test_a_weld_that_is_hidden_is_not_assessed(xray):
    hidden = cv2.rectangle(film(pores=()), (100, 140), (600, 260), 255, cv2.FILLED)
    report = xray(hidden)
    assert (report.verdict, "marks hide" in report.reason) == ("not assessed", True)


@pytest.mark.parametrize("sign", [1, -1])
def test_flaws_that_reach_the_end_of_the_range_are_left_in(sign):
    flaws = cv2.line(np.zeros(PLAIN.shape, "f4"), (100, 190), (300, 205), 300, 3)
    cv2.circle(flaws, (500, 200), 6, 300, cv2.FILLED)
    pixels = (PLAIN + sign * cv2.GaussianBlur(flaws, (0, 0), 1.5)).clip(0, 255).astype(np.uint8)
    assert pixels[200, 500] in (0, 255)
    assert np.array_equal(remove_marks(pixels).pixels, pixels)
