"""Any inspector as a lifecycle node, in a process of its own that yields to the control loop."""

from __future__ import annotations

import array
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from crawler.msg import Indication, Inspection
from crawler.srv import Inspect
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from sensor_msgs.msg import CompressedImage, Image

from weldcrawler.core import media
from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Verdict
from weldcrawler.inspection import inspector_class, open_inspector
from weldcrawler.inspection.interface import Capture, Inspector, Report
from weldcrawler.messages.images import to_bgr
from weldcrawler.ros.common import declare_parameters, qos, spin

NICENESS = 15
FRESH_SECONDS = 2.0  # for how long the latest frame's result answers a request with no image
_DEEP = {"mono16": "u2", "16UC1": "u2", "32FC1": "f4"}


def _pixels(message: Any) -> Any:
    """A raw image, with all the bits that it has."""
    media.check_header("image", message.width, message.height)
    try:
        if message.encoding not in _DEEP:
            return to_bgr(message)
        kind = np.dtype("<>"[bool(message.is_bigendian)] + _DEEP[message.encoding])
        rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
        pixels = rows[:, : message.width * kind.itemsize].view(kind)
        return pixels.reshape(message.height, message.width).astype(kind.newbyteorder("="))
    except ValueError as error:
        raise InputError("image", str(error)) from None


class InspectorNode(LifecycleNode):
    """Configuring loads the model. While active, it inspects whichever frame is newest."""

    def __init__(self, kind: str, **options: Any) -> None:
        super().__init__(kind, **options)
        self.kind, self.failure = kind, InputError(kind, "could not be configured")
        self._configured = declare_parameters(self)
        self._settings = self._configured.inspection
        self._inspector: Inspector | None = None
        self._frames: Any = None
        self._latest: tuple[float, Any] = -math.inf, None
        self._results = self.create_publisher(Inspection, "indications", 100)
        self._pictures = self.create_publisher(CompressedImage, f"inspect/{kind}/compressed", 1)
        self.create_service(Inspect, f"inspect/{kind}", self._serve)

    def options(self) -> dict[str, Any]:
        """This kind's own, from the parameters."""
        return {}

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        model, threads = getattr(self._settings, f"{self.kind}_model"), self._settings.threads
        try:
            self._inspector = open_inspector(self.kind, model, threads, **self.options())
        except InputError as error:
            self.failure = error
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        kind, topic = Image, self.resolve_topic_name(inspector_class(self.kind).topic)
        if self._settings.compressed:
            kind, topic = CompressedImage, f"{topic}/compressed"
        # Best effort and one deep: a frame that comes while we are busy replaces the one waiting.
        self._frames = self.create_subscription(kind, topic, self._receive, qos(topic, False))
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        self.destroy_subscription(self._frames)
        self._frames, self._latest = None, (-math.inf, None)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._inspector = None
        return self.on_deactivate(state) if self._frames else TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def _receive(self, message: Any) -> None:
        self.report(lambda: self.capture(message), message.header)

    def report(self, capture: Callable[[], Capture], header: Any) -> None:
        """Inspect what came on a topic."""
        result = self._inspect(capture, header, 0)
        self._latest = time.monotonic(), result

    def capture(self, message: Any) -> Capture:
        assert self._inspector
        if isinstance(message, CompressedImage):
            return self._inspector.decode(bytes(message.data), "image")
        return Capture(_pixels(message))

    def _serve(self, request: Any, response: Any) -> Any:
        given = [message for message in (request.image, request.file) if len(message.data)]
        when, latest = self._latest
        if self._frames is None:
            response.inspection = self._refusal("the inspector is not active")
        elif len(given) > 1 or not 0 <= request.spacing_mm <= 100:
            response.inspection = self._refusal("give one image, and a spacing from 0 to 100 mm")
        elif given:
            capture = partial(self.capture, given[0])
            response.inspection = self._inspect(capture, given[0].header, request.spacing_mm)
        elif time.monotonic() - when < FRESH_SECONDS:
            response.inspection = latest
        else:
            reason = f"no frame on {self._frames.topic_name} for {FRESH_SECONDS:g} s"
            response.inspection = self._refusal(reason)
        response.success = response.inspection.width > 0
        return response

    def _inspect(self, read: Callable[[], Capture], header: Any, spacing: float) -> Any:
        """Every result goes out on `indications`, so that a recording holds them all."""
        assert self._inspector
        try:
            capture = read()
            capture = replace(capture, spacing=(spacing, spacing)) if spacing else capture
            report = self._inspector(capture)
        except InputError as error:
            self.get_logger().error(str(error), throttle_duration_sec=2)
            result = self._refusal(error.cause)
        else:
            result = self._message(report)
            result.height, result.width = capture.pixels.shape[:2]
            if self._pictures.get_subscription_count():
                drawn = self._inspector.annotate(capture, report)
                data = array.array("B", cv2.imencode(".jpg", drawn)[1].tobytes())
                picture = CompressedImage(header=header, format="jpeg", data=data)
                self._pictures.publish(picture)
        result.header = header
        self._results.publish(result)
        return result

    def _refusal(self, reason: str) -> Any:
        return self._message(Report(Verdict.NOT_ASSESSED, reason))

    def _message(self, report: Report) -> Any:
        return Inspection(
            kind=self.kind,
            verdict=report.verdict,
            reason=report.reason,
            indications=[Indication(**found.record()) for found in report.indications],
            details=json.dumps(report.details),
        )


def main(kind: str, ros_args: list[str], make: type[InspectorNode] = InspectorNode) -> None:
    def started() -> InspectorNode:
        node = make(kind)
        if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise node.failure
        node.trigger_activate()
        return node

    os.nice(max(0, NICENESS - os.nice(0)))  # before any thread starts, so that all inherit it
    cv2.setNumThreads(1)
    spin(started, ros_args)
