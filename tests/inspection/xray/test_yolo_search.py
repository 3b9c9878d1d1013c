import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.inspection.xray import yolo_search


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
