"""Runs `crawler bringup --mock` in real processes, with a ROS node that operates it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil
import rclpy
from crawler.action import FollowSeam, Survey
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool, Trigger

from weldcrawler.hardware.mock.bench import WATCHDOG_TIMEOUT, open_bench
from weldcrawler.ros.common import blank, message_class, qos
from weldcrawler.sim.supervisor import claim_domain

CRAWLER = sys.executable, "-m", "weldcrawler"
TWIST = "geometry_msgs/msg/TwistStamped"
AREA = "--work-area=-50,50,-50,50"

# Loaded by each of the robot's processes, so that its clock can be set without the computer's.
SETTABLE_CLOCK = """
import mmap, os, time
with open(os.path.join(os.path.dirname(__file__), "set_back"), "rb") as file:
    back = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
time.time = lambda true=time.time: true() - back[0]
"""


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


class Operator:
    """A ROS node that operates a robot through its topics, services and actions."""

    def __init__(self, domain: int, namespace: str = "") -> None:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("operator", context=self._context, namespace=namespace)
        self.heard: dict[str, Any] = {}  # each topic's newest message
        self._clients: dict[str, Any] = {}
        self._follow = ActionClient(self.node, FollowSeam, "follow_seam")
        self._survey = ActionClient(self.node, Survey, "survey")
        self._cmd_vel = self.node.create_publisher(type(blank(TWIST)), "cmd_vel", 10)
        self.listen("gate/state", "crawler/msg/GateState")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._done = False
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self) -> None:
        while not self._done:
            self._executor.spin_once(0.1)

    def close(self) -> None:
        self._done = True
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    def listen(self, topic: str, kind: str, handler: Callable[[Any], None] | None = None) -> Any:
        """Subscribes to a topic. With no handler, its newest message is kept in `heard`."""
        keep = handler or (lambda message: self.heard.update({topic: message}))
        return self.node.create_subscription(message_class(kind), topic, keep, qos(topic, False))

    def until(
        self, done: Callable[[], Any], meanwhile: Callable[[], Any] = bool, seconds: float = 60
    ) -> Any:
        """Calls `meanwhile` until `done` gives a true value, and returns that value."""
        deadline = time.monotonic() + seconds
        while not (value := done()):
            if time.monotonic() > deadline:
                raise TimeoutError(str(self.heard.get("gate/state")))
            meanwhile()
            time.sleep(0.02)
        return value

    def client(self, name: str, kind: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.until(self._clients[name].service_is_ready)
        return self._clients[name]

    def call(self, name: str, data: bool | None = None) -> Any:
        """Calls a SetBool service with `data`, or a Trigger service if that is None."""
        request = Trigger.Request() if data is None else SetBool.Request(data=data)
        return self._ask(
            lambda: self.client(name, Trigger if data is None else SetBool).call_async(request)
        )

    def _ask(self, send: Callable[[], Any]) -> Any:
        """A reply can be lost while DDS is still matching, so the request may be repeated."""
        for _ in range(5):
            future = send()
            with contextlib.suppress(TimeoutError):
                self.until(future.done, seconds=4)
            if future.done():
                return future.result()
        raise TimeoutError("no reply")

    @property
    def gate(self) -> Any:
        return self.until(lambda: self.heard.get("gate/state"))

    def arm(self) -> None:
        self.call("reset")
        self.call("arm", True)
        self.until(lambda: self.gate.mode == "armed")

    def follow(self) -> Any:
        """Starts following the seam, and returns the future of the run's result."""
        return self._run(self._follow, FollowSeam.Goal())

    def survey(self, **goal: Any) -> Any:
        return self._run(self._survey, Survey.Goal(**goal))

    def _run(self, client: Any, request: Any) -> Any:
        self.until(lambda: client.server_is_ready() and not self.gate.hazard)

        def accepted() -> Any:
            goal = self._ask(lambda: client.send_goal_async(request))
            return goal if goal.accepted else None

        return self.until(accepted, seconds=20).get_result_async()

    def drive(self, forward: float, left: float = 0, turn: float = 0, ahead: float = 0) -> None:
        """Publishes one manual command, stamped `ahead` seconds in the future."""
        message = blank(TWIST)
        stamp = time.time() + ahead
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(int(stamp * 1e9), 10**9)
        message.twist.linear.x = float(forward)
        message.twist.linear.y = float(left)
        message.twist.angular.z = float(turn)
        self._cmd_vel.publish(message)


class Mocked(Operator):
    """A mock robot in a ROS domain and a home folder of its own. `bench` is its true state."""

    def __init__(self, *options: str, namespace: str = "", program: Sequence[str] = ()) -> None:
        self.domain = claim_domain(None)
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        self.log = folder / "log"
        env = os.environ | {
            "TMPDIR": str(folder),
            "XDG_CONFIG_HOME": str(folder),
            "HOME": str(folder),
        }
        env["ROS_DOMAIN_ID"] = str(self.domain)
        (folder / "sitecustomize.py").write_text(SETTABLE_CLOCK)
        (folder / "set_back").write_bytes(b"\0")
        env["PYTHONPATH"] = os.pathsep.join([str(folder), env.get("PYTHONPATH", "")])
        command = program or [*CRAWLER, "bringup", "--mock", f"--namespace={namespace}"]
        with self.log.open("wb") as log:
            self.process = psutil.Popen(
                [*command, *options], env=env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        super().__init__(self.domain, namespace)
        try:
            self.until(lambda: self.heard or self.process.poll() is not None)
            self.bench = open_bench(next(folder.glob("crawler-*/bench")))
            self.until(lambda: self.bench.heartbeat)
        except Exception as error:
            error.add_note(self.log.read_text())
            self.close()
            raise

    def __enter__(self) -> Mocked:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if error:
            error.add_note(self.output)

    def close(self) -> None:
        super().close()
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(30)
        self.output = self.log.read_text()
        self._folder.cleanup()

    def nodes(self) -> dict[str, psutil.Process]:
        """The robot's processes, by node name."""
        commands = ((child, child.cmdline()) for child in self.process.children(recursive=True))
        return {
            words[words.index("node") + 1]: child for child, words in commands if "node" in words
        }

    def set_clock_back(self, seconds: int = 60) -> None:
        with Path(self._folder.name, "set_back").open("r+b") as file:
            file.write(bytes([seconds]))

    def speed(self) -> float:
        """The fastest wheel's speed in rad/s."""
        return float(max(map(abs, self.bench.speeds)))

    def time_to_brake(self, cause: Callable[[], Any]) -> float:
        """Seconds from `cause` until the wheels slow to a tenth, or the watchdog circuit brakes."""
        start = time.monotonic()
        slow = self.speed() / 10
        cause()
        while self.speed() > slow and time.monotonic() < start + 5:
            tripped = self.bench.heartbeat + WATCHDOG_TIMEOUT
            if time.monotonic() > tripped:
                return float(min(self.bench.shorted or tripped, tripped) - start)
            time.sleep(0.001)
        return time.monotonic() - start
