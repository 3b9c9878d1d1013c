import math
from xml.etree import ElementTree

import numpy as np
import pytest

from weldcrawler.hardware.description import urdf
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim import scoring
from weldcrawler.sim.meshes import MeshWriter
from weldcrawler.sim.robot_sdf import robot_sdf
from weldcrawler.sim.truth import GroundTruth
from weldcrawler.sim.world import Conditions, World, find_world, load_world


def test_urdf_and_sdf_are_the_same_robot(robot):
    described = ElementTree.fromstring(urdf(robot))
    simulated = robot_sdf(robot, 0, Conditions(), None)
    assert sum(float(m.get("value")) for m in described.iter("mass")) == pytest.approx(1.70)
    assert sum(float(m.text) for m in simulated.iter("mass")) == pytest.approx(1.70)
    for joint in simulated.findall("joint"):
        origin = described.find(f"joint[@name='{joint.get('name')}']/origin").get("xyz")
        assert simulated.find(f"link[@name='{joint.findtext('child')}']/pose").text.startswith(
            origin
        )
    assert [limit.text for limit in simulated.iter("effort")] == ["1.5"] * 4


def test_the_pull_follows_the_image_method(robot):
    """Forces on the paper's array over ideal steel, scaled to the paper's 366 N."""
    for gap, force in ((0.004, 1100), (0.008, 569), (0.011, 379), (0.015, 234)):
        assert robot.magnets.pull_at(gap) == pytest.approx(force * 366.12 / 379, rel=0.02)


def test_a_weak_patch_recovers_over_its_edge_and_wraps_round_the_shell():
    world = load_world(find_world("weak"))
    shares = [world.strength(1 + 4 * math.pi + 1j * v) for v in (1.2, 1.5, 1.575, 1.7, 2.9)]
    assert shares == pytest.approx([0, 0, 0.5, 1, 0], abs=1e-9)


def test_a_bead_has_its_width_height_ripple_and_gap(tmp_path):
    seam = {
        "points": [[1, 0.3], [1, 0.9]],
        "gaps": [[0.2, 0.25]],
        "defects": [{"s": 0.1, "kind": "porosity", "size": 0.004}],
    }
    world = World(
        wall={"shape": "flat", "width": 2, "height": 2},
        seams=[seam],
        start={"u": 1, "v": 1, "heading_deg": 0},
    )
    _, *meshes, _ = (
        mesh for mesh in MeshWriter(world, tmp_path, tmp_path, 0).meshes() if mesh.texture
    )
    rows = [
        row.split()[1:]
        for mesh in meshes
        for row in mesh.file.read_text().splitlines()
        if row[:2] == "v "
    ]
    out, u, v = np.array(rows, float).T
    crest = out[(u == 1) & (v > 0.6) & (v < 0.8)]
    assert np.ptp(u) == pytest.approx(0.014)
    assert crest.mean() == pytest.approx(0.003, abs=0.0003)
    assert np.ptp(crest) > 0.0002
    assert not ((v > 0.501) & (v < 0.549)).any()


def drive(places):
    return GroundTruth(np.arange(len(places)) * 0.02, places, np.zeros(len(places)))


def test_scores_count_from_the_first_fifth_of_a_metre():
    v = np.arange(0.4, 2.4, 0.004)
    figures = scoring.tracking_figures(
        load_world(find_world("vertical")), drive(np.where(v < 0.55, 1.004, 1.002) + 1j * v)
    )
    assert figures["lateral_error_mm"] == pytest.approx({"rms": 2, "max": 2})
    assert figures["mean_speed_m_s"] == pytest.approx(0.2, abs=0.002)


@pytest.mark.parametrize(
    ("name", "start", "stop", "why"),
    [
        ("vertical", 1 + 0.4j, 1 + 2.38j, ""),
        ("vertical", 1 + 0.4j, 1 + 2.3j, "100 mm from the nearest end"),
        ("vertical", 1 + 0.4j, 1.1 + 2.4j, "100 mm from the seam"),
        ("obstacles", 1 + 0.4j, 1 + 0.85j, "from the nearest end"),  # a short gap is no end
        ("girth", 0.5 + 1.4j, 2.99 + 1.4j, ""),
        ("girth", 0.5 + 1.4j, 2.5 + 1.4j, "of a 12.57 m lap"),
        ("girth", 0.5 + 1.4j, 13.1 + 1.4j, ""),
    ],
)
def test_ground_truth_checks_a_claim_of_completed(name, start, stop, why):
    world = load_world(find_world(name))
    parameters = load_parameters(
        changes={f"site.{k}": v for k, v in world.site_parameters().items()}
    )
    truth = drive(np.linspace(start, stop, 300))
    verdict = scoring.why_incomplete(world, parameters.site, parameters.odometry, truth)
    assert why in verdict
    assert bool(verdict) == bool(why)
