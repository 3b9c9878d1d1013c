"""The operator's page as a node. It subscribes to a sensor only while a page shows it."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any

from action_msgs.srv import CancelGoal
from crawler.action import FollowSeam, Survey
from rclpy.action import ActionClient
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from weldcrawler import messages
from weldcrawler.console import access
from weldcrawler.console.orders import SERVICES
from weldcrawler.console.server import ConsoleServer
from weldcrawler.console.status import ALWAYS_SUBSCRIBED, STATE_TOPICS
from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Twist
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import Command, Frame, PanTiltState, Reply, WorkArea
from weldcrawler.messages.topics import JPEG_FRAMES, RAW_FRAMES
from weldcrawler.ros.common import (
    NODE_OPTIONS,
    advertise,
    blank,
    declare_parameters,
    log_unreadable,
    subscribe,
)

ACTIONS = {"follow_seam": FollowSeam, "survey": Survey}
OUTPUTS = "cmd_vel", "pan_tilt/command", "job/area"
TIMEOUT = 3.0  # s for an answer


class ConsoleNode(Node):
    """Connects the page's server to ROS. It is the server's `Link`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("console", **options, **NODE_OPTIONS)
        parameters = declare_parameters(self)
        raw = parameters.camera.kind == "topic"  # another node's camera may offer no JPEG
        self._video = "seam/centerline", RAW_FRAMES if raw else JPEG_FRAMES
        self._inputs: dict[str, Any] = {}
        self._outlets = {topic: advertise(self, topic) for topic in OUTPUTS}
        self._service_clients = {
            name: self.create_client(Trigger if data is None else SetBool, name)
            for name, data in dict(SERVICES.values(), estop=None).items()
        }
        self._actions = {name: ActionClient(self, kind, name) for name, kind in ACTIONS.items()}
        self._cancellers = [
            self.create_client(CancelGoal, f"{name}/_action/cancel_goal") for name in ACTIONS
        ]
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._wake = self.create_guard_condition(self._run_jobs)
        self._console = ConsoleServer(parameters, self)
        self.set_subscriptions(state=False, video=False)
        settings = parameters.console
        port = self._console.start()
        self.get_logger().info(
            f"the operator's page is at {access.page_url(settings, port)}; "
            f"its token is in {access.token_file(settings)}"
        )
        if sys.stderr.isatty():
            print(f"open {access.page_url_with_token(settings, port)}", file=sys.stderr)

    def destroy_node(self) -> None:
        self._console.close()
        super().destroy_node()

    def set_subscriptions(self, state: bool, video: bool) -> None:
        topics = [*(STATE_TOPICS if state else ALWAYS_SUBSCRIBED), *(self._video if video else ())]
        self._in_executor(partial(self._subscribe, topics))

    def drive(self, twist: Twist) -> None:
        self._publish("cmd_vel", Command(self._now(), twist))

    def set_pan_tilt(self, aim: PanTiltState) -> None:
        self._publish("pan_tilt/command", PanTiltState(self._now(), aim.pan, aim.tilt))

    def set_job_area(self, area: Area) -> None:
        self._publish("job/area", WorkArea(self._now(), area))

    async def call(self, service: str, data: bool | None = None) -> Reply:
        request = Trigger.Request() if data is None else SetBool.Request(data=data)
        answer = await _ask(self._service_clients[service], request)
        if not answer:
            return Reply(False, f"no answer from the robot's `{service}` service")
        return Reply(answer.success, answer.message)

    async def start(self, action: str, **goal: Any) -> Reply:
        client = self._actions[action]
        handle = None
        if client.server_is_ready():
            sending = self._in_executor(
                partial(client.send_goal_async, ACTIONS[action].Goal(**goal))
            )
            handle = await _result(await asyncio.wrap_future(sending))
        if handle is None:
            return Reply(False, f"no answer from the robot's `{action}` action")
        return Reply(handle.accepted, "the robot refused to start")

    async def cancel(self) -> Reply:
        """Cancel any run. A request that names no goal is for all of them."""
        asked = (_ask(client, CancelGoal.Request()) for client in self._cancellers)
        ended = any(answer and answer.goals_canceling for answer in await asyncio.gather(*asked))
        return Reply(ended, "no run could be ended")

    def _now(self) -> float:
        simulated = self.get_parameter("use_sim_time").value
        return self.get_clock().now().nanoseconds / 1e9 if simulated else time.time()

    def _publish(self, topic: str, signal: Any) -> None:
        if self.context.ok():
            self._outlets[topic].publish(messages.write(topic, signal, blank))

    def _in_executor(self, job: Callable[[], Any]) -> Future[Any]:
        """Run a job in the executor's thread, since rclpy's entities have no locks."""
        done = Future[Any]()
        self._jobs.put((job, done))
        if self.context.ok():
            self._wake.trigger()
        return done

    def _run_jobs(self) -> None:
        while not self._jobs.empty():
            job, done = self._jobs.get()
            if done.set_running_or_notify_cancel():
                done.set_result(job())

    def _subscribe(self, topics: list[str]) -> None:
        for topic in self._inputs.keys() - topics:
            self.destroy_subscription(self._inputs.pop(topic))
        for topic in topics:
            if topic not in self._inputs:
                self._inputs[topic] = subscribe(self, topic, partial(self._receive, topic))

    def _receive(self, topic: str, message: Any) -> None:
        try:
            signal = messages.read(topic, message)
        except ValueError as error:
            log_unreadable(self, topic, error)
            return
        self._console.on_signal(topic, to_jpeg(signal) if isinstance(signal, Frame) else signal)


async def _ask(client: Any, request: Any) -> Any:
    """A service's response; None if there is none in time."""
    if not client.service_is_ready():
        return None
    future = client.call_async(request)
    answer = await _result(future)
    client.remove_pending_request(future)
    return answer


async def _result(future: Any) -> Any:
    """Wait for an rclpy future, which the executor's thread completes."""
    deadline = time.monotonic() + TIMEOUT
    while not future.done() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
    return future.result()
