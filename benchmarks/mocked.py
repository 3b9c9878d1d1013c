"""`crawler bringup --mock` as a user meets it: real processes, and a ROS node to talk to them."""

from __future__ import annotations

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

from weldcrawler.hardware.mock.bench import WATCHDOG, open_bench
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


class Operator:
    """A node that spins in a thread of its own."""

    def __init__(self, domain: int, namespace: str = "") -> None:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("operator", context=self._context, namespace=namespace)
        self.heard: dict[str, Any] = {}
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
        keep = handler or (lambda message: self.heard.update({topic: message}))
        return self.node.create_subscription(message_class(kind), topic, keep, qos(topic, False))

    def until(
        self, done: Callable[[], Any], meanwhile: Callable[[], Any] = bool, seconds: float = 60
    ) -> Any:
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
        request = Trigger.Request() if data is None else SetBool.Request(data=data)
        return self._ask(
            lambda: self.client(name, Trigger if data is None else SetBool).call_async(request)
        )

    def _ask(self, send: Callable[[], Any]) -> Any:
        """A reply can be lost while DDS is still matching, so the request may be repeated."""
        for _ in range(5):
            future, deadline = send(), time.monotonic() + 4
            self.until(lambda f=future, d=deadline: f.done() or time.monotonic() > d)  # type: ignore[misc]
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
        """The future of the run's result."""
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
        """As teleop_twist_keyboard does with stamped:=true."""
        message, stamp = blank(TWIST), time.time() + ahead
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(int(stamp * 1e9), 10**9)
        linear, message.twist.angular.z = message.twist.linear, float(turn)
        linear.x, linear.y = float(forward), float(left)
        self._cmd_vel.publish(message)


class Mocked(Operator):
    def __init__(self, *options: str, namespace: str = "", program: Sequence[str] = ()) -> None:
        self.domain, self._folder = claim_domain(None), tempfile.TemporaryDirectory()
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

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        super().close()
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(30)
        self.output = self.log.read_text()
        self._folder.cleanup()

    def nodes(self) -> dict[str, psutil.Process]:
        commands = ((child, child.cmdline()) for child in self.process.children(recursive=True))
        return {
            words[words.index("node") + 1]: child for child, words in commands if "node" in words
        }

    def set_clock_back(self, seconds: int = 60) -> None:
        with Path(self._folder.name, "set_back").open("r+b") as file:
            file.write(bytes([seconds]))

    def speed(self) -> float:
        """Of the fastest wheel, in rad/s."""
        return float(max(map(abs, self.bench.speeds)))

    def time_to_brake(self, cause: Callable[[], Any]) -> float:
        """Until every wheel is below a tenth of its speed, or the watchdog circuit has braked."""
        start, slow = time.monotonic(), self.speed() / 10
        cause()
        while self.speed() > slow and time.monotonic() < start + 5:
            if time.monotonic() > (tripped := self.bench.heartbeat + WATCHDOG):
                return float(min(self.bench.shorted or tripped, tripped) - start)
            time.sleep(0.001)
        return time.monotonic() - start
