"""The defect mapper and the recorder as a node. Between runs it listens only for the next one.

It gets several hundred messages a second, and waking for one costs far more than recording it. So
they wait in their queues, and are taken together ten times a second and on each urgent message.
They are taken as bytes, and only those that a stage needs are read.
"""

from __future__ import annotations

import os
import time
from functools import partial
from typing import Any, NamedTuple

import cv2
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import Executor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from weldcrawler import messages
from weldcrawler.messages import cdr
from weldcrawler.messages.topics import (
    JPEG_FRAMES,
    RAW_FRAMES,
    ROBOT_TOPICS,
    STRIPS,
    TOPICS,
    Delivery,
)
from weldcrawler.record.recorder import COMMIT_PERIOD, HANDLERS
from weldcrawler.ros.common import (
    NODE_OPTIONS,
    advertise,
    blank,
    declare_parameters,
    log_unreadable,
    message_class,
    qos,
    spin,
)
from weldcrawler.stack.runner import Runner
from weldcrawler.stack.wiring import STAGES

NICENESS = 5
QUEUE_DEPTH = 500  # messages that may wait on a topic
FRAME_QUEUE_DEPTH = 30
RUN_STATE = "run/state"
CLOCK = "/clock"
URGENT = RUN_STATE, "indications"
POLL_PERIOD = 0.1  # s between batches during a run
MAX_BATCH = 10_000  # messages, so that a flood cannot hold up the recording


class _Arrival(NamedTuple):
    received: int  # ns
    topic: str
    message: Any


class _BatchGroup(ReentrantCallbackGroup):
    """Subscriptions that the executor ignores, except while a batch is being taken."""

    is_open = False

    def can_execute(self, entity: Any) -> bool:
        return self.is_open


class RecorderNode(Node):
    """Gives each message to its stages with the time at which it arrived."""

    def __init__(self) -> None:
        super().__init__("recorder", **NODE_OPTIONS)
        parameters = declare_parameters(self)
        self._runner = Runner(parameters, ["recorder"])
        self._runner.listeners.append(self._publish)
        self._recorder = self._runner.stages["recorder"]
        rows = [STAGES[name] for name in self._runner.stages]
        inputs = {topic for row in rows for topic in row.inputs}
        self._decoded = inputs | HANDLERS.keys()
        wanted = inputs.union(*(row.taps for row in rows))
        # Our own driver encodes each frame once, for all who want a JPEG.
        unused = JPEG_FRAMES if parameters.camera.kind == "topic" else RAW_FRAMES
        self._run_topics = sorted(wanted & ROBOT_TOPICS.keys() - {unused, RUN_STATE})
        self._run_subscriptions: list[Any] = []
        self._outlets = {
            topic: advertise(self, topic)
            for row in rows
            for topic in row.outputs
            if topic in ROBOT_TOPICS
        }
        self._published_at = 0.0
        self._simulated_time: float | None = None
        self._batched = _BatchGroup()
        self._arrivals: list[_Arrival] = []
        self._take_over_clock()
        self._subscribe(RUN_STATE)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(COMMIT_PERIOD / 2, lambda: None, clock=steady)  # to wake

    def run(self, executor: Executor) -> None:
        while self.context.ok():
            executor.spin_once()
            if self._run_subscriptions or self._simulated_time is not None:
                self._take_batch(executor)
            self._process()

    def destroy_node(self) -> None:
        self._process()
        self._runner.close(self._now())
        super().destroy_node()

    def _take_over_clock(self) -> None:
        """With `use_sim_time`, take every tick, in order with the other messages."""
        for theirs in [each for each in self.subscriptions if each.topic_name == CLOCK]:
            self._simulated_time = 0.0
            profile = QoSProfile(depth=QUEUE_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
            keep = partial(self._keep, CLOCK)
            self.create_subscription(
                theirs.msg_type, CLOCK, keep, profile, callback_group=self._batched
            )
            self.destroy_subscription(theirs)

    def _now(self, received: float = 0) -> float:
        if self._simulated_time is not None:
            return self._simulated_time
        return received or time.time()

    def _subscribe(self, topic: str) -> Any:
        profile = qos(topic, publishing=False)
        if TOPICS[topic].delivery is not Delivery.LATCHED:
            profile.depth = FRAME_QUEUE_DEPTH if topic in (RAW_FRAMES, JPEG_FRAMES) else QUEUE_DEPTH
        if topic == RUN_STATE:  # it is repeated, and its history would open a finished run
            profile.durability = DurabilityPolicy.VOLATILE
        if topic in (STRIPS, "indications"):  # a dropped one may be a lost finding
            profile.reliability = ReliabilityPolicy.RELIABLE
        return self.create_subscription(
            message_class(TOPICS[topic].message),
            topic,
            partial(self._keep, topic),
            profile,
            callback_group=None if topic in URGENT else self._batched,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def _keep(self, topic: str, message: Any, info: dict[str, Any]) -> None:
        self._arrivals.append(_Arrival(info["received_timestamp"], topic, message))

    def _take_batch(self, executor: Executor) -> None:
        """Empty the queues. The executor takes one message a topic, and then spins once idly."""
        self._batched.is_open = True
        idle_spins = 0
        while idle_spins < 2 and len(self._arrivals) < MAX_BATCH:
            before = len(self._arrivals)
            executor.spin_once(timeout_sec=0)
            idle_spins = 0 if len(self._arrivals) > before else idle_spins + 1
        self._batched.is_open = False

    def _process(self) -> None:
        """Give the stages what has arrived, in the order in which it came."""
        arrivals = sorted(self._arrivals, key=lambda arrival: arrival.received)
        self._arrivals = []
        for received, topic, message in arrivals:
            if topic == CLOCK:
                self._simulated_time = messages.seconds(message.clock)
            else:
                self._deliver(topic, message, self._now(received / 1e9))
        now = self._now()
        self._runner.poll(now)
        if time.monotonic() - self._published_at > COMMIT_PERIOD:  # a simulation's clock stands
            self._runner.step("recorder", "commit", now)
            self._runner.deliver_delayed(now)
        self._follow_session()

    def _deliver(self, topic: str, data: bytes, now: float) -> None:
        try:
            signal = cdr.decode(topic, data) if topic in self._decoded else None
        except ValueError as error:
            log_unreadable(self, topic, error)
        else:
            self._runner.publish(topic, signal, now, data)

    def _publish(self, topic: str, signal: Any, now: float) -> None:
        if topic in self._outlets and self.context.ok():
            self._published_at = time.monotonic()
            self._outlets[topic].publish(messages.write(topic, signal, blank))

    def _follow_session(self) -> None:
        """Subscribe to a run's topics only while it is recorded."""
        if self._recorder.recording == bool(self._run_subscriptions):
            return
        for subscription in self._run_subscriptions:
            self.destroy_subscription(subscription)
        topics = self._run_topics if self._recorder.recording else []
        self._run_subscriptions = [self._subscribe(topic) for topic in topics]
        period = POLL_PERIOD if topics else COMMIT_PERIOD / 2
        self._timer.timer_period_ns = round(period * 1e9)


def main(ros_args: list[str]) -> None:
    os.nice(max(0, NICENESS - os.nice(0)))
    cv2.setNumThreads(1)
    spin(RecorderNode, ros_args, RecorderNode.run)
