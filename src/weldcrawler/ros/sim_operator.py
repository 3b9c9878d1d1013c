"""The `referee` node: it arms the simulated robot, sends its goal, and records the outcome."""

from __future__ import annotations

import json
import math
import time
from pathlib import Path
from typing import Any

from crawler.action import FollowSeam, Survey
from crawler.msg import Inspection
from rclpy.action import ActionClient
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_srvs.srv import SetBool

from weldcrawler import messages
from weldcrawler.core.signals import RunState
from weldcrawler.core.states import Mode, Outcome, Phase
from weldcrawler.ros.common import subscribe
from weldcrawler.sim.camera_video import CameraVideo
from weldcrawler.sim.endings import SimEndCause
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.session import SHUTDOWN_DELAY

START_TIMEOUT = 120  # s for Gazebo and the nodes to come up
MAX_REFUSALS = 100  # of the goal, which is sent ten times a second


class SimOperator(Node):
    """Waits until every node is up before it starts the run. It also saves the camera's video."""

    def __init__(self, folder: Path) -> None:
        super().__init__("referee")
        self._run = RunFolder(folder)
        self._arm = self.create_client(SetBool, "arm")
        self._action, name = (
            (Survey, "survey") if self._run.settings.survey else (FollowSeam, "follow_seam")
        )
        self._goal_client = ActionClient(self, self._action, name)
        self._request: Any = None  # the request that is under way, and since when
        self._requested_at = 0.0
        self._refusals = 0
        self._mode = Mode.DISARMED
        self._run_started = False
        self._deadline = time.monotonic() + START_TIMEOUT
        self._video = CameraVideo(self._run)
        self._recorder_heard = False
        self._exit_at = math.inf
        self._listen("gate/state", lambda state: setattr(self, "_mode", state.mode))
        self._listen("record/state", lambda _: setattr(self, "_recorder_heard", True))
        self._listen("run/state", self._on_run)
        for topic in ("camera/image_raw", "seam/centerline"):
            self._listen(topic, self._video.update)
        self._inspector_heard = False
        self.create_subscription(Inspection, "indications", self._on_inspection, 100)
        self.create_timer(0.1, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def destroy_node(self) -> None:
        self._video.close()
        super().destroy_node()

    def _listen(self, topic: str, handler: Any) -> None:
        subscribe(self, topic, lambda message: handler(messages.read(topic, message)))

    def _on_run(self, state: RunState) -> None:
        self._refusals += state.phase == Phase.REFUSED
        if self._refusals > MAX_REFUSALS:
            self._run.finish(*SimEndCause.GOAL_REFUSED.ending(why=state.reason))

    def _on_inspection(self, found: Any) -> None:
        if found.kind == "surface":  # whose results are in the record
            self._inspector_heard = True
            return
        record = {"t": messages.seconds(found.header.stamp), "kind": found.kind}
        record |= {"verdict": found.verdict, "reason": found.reason, **json.loads(found.details)}
        with (self._run.path / "inspections.jsonl").open("a") as file:
            print(json.dumps(record), file=file)

    def _poll(self) -> None:
        if self._run.result.exists():
            self._exit_at = min(self._exit_at, time.monotonic() + SHUTDOWN_DELAY)
            if time.monotonic() > self._exit_at:
                raise ExternalShutdownException
            return
        if self._run_started:
            return
        if time.monotonic() > self._deadline:
            filming = self._video.latest_stamp >= 0
            cause = SimEndCause.NODES_NOT_STARTED if filming else SimEndCause.CAMERA_NOT_STARTED
            self._run.finish(*cause.ending(seconds=START_TIMEOUT))
        if self._run.settings.scanner and not self.count_subscribers("scanner/profile"):
            return
        if not self._recorder_heard or (self._run.settings.inspect and not self._inspector_heard):
            return
        # A reply can be lost while DDS is still matching, so an unanswered request is repeated.
        if self._video.latest_stamp < 0 or (
            self._request and not self._request.done() and time.monotonic() < self._requested_at + 5
        ):
            return
        self._requested_at = time.monotonic()
        if not self._mode.may_move and self._arm.service_is_ready():
            self._request = self._arm.call_async(SetBool.Request(data=True))
        elif self._mode.may_move and self._run.settings.manual:
            self._run_started = True
            self._run.started.write_text(str(self._video.latest_stamp))
        elif self._mode == Mode.ARMED and self._goal_client.server_is_ready():
            self._request = self._goal_client.send_goal_async(self._action.Goal())
            self._request.add_done_callback(self._on_answer)

    def _on_answer(self, answer: Any) -> None:
        goal = answer.result()
        if goal.accepted:
            self._run_started = True
            goal.get_result_async().add_done_callback(self._on_result)

    def _on_result(self, answer: Any) -> None:
        result = answer.result().result
        outcome = Outcome(result.outcome)
        if outcome in (Outcome.FAULT, Outcome.LOW_ADHESION):  # it may be falling as it says so
            self._run.write_pending_ending(outcome, result.reason)
        else:
            self._run.finish(outcome, result.reason)
