"""The training views that are like the robot's strips, and the real flaws that go into them."""

import cv2
import numpy as np
import pytest

from weldcrawler.training.detection import real_flaws
from weldcrawler.training.detection.augment import NO_BOXES, Example
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.detection.flaw_planting import FlawPlanter
from weldcrawler.training.detection.presets import PRESETS
from weldcrawler.training.detection.robot_views import RobotViews, traced_wall
from weldcrawler.training.detection.sampler import ZOOM_HEADROOM, ViewSampler, prepare_example
from weldcrawler.training.detection.strip_calibration import _fit

CLASSES = {"Good weld": False, "Crack": True, "Porosity": True, "Spatter": True}


def plain_wall():
    wall = np.full((384, 512, 4), (110, 110, 110, 0), np.uint8)
    cv2.line(wall, (100, 0), (420, 384), (160, 160, 160, 255), 50)
    return wall


def test_a_flaw_is_drawn_where_its_box_is_and_nowhere_else():
    planter = FlawPlanter([], [*CLASSES])
    sound = plain_wall()[..., :3]
    bead = plain_wall()[..., 3] > 0
    seen = set()
    for seed in range(40):
        view = planter.plant(Example(sound.copy(), NO_BOXES), bead, 1, np.random.default_rng(seed))
        changed = np.abs(view.image.astype(int) - sound).max(2) > 10
        near = np.zeros_like(changed)
        for left, top, right, bottom, x, y, label in view.boxes.astype(int):
            assert changed[top : bottom + 1, left : right + 1].any()
            near[max(top - 20, 0) : bottom + 20, max(left - 20, 0) : right + 20] = True
            if min(left, top, 512 - right, 384 - bottom) > 0 and label > 1:
                assert bead[y, x] == (label == 2)  # only pores are on the bead
            seen.add(label)
        assert not (changed & ~near).any()
    assert seen == {1, 2, 3}


def test_a_strips_bead_runs_along_its_middle(monkeypatch):
    monkeypatch.setattr("weldcrawler.training.detection.robot_views.FLUSH", 0)
    monkeypatch.setattr("weldcrawler.training.detection.robot_views.SPECKLED", 0)
    views = RobotViews([], [], {"other": True})
    wall = traced_wall(plain_wall())
    rng = np.random.default_rng(0)
    scenes = [views.scene(wall, (128, 256), rng) for _ in range(20)]
    assert all(scene.weld for scene in scenes)
    assert np.mean([scene.image[124:132, :, 0] > 150 for scene in scenes]) > 0.9


def test_reviewed_strips_keep_their_scale_and_their_flaws_are_to_score_high():
    recipe = PRESETS["surface", "pi"]
    box = np.array([[10, 10, 30, 30, 20, 20, 0]], float)
    strip, photo = (
        prepare_example(recipe, np.zeros((rows, 640, 3), np.uint8), box) for rows in (256, 480)
    )
    assert strip.image.shape[1] == 640 * ZOOM_HEADROOM
    assert (strip.certain, photo.certain) == (True, False)
    sampler = ViewSampler(recipe, BoxData({"porosity": True}, [strip], ["a"]))
    assert all(view.certain for view in sampler.draw(np.random.default_rng(0), 0, 8))


def test_a_strip_of_plain_plate_gets_flaws_along_its_middle():
    views = RobotViews([], [], {"porosity": True})
    plate = traced_wall(np.full((384, 512, 4), (110, 110, 110, 0), np.uint8))
    rng = np.random.default_rng(0)
    rows = np.vstack([views.scene(plate, (256, 256), rng).boxes for _ in range(10)])[:, 5]
    assert (len(rows) > 5, np.abs(rows - 128).max() < 65) == (True, True)


def test_a_photo_does_not_vouch_for_having_no_spatter(monkeypatch):
    monkeypatch.setattr(RobotViews, "generated", lambda *_: traced_wall(plain_wall()))
    views = RobotViews([plain_wall()], [], CLASSES)
    rng = np.random.default_rng(0)
    known = {tuple(views.view((64, 64), rng).known) for _ in range(20)}
    assert known == {(False, True, True, True), (False, True, True, False)}


def test_a_crack_is_cut_from_a_photo_only_if_it_is_one_clear_line():
    photo = np.full((200, 200, 3), 150, np.uint8)
    box = np.array([10, 10, 190, 190])
    assert real_flaws.cut_crack(cv2.circle(photo.copy(), (99, 99), 40, (0, 0, 0), -1), box) is None
    cut = real_flaws.cut_crack(cv2.line(photo, (40, 40), (160, 130), (30, 30, 30), 3), box)
    assert (cut.shape[1], cut.shape[0] < 16) == (pytest.approx(158, abs=6), True)
    assert cut.max() == pytest.approx(0.75, abs=0.05)


def test_a_threshold_keeps_to_the_false_calls_and_the_fit_gives_true_rates():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.02, 0.6, 4000)
    odds = 30 * (scores / (1 - scores)) ** 2
    is_flaw = rng.random(4000) < odds / (1 + odds)
    calibration = _fit(scores, is_flaw, metres=450)
    assert 60 < ((scores >= calibration.threshold) & ~is_flaw).sum() <= 90
    assert calibration.probability(0.2) == pytest.approx(1.875 / 2.875, abs=0.04)
