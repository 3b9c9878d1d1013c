"""The shipped X-ray model on drawn films, which share no code with those that it was trained on."""

import cv2
import numpy as np
import pytest

from inspection.scenes import middles
from weldcrawler.inspection.xray import film_search
from weldcrawler.inspection.xray.film_search import PLANAR_CLASSES

HEIGHT, WIDTH, MIDDLE, HALF = 900, 2400, 520, 160
CRACK = 400, 1500
PORES = {(1800, 480): 9, (2100, 540): 45}  # with their radii


def drawn_film(flawed=True, welded=True, bow=0.0):
    """A bright weld as on film, with lead letters, indicator wires and a dark edge."""
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype("f4")
    across = (y - MIDDLE - bow * (2 * x / WIDTH - 1) ** 2) / HALF
    ripples = 1 + 0.03 * np.sin((x + 90 * across**2) / 14)
    image = 70 + x / WIDTH * 15 + welded * 60 * np.maximum(1 - across**2, 0) ** 0.8 * ripples
    lead, missing = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    cv2.putText(lead, "W12 O-8", (200, 230), cv2.FONT_HERSHEY_SIMPLEX, 6, 110, 22)
    for number in range(6):
        cv2.line(lead, (1300 + 110 * number, 260), (1310 + 110 * number, 880), 14 - 2 * number, 5)
    if flawed:
        along = np.arange(CRACK[0], CRACK[1] + 1, 20)
        jags = np.random.default_rng(1).normal(0, 3, len(along)) + 14 * np.sin(along / 130)
        cv2.polylines(missing, [np.c_[along, MIDDLE + jags].astype("i4")], False, 14, 3)
        for (column, row), radius in PORES.items():
            chord = 1 - ((x - column) ** 2 + (y - row) ** 2) / radius**2
            image -= (12 + radius / 2) * np.sqrt(np.maximum(chord, 0))
    image = cv2.GaussianBlur((image + lead - missing).astype("f4"), (0, 0), 1.3)
    image[:, :25] = 20
    return (image + np.random.default_rng(0).normal(0, 3, image.shape)).round().astype(np.uint8)


def planar(report):
    return [each.box for each in report.indications if each.label in PLANAR_CLASSES]


def test_a_long_crack_is_one_indication_and_markers_are_none(xray):
    report = xray(drawn_film())
    assert sorted(each.label for each in report.indications) == ["crack", "pore", "pore"]
    assert planar(report)[0][::2] == pytest.approx(CRACK, abs=40)
    found = middles(report.record()["indications"])
    assert found == pytest.approx(np.array([*PORES]), abs=6)
    assert xray(255 - drawn_film()).record() == report.record()


def test_a_crack_that_crosses_tiles_is_still_one(xray, monkeypatch):
    monkeypatch.setattr(film_search, "TILE_CORE", 256)
    (box,) = planar(xray(drawn_film()))
    assert box[::2] == pytest.approx(CRACK, abs=40)


@pytest.mark.parametrize(("angle", "scale"), [(90, 1), (35, 0.6), (0, 0.35), (0, 1.6)])
def test_any_direction_and_scale(xray, angle, scale):
    film = cv2.resize(drawn_film(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * film.shape[::-1] @ turn[:, :2].T
    turn[:, 2] = -corners.min(axis=0)
    report = xray(cv2.warpAffine(film, turn, np.ptp(corners, axis=0).astype(int), borderValue=20))
    ((x1, y1, x2, y2),) = planar(report)
    assert np.hypot(x2 - x1, y2 - y1) == pytest.approx(scale * np.ptp(CRACK), rel=0.2)
    assert [each.label for each in report.indications].count("pore") == len(PORES)
    assert len(report.indications) == 3


def test_the_weld_is_traced_around_a_curve(xray):
    report = xray(drawn_film(flawed=False, bow=180))
    x, y, half_width = np.array(report.details["weld"]).T
    assert (report.verdict, report.details["weld_found"]) == ("no indication", True)
    assert y == pytest.approx(MIDDLE + 180 * (2 * x / WIDTH - 1) ** 2, abs=0.2 * HALF)
    assert half_width == pytest.approx(HALF, rel=0.2)
    assert np.ptp(x) > 0.9 * WIDTH


def test_a_film_with_no_weld_is_not_assessed(crawler):
    cv2.imwrite("plate.png", drawn_film(welded=False, flawed=False))
    status, (result,), _ = crawler("inspect", "xray", "plate.png")
    assert (status, result["verdict"], result["reason"]) == (0, "not assessed", "no weld was found")
    assert (result["weld_found"], result["weld"], result["indications"]) == (False, [], [])
