"""The recorder as a node. Between runs it listens for nothing but the next one.

rclpy's executor costs far more for each message than recording it does. So a run's topics are
left in their queues as bytes, and emptied together a few times a second and on each result.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import cv2
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from weldcrawler import messages
from weldcrawler.core.signals import RecordState
from weldcrawler.messages.topics import TOPICS
from weldcrawler.record.recorder import BEAT, JPEG, RAW, Recorder
from weldcrawler.ros.common import advertise, blank, declare_parameters, message_class, qos

NICENESS = 5
POLL = 0.1  # s
DEPTH, FRAME_DEPTH = 500, 30  # messages that may wait on a topic
URGENT = "run/state", "indications"  # these wake the node
UNRECORDED = "seam/mask", "record/state"  # the mask is drawn only if somebody subscribes
CLOCK = "/clock"


class _Polled(CallbackGroup):
    """Subscriptions that the executor leaves alone."""

    def can_execute(self, entity: Any) -> bool:
        return False


def _waiting(subscription: Any) -> Iterator[tuple[int, Any]]:
    """Each message, after the time at which it came."""
    with subscription.handle:
        while taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
            yield taken[1]["received_timestamp"], taken[0]


class RecorderNode(Node):
    def __init__(self, **options: Any) -> None:
        os.nice(max(0, NICENESS - os.nice(0)))
        cv2.setNumThreads(1)
        super().__init__("recorder", **options)
        parameters = declare_parameters(self)
        self._recorder, self._group = Recorder(parameters), _Polled()
        # Our own driver encodes each frame once, for all who want a JPEG.
        unused = {JPEG if parameters.camera.kind == "topic" else RAW, "run/state", *UNRECORDED}
        self._topics = [topic for topic in TOPICS if topic not in unused]
        self._open: dict[str, Any] = {}
        self._states, self._told = advertise(self, "record/state"), 0.0
        self._simulated, self._clock_topic = 0.0, None
        for theirs in [s for s in self.subscriptions if s.topic_name == CLOCK]:  # `use_sim_time`
            self._clock_topic = self._subscribe(CLOCK, theirs.msg_type, qos(CLOCK, False))
            self.destroy_subscription(theirs)
        self._listen("run/state")
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(BEAT / 2, self._poll, clock=steady)

    def destroy_node(self) -> None:
        self._poll()
        self._recorder.close()
        super().destroy_node()

    def _listen(self, topic: str) -> Any:
        return self._subscribe(topic, message_class(TOPICS[topic].message), qos(topic, False))

    def _subscribe(self, topic: str, kind: Any, profile: QoSProfile) -> Any:
        latched = topic in TOPICS and TOPICS[topic].delivery == "latched"
        if not latched:
            profile.depth = FRAME_DEPTH if topic in (RAW, JPEG) else DEPTH
        if topic == "run/state":  # it is repeated, and its history would open a finished run
            profile.durability = DurabilityPolicy.VOLATILE
        if topic == "indications":  # a result that is dropped may be a finding that is lost
            profile.reliability = qos(topic, True).reliability
        return self.create_subscription(
            kind,
            topic,
            partial(self._poll, topic),
            profile,
            callback_group=None if topic in URGENT else self._group,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=topic != CLOCK,
        )

    def _now(self, received: float = 0) -> float:
        return self._simulated if self._clock_topic else received or time.time()

    def _poll(self, *urgent: Any) -> None:
        """`urgent` is a topic and its message. What was sent before it is taken first."""
        polled = {topic: each for topic, each in self._open.items() if topic not in URGENT}
        polled |= {CLOCK: self._clock_topic} if self._clock_topic else {}
        batch = [(*taken, topic) for topic, each in polled.items() for taken in _waiting(each)]
        for received, message, topic in sorted(batch, key=lambda taken: taken[0]):
            if topic == CLOCK:
                self._simulated = messages.seconds(message.clock)
            else:
                self._take(topic, message, self._now(received / 1e9))
        if urgent:
            self._take(urgent[0], urgent[1], self._now())
        self._tell(self._recorder.on_tick(self._now()))
        if time.monotonic() - self._told > BEAT:  # a simulation's clock is slow, or stands
            self._tell([self._recorder.beat(self._now())])
        if self._recorder.recording != bool(self._open):
            self._switch()

    def _take(self, topic: str, data: bytes, now: float) -> None:
        try:
            self._tell(self._recorder.take_raw(topic, data, now))
        except ValueError as error:
            self.get_logger().error(f"{topic}: {error}", throttle_duration_sec=2)

    def _tell(self, states: Iterable[RecordState]) -> None:
        for state in states:
            self._told = time.monotonic()
            if self.context.ok():
                self._states.publish(messages.write("record/state", state, blank))

    def _switch(self) -> None:
        for subscription in self._open.values():
            self.destroy_subscription(subscription)
        recording = self._recorder.recording
        self._open = {topic: self._listen(topic) for topic in self._topics if recording}
        self._timer.timer_period_ns = round((POLL if recording else BEAT / 2) * 1e9)
