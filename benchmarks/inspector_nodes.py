"""Measures the inspector nodes' delay, their effect on tracking, and a failing network link.

`link` needs root and iproute2, for two network namespaces that it makes and removes.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from crawler.msg import Inspection
from crawler.srv import Inspect
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CompressedImage

from weldcrawler.core import media
from weldcrawler.inspection import open_inspector
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack.wiring import STAGES

SETS = {"surface": "surface-defects", "xray": "xray"}
CRAWLER = [sys.executable, "-m", "weldcrawler"]
ROBOT = f"crawler-robot-{os.getpid()}"
OFFICE = f"crawler-office-{os.getpid()}"


class Client:
    """A ROS node that sends real images to the inspectors."""

    def __init__(self, data: Path) -> None:
        rclpy.init()
        self.node = rclpy.create_node("user")
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.files = {
            kind: media.files_in(data / name / "images/val")[::4] for kind, name in SETS.items()
        }
        self.clients = {kind: self.node.create_client(Inspect, f"inspect/{kind}") for kind in SETS}

    def until(self, done: Callable[[], Any], seconds: float = 60) -> bool:
        """Spins until `done`, and says whether that happened in time."""
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self.executor.spin_once(0.05)
        return bool(done())

    def keep_busy(self, kind: str) -> None:
        """Sends one request after another, for as long as the inspector answers."""
        request = Inspect.Request(file=CompressedImage(data=self.files[kind][0].read_bytes()))

        def ask(_answer: Any = None) -> None:
            self.clients[kind].call_async(request).add_done_callback(ask)

        # An inspector of an earlier run still looks ready for a while, so wait for an answer.
        assert any(self.until(self.clients[kind].call_async(request).done, 1) for _ in range(60))
        for _ in range(3):
            ask()


@contextlib.contextmanager
def inspectors(*ros_args: str, prefix: tuple[str, ...] = ()) -> Iterator[list[psutil.Popen]]:
    """Runs the surface and X-ray nodes."""
    commands = ([*prefix, *CRAWLER, "node", kind, "--ros-args", *ros_args] for kind in SETS)
    processes = [psutil.Popen(command) for command in commands]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _drive(client: Client, case: str, seed: int, folder: str) -> str:
    """Follows a seam in Gazebo in real time, beside the inspectors of this case."""
    words = ["--realtime", "--world", "s_curve", "--seed", str(seed), "--out", folder, "--json"]
    words += ["--domain", os.environ["ROS_DOMAIN_ID"]]
    with contextlib.ExitStack() as stack:
        processes = []
        frames = []
        if case != "without":
            processes = stack.enter_context(inspectors("-r", "xray/image_raw:=camera/image_raw"))
            for kind in SETS:
                client.keep_busy(kind)
        received = client.node.create_subscription(
            Inspection, "indications", lambda m: frames.append(m.header.stamp.sec > 0), 100
        )
        sim = subprocess.Popen([*CRAWLER, "sim", *words], stdout=subprocess.PIPE)
        if case == "one killed":
            client.until(lambda: sum(frames) > 150 or sim.poll() is not None)
            assert sim.poll() is None, "the run ended before an inspector was killed"
            processes[0].kill()
        client.until(lambda: sim.poll() is not None, 300)
        client.node.destroy_subscription(received)
    result = json.loads(sim.communicate()[0])
    counts = f"{len(frames)} images inspected, {sum(frames)} from the camera"
    return (
        f"{result['outcome']} {result['lateral_error_mm']} x{result['real_time_factor']}, {counts}"
    )


def tracking(client: Client) -> None:
    for seed in range(2):
        for case in ("without", "flat out", "one killed"):
            with tempfile.TemporaryDirectory() as folder:
                print(f"seed {seed}, {case}: {_drive(client, case, seed, folder)}", flush=True)


def _through_topic(client: Client, kind: str, drop: Callable[[str], Any] | None = None) -> None:
    """Compares a node's results with the library's. `drop` takes the link down and up."""
    topic = next(name for name in STAGES[kind].inputs if name.endswith("/compressed"))
    local = open_inspector(kind)
    publisher = client.node.create_publisher(CompressedImage, topic, 1)
    received: list[Any] = []
    client.node.create_subscription(
        Inspection, "indications", lambda m: received.append(m) if m.kind == kind else None, 100
    )

    def answered(file: Path, seconds: float) -> bool:
        received.clear()
        publisher.publish(CompressedImage(data=file.read_bytes()))
        return client.until(lambda: received, seconds)

    def wait_for_answer() -> float:
        start = time.monotonic()
        assert any(answered(client.files[kind][0], 0.25) for _ in range(400))
        seconds = time.monotonic() - start
        client.until(lambda: False, 1)  # for answers that are still on their way
        return seconds

    def compare() -> str:
        same = 0
        times = []
        for file in client.files[kind]:
            start = time.perf_counter()
            assert answered(file, 10)
            middle = time.perf_counter()
            expected = local(file).indications
            times.append((middle - start, time.perf_counter() - middle))
            got = [
                (found.label, found.score, tuple(found.box)) for found in received[0].indications
            ]
            same += got == [(found.label, found.score, found.box) for found in expected]
        ros, call = np.median(times, axis=0) * 1000
        return f"{same} of {len(times)} the same; {ros:.1f} ms, against {call:.1f} ms in Python"

    wait_for_answer()
    print(f"{kind}: {compare()}", flush=True)
    if not drop:
        return
    for seconds in (3, 30):  # DDS forgets a peer after 20 s
        drop("down")
        assert not any(answered(client.files[kind][0], 0.5) for _ in range(2 * seconds))
        drop("up")
        print(f"  {seconds} s down, back after {wait_for_answer():.1f} s: {compare()}", flush=True)


def ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)


def link(data: Path) -> None:
    """Runs the inspectors across a veth pair, with shared memory switched off."""
    os.environ.update(FASTDDS_BUILTIN_TRANSPORTS="UDPv4", ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET")
    with contextlib.ExitStack() as stack:
        for space in (ROBOT, OFFICE):
            ip(f"netns add {space}")
            stack.callback(ip, f"netns delete {space}")
        ip(f"link add name wire netns {ROBOT} type veth peer name wire netns {OFFICE}")
        for number, space in enumerate((ROBOT, OFFICE), 1):
            ip(f"-n {space} address add 10.77.0.{number}/24 dev wire")
            ip(f"-n {space} link set lo up")
            ip(f"-n {space} link set wire up")
        time.sleep(2)  # DDS passes over an interface that has no carrier yet
        office = "ip", "netns", "exec", OFFICE
        with inspectors("-p", "inspection.compressed:=true", prefix=office):
            command = ["ip", "netns", "exec", ROBOT, sys.executable, __file__, "robot", str(data)]
            subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=("delay", "tracking", "link", "robot"), help="robot is link's"
    )
    parser.add_argument("data", type=Path, help="the folder that holds surface-defects and xray")
    args = parser.parse_args()
    if args.what == "robot":
        client = Client(args.data)
        for kind in SETS:
            _through_topic(client, kind, lambda state: ip(f"link set wire {state}"))
        return
    # `crawler sim` claims its domain itself.
    domain = 59 if args.what == "tracking" else claim_domain(None)
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if args.what == "link":
        link(args.data)
    elif args.what == "tracking":
        tracking(Client(args.data))
    else:
        with inspectors("-p", "inspection.compressed:=true"):
            client = Client(args.data)
            for kind in SETS:
                _through_topic(client, kind)


if __name__ == "__main__":
    main()
