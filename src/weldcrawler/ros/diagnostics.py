"""A node's /diagnostics: the health of its stage and drivers, and which inputs are silent."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from weldcrawler.core.signals import Health
from weldcrawler.messages.topics import TOPICS
from weldcrawler.ros.common import advertise
from weldcrawler.settings.parameters import Parameters

PERIOD = 1.0  # s
SILENT = 2.0  # s without a message, after which an input is reported
LEVELS = {"ok": DiagnosticStatus.OK, "warn": DiagnosticStatus.WARN, "error": DiagnosticStatus.ERROR}


def _optional(parameters: Parameters) -> set[str]:
    """Inputs whose silence is no fault."""
    quiet = {"cmd_vel", "cmd_vel_auto", "pan_tilt/command", "pan_tilt/state", "drive/state"}
    quiet |= {"map/fix", "odom/slip", "record/state", "run/state"}
    quiet |= {"job/area", "run/area", "map/start", "map/placement", "map/seams"}
    if not parameters.odometry.use_imu:
        quiet |= {"imu", "gravity"}
    return quiet | ({"battery"} if parameters.battery.kind == "none" else set())


class Diagnostics:
    """Publishes each health check once a second."""

    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node = node
        self._optional = _optional(parameters)
        self._heard: dict[str, float] = {}
        self._checks: dict[str, Callable[[], Health]] = {"inputs": self._inputs}
        self._outlet = advertise(node, "/diagnostics", DiagnosticArray)
        node.create_timer(PERIOD, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def add(self, name: str, check: Callable[[], Health]) -> None:
        self._checks[name] = check

    def expect(self, topic: str) -> Callable[[], None]:
        """Gives what to call for each message on the topic."""
        self._heard[topic] = -math.inf
        return lambda: self._heard.update({topic: time.monotonic()})

    def _mistyped(self, topic: str) -> str:
        wanted = TOPICS[topic].message
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
        wrong = next((p for p in publishers if p.topic_type != wanted), None)
        return (
            f"{topic} is {wanted}, but {wrong.node_name} sends {wrong.topic_type}" if wrong else ""
        )

    def _inputs(self) -> Health:
        silent = [topic for topic, last in self._heard.items() if time.monotonic() - last > SILENT]
        mistake = next(filter(None, map(self._mistyped, silent)), None)
        if mistake:
            self._node.get_logger().error(mistake, throttle_duration_sec=10)
            return Health("error", mistake)
        missed = [topic for topic in silent if topic not in self._optional]
        if missed:
            return Health("warn", f"nothing on {', '.join(missed)}")
        return Health("ok", "all heard")

    def _publish(self) -> None:
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        node = self._node.get_fully_qualified_name().lstrip("/")
        for name, check in self._checks.items():
            level, text = check()
            report.status.append(
                DiagnosticStatus(
                    level=LEVELS[level], name=f"{node}: {name}", message=text, hardware_id="crawler"
                )
            )
        self._outlet.publish(report)
