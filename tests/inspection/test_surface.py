"""The shipped surface model: whether a weld is in view, small flaws, and scores of whole images."""

from typing import get_args

import cv2
import numpy as np
import pytest

from surface_views import frames, scratched_wall, strips, tally
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.scoring import Comparison
from weldcrawler.sim import steel


@pytest.fixture(scope="module")
def surface():
    return open_inspector("surface")


def plate(finish):
    return cv2.convertScaleAbs(steel.plate(finish, (240, 320), np.random.default_rng(5)) * 255)


def test_steel_with_no_weld_is_not_assessed(crawler, tmp_path):
    cv2.imwrite(str(tmp_path / "rust.png"), plate("rusty"))
    (result,) = crawler("inspect", "surface", "rust.png", "--min-score", 0.001)[1]
    assert (result["verdict"], result["reason"]) == ("not assessed", "no weld is in view")
    assert (result["weld_found"], result["indications"]) == (False, [])


def test_a_blank_photo_has_no_weld(surface):
    assert surface(np.zeros((240, 320, 3), np.uint8)).details["weld_found"] is False


def test_a_model_that_knows_nothing_of_welds_does_not_say_that_there_is_none():
    earlier = open_inspector("surface")
    earlier.network = lambda _image: np.zeros((1, 4 + len(earlier.classes)))
    report = earlier(plate("rusty"))
    assert (report.verdict, report.details["weld_found"]) == ("no indication", None)


@pytest.mark.parametrize("source", [frames, strips])
def test_the_simulators_smallest_pores_are_named_and_its_scratches_are_not(surface, source):
    views = [
        view
        for seed, finish in enumerate(get_args(steel.Surface))
        for view in source(scratched_wall(finish, np.random.default_rng(seed)), seed)
    ]
    welds, named, false = tally(surface, views)
    assert (welds, false.total()) == (len(views), 0)
    assert named["porosity", 1.5] == 3


def test_whole_images_are_counted_by_what_is_listed_wherever_it_lies():
    def found(*scored):
        return np.array([[50, 50, 60, 60, *pair] for pair in scored]).reshape(-1, 6)

    def labels(*classes):
        return np.array([[0, 0, 9, 9, 4, 4, label] for label in classes]).reshape(-1, 7)

    images = [
        (found((0.9, 1)), labels(0, 1)),
        (found((0.1, 1)), labels(1)),
        (found((0.9, 0)), labels(0)),
        (found((0.3, 1)), labels(0)),
        (found(), labels(0)),
        (found((0.5, 1)), labels()),
    ]
    comparison = Comparison(["good", "crack"], *map(list, zip(*images, strict=True)))
    assert comparison.image_counts({"good": 0.2, "crack": 0.2}, ["crack"]) == {
        "named": {"crack": [1, 2]},
        "sound_flagged": [1, 3],
        "unlabelled_flagged": [1, 1],
    }
