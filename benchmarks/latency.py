"""From a frame's capture to `cmd_vel_safe` through ROS, and the perception node's memory.

This process is the robot's hardware, following an endless straight seam at 30 frames a second.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from crawler.action import FollowSeam
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import SetBool

from mocked import AREA, Mocked
from weldcrawler import messages
from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.geometry import Twist
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import Frame
from weldcrawler.core.threads import ONE_BLAS_THREAD
from weldcrawler.messages.topics import TOPICS
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.ros.common import blank, message_class, qos
from weldcrawler.ros.stage import StageNode
from weldcrawler.settings.robot import WHEEL_JOINTS, load_robot
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack.wiring import STAGES

FRAME_RATE = 30  # Hz
FRAME_SIZE = 640, 480
SENSOR_PERIOD = 0.02  # s
PARAMETERS = (
    "site.u_min:=-99 site.u_max:=99 site.v_min:=-99 site.v_max:=999 odometry.use_imu:=false"
)


class Hardware(Node):
    """Publishes the sensors' topics, and times each command from its frame's capture."""

    def __init__(self, frames: list[ImageBGR]) -> None:
        super().__init__("hardware", enable_rosout=False)
        robot = load_robot()
        self.frames = itertools.cycle(frames)
        self.kinematics = MecanumKinematics(robot.wheels)
        self.twist = Twist()
        self.angles = np.zeros(4)
        self.camera_info = blank("sensor_msgs/msg/CameraInfo")
        self.camera_info.width, self.camera_info.height = FRAME_SIZE
        self.camera_info.k = ideal_camera_info(robot.camera, FRAME_SIZE).matrix.ravel()
        self.topic_publishers = {
            topic: self.create_publisher(
                message_class(TOPICS[topic].message), topic, qos(topic, True)
            )
            for topic in ("camera/image_raw", "camera/camera_info", "joint_states", "adhesion/pull")
        }
        kind = message_class("geometry_msgs/msg/TwistStamped")
        self.create_subscription(kind, "cmd_vel_safe", self.on_command, qos("cmd_vel_safe", False))
        self.create_timer(1 / FRAME_RATE, self.publish_frame)
        self.create_timer(SENSOR_PERIOD, self.publish_sensors)
        self.delays: list[float] = []
        self.captured = 0

    def send(self, topic: str, message: Any, stamp: Any) -> None:
        message.header.stamp = stamp
        self.topic_publishers[topic].publish(message)

    def publish_sensors(self) -> None:
        self.angles += self.kinematics.wheel_speeds(Twist(self.twist.linear.real)) * SENSOR_PERIOD
        joints = blank("sensor_msgs/msg/JointState")
        joints.name = WHEEL_JOINTS
        joints.position = self.angles.tolist()
        self.send("joint_states", joints, self.get_clock().now().to_msg())
        pull = blank("geometry_msgs/msg/WrenchStamped")
        pull.wrench.force.z = random.gauss(-366, 1)
        self.send("adhesion/pull", pull, self.get_clock().now().to_msg())

    def publish_frame(self) -> None:
        frame = next(self.frames)
        stamp = self.get_clock().now().to_msg()
        if self.delays:  # frames count once the robot drives
            self.captured += 1
        image = messages.write("camera/image_raw", Frame(0, frame), blank)
        self.send("camera/image_raw", image, stamp)
        self.send("camera/camera_info", self.camera_info, stamp)

    def on_command(self, message: Any, info: dict[str, int]) -> None:
        command = messages.read("cmd_vel_safe", message)
        self.twist = command.twist
        if command.twist.linear:
            self.delays.append(info["source_timestamp"] / 1e9 - command.stamp)


def topic_camera_latency(frames: list[ImageBGR], seconds: float) -> str:
    """Measures the latency with frames that arrive on a topic."""
    words = [word for setting in PARAMETERS.split() for word in ("-p", setting)]
    processes = [
        subprocess.Popen([sys.executable, "-m", "weldcrawler", "node", name, "--ros-args", *words])
        for name in ("pilot", "adhesion", "gate")
    ]
    hardware = Hardware(frames)
    executor = SingleThreadedExecutor()
    executor.add_node(hardware)

    def spin(seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            executor.spin_once(0.1)

    try:
        arm = hardware.create_client(SetBool, "arm")
        follow = ActionClient(hardware, FollowSeam, "follow_seam")
        spin(5)
        arm.call_async(SetBool.Request(data=True))
        spin(1)
        follow.send_goal_async(FollowSeam.Goal())
        spin(seconds)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
        hardware.destroy_node()
    median, p99 = np.percentile(hardware.delays, [50, 99]) * 1000
    answered = f"{len(hardware.delays) - 1} of {hardware.captured} frames"
    return f"median {median:.2f} ms, p99 {p99:.2f} ms, {answered}"


def own_camera_latency(seconds: float) -> str:
    """Measures the latency of `crawler bringup --mock`, the mock camera's rendering included."""
    delays: dict[float, float] = {}

    def on_command(message: Any, info: dict[str, int]) -> None:
        command = messages.read("cmd_vel_safe", message)
        delays.setdefault(command.stamp, info["source_timestamp"] / 1e9 - command.stamp)

    with Mocked(AREA) as robot:
        robot.arm()
        robot.follow()
        robot.until(lambda: robot.speed() > 6)
        kind = message_class(TOPICS["cmd_vel_safe"].message)
        robot.node.create_subscription(kind, "cmd_vel_safe", on_command, qos("cmd_vel_safe", False))
        time.sleep(seconds)
        median, p99 = np.percentile(list(delays.values()), [50, 99]) * 1000
    return f"median {median:.2f} ms, p99 {p99:.2f} ms"


def print_memory(frames: list[ImageBGR], count: int) -> None:
    """Prints the perception node's resident memory as it works through `count` frames."""
    node = StageNode("perception")
    for topic in STAGES["perception"].outputs:  # so that everything is published
        node.create_subscription(
            message_class(TOPICS[topic].message), topic, lambda _: None, qos(topic, False)
        )
    for number, frame in zip(range(1, count + 1), itertools.cycle(frames)):
        node.feed("camera/image_raw", Frame(time.time(), frame))
        if number in (count // 100, count // 2, count):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(f"after {number} frames: {pages * os.sysconf('SC_PAGESIZE') / 1e6:.1f} MB")


def main() -> None:
    if not ONE_BLAS_THREAD.items() <= os.environ.items():  # as `crawler` does, before NumPy loads
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ONE_BLAS_THREAD)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="of one straight seam, across the picture")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--memory", type=int, metavar="FRAMES", help="measure this instead")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    picture = cv2.resize(cv2.transpose(media.read_image(args.photo)), FRAME_SIZE)
    frames = [picture ^ rng.integers(0, 2, picture.shape, np.uint8) for _ in range(4)]
    os.environ.update(
        ROS_DOMAIN_ID=str(claim_domain(None)), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST"
    )
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(resource("config/fastdds.xml"))
    rclpy.init()
    if args.memory:
        print_memory(frames, args.memory)
        return
    print("bring-up with its own camera:", own_camera_latency(args.seconds))
    print("camera on a topic:", topic_camera_latency(frames, args.seconds))
    detector = SeamDetector()
    for label, pause in (("back to back", 0), (f"at {FRAME_RATE} Hz", 1 / FRAME_RATE)):
        times = []
        for frame in frames * 40:
            time.sleep(pause)
            start = time.perf_counter()
            detector(frame)
            times.append(time.perf_counter() - start)
        print(f"library call, {label}: median {np.median(times) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
