"""RViz's side of things, over DDS: the config, the markers and the player."""

import os
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
import rclpy
import yaml
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from visualization_msgs.msg import Marker

from drives import pore_in_view
from messages.samples import SAMPLES
from recorded_bags import BEND
from weldcrawler.core.resources import resource
from weldcrawler.messages.images import to_bgr
from weldcrawler.record.bag import read_signals
from weldcrawler.ros import markers, shapes
from weldcrawler.ros.common import message_class
from weldcrawler.ros.player import PlayerNode
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack.processes import node_environment
from weldcrawler.stack.runner import Runner

CONFIG = yaml.safe_load(resource("config/crawler.rviz").read_text())["Visualization Manager"]
# From plugins_description.xml of Jazzy's rviz_default_plugins.
TAKES = {
    "rviz_default_plugins/Image": "sensor_msgs/msg/Image",
    "rviz_default_plugins/MarkerArray": "visualization_msgs/msg/MarkerArray",
    "rviz_default_plugins/Path": "nav_msgs/msg/Path",
}


@pytest.fixture
def ros(monkeypatch):
    for name, value in node_environment().items():
        monkeypatch.setenv(name, value)
    rclpy.init(domain_id=claim_domain(None))
    yield (executor := SingleThreadedExecutor())
    for node in executor.get_nodes():
        node.destroy_node()
    rclpy.shutdown()


def until(executor, done):
    deadline = time.monotonic() + 60
    while not done():
        assert time.monotonic() < deadline
        executor.spin_once(0.02)


def run_with_a_pore(folder):
    """The bend, recorded again with an inspector that sees a pore on the bead in one frame."""
    changes = {"record": {"folder": str(folder), "room": 0}}
    recorder = Runner(load_parameters(BEND / "parameters.yaml", changes), ["recorder"])
    frames = 0
    for topic, signal, now in read_signals(BEND):
        recorder.publish(topic, signal, now)
        if topic == "seam/centerline" and (frames := frames + 1) == 12:
            for output in pore_in_view(signal.stamp):
                recorder.publish(*output, now)
    recorder.close(now)
    return folder / "run"


@pytest.mark.system
def test_a_replay_fills_every_display_of_the_config_and_commands_nothing(
    ros, tmp_path, monkeypatch
):
    monkeypatch.setattr(markers, "PERIOD", 0.05)
    given = {"bag": str(run_with_a_pore(tmp_path)), "wait": True}
    player = PlayerNode(parameter_overrides=[Parameter(n, value=v) for n, v in given.items()])
    drawer = markers.MarkersNode(namespace="replay")
    viewer, heard, displays = rclpy.create_node("rviz", namespace="replay"), {}, []
    for node in (player, drawer, viewer):
        ros.add_node(node)
    later = time.monotonic() + 0.3
    until(ros, lambda: time.monotonic() > later)
    assert [*drawer.subscriptions] == []  # nobody is looking
    for display in (display for display in CONFIG["Displays"] if "Topic" in display):
        topic = display["Topic"]
        policy = ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")]
        kind, profile = (
            message_class(TAKES[display["Class"]]),
            QoSProfile(depth=1, reliability=policy),
        )
        keep = heard.setdefault(display["Name"], []).append
        displays.append(viewer.create_subscription(kind, topic["Value"], keep, profile))
    links = []
    viewer.create_subscription(message_class("tf2_msgs/msg/TFMessage"), "tf", links.append, 1)
    with pytest.raises(ExternalShutdownException):
        until(ros, lambda: False)
    published = {publisher.topic_name for publisher in player.publishers}
    assert {t for t in published if not t.startswith("/replay/")} <= {"/parameter_events"}
    assert not [topic for topic in published if "cmd" in topic or "command" in topic]
    ros.remove_node(player)
    player.destroy_node()

    def named(display, name):
        return [marker for array in heard[display] for marker in array.markers if marker.ns == name]

    until(ros, lambda: named("Findings", "labels") and named("Seams", "welds"))
    frames = {(t.header.frame_id, t.child_frame_id) for tf in links for t in tf.transforms}
    assert (CONFIG["Global Options"]["Fixed Frame"], "base_link") in frames
    assert (np.abs(to_bgr(heard["Camera"][0]) - np.array([80, 255, 80])).max(2) < 9).sum() > 100
    assert heard["Path"][-1].header.frame_id == "odom"
    assert len(named("Robot", "wheels")) == 4 * len(heard["Robot"])
    assert any(caption.text[5].isdigit() for caption in named("Adhesion", "margin"))
    assert named("Adhesion", "trail")[-1].points[-1].y > 0.6
    assert named("Findings", "labels")[-1].text == "1 porosity"
    (pore,) = named("Findings", "unreviewed")[-1].points
    assert (pore.x, pore.y) == pytest.approx((0.7, 0.58), abs=0.05)
    assert all(abs(point.x - 0.72) < 0.03 for point in named("Seams", "welds")[-1].points)
    for array in (arrays[-1] for arrays in heard.values() if hasattr(arrays[-1], "markers")):
        assert array.markers[0].action == Marker.DELETEALL
        assert len({marker.id for marker in array.markers}) == len(array.markers)
    for display in displays:
        viewer.destroy_subscription(display)
    until(ros, lambda: not [*drawer.subscriptions])


def test_the_map_is_drawn_where_the_odometry_has_it():
    weld, skipped, junctions = shapes.seams(dict(SAMPLES)["map/seams"], 0.25 + 0.5j)
    assert (junctions.points[0].x, junctions.points[0].y) == (0.25, 0.5)
    assert weld.color != skipped.color


def test_the_grip_is_green_only_with_a_valid_margin_to_spare():
    reading = dict(SAMPLES)["adhesion"]
    readings = [replace(reading, margin=margin) for margin in (3, 1.3, 1.2, float("nan"))]
    colours = [
        shapes.grip_colour(r, 1.25) for r in (*readings, replace(reading, valid=False), None)
    ]
    assert colours == [shapes.GREEN, shapes.AMBER, *[shapes.RED] * 2, *[shapes.GREY] * 2]


@pytest.mark.system
def test_the_launch_files(tmp_path):
    pytest.importorskip("launch_ros")
    # A stand-in for RViz, which says how it was started.
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "rviz2").touch()
    (program := tmp_path / "lib/rviz2/rviz2").parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\necho "domain $ROS_DOMAIN_ID: $*"\n')
    program.chmod(0o755)
    env = os.environ | {"ROS_DOMAIN_ID": "7", "ROS_LOG_DIR": str(tmp_path / "log")}
    env["AMENT_PREFIX_PATH"] = f"{tmp_path}:{env['AMENT_PREFIX_PATH']}"

    def launch(*words):
        command = ["ros2", "launch", "crawler", *words]
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=200)
        return done.stdout + done.stderr

    bag = shutil.copytree(BEND, tmp_path / "a run")
    assert "the same as the recording" in launch("replay.launch.py", f"bag:={bag}", "rate:=5")
    said = launch("replay.launch.py", f"bag:={bag}", "rviz:=true")
    assert ("/tf:=/replay/tf" in said, "__ns:=/replay" in said) == (True, True)
    assert "domain 7:" not in said
    assert "no such file" in launch("replay.launch.py", "bag:=missing")
    said = launch("rviz.launch.py", "namespace:=r1")
    assert f"domain 7: -d {resource('config/crawler.rviz')}" in said
    assert "__ns:=/r1" in said
