"""The whole bring-up on mock pins, as separate processes. Times here are loose: see benchmarks."""

import ipaddress
import math
import signal
import subprocess
import sys
import time

import pytest

from mocked import AREA, CRAWLER, Mocked
from weldcrawler import messages
from weldcrawler.core.area import Area
from weldcrawler.core.signals import WorkArea
from weldcrawler.core.states import BrakeCause
from weldcrawler.record.store import RunRecord
from weldcrawler.ros.common import advertise, blank, message_class
from weldcrawler.stack.wiring import NODES

pytestmark = pytest.mark.system

VIEWER = """
import os, signal, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("viewer")
node.create_subscription(Image, "/r1/camera/image_raw", lambda _: os.kill(0, signal.SIGSTOP), 10)
rclpy.spin(node)
"""


def under_way(robot):
    robot.arm()
    run = robot.follow()
    robot.until(lambda: robot.speed() > 5)
    return run


def diagnostics(robot):
    said = {}
    kind = "diagnostic_msgs/msg/DiagnosticArray"
    robot.listen("/diagnostics", kind, lambda m: said.update({s.name: s.message for s in m.status}))
    return said


@pytest.fixture(scope="module")
def robot():
    with Mocked(AREA, namespace="r1") as robot:
        yield robot
    assert robot.process.returncode == 0
    assert "Traceback" not in robot.output


def test_it_starts_disarmed_holding_and_deaf_to_the_network(robot):
    assert set(robot.nodes()) == {*NODES, "recorder", "surface"}
    for _ in range(20):
        robot.drive(0.2)
        time.sleep(0.02)
    assert robot.gate.mode == "disarmed"
    assert abs(robot.bench.v) < 0.005
    sockets = [c.laddr.ip for node in robot.nodes().values() for c in node.net_connections()]
    assert sockets
    assert all(ipaddress.ip_address(address).is_loopback for address in sockets)


def test_the_operator_moves_it_until_letting_go(robot):
    robot.arm()
    for wild in ({"forward": math.nan}, {"forward": 0.2, "ahead": 60}):
        for _ in range(10):
            robot.drive(**wild)
            time.sleep(0.02)
            assert robot.speed() < 1
    robot.until(lambda: robot.speed() > 7, lambda: robot.drive(1e9))
    robot.until(lambda: robot.speed() < 0.1)


def test_it_follows_until_the_estop_or_the_button(robot):
    run, start = under_way(robot), robot.bench.v
    robot.until(lambda: robot.bench.v > start + 0.3)
    assert abs(robot.bench.u) < 0.003
    robot.call("estop")
    robot.until(lambda: robot.bench.shorted and run.done())
    assert run.result().result.outcome == "estop"
    assert not robot.call("recover", True).success
    run, robot.bench.button = under_way(robot), True
    robot.until(run.done)
    assert not robot.call("reset").success
    robot.bench.button = False
    robot.until(lambda: robot.call("reset").success)


def test_a_stalled_viewer_does_not_slow_it(robot):
    under_way(robot)
    env = robot.nodes()["pilot"].environ()
    viewer = robot.process.__class__(
        [sys.executable, "-c", VIEWER], env=env, start_new_session=True
    )
    try:
        robot.until(lambda: viewer.status() == "stopped")
        start = robot.bench.v
        robot.until(lambda: robot.bench.v > start + 0.5, seconds=10)
    finally:
        viewer.kill()
        viewer.wait()


def test_a_low_battery_ends_the_run_and_recovery_brings_it_down(robot):
    run, robot.bench.volts = under_way(robot), 10
    assert robot.until(run.result).result.outcome == "low_battery"
    assert robot.call("recover", True).success
    top = robot.bench.v
    robot.until(lambda: robot.bench.v < top - 0.02, lambda: robot.drive(-0.2))
    assert "recovery: -0.050 m/s forward" in robot.log.read_text()
    robot.bench.volts = 12
    time.sleep(1)


def test_the_pan_tilt_shows_in_tf_and_it_still_follows(robot):
    links = {}
    robot.listen(
        "/tf",
        "tf2_msgs/msg/TFMessage",
        lambda m: links.update({t.child_frame_id: t for t in m.transforms}),
    )
    robot.arm()
    (aim := blank("sensor_msgs/msg/JointState")).name, aim.position = (
        ["pan_joint", "tilt_joint"],
        [0.3, 0.0],
    )
    outlet = robot.node.create_publisher(type(aim), "pan_tilt/command", 1)

    def left():
        whole = links.keys() == {"odom", "base_link", "camera_optical_frame"}
        return links["camera_optical_frame"].transform.translation.y if whole else math.nan

    robot.until(lambda: left() > 0.0037, lambda: outlet.publish(aim))
    time.sleep(0.5)
    start = robot.bench.v
    under_way(robot)
    robot.until(lambda: robot.bench.v > start + 0.5)
    assert abs(robot.bench.u) < 0.004
    robot.call("arm", False)


def test_an_unplugged_camera_ends_the_run_is_named_and_comes_back(robot):
    said, run = diagnostics(robot), under_way(robot)
    robot.bench.camera_unplugged = True
    assert robot.until(run.result).result.reason == "no camera frames"
    robot.until(lambda: "stopped sending" in said.get("r1/pilot: camera", ""))
    robot.bench.camera_unplugged = False
    robot.until(lambda: "the camera is back" in robot.log.read_text())
    assert not under_way(robot).done()
    robot.call("arm", False)


def test_a_clock_that_is_set_back_brakes_it_until_reset():
    with Mocked(AREA, "--no-surface") as robot:
        run = under_way(robot)
        assert robot.time_to_brake(robot.set_clock_back) < 1
        assert robot.until(run.result).result.reason == "the clock stepped back"
        robot.until(lambda: robot.gate.hazard == "clock")
        assert not under_way(robot).done()


def test_an_unstamped_twist_is_named_in_the_diagnostics(robot):
    said = diagnostics(robot)
    outlet = robot.node.create_publisher(
        message_class("geometry_msgs/msg/Twist"), "cmd_vel_auto", 1
    )
    robot.until(lambda: "operator sends geometry_msgs/msg/Twist" in said.get("r1/gate: inputs", ""))
    robot.node.destroy_publisher(outlet)
    robot.until(lambda: "margin" in said.get("r1/adhesion: adhesion", ""))


@pytest.mark.parametrize("name", NODES)
def test_a_frozen_and_then_dead_node_brakes_every_wheel(name):
    with Mocked(AREA, "--no-surface") as robot:
        node, said = robot.nodes()[name], diagnostics(robot)
        under_way(robot)
        assert robot.time_to_brake(lambda: node.send_signal(signal.SIGSTOP)) < 1
        node.kill()
        if name in ("gate", "drive"):
            assert robot.process.wait(30) == 1
        else:
            robot.until(lambda: "was killed" in robot.log.read_text())
            robot.until(lambda: "nothing on" in said.get("gate: inputs", ""))
            robot.call("recover", True)
            robot.until(lambda: robot.speed() > 1, lambda: robot.drive(-0.05))
    assert f"{name} was killed by SIGKILL" in robot.output


def test_the_papers_robot_with_none_of_our_additions_is_driven_by_hand(tmp_path):
    parts = "encoders", "imu", "grip", "battery", "servos", "camera"
    (file := tmp_path / "bare.yaml").write_text(
        "\n".join(f"{part}: {{kind: None}}" for part in parts)
    )
    with Mocked(AREA, f"--params={file}") as robot:
        robot.arm()
        robot.until(lambda: robot.bench.v > 0.05, lambda: robot.drive(0.2))
        assert robot.gate.hazard == "no_adhesion"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("motors: {heartbeat: 17}", "GPIO 17 is already used by encoders.front_left"),
        ("gate: {max_sped: 0.1}", "gate.max_sped: no such field"),
        ("", "run `crawler calibrate wheels`"),
    ],
)
def test_a_bad_configuration_starts_nothing(tmp_path, text, cause):
    (file := tmp_path / "p.yaml").write_text(text or "gate: {}")
    result = subprocess.run(
        [*CRAWLER, "bringup", f"--params={file}"], capture_output=True, text=True
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr


def test_a_survey_stands_without_its_recorder_and_resumes_after_a_restart(tmp_path):
    (file := tmp_path / "p.yaml").write_text(f"record: {{folder: {tmp_path}}}")
    options = "--work-area=-1,1,-0.02,1.6", f"--params={file}"
    with Mocked(*options) as robot:
        robot.arm()
        robot.survey()
        robot.until(lambda: robot.bench.v > 0.6)
        robot.nodes()["recorder"].kill()
        robot.until(lambda: robot.speed() < 0.1, seconds=3)
        assert robot.bench.v < 0.9
    [folder] = tmp_path.glob("2*")
    with Mocked(*options) as robot:  # whose robot is at the start again
        robot.arm()
        result = robot.until(robot.survey(resume=folder.name, lifted=True).result).result
        assert (result.outcome, result.run) == ("completed", str(folder))
        assert 1.35 < robot.bench.v < 1.6
    with RunRecord(folder) as store:
        assert (len(store.sessions()), len(store.seam_map().welds)) == (2, 1)
        assert store.value("SELECT min(resolution) FROM strips") < 0.00025  # from large frames


def test_with_no_area_it_crawls_and_a_saved_area_holds_at_once():
    with Mocked("--no-surface") as robot:
        robot.listen("gate/fence", "crawler/msg/FenceState")
        robot.arm()
        robot.until(lambda: robot.bench.v > 0.05, lambda: robot.drive(0.2))
        assert robot.speed() < 3  # rad/s; 0.2 m/s is over 6
        area = Area(-1, 1, -1, 0.4)
        message = messages.write("job/area", WorkArea(time.time(), area), blank)
        advertise(robot.node, "job/area").publish(message)
        robot.until(lambda: robot.gate.reason == BrakeCause.FENCE.text, lambda: robot.drive(0.2))
        assert 0.35 < robot.bench.v < 0.4
        fence = messages.read("gate/fence", robot.heard["gate/fence"])
        assert (fence.status, fence.area) == ("enforced", area)


def test_the_launch_file():
    pytest.importorskip("launch_ros")
    launch = ["ros2", "launch", "crawler", "bringup.launch.py"]
    with Mocked("mock:=true", "work_area:=-1,1,-1,0.3", "surface:=false", program=launch) as robot:
        assert robot.until(under_way(robot).result).result.outcome == "completed"
        assert set(robot.nodes()) == {*NODES, "recorder"}
    result = subprocess.run([*launch, "mok:=true"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "mok: no such argument" in result.stdout + result.stderr
