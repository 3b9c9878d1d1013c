import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.inspection.boxes import suppress
from weldcrawler.inspection.xray import yolo_search


def rows(*boxes):
    return np.array(boxes, np.float32)


def test_candidates_vote_within_their_class():
    found = rows(
        [0, 0, 10, 10, 0.6, 0], [2, 0, 12, 10, 0.4, 0], [1, 0, 11, 10, 0.1, 0], [0, 0, 9, 9, 0.7, 1]
    )
    expected = rows([0, 0, 9, 9, 0.7, 1], [0.8, 0, 10.8, 10, 0.6, 0])
    assert suppress(found, 0.05) == pytest.approx(expected)


@given(st.integers(0, 999), st.floats(0.05, 0.9))
def test_a_higher_floor_only_takes_boxes_away(seed, floor):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 40, (80, 2))
    found = np.c_[corners, corners + 20, random.random(80), random.integers(2, size=80)].astype(
        "f4"
    )
    every = suppress(found, 0)
    fewer = suppress(found[found[:, 4] >= floor / 2], floor)
    assert fewer == pytest.approx(every[every[:, 4] >= floor], abs=1e-3)


def spots(image):
    """A stand-in for a network: an 8 px box on every bright or dark point."""
    y, x = np.nonzero(np.abs(image[..., 0] - 128.0) > 100)
    return np.c_[x - 3.5, y - 3.5, x + 4.5, y + 4.5, np.ones(len(x))]


@given(st.integers(1200, 4000), st.integers(0, 999))
def test_tiles_find_each_point_once_wherever_it_lies(length, seed):
    random = np.random.default_rng(seed)
    film = random.random((64, length), np.float32)
    places = np.arange(random.integers(10, 30), length - 10, 23)
    film[32, places] = 9
    boxes = yolo_search.search_film(spots, film, 0.5, scale=1)
    assert np.sort(boxes[:, 0]) == pytest.approx(places - 3.5, abs=0.01)


def test_scores_against_a_case_worked_by_hand():
    truth = rows(*([20 * n, 0, 20 * n + 10, 10, 0, 0, label] for n, label in enumerate((0, 0, 1))))
    found = rows(
        [0, 0, 10, 10, 0.9, 0],  # right
        [40, 0, 50, 10, 0.8, 0],  # on the other class's label
        [0, 0, 10, 11, 0.7, 0],  # the first one again
        [20, 0, 30, 10, 0.3, 0],  # right
    )
    comparison = BoxEvaluation(["a", "b", "c"], [found], [truth])
    thresholds = dict.fromkeys("abc", 0.5)
    scores = comparison.scores(thresholds)
    a, b, c = scores["classes"].values()
    ap = (51 * 1 + 50 * 0.5) / 101  # precision 1 up to a recall of 0.5, then 2 of 4
    assert [a["ap50"], a["recall"], a["precision"]] == pytest.approx([ap, 0.5, 1 / 3], abs=1e-4)
    assert (b["ap50"], c["ap50"], scores["map50"]) == (0, None, pytest.approx(ap / 2, abs=1e-4))
    assert comparison.confusion(thresholds).tolist() == [
        [1, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]
    ]  # fmt: skip
    assert comparison.thresholds()["a"] < 0.3  # two false boxes are worth the second label
    curves = comparison.recalls()
    assert ([curves["a"][n] for n in (29, 31, 91)], curves["c"]) == ([1, 0.5, 0], None)
