import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core.geometry import Pose
from weldcrawler.datasets.seam_scores import fit_is_right, has_one_seam
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import find_chords
from weldcrawler.perception.projection import WallProjector, on_flat_wall

PIXELS = np.arange(128) + 1j * np.arange(96)[:, None]


def off_curve(places, angle, bend):
    local = (places - (64 + 48j)) * np.exp(-1j * angle)
    return (local.imag - bend * local.real**2) / np.hypot(1, 2 * bend * local.real)


def logits(*inside):
    return np.clip(2 * np.maximum.reduce(inside), -8, 8).astype(np.float32)


@given(st.floats(0, math.pi), st.floats(-0.004, 0.004), st.floats(2.5, 20))
def test_any_direction_bend_and_width_to_a_fraction_of_a_pixel(angle, bend, width):
    fit = fit_centerline(find_chords(logits(width / 2 - np.abs(off_curve(PIXELS, angle, bend)))))
    assert np.abs(off_curve(fit.points[2:-2], angle, bend)).max() < 0.4
    assert abs(fit.points[-1] - fit.points[0]) > 70
    assert fit.width == pytest.approx(width, abs=0.6)


def pull_of_stray_blobs(angle, seed):
    places = np.random.default_rng(seed).random((6, 2)) @ (128, 96j)
    blobs = [4 - np.abs(PIXELS - place) for place in places if abs(off_curve(place, angle, 0)) > 11]
    fit = fit_centerline(find_chords(logits(4 - np.abs(off_curve(PIXELS, angle, 0)), *blobs)))
    return np.abs(off_curve(fit.points, angle, 0)).max()


def test_stray_blobs_do_not_pull_the_fit():
    assert max(pull_of_stray_blobs(seed * math.pi / 1000, seed) for seed in range(1000)) < 0.5


@given(st.integers(0, 10**6), st.floats(-3, 3), st.integers(1, 40))
def test_any_map_gives_a_finite_fit_or_none(seed, level, cell):
    field = np.random.default_rng(seed).normal(level, 2, (96, 128)).repeat(cell, 0).repeat(cell, 1)
    fit = fit_centerline(find_chords(np.ascontiguousarray(field[:96, :128], np.float32)))
    assert fit is None or np.isfinite(fit.points).all()


def test_what_counts_as_a_right_fit():
    mask = np.zeros((480, 640), np.uint8)
    mask[230:250] = 255
    assert has_one_seam(mask)
    assert fit_is_right(np.array([[0, 253], [500, 240.0]]), mask)
    assert not fit_is_right(np.array([[0, 256], [639, 256.0]]), mask)
    assert not fit_is_right(np.array([[0, 240], [400, 240.0]]), mask)
    mask[250:, 300:320] = 255
    assert not has_one_seam(mask)


def test_projection_worked_by_hand(robot):
    centre, left = on_flat_wall(np.array([[319.5, 239.5], [-0.5, 239.5]]), (640, 480), robot)
    pitch = math.radians(65)
    assert centre == pytest.approx([0.125 + 0.13 / math.tan(pitch), 0])
    assert left[1] == pytest.approx(0.13 / math.sin(pitch) * math.tan(math.radians(33)))


def test_a_shell_falls_away_ahead_on_a_girth_seam(robot):
    lens, top = ideal_camera_info(robot.camera, (640, 480)), np.array([[319.5, 0]])
    flat, shell = (
        WallProjector(robot, diameter)(top, lens, Pose(0j, 0))[0].real for diameter in (0, 4)
    )
    drop = shell**2 / 4 - 0.08**2 / 4.06  # of the wall, less that of the wheels
    assert shell - flat == pytest.approx(drop * (flat - 0.125) / 0.13, abs=0.001)
