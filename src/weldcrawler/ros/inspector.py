"""An inspector's row of the wiring table as a lifecycle node, in a process of low priority."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import cv2
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from weldcrawler import messages
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import InspectionResult, Jpeg, LogMessage, RawFrame
from weldcrawler.inspection.stage import not_assessed, unreadable
from weldcrawler.messages.readers import read_raw_frame
from weldcrawler.messages.topics import CLOUD, COMPRESSED, IMAGE, STRIPS, TOPICS, Delivery, carrying
from weldcrawler.ros.common import (
    NODE_OPTIONS,
    STREAM_DEPTH,
    advertise,
    blank,
    declare_parameters,
    log,
    message_class,
    qos,
    spin,
)
from weldcrawler.stack.processes import LOCKSTEP_VARIABLE
from weldcrawler.stack.wiring import STAGES

NICENESS = 15
FRESH_SECONDS = 2.0  # for how long the latest frame's result answers a request with no image
MAX_SPACING = 100  # mm a pixel


class InspectorNode(LifecycleNode):
    """Configuring loads the model. While active, it inspects whichever frame is newest."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind, **NODE_OPTIONS)
        self.failure = InputError(kind, "could not be configured")
        self._kind = kind
        self._row = STAGES[kind]
        self._settings = declare_parameters(self)
        self._stage: Any = None
        self._inputs: list[Any] = []  # subscriptions while it is active; the images' is first
        self._ticker: Any = None
        self._header: Any = None  # of the last input, which results keep
        self._latest_result: Any = None
        self._latest_at = -math.inf
        self._outlets = {topic: advertise(self, topic) for topic in self._row.outputs}
        for service, service_type in self._row.services.items():
            self.create_service(message_class(service_type), service, self._serve)

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        try:
            self._stage = self._row.build(self._settings)
        except InputError as error:
            self.failure = error
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        self._inputs = [self._subscribe(topic) for topic in self._chosen_inputs()]
        if self._row.tick:
            self._ticker = self.create_timer(self._row.tick, self._tick)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        for subscription in self._inputs:
            self.destroy_subscription(subscription)
        if self._ticker:
            self.destroy_timer(self._ticker)
        self._inputs = []
        self._ticker = None
        self._latest_at = -math.inf
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._stage = None
        return self.on_deactivate(state)

    on_shutdown = on_cleanup

    def _chosen_inputs(self) -> list[str]:
        """Of an image topic and its compressed twin, only the one that the parameters ask for."""
        topics = list(self._row.inputs)
        for raw in self._row.inputs:
            compressed = f"{raw}/compressed"
            if compressed in topics:
                topics.remove(raw if self._settings.inspection.compressed else compressed)
        return topics

    def _subscribe(self, topic: str) -> Any:
        name = topic
        if TOPICS[topic].message == COMPRESSED:  # it follows a remapping of the raw topic
            name = self.resolve_topic_name(topic.removesuffix("/compressed")) + "/compressed"
        profile = qos(topic, publishing=False)
        if TOPICS[topic].delivery is Delivery.EVERY:  # an inspection takes long
            profile.depth = STREAM_DEPTH
        message_type = message_class(TOPICS[topic].message)
        return self.create_subscription(message_type, name, partial(self._receive, topic), profile)

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _tick(self) -> None:
        self._keep(self._publish(self._stage.on_tick(self._now()), self._header))

    def _receive(self, topic: str, message: Any) -> None:
        self._header = message.header
        message_type = TOPICS[topic].message
        try:
            signal = (
                _read_image(message) if message_type == IMAGE else messages.read(topic, message)
            )
        except ValueError as error:
            outputs: Iterable[Any] = [LogMessage(f"{topic}: {error}", is_error=True)]
            if message_type in (IMAGE, CLOUD):
                outputs = unreadable(self._kind, 0, InputError(topic, str(error)))
        else:
            outputs = getattr(self._stage, self._row.inputs[topic])(signal, self._now())
        self._keep(self._publish(outputs, message.header))

    def _keep(self, result: Any) -> None:
        if result:
            self._latest_result = result
            self._latest_at = time.monotonic()

    def _serve(self, request: Any, response: Any) -> Any:
        given = [message for message in (request.image, request.file) if len(message.data)]
        if not self._inputs:
            result = self._refusal("the inspector is not active")
        elif len(given) > 1 or not 0 <= request.spacing_mm <= MAX_SPACING:
            result = self._refusal(f"give one image, and a spacing from 0 to {MAX_SPACING} mm")
        elif given:
            result = self._publish(self._inspect(given[0], request.spacing_mm), given[0].header)
        elif time.monotonic() - self._latest_at < FRESH_SECONDS:
            result = self._latest_result
        else:
            topic = self._inputs[0].topic_name
            result = self._refusal(f"no frame on {topic} for {FRESH_SECONDS:g} s")
        response.inspection = result
        response.success = result.width > 0
        return response

    def _inspect(self, message: Any, spacing: float) -> Iterable[Any]:
        if not isinstance(message, message_class(IMAGE)):
            return self._stage.inspect(Jpeg(0, bytes(message.data)), spacing)
        try:
            return self._stage.inspect(_read_image(message), spacing)
        except ValueError as error:
            return unreadable(self._kind, 0, InputError("image", str(error)))

    def _refusal(self, reason: str) -> Any:
        return messages.write("indications", not_assessed(self._kind, 0, reason), blank)

    def _publish(self, outputs: Iterable[Any], header: Any) -> Any:
        """Publish under the input's header. Returns the last result's message, if there is one."""
        result = None
        for signal in outputs:
            if isinstance(signal, LogMessage):
                log(self, signal)
            is_result = isinstance(signal, InspectionResult)
            for topic in carrying(signal, self._row.outputs):
                if is_result or self._outlets[topic].get_subscription_count():
                    message = messages.write(topic, signal, blank)
                    message.header.stamp = header.stamp
                    if topic != STRIPS:  # whose places are in the robot's frame
                        message.header.frame_id = header.frame_id
                    self._outlets[topic].publish(message)
                    result = message if is_result else result
        return result


def _read_image(message: Any) -> RawFrame:
    return read_raw_frame(message, messages.seconds(message.header.stamp))


def main(kind: str, ros_args: list[str]) -> None:
    """Run an inspector's node, already configured and active."""

    def started() -> InspectorNode:
        node = InspectorNode(kind)
        if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise node.failure
        node.trigger_activate()
        return node

    if not os.environ.get(LOCKSTEP_VARIABLE):  # where steering cannot be late, nothing need yield
        os.nice(max(0, NICENESS - os.nice(0)))  # before any thread starts, so that all inherit it
    cv2.setNumThreads(1)
    spin(started, ros_args)
