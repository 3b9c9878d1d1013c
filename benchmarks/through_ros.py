"""Times a real ROS node, sending each input when the one before has been answered."""

from __future__ import annotations

import array
import itertools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from crawler.srv import Inspect
from rclpy.executors import SingleThreadedExecutor

from weldcrawler import messages
from weldcrawler.core import media
from weldcrawler.core.signals import Frame
from weldcrawler.ros.common import advertise, blank, subscribe
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack import processes


def _frames(node: Any, folder: Path, answers: list[Any]) -> Callable[[], Any]:
    """Gives a function that publishes the next camera frame. Centrelines are the answers."""
    images = (Frame(0, media.read_image(file)) for file in media.files_in(folder))
    frames = itertools.cycle([messages.write("camera/image_raw", f, blank) for f in images])
    publisher = advertise(node, "camera/image_raw")
    subscribe(node, "seam/centerline", answers.append)
    return lambda: publisher.publish(next(frames))


def _requests(node: Any, kind: str, folder: Path, answers: list[Any]) -> Callable[[], Any]:
    """Gives a function that sends the next file to the inspector's service."""
    client = node.create_client(Inspect, f"inspect/{kind}")
    requests = []
    for file in media.files_in(folder):
        request = Inspect.Request()
        request.file.data = array.array("B", file.read_bytes())
        requests.append(request)

    def answered(future: Any) -> None:
        assert future.result().success, future.result().inspection.reason
        answers.append(future)

    turns = itertools.cycle(requests)
    return lambda: client.call_async(next(turns)).add_done_callback(answered)


def time_node(
    kind: str, folder: Path, count: int, cpu: bool, parameters: dict[str, Any]
) -> list[tuple[float, float]]:
    """Seconds and the node's peak in MB, for `count` inputs and then for ten times as many."""
    os.environ.update(processes.node_environment(), ROS_DOMAIN_ID=str(claim_domain(None)))
    command = processes.RosNode.ours("perception" if kind == "track" else kind, **parameters)
    process = processes.start(command.command(), dict(os.environ))
    answers = list[Any]()
    rclpy.init()
    node = rclpy.create_node("benchmark")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if kind == "track":
        send = _frames(node, folder, answers)
    else:
        send = _requests(node, kind, folder, answers)

    def ask() -> None:
        """Sends an input each second until it is answered: DDS loses what precedes discovery."""
        answers.clear()
        for _ in range(60):
            send()
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline:
                executor.spin_once(0.1)
                if answers:
                    return
        raise TimeoutError(f"the {kind} node does not answer")

    def clock() -> float:
        if not cpu:
            return time.perf_counter()
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    try:
        ask()
        figures = []
        for scale in (1, 10):
            start = clock()
            for _ in range(count * scale):
                ask()
            peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            figures.append((clock() - start, int(peak) / 1000))
        return figures
    finally:
        processes.stop([process])
