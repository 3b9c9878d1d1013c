import cmath
from pathlib import Path

import numpy as np
import pytest

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import Frame, MotionEstimate, SeamView
from weldcrawler.localization.visual_odometry import VisualOdometry
from weldcrawler.sim.camera_effects import CameraEffects
from weldcrawler.sim.loopback.camera import CameraRenderer
from weldcrawler.sim.loopback.canvas import WallCanvas
from weldcrawler.sim.world import World


def drive(robot, heading, slip, pitch=0.0, spoil=lambda image: image, surface="bare", seed=0):
    """A metre by the wheels. Gives the last that the stage said."""
    world = World(
        wall={"shape": "cylinder", "diameter": 4, "height": 3},
        conditions={"pitch_error_deg": pitch, "noise": 3},
        surface=surface,
        start={"u": 1, "v": 1, "heading_deg": 0},
    )
    camera, stage = (
        CameraRenderer(robot, world, WallCanvas(world, Path(), seed)),
        VisualOdometry(robot, 4),
    )
    optics, said = CameraEffects(robot.camera, world.conditions, {}, 0), []
    stage.on_camera_info(camera.camera_info, 0)
    for t in np.linspace(0, 1, 33):
        place = 1 + 1j + cmath.rect(t, heading)
        image = spoil(optics(camera(Pose(place + slip * t, heading)), t, Twist()))
        view = SeamView(
            t, camera.camera_info.size, False, 0, False, np.zeros((0, 2)), np.zeros((0, 2, 2))
        )
        said += [*stage.on_view(view, t), *stage.on_frame(Frame(t, image), t)]
        said += stage.on_motion(MotionEstimate(t, Pose(place, heading), Twist()), t)
    return said[-1]


@pytest.mark.parametrize(("heading", "pitch"), [(0, 1.0), (np.pi / 2, -1.0)])
def test_slip_is_measured_though_the_camera_is_tilted(robot, heading, pitch):
    said = drive(robot, heading, -0.03j, pitch)
    assert said.offset == pytest.approx(-0.03j, abs=0.003)
    assert said.checked > 0.95


@pytest.mark.parametrize("seed", [3, 7])
def test_slip_is_measured_on_smooth_paint_in_dim_light(robot, seed):
    rng = np.random.default_rng(0)

    def dim(image):
        return (0.6 * image + rng.normal(0, 4.5, image.shape)).clip(0).astype(np.uint8)

    said = drive(robot, np.pi / 2, -0.025j, 0, dim, "painted", seed)
    assert said.offset == pytest.approx(-0.025j, abs=0.008)
    assert said.checked > 0.8


def test_a_blank_view_checks_nothing(robot):
    rng = np.random.default_rng(0)
    said = drive(robot, 0, -0.03j, spoil=lambda image: rng.integers(90, 99, image.shape, np.uint8))
    assert said.checked < 0.05


def test_a_camera_at_odds_with_the_wheels_across_gravity_is_not_trusted(robot):
    assert drive(robot, 0, 0.06).checked < 0.5
