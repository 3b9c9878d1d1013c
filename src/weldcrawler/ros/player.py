"""Shows a replay in ROS, at the pace at which it was recorded.

It cannot drive a robot, on whatever domain it is started: it publishes only what a viewer needs,
never a command, and all of it under /replay.
"""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from weldcrawler import messages
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import MotionEstimate, RunState
from weldcrawler.messages.topics import TOPICS, Delivery
from weldcrawler.replay.session import Replay
from weldcrawler.replay.settings import Options, run_folder
from weldcrawler.replay.summary import describe
from weldcrawler.ros.common import blank, message_class, qos
from weldcrawler.ros.viewing import REPLAY

SHOWN = (
    "camera/image_raw", "camera/camera_info", "seam/centerline", "seam/mask", "seam/path", "odom",
    "/tf", "adhesion", "indications", "map/fix", "map/seams", "run/state",
)  # fmt: skip
DEFAULTS = {"bag": "", "model": "", "params": "", "camera": "", "rate": 1.0, "wait": False}
PERIOD = 0.01  # s


class PlayerNode(Node):
    """Publishes what a replay gives, under /replay."""

    def __init__(self, **options: Any) -> None:
        super().__init__("player", **options)
        fixed = ParameterDescriptor(read_only=True, dynamic_typing=True)
        given = {n: self.declare_parameter(n, value, fixed).value for n, value in DEFAULTS.items()}
        if not given["bag"]:
            raise InputError("bag", "name a run folder or a bag with -p bag:=PATH")
        if not (isinstance(given["rate"], int | float) and 0.01 <= given["rate"] <= 1000):
            raise InputError("rate", "must be a number from 0.01 to 1000")
        files = {name: Path(str(given[name])) for name in ("model", "params") if given[name]}
        topics = {"camera/image_raw": given["camera"]} if given["camera"] else {}
        chosen = Options(files.get("params"), files.get("model"), topics=topics)
        self._replay = Replay(Path(str(given["bag"])), chosen)
        self._replay.listeners.append(self._show)
        self._steps = self._replay.steps()
        self._due = 0.0
        self._rate = given["rate"]
        self._waiting = given["wait"]
        self._began = time.monotonic()
        self._outlets = {
            topic: self.create_publisher(
                message_class(TOPICS[topic].message),
                f"{REPLAY}/{topic.lstrip('/')}",
                qos(topic, True),
            )
            for topic in SHOWN
        }
        self.create_timer(PERIOD, self._play, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def destroy_node(self) -> None:
        self._replay.close()
        super().destroy_node()

    def _play(self) -> None:
        now = time.monotonic()
        if self._waiting:
            self._waiting = not self._outlets["seam/centerline"].get_subscription_count()
            self._began = now
            return
        while self._due <= (now - self._began) * self._rate and time.monotonic() < now + 0.1:
            due = next(self._steps, None)
            if due is None:
                self._finish()
            self._due = due

    def _finish(self) -> NoReturn:
        result = self._replay.result()
        self.get_logger().info(describe(result))
        for note in result["notes"]:
            self.get_logger().warning(note)
        raise ExternalShutdownException

    def _show(self, topic: str, signal: Any, now: float) -> None:
        if topic not in self._outlets or (topic == "/tf" and isinstance(signal, MotionEstimate)):
            return
        if isinstance(signal, RunState):  # so that the recorded findings are found
            signal = replace(signal, run=str(run_folder(self._replay.bag) or ""))
        for name in (topic, "/tf") if topic == "odom" else (topic,):
            outlet = self._outlets[name]
            if TOPICS[name].delivery is Delivery.LATCHED or outlet.get_subscription_count():
                outlet.publish(messages.write(name, signal, blank))
