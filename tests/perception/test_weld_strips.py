"""Weld strips are straight and to scale, and know where on the wall they lie."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core import media
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import Frame
from weldcrawler.core.weld_strip import PIXEL_SIZE, WeldStrip
from weldcrawler.messages import cdr
from weldcrawler.perception.bead_tracing import trace_beads
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.perception.frame_picker import FramePicker
from weldcrawler.perception.strip_cutter import StripCutter
from weldcrawler.sim.loopback.camera import CameraRenderer
from weldcrawler.sim.loopback.canvas import WallCanvas
from weldcrawler.sim.world import World

POSE = Pose(1 + 1j, 0.1)


def cut(robot, seams, diameter=4.0, size=(1280, 960)):
    wall = {"shape": "cylinder", "diameter": diameter, "height": 3}
    start = {"u": 1, "v": 1, "heading_deg": 0}
    world = World.model_validate({"wall": wall, "seams": seams, "start": start})
    image = CameraRenderer(robot.with_camera_pixels(size), world, WallCanvas(world, None, 1))(POSE)
    cutter = StripCutter(robot, diameter, partial(trace_beads, SeamDetector()))
    cutter.camera_info = ideal_camera_info(robot.camera, robot.camera.pixels)
    cutter.heading = POSE.heading
    return cutter(Frame(1, image))


@pytest.mark.parametrize("size", [(1280, 960), (3200, 2400)])
def test_a_curved_bead_comes_out_straight_with_its_pore_round_and_in_its_place(robot, size):
    arc = 1.1 + 1.4j + 0.4 * np.exp(1j * np.linspace(-1.6, -0.9, 30))
    seam = {"points": np.c_[arc.real, arc.imag].tolist()}
    seam["defects"] = [{"s": 0.09, "kind": "porosity", "size": 0.004}]
    frame = cut(robot, [seam], size=size)
    (strip,) = frame.strips
    assert frame.fault is None
    assert strip.resolution < 0.00025
    picture = media.decode_picture(strip.jpeg)
    assert picture.shape[1::-1] == pytest.approx(np.divide([strip.length, strip.width], PIXEL_SIZE))
    x, y, width, height = cv2.boundingRect((picture.max(2) < 30).view(np.uint8))
    assert [width * PIXEL_SIZE, height * PIXEL_SIZE] == pytest.approx([0.004] * 2, abs=0.0004)
    on_wall = strip.placed(POSE)
    middle = on_wall.places_at(strip.coordinates_of([x + width / 2, y + height / 2]))
    assert middle[0] == pytest.approx(1.1 + 1.4j + 0.4 * np.exp(-1.375j), abs=0.0005)
    assert np.abs(np.abs(on_wall.centerline - 1.1 - 1.4j) - 0.4).max() < 0.002


def test_each_bead_of_a_junction_gets_a_strip_and_bare_plate_none(robot):
    seams = [{"points": [[1, 1], [1.5, 1.02]]}, {"points": [[1.2, 0.7], [1.2, 1.3]]}]
    frame = cut(robot, seams)
    across = sorted(np.ptp(strip.placed(POSE).centerline.imag) for strip in frame.strips)
    assert (len(across), across[0] < 0.01, across[1] > 0.12) == (2, True, True)
    assert cut(robot, []).strips == []

    stored = cdr.decode("weld/strips", cdr.encode("weld/strips", frame))
    assert [strip.jpeg for strip in stored.strips] == [strip.jpeg for strip in frame.strips]
    assert stored.strips[1].centerline == pytest.approx(frame.strips[1].centerline, abs=1e-6)


@given(st.floats(0.08, 5), st.floats(-0.02, 0.17), st.floats(-0.025, 0.025), st.floats(0, 7))
def test_strip_coordinates_lead_to_a_place_and_back(radius, along, across, turn):
    line = radius * np.exp(1j * (turn + np.linspace(0, 0.15, 48) / radius))
    strip = WeldStrip(b"", line, 0.15, 0.05, 0.014, PIXEL_SIZE)
    coordinates = np.array([complex(along, across)])
    assert strip.locate(strip.places_at(coordinates)) == pytest.approx(coordinates, abs=0.001)


def test_frames_are_picked_by_how_far_the_view_moves():
    def picked(poses):
        picker = FramePicker()
        return sum(picker.pick(n / 30, pose) for n, pose in enumerate(poses))

    times = np.arange(90) / 30
    assert picked(Pose(0.2 * t + 0j, 0) for t in times) == 15
    assert picked(Pose(0j, t) for t in times) == 15
    assert picked(Pose(0j, 0) for _ in times) == 4
