"""Closed-loop runs of the real command: Gazebo, the nodes and DDS."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
import yaml

from adhesion import dead_steel, sound_steel
from mocked import Operator
from surveys import score
from walls import photo
from weldcrawler.messages import seconds
from weldcrawler.record.bag import read_signals
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.world import find_world, load_world

pytestmark = pytest.mark.gazebo

SHORT = find_world("vertical").read_text().replace("2.4]", "1.0]")
SHORT_GIRTH = find_world("girth").read_text().replace("u: [0.3, 3.0]", "u: [0.3, 1.8]")


class Sim:
    """One `crawler sim` command. `world` is a shipped world's name, or a world file's text."""

    def __init__(self, folder, world, *options):
        if "\n" in world:
            file = folder / "world.yaml"
            file.write_text(world)
            world = file
        self.out = folder / f"run {time.monotonic_ns()}"
        command = ["crawler", "sim", "--world", world, "--out", self.out, *options]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def processes(self):
        """Returns the command line of each of this run's processes, by process number."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"CRAWLER_RUN={self.out}".encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
        return found

    def under_way(self):
        while not (self.out / "logs/started").exists():
            assert self.process.poll() is None, self.process.stdout.read()
            time.sleep(0.05)
        return self

    def result(self):
        output = self.process.communicate(timeout=290)[0]
        result = json.loads((self.out / "result.json").read_text())
        assert self.process.returncode == (result["outcome"] != "completed"), output
        assert "Traceback" not in output
        assert self.processes() == {}
        return result

    def truth(self):
        return np.genfromtxt(self.out / "truth.csv", delimiter=",", names=True)


@pytest.mark.parametrize(
    "world", ["vertical", pytest.param(SHORT_GIRTH, id="girth"), "s_curve", "obstacles"]
)
def test_follows_the_seam(tmp_path, world):
    sim = Sim(tmp_path, world)
    result = sim.result()
    assert (result["outcome"], result["engine"], result["version"]) == ("completed", "gazebo", 1)
    assert result["mean_speed_m_s"] >= 0.18
    assert result["lateral_error_mm"]["rms"] <= 1
    assert result["lateral_error_mm"]["max"] <= 3
    truth = sim.truth()
    assert truth.dtype.names == ("t", "u", "v", "heading_deg", "gap")
    assert np.diff(truth["t"]).max() <= 0.05
    assert 0.007 < truth["gap"].min() <= truth["gap"].max() < 0.015
    video = cv2.VideoCapture(str(sim.out / "camera.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) > 100
    blue, green, red = cv2.split(video.read()[1].astype(int))
    assert ((green > blue + 80) & (green > red + 80)).sum() > 125  # the fitted line

    # Each wheel's velocity in joint_states, in rad/s, adds up to the angle that it turned.
    wheels = [state for _, state, _ in read_signals(sim.out / "bag", ["joint_states"])]
    turned = wheels[-1].angles - wheels[0].angles
    speeds = np.array([state.speeds for state in wheels])
    intervals = np.diff([state.stamp for state in wheels])
    assert turned.min() > 30
    assert intervals @ speeds[1:] == pytest.approx(turned, rel=0.02)


@pytest.mark.system
def test_two_runs_at_once_keep_apart_and_agree(tmp_path):
    cv2.imwrite(str(tmp_path / "strip.png"), photo(degrees=0)[0][120:360])
    world = SHORT.replace("id: V1", "photo: {file: strip.png, width: 0.1}")
    sims = [Sim(tmp_path, world, "--payload", "1.96", "--precision", "fp32") for _ in range(2)]
    assert [sim.result()["outcome"] for sim in sims] == ["completed"] * 2
    one, other = (sim.truth()[:150] for sim in sims)
    assert np.abs(one["u"] - other["u"]).max() < 1e-4


@pytest.mark.system
def test_realtime(tmp_path):
    assert Sim(tmp_path, SHORT, "--realtime").result()["outcome"] == "completed"


@pytest.mark.parametrize("robot", ["magnets: {pull: 10}", "wheels: {max_torque: 0.05}"])
def test_weak_magnets_or_motors_drop_the_robot(tmp_path, robot):
    (tmp_path / "robot.yaml").write_text(robot)
    assert (
        Sim(tmp_path, "vertical", "--robot", tmp_path / "robot.yaml").result()["outcome"] == "fell"
    )


def test_a_bare_wall_is_seam_lost_without_moving(tmp_path):
    result = Sim(tmp_path, SHORT.replace("[1.0,", "[3.0,")).result()
    assert (result["outcome"], result["reason"]) == ("seam_lost", "no seam in sight")
    assert result["distance_m"] < 0.002


@pytest.mark.parametrize("fault", ["camera_freeze", "camera_drop"])
def test_a_failed_camera_brakes_the_robot(tmp_path, fault):
    sim = Sim(tmp_path, "vertical", "--fault", f"{fault}@2")
    result = sim.result()
    truth = sim.truth()
    assert result["outcome"] == "fault"
    assert "camera" in result["reason"]
    assert truth["v"][-1] > 0.6
    assert np.ptp(truth["v"][truth["t"] >= 2.2]) < 0.001


@pytest.mark.parametrize("seed", [0, 15], ids=["up", "grazing"])
def test_backs_out_of_dead_steel_with_a_sharp_edge(tmp_path, seed):
    _, world, options = dead_steel(seed)
    sim = Sim(tmp_path, yaml.safe_dump(world), *options)
    assert sim.result()["outcome"] == "low_adhesion"
    last = sim.truth()[-1]
    assert load_world(sim.out / "world.yaml").strength(complex(last["u"], last["v"])) == 1


def test_with_the_monitor_off_it_falls(tmp_path):
    assert Sim(tmp_path, "weak", "--no-monitor").result()["outcome"] == "fell"


def test_beads_are_crossed_sideways_with_the_payload_and_a_large_camera(tmp_path):
    """Gazebo rounds the period of a camera at 30 Hz, which the lockstep must follow."""
    robot = tmp_path / "robot.yaml"
    robot.write_text("camera: {pixels: [640, 480], rate: 30}")
    _, world, options = sound_steel(7)
    sim = Sim(tmp_path, yaml.safe_dump(world), *options, "--robot", robot)
    assert sim.result()["outcome"] == "completed"


@pytest.mark.parametrize("fault", ["adhesion_freeze", "adhesion_drop"])
def test_a_failed_adhesion_sensor_brakes_the_robot(tmp_path, fault):
    sim = Sim(tmp_path, "vertical", "--fault", f"{fault}@2")
    result = sim.result()
    assert (result["outcome"], result["reason"]) == ("fault", "no working adhesion sensor")
    assert np.ptp(sim.truth()["v"][sim.truth()["t"] >= 2.3]) < 0.001


RIM = """
wall: {shape: flat, width: 0.8, height: 0.9}
seams: [{points: [[0.4, 0.0], [0.4, 0.9]]}]
work_area: {u: [0, 0.8], v: [0, 0.9]}
start: {u: 0.4, v: 0.3, heading_deg: 90}
"""


def test_a_seam_to_the_rim_ends_with_every_magnet_on_steel(tmp_path):
    sim = Sim(tmp_path, RIM)
    assert sim.result()["reason"] == "reached the edge of the work area"
    assert 0.7 < sim.truth()["v"].max() < 0.9 - 0.085 - 0.03


def drive_by_hand(sim, velocities, until):
    """Drives at each velocity in turn until the gate brakes for that reason, then ends the run."""
    gate = next(pid for pid, line in sim.processes().items() if "node gate" in line)
    operator = Operator(int(psutil.Process(gate).environ()["ROS_DOMAIN_ID"]))
    operator.listen("/clock", "rosgraph_msgs/msg/Clock")

    def clock():
        return seconds(operator.until(lambda: operator.heard.get("/clock")).clock)

    try:
        for velocity in velocities:

            def push(velocity=velocity):
                operator.drive(*velocity, ahead=clock() - time.time())

            operator.until(lambda: operator.gate.reason == "", push)
            operator.until(lambda: operator.gate.reason == until, push)
        settled = clock() + 0.5
        operator.until(lambda: clock() > settled, push)
    finally:
        operator.close()
        sim.process.send_signal(signal.SIGINT)


INSERT = """
wall: {shape: flat, width: 2, height: 2}
weak_patches: [{u: 1, v: 11, radius: 10, strength: 0, edge: 0.01}]
start: {u: 1, v: 0.75, heading_deg: 0}
"""


@pytest.mark.system
def test_strafing_by_hand_stops_at_a_sharp_edge_that_all_modules_meet_at_once(tmp_path):
    sim = Sim(tmp_path, INSERT, "--manual", "--payload=1.96").under_way()
    drive_by_hand(sim, [(0, 0.25)], until="the magnets are losing their grip")
    assert sim.result()["outcome"] == "interrupted"
    truth = sim.truth()
    assert 0.94 < truth["v"][-1] < 1
    assert truth["v"].max() - truth["v"][-1] < 0.002
    assert truth["gap"].max() < 0.012


@pytest.mark.system
def test_strafing_and_reversing_by_hand_stop_at_the_fence(tmp_path):
    sim = Sim(tmp_path, RIM, "--manual", "--payload=1.96").under_way()
    drive_by_hand(sim, [(0, 0.25), (-0.25, 0), (0, -0.25)], until="the edge of the work area")
    assert sim.result()["outcome"] == "interrupted"
    u = sim.truth()["u"]
    v = sim.truth()["v"]
    assert (u.min(), v.min(), u.max()) == pytest.approx((0.17, 0.17, 0.63), abs=0.02)


def test_timeout(tmp_path):
    assert Sim(tmp_path, "vertical", "--timeout", "1").result()["outcome"] == "timeout"


@pytest.mark.parametrize(("name", "mark"), [("gazebo", "--headless"), ("pilot", "node pilot")])
@pytest.mark.system
def test_a_death_ends_the_run_and_is_named(tmp_path, name, mark):
    sim = Sim(tmp_path, "vertical").under_way()
    os.kill(next(pid for pid, line in sim.processes().items() if mark in line), signal.SIGKILL)
    result = sim.result()
    assert result["outcome"] == "fault"
    assert result["reason"].startswith(f"{name} was killed")


@pytest.mark.system
def test_ctrl_c(tmp_path):
    sim = Sim(tmp_path, "vertical").under_way()
    assert len(sim.processes()) >= 6
    sim.process.send_signal(signal.SIGINT)
    assert sim.result()["outcome"] == "interrupted"


def test_even_a_killed_command_leaves_no_process(tmp_path):
    sim = Sim(tmp_path, "vertical").under_way()
    sim.process.kill()
    sim.process.communicate()
    deadline = time.monotonic() + 20
    while sim.processes() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert sim.processes() == {}


def test_the_launch_file(tmp_path):
    pytest.importorskip("launch_ros")
    (tmp_path / "w.yaml").write_text(SHORT)
    command = ["ros2", "launch", "crawler", "sim.launch.py", "world:=w.yaml", "out:=run"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=240)
    assert json.loads((tmp_path / "run/result.json").read_text())["outcome"] == "completed"


def test_surveys_a_wall_and_reports_what_it_saw(tmp_path):
    world = """
        wall: {shape: cylinder, diameter: 4.0, height: 1.05}
        seams:
          - {points: [[1.0, 0.37], [1.0, 0.8]], defects: [{s: 0.12, kind: porosity, size: 0.004}]}
          - {points: [[0.8, 0.6], [1.5, 0.6]]}
          - {points: [[1.3, 0.6], [1.3, 1.05]]}
        conditions: {slip: 0.003, pitch_error_deg: 1}
        start: {u: 1.01, v: 0.24, heading_deg: 85}
    """
    sim = Sim(tmp_path, world, "--survey")
    result = sim.result()
    assert (result["outcome"], result["survey"]["junctions"]) == ("completed", 2)
    figures = score(RunFolder(sim.out))
    assert figures["covered"] >= 0.98
    assert figures["claimed"] > 0.95
    assert (figures["overclaimed_mm"], figures["twice"], figures["out_of_tolerance"]) == (0, 0, 0)
    assert len(figures["m_and_error_mm"]) == 1
    junctions = json.loads((sim.out / "survey.json").read_text())["junctions"]
    assert sorted(j["kind"] for j in junctions if j["kind"] != "end") == ["cross", "tee"]
