"""Inputs sent to a real node one after another, each when the last is answered."""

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
    """Raw frames on the camera's topic, answered by centrelines."""
    images = (Frame(0, media.read_image(file)) for file in media.files_in(folder))
    frames = itertools.cycle([messages.write("camera/image_raw", f, blank) for f in images])
    outlet = advertise(node, "camera/image_raw")
    subscribe(node, "seam/centerline", answers.append)
    return lambda: outlet.publish(next(frames))


def _requests(node: Any, kind: str, folder: Path, answers: list[Any]) -> Callable[[], Any]:
    """Whole files to the inspector's service."""
    client, requests = node.create_client(Inspect, f"inspect/{kind}"), []
    for file in media.files_in(folder):
        requests.append(request := Inspect.Request())
        request.file.data = array.array("B", file.read_bytes())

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
    process, answers = processes.start(command.command(), dict(os.environ)), list[Any]()
    rclpy.init()
    (executor := SingleThreadedExecutor()).add_node(node := rclpy.create_node("benchmark"))
    send = (
        _frames(node, folder, answers)
        if kind == "track"
        else _requests(node, kind, folder, answers)
    )

    def ask() -> None:
        """Again each second, since DDS loses what is sent before both sides have met."""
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
