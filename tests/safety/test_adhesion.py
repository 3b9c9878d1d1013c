import cmath
import itertools
import math

import cv2
import magpylib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from weldcrawler.core.signals import Gravity, PullReading
from weldcrawler.hardware.adhesion_sensors import PULL_EXPONENTS
from weldcrawler.safety.adhesion_monitor import AdhesionMonitor
from weldcrawler.safety.magnets import MagnetFootprint, Plate, array_pull
from weldcrawler.safety.stability import OVERTURNING, SLIDING, StabilityConditions
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.settings.robot import WHEELS, load_robot

ROBOT, UP = load_robot(), math.pi / 2
FOOTPRINT = MagnetFootprint(ROBOT)
HOLDING = StabilityConditions(ROBOT, FOOTPRINT.places)
SOUND = FOOTPRINT.sound_pulls(Plate(0.01), 0)


def magnet_and_image(gap, block=False):
    """Ideal steel acts as a mirror image of the magnet."""
    kind = magpylib.magnet.Cuboid if block else magpylib.magnet.Cylinder
    size = (0.06, 0.04, 0.01) if block else (0.06, 0.005)
    heights = gap + size[-1] / 2, -gap - size[-1] / 2
    return [kind(dimension=size, polarization=(0, 0, 1.455), position=(0, 0, z)) for z in heights]


def image_pull(gap, block=False):
    magnet, image = magnet_and_image(gap, block)
    return -magpylib.getFT(image, magnet, meshing=400)[0][2]


@pytest.mark.parametrize("gap", [0.004, 0.008, 0.011, 0.015])
def test_the_pull_against_magpylib(gap):
    reference = 8 * image_pull(gap) + 2 * image_pull(gap, block=True)
    assert 0.92 < ROBOT.magnets.pull_at(gap) / reference < 1
    if gap > 0.004:  # the paper's one harmonic misses the near field
        assert array_pull(ROBOT.magnets, gap) == pytest.approx(reference, rel=0.25)


def test_a_hall_sensor_under_a_magnet_errs_on_the_safe_side():
    def field(gap):
        return magnet_and_image(gap)[1].getB((0, 0, gap))[2]

    for gap in (0.013, 0.015, 0.02):
        read = (field(gap) / field(0.011)) ** PULL_EXPONENTS["hall"]
        assert 0.7 < read / (image_pull(gap) / image_pull(0.011)) < 1


def test_thin_plate_coating_and_a_concave_wall_cost_pull():
    def pull(*plate):
        return FOOTPRINT.sound_pulls(Plate(*plate), 0).sum()

    assert pull(0.05) == pull(0.01) == pytest.approx(366.12)
    assert pull(0.002) < pull(0.004) < pull(0.01)
    assert pull(0.01, 0.004) == pytest.approx(ROBOT.magnets.pull_at(0.015))
    assert pull(0.01, 0, -1) < pull(0.01) < pull(0.01, 0, 1)


def test_the_conditions_match_values_worked_by_hand():
    weight = 3.66 * 9.81
    up = HOLDING.loads(1.96, UP)
    assert HOLDING.margin(SOUND, up, SLIDING) == pytest.approx(0.8 * 366.12 / math.sqrt(2) / weight)
    assert HOLDING.margin(SOUND, up, OVERTURNING) == pytest.approx(183.06 * 0.16 / (weight * 0.046))
    # Along a diagonal, only the two wheels whose rollers point that way hold it.
    assert HOLDING.margin(SOUND, HOLDING.loads(1.96, UP / 2), SLIDING) == pytest.approx(
        0.8 * 183 / weight, rel=0.06
    )


def beside_an_edge(direction, distance):
    """The cells' pulls, with dead steel from that distance on in that direction."""
    return SOUND * ((FOOTPRINT.places / cmath.rect(1, direction)).real < distance)


@given(st.floats(-4, 4), st.floats(-4, 4), st.floats(-0.05, 0.12))
def test_sliding_agrees_with_a_linear_program(heading, direction, distance):
    slack = HOLDING.weights @ beside_an_edge(direction, distance) - HOLDING.loads(1.96, heading)
    up, (x, y) = cmath.rect(3.66 * 9.81, UP - heading), np.array(list(WHEELS.values())).T
    if slack[OVERTURNING].min() > 0 and abs(slack.min()) > 1e-3:
        along = np.array([np.ones(4), -x * y]) / math.sqrt(2)
        moment = x * 0.08 * along[1] - y * 0.09 * along[0]
        bounds = [(-0.8 * normal, 0.8 * normal) for normal in slack[OVERTURNING]]
        found = linprog(
            np.zeros(4), A_eq=[*along, moment], b_eq=[up.real, up.imag, 0], bounds=bounds
        )
        assert found.success == (slack.min() > 0)


@pytest.mark.parametrize("heading", np.radians([0, 45, 90, 200, 270]))
def test_the_needed_pull_is_the_most_that_any_edge_leaves_of_a_failing_grip(heading):
    loads = HOLDING.worst_loads(1.96, heading, 2)
    edges = itertools.product(np.radians(range(0, 360, 5)), np.linspace(-0.02, 0.06, 41))
    grips = (beside_an_edge(*edge) for edge in edges)
    most = max(pulls.sum() for pulls in grips if HOLDING.margin(pulls, loads) < 1)
    assert 0.97 < most / HOLDING.needed_pull(SOUND, loads) <= 1


def test_modules_with_no_size_get_their_share_of_the_magnets_area(tmp_path):
    modules = "[{x: 0.085, share: 0.3}, {x: 0.0, share: 0.4}, {x: -0.085, share: 0.3}]"
    (file := tmp_path / "robot.yaml").write_text(f"magnets: {{modules: {modules}}}")
    lengths, widths = np.array(load_robot(file).module_sizes).T
    assert lengths @ widths == pytest.approx(8 * math.pi * 0.03**2 + 2 * 0.06 * 0.04)


def test_a_parameter_file_that_sets_the_edge_still_opens(tmp_path):
    (file := tmp_path / "parameters.yaml").write_text("adhesion: {edge: 0.15, stop_margin: 1.3}")
    assert load_parameters(file) == load_parameters(changes={"adhesion.stop_margin": 1.3})


def test_the_monitor_and_the_follower_go_by_the_gates_acceleration():
    gentle, brisk = (load_parameters(changes={"gate.acceleration": a}) for a in (0.5, 5))
    assert (gentle.follower.acceleration, brisk.follower.acceleration) == (0.5, 1)
    needed = [
        next(AdhesionMonitor(ROBOT, p).on_pull(PullReading(0, 366), 0)).needed
        for p in (gentle, brisk)
    ]
    assert needed[0] + 20 < needed[1]


def watch(readings, down=None):
    monitor, results = AdhesionMonitor(ROBOT, load_parameters()), []
    for step, newtons in enumerate(readings):
        if down is not None:
            list(monitor.on_gravity(Gravity(step * 0.02, down), 0))
        results += monitor.on_pull(PullReading(step * 0.02, newtons), 0)
    return results


@pytest.mark.parametrize("spike", [0, -1, 1e6, math.nan])
def test_one_spike_is_ignored(spike):
    results = watch([366, 365, 367, spike, 364, 368, 366])
    assert all(result.valid and 360 < result.pull < 370 for result in results)


@pytest.mark.parametrize("readings", [[366.0] * 6, [366, 5000, 5001], [366, math.nan, math.inf]])
def test_frozen_or_impossible_readings_are_not_believed(readings):
    assert not watch(readings)[-1].valid


def test_the_margin_follows_the_heading_and_has_a_trend():
    up, sideways, unknown = (watch([366], down)[0].margin for down in (-9.81 + 0j, -9.81j, None))
    assert up > sideways >= unknown > 1.65
    last = watch(366 - 2.0 * np.arange(60))[-1]
    assert last.trend == pytest.approx(-100 / last.needed, rel=0.02)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ([], "holds"),
        (["--coating=6"], "marginal"),
        (["--thickness=2"], "falls"),
        (["--diameter=1.5"], "stalls"),
        (["--diameter=1.5", "--inside"], "scrapes"),
    ],
)
def test_the_command(crawler, tmp_path, options, verdict):
    status, (result,), _ = crawler("adhesion", *options)
    assert (result["verdict"], status) == (verdict, int(verdict != "holds"))
    assert cv2.imread(str(tmp_path / result["plot"])).std() > 10
