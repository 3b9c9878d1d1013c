"""The recorder as its own process, fed over DDS."""

import signal
import subprocess
import sys
import time

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

from drives import Defect
from weldcrawler import messages
from weldcrawler.core.signals import GateState, PullReading
from weldcrawler.core.states import Mode
from weldcrawler.messages.topics import ROBOT_TOPICS
from weldcrawler.record.bag import read_signals
from weldcrawler.record.store import RunRecord
from weldcrawler.ros.common import advertise, blank, message_class, subscribe
from weldcrawler.sim.supervisor import claim_domain

pytestmark = pytest.mark.system


class Robot:
    """Takes the place of a drive's recorder, and publishes what that would get."""

    def __init__(self, context, frames):
        self.node = rclpy.create_node("robot", namespace="r1", context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.frames, self.states = frames, []
        self.outlets = {t: advertise(self.node, t) for t in ROBOT_TOPICS if t != "record/state"}
        self.clock = advertise(self.node, "/clock", message_class("rosgraph_msgs/msg/Clock"))
        subscribe(self.node, "record/state", self.states.append)

    def publish(self, topic, signal, now):
        (tick := blank("rosgraph_msgs/msg/Clock")).clock.sec = int(now)
        tick.clock.nanosec = round(now % 1 * 1e9)
        self.clock.publish(tick)
        topic = self.frames if topic == "camera/image_raw" else topic
        self.outlets[topic].publish(messages.write(topic, signal, blank))
        if topic == "indications":
            self.until(lambda: self.states[-1].inspected == signal.stamp)

    def deliver_delayed(self, now):
        pass

    def until(self, done):
        deadline = time.monotonic() + 60
        while not done():
            assert time.monotonic() < deadline
            self.executor.spin_once(0.02)

    def listened(self):
        return {topic for topic, outlet in self.outlets.items() if outlet.get_subscription_count()}

    def close(self, now):
        pass


@pytest.mark.parametrize(
    ("camera", "frames", "simulated"),
    [("topic", "camera/image_raw", True), ("usb", "camera/image_raw/compressed", False)],
)
def test_it_listens_only_during_a_run_and_records_it(drive, monkeypatch, camera, frames, simulated):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(claim_domain(None)))
    (context := rclpy.Context()).init()
    settings = f"camera.kind:={camera}", "record.room:=0.0", f"use_sim_time:={simulated}"
    words = ["--ros-args", "-r", "__ns:=/r1", *(word for s in settings for word in ("-p", s))]
    node = subprocess.Popen([sys.executable, "-m", "weldcrawler", "node", "recorder", *words])
    robot = Robot(context, frames)
    try:
        run = drive([Defect(1 + 0.3j)], "unused")
        run.close()
        run.recorder, run.folder = robot, run.folder.with_name("run")
        run.send("gate/state", GateState(0.5, Mode.ARMED, ""))
        robot.until(lambda: robot.states and robot.listened())
        assert robot.listened() == {"run/state"}
        robot.until(lambda: run.announce("waiting") or robot.states[-1].run)
        robot.until(lambda: len(robot.listened()) == len(ROBOT_TOPICS) - 3)
        assert frames in robot.listened()
        time.sleep(0.3)  # a subscriber matches a little after its publisher does
        run.introduce()
        run.send("adhesion/pull", PullReading(run.now, 300))
        run.go(1, 1 + 0.3j).announce("ended", "completed")
        with RunRecord(run.folder) as store:
            robot.until(lambda: store.sessions()[0]["outcome"])
        node.send_signal(signal.SIGINT)
        assert node.wait(30) == 0
    finally:
        node.kill()
        node.wait()
        robot.node.destroy_node()
        context.shutdown()
    with RunRecord(run.folder) as store:
        (finding,) = store.findings()
        assert (finding.weld, finding.distance) == ("V1", pytest.approx(0.3, abs=0.001))
        assert [fault for (fault,) in store.rows("SELECT fault FROM looks")] == [""] * 7
    bag = [*read_signals(run.folder / "bag")]
    assert {"gate/state", "adhesion/pull"} <= {topic for topic, *_ in bag}
    delays = [now - each.stamp for topic, each, now in bag if topic == "odom"]
    assert (max(map(abs, delays)) <= 0.25) == simulated
