import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.inspection.boxes import suppress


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
