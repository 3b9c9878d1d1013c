"""The robot's-eye training views, and what the shipped surface model makes of new ones."""

import numpy as np
import pytest

from weldcrawler.inspection import open_inspector
from weldcrawler.training.detection.robot_views import SHAPE, RobotViews, generated_wall

CLASSES = {"Good weld": False, "Crack": True, "Porosity": True, "Spatter": True}


def plain_wall():
    wall = np.full((*SHAPE, 4), (110, 110, 110, 0), np.uint8)
    wall[:, 230:280] = 160, 160, 160, 255
    return wall


def test_a_defect_is_drawn_where_its_box_is_and_nowhere_else(monkeypatch):
    monkeypatch.setattr(
        "weldcrawler.training.detection.robot_views.degrade", lambda image, _: image
    )
    walls = RobotViews([], [], CLASSES)
    seen = set()
    for seed in range(60):
        sound, flawed = (
            walls.view_of(plain_wall(), (256, 192), 1, np.random.default_rng(seed), flawed)
            for flawed in (False, True)
        )
        assert not len(sound.boxes)
        changed = np.abs(flawed.image.astype(int) - sound.image).max(2) > 10
        near = np.zeros_like(changed)
        for left, top, right, bottom, x, y, label in flawed.boxes.astype(int):
            assert changed[top : bottom + 1, left : right + 1].any()
            near[max(top - 16, 0) : bottom + 16, max(left - 16, 0) : right + 16] = True
            if min(left, top, 256 - right, 192 - bottom) > 0 and label > 1:
                assert (sound.image[y, x, 0] > 148) == (label == 2)  # only pores are on the bead
            seen.add(label)
        assert not (changed & ~near).any()
    assert seen == {1, 2, 3}


def test_a_photo_does_not_vouch_for_having_no_spatter(monkeypatch):
    monkeypatch.setattr(
        "weldcrawler.training.detection.robot_views.generated_wall", lambda _: plain_wall()
    )
    walls = RobotViews([plain_wall()], [], CLASSES)
    rng = np.random.default_rng(0)
    known = {tuple(walls.view((64, 64), 1, rng).known) for _ in range(20)}
    assert known == {(False, True, True, True), (False, True, True, False)}


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_the_shipped_model_finds_most_pores_on_new_walls_and_few_on_sound_ones(precision):
    """A model that was trained without walls finds about one in ten."""
    inspector = open_inspector("surface", precision=precision)
    rng = np.random.default_rng(2**41)
    walls = RobotViews([], [], {"porosity": True})
    false = 0
    hits = []
    for wall in [generated_wall(rng) for _ in range(16)]:
        sound, flawed = (walls.view_of(wall, SHAPE[::-1], 1, rng, on) for on in (False, True))
        none, pores = (
            [found.box for found in inspector(view.image).indications if found.label == "porosity"]
            for view in (sound, flawed)
        )
        false += len(none)
        for x, y in flawed.boxes[:, 4:6]:
            hits.append(any(box[0] < x < box[2] and box[1] < y < box[3] for box in pores))
    assert (false <= 2, len(hits) > 10, np.mean(hits) > 0.5) == (True, True, True)
