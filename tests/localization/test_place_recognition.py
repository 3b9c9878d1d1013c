"""Place recognition on generated steel. PLACE_DRAWS=50 tries more places than CI does."""

import cmath
import math
import os
import random
from pathlib import Path

import pytest

from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import PanTiltState
from weldcrawler.localization.place_recognition import CameraView, find_shift, rectify
from weldcrawler.sim.camera_effects import CameraEffects
from weldcrawler.sim.loopback.camera import CameraRenderer
from weldcrawler.sim.loopback.canvas import WallCanvas
from weldcrawler.sim.world import World

DRAWS = int(os.environ.get("PLACE_DRAWS", "3"))


def result(work):
    while True:
        try:
            next(work)
        except StopIteration as done:
            return done.value


@pytest.mark.parametrize("surface", ["bare", "rusty", "painted"])
def test_a_view_is_found_near_where_it_was_taken_and_nowhere_else(robot, surface):
    world = World(
        wall={"shape": "flat", "width": 2, "height": 12},
        surface=surface,
        seams=[{"points": [[1, 0], [1, 12]]}],
        start={"u": 1, "v": 1, "heading_deg": 90},
    )
    camera = CameraRenderer(robot, world, WallCanvas(world, Path(), 0))
    optics = CameraEffects(robot.camera, world.conditions, {}, 0)

    def patch(place, believed):
        image = optics(camera(Pose(place, math.pi / 2)), 0, Twist())
        return rectify(
            CameraView(image, camera.camera_info, PanTiltState(0), Pose(believed, math.pi / 2)),
            robot,
            0,
        )

    draw = random.Random(surface)
    for _ in range(DRAWS):
        place = 1 + 1j * draw.uniform(1, 9)
        recorded = patch(place, place)
        near = cmath.rect(draw.uniform(0, 0.08), draw.uniform(0, math.tau))
        shift = result(find_shift(recorded, patch(place + near, place)))
        assert shift == pytest.approx(near, abs=0.003)
        along_the_seam = place + 1j * draw.uniform(0.2, 2)
        assert result(find_shift(recorded, patch(along_the_seam, place))) is None
