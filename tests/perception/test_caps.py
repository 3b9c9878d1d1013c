"""Wide and multi-pass caps: the line follows the middle of the whole cap."""

import numpy as np
import pytest

from rig import Watched
from weldcrawler.datasets.seam_caps import side_by_side
from weldcrawler.mission.goal import Goal
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import find_cap_chords, join_passes
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.world import World

PIXELS = np.arange(128) + 1j * np.arange(96)[:, None]
MIDDLE = 63.5 + 47.5j


def across(places, degrees=0):
    return ((places - MIDDLE) * np.exp(-1j * np.radians(degrees))).imag


def logits(inside):
    """From the distance in pixels by which each pixel is inside a bead."""
    return np.clip(2 * inside, -8, 8).astype(np.float32)


def passes(offsets, width, degrees=0):
    return logits(width / 2 - np.abs(across(PIXELS, degrees)[..., None] - offsets).min(-1))


def chords_of(field):
    return find_cap_chords(join_passes(field), field)


@pytest.mark.parametrize("degrees", [0, 20, 45, 97])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_valleys_do_not_split_a_cap(count, degrees):
    offsets = 11 * (np.arange(count) - (count - 1) / 2)
    fit = fit_centerline(chords_of(passes(offsets, 8, degrees)))
    assert np.abs(across(fit.points, degrees)).max() < 1
    assert fit.width == pytest.approx(11 * count - 3, abs=1)


def test_a_hole_in_the_outline_does_not_bend_the_line():
    hole = np.abs((PIXELS.real - 70) / 6 + 1j * (PIXELS.imag - 54)) - 5
    fit = fit_centerline(chords_of(np.minimum(passes([0], 36), logits(hole))))
    assert np.abs(across(fit.points)).max() < 0.3


@pytest.mark.parametrize("width", [70, 88])
def test_a_cap_that_nearly_fills_the_frame_is_found(width):
    fit = fit_centerline(chords_of(passes([0], width)))
    assert np.abs(across(fit.points)).max() < 0.3
    assert fit.width == pytest.approx(width, abs=1)


def test_beads_a_width_apart_stay_two_seams():
    chords = chords_of(passes([-10, 10], 10))
    assert set(across(chords.middle).round()) == {-10, 10}
    assert chords.width == pytest.approx(10, abs=0.6)


def test_the_detector_joins_the_passes_that_its_network_outlines(monkeypatch):
    detector = SeamDetector()
    monkeypatch.setattr(type(detector.network), "__call__", lambda *_: [passes([-6, 6], 9)])
    seam = detector(np.zeros((480, 640, 3), np.uint8))
    assert seam.centerline[:, 1] == pytest.approx(np.full(25, 239.5), abs=1)
    assert seam.chords[..., 1].mean(1) == pytest.approx(239.5, abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_beads_laid_side_by_side_are_labelled_as_one_cap(seed):
    photo = np.zeros((96, 128, 4), np.uint8)
    photo[np.abs(across(PIXELS, 25)) < 4] = 200, 200, 200, 255
    cap = side_by_side(photo, np.random.default_rng(seed))[:, 44:84]
    labelled = cap[..., 3] > 127
    assert (np.diff(labelled, axis=0).sum(0) == 2).all()
    assert labelled.sum(0).min() > 12
    assert (labelled == (cap[..., 0] > 20)).mean() > 0.93


def test_no_cap_is_made_from_crossing_beads():
    photo = np.zeros((96, 128, 4), np.uint8)
    photo[44:52] = photo[:, 60:68] = 255
    assert side_by_side(photo, np.random.default_rng(0)) is None


@pytest.mark.parametrize("surface", ["bare", "rusty", "painted"])
def test_the_robot_follows_the_middle_of_a_three_pass_cap(surface):
    world = World(
        wall={"shape": "flat", "width": 1.6, "height": 1.6},
        surface=surface,
        seams=[{"points": [[0.8, 0.2], [0.8, 1.0]], "width": 0.036, "passes": 3}],
        start={"u": 0.812, "v": 0.3, "heading_deg": 85},  # over an outer pass
    )
    site = {f"site.{name}": value for name, value in world.site_parameters().items()}
    rig = Watched(world, load_parameters(changes=site))
    rig.until(lambda: rig.now > 0.6)
    rig.runner.call("arm", True, now=rig.now)
    assert rig.runner.start("follow_seam", Goal(), rig.now).success
    assert rig.finish().outcome == "completed"
    trail = np.array(rig.trail)
    assert trail[-1].imag == pytest.approx(1.0, abs=0.03)
    assert np.abs(trail[trail.imag > 0.5].real - 0.8).max() < 0.002
