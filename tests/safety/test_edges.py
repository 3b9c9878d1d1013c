"""Sharp edges and tight shells, with no physics engine. tests/sim has the same in Gazebo."""

import cmath
import math

import numpy as np
import pytest

from edges import AREA, MOTIONS, STEP, Crawler, dead_patch, trial
from rig import Watched
from weldcrawler.core.geometry import Twist
from weldcrawler.mission.goal import Goal
from weldcrawler.safety.assessment import assess
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.world import World


@pytest.mark.parametrize("seed", range(15))
def test_no_way_of_driving_into_dead_steel_breaks_the_grip(seed):
    result = trial(seed)
    assert result.least_margin > 1, result.label
    assert result.stopped, result.label


@pytest.mark.parametrize("sensor", ["hx711", "hall"])
@pytest.mark.parametrize("wanted", [0.25j, -0.25j, 0.24 + 0.06j])
@pytest.mark.parametrize("heading", [45, 180])
def test_an_edge_along_its_side_does_not_break_the_grip(sensor, wanted, heading):
    robot = Crawler(load_parameters(changes=AREA | {"grip.kind": sensor}), math.radians(heading))
    inward = cmath.rect(math.copysign(1, wanted.imag), math.radians(heading + 90))
    robot.world = dead_patch(robot.pose.place + 20.1 * inward, 20, 0)
    robot.drive(Twist(wanted), 5)
    assert robot.hazard == "low_adhesion"
    assert robot.least_margin > 1


def test_without_the_monitor_the_same_trial_falls():
    assert trial(0, **{"adhesion.monitor": False}).least_margin < 1


def test_only_motion_that_takes_all_modules_over_an_edge_at_once_is_slowed():
    speeds = {}
    for name in ("ahead", "back", "strafing"):
        robot = Crawler(load_parameters(changes=AREA), math.pi / 2)
        robot.drive(MOTIONS[name], 0.5)
        speeds[name] = abs(robot.twist.linear)
    assert speeds["ahead"] == speeds["back"] == pytest.approx(0.25)
    assert 0.15 < speeds["strafing"] < 0.21


@pytest.mark.parametrize("diameter", [0, 2])
@pytest.mark.parametrize("heading", [0, 45, 90])
def test_a_bead_is_not_taken_for_dead_steel(diameter, heading):
    parameters = load_parameters(changes=AREA | {"site.diameter": diameter})
    robot = Crawler(parameters, math.radians(heading))
    start = robot.pose.place
    for _ in range(round(2.5 / STEP)):
        axles = abs(robot.pose.place - start) - np.array([0.1, 0.26])
        robot.lift = tuple(0.004 * np.maximum(1 - (axles / 0.02) ** 2, 0))
        robot.step(Twist(0.2))
        assert robot.hazard != "low_adhesion"
    assert abs(robot.pose.place - start) > 0.42


@pytest.mark.parametrize(
    ("wall", "verdict", "outcome", "words"),
    [
        ({"diameter": 2}, "holds", "completed", ""),
        ({"diameter": 1.5}, "stalls", "fault", "the magnets pull 689 N on this wall"),
        ({"diameter": 1}, "scrapes", "fault", "the magnets clear this wall by 0.0 mm"),
        ({"diameter": 4, "coating": 0.007}, "marginal", "low_adhesion", "too little in hand"),
    ],
)
def test_a_run_gives_the_same_answer_as_the_assessment(wall, verdict, outcome, words):
    world = World(
        wall={"shape": "cylinder", "height": 1.2} | wall,
        seams=[{"points": [[1, 0.3], [1, 0.7]]}],
        start={"u": 1, "v": 0.32, "heading_deg": 90},
    )
    parameters = load_parameters(
        changes={f"site.{k}": v for k, v in world.site_parameters().items()}
    )
    rig = Watched(world, parameters)
    rig.until(lambda: rig.now > 0.2)
    rig.runner.call("arm", True, now=rig.now)
    assert rig.runner.start("follow_seam", Goal(), rig.now).success
    ending, assessment = rig.finish(), assess(rig.robot, parameters)
    assert (assessment.verdict, ending.outcome) == (verdict, outcome)
    if verdict != "holds":
        assert words in ending.reason == assessment.cause
        assert rig.pose.place == 1 + 0.32j
