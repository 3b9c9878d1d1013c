"""Shows the run in RViz, in standard messages. It listens only for what somebody is looking at."""

from __future__ import annotations

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import Marker, MarkerArray

from weldcrawler import messages
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Frame, Jpeg, MotionEstimate
from weldcrawler.messages.topics import JPEG_FRAMES, RAW_FRAMES
from weldcrawler.ros import shapes
from weldcrawler.ros.common import (
    NODE_OPTIONS,
    advertise,
    blank,
    declare_parameters,
    log_unreadable,
    subscribe,
)
from weldcrawler.settings.calibration import robot_of

OVERLAYS = {"seam/overlay": RAW_FRAMES, "seam/overlay/compressed": JPEG_FRAMES}
# Each output, with the topics that it is made from.
SOURCES = {
    **dict.fromkeys(OVERLAYS, ("seam/centerline",)),  # and the frames
    "markers/robot": (),
    "markers/adhesion": ("adhesion", "odom"),
    "markers/seams": ("map/seams", "map/fix"),
    "markers/findings": ("run/state", "map/fix"),
}
PERIOD = 0.5  # s between markers
PICTURE_PERIOD = 0.09  # s
MAX_ADHESION_AGE = 1.0  # s
MAX_CPU_SHARE = 0.05  # of a core, at most, for each array of markers however large the map grows
TRAIL_POINTS = 1000
TRAIL_STEP = 0.02  # m between its points


class MarkersNode(Node):
    """Publishes the overlays and marker arrays that config/crawler.rviz displays."""

    def __init__(self, **options: Any) -> None:
        super().__init__("markers", **options, **NODE_OPTIONS)
        self._settings = declare_parameters(self)
        self._body = shapes.body(robot_of(self._settings))
        kinds = dict(zip(OVERLAYS, (Image, CompressedImage), strict=True))
        self._outlets = {t: advertise(self, t, kinds.get(t, MarkerArray)) for t in SOURCES}
        self._inputs: dict[str, Any] = {}
        self._latest: dict[str, Any] = {}
        self._heard: dict[str, float] = {}
        self._due = dict.fromkeys(SOURCES, 0.0)
        self._frames: deque[Frame | Jpeg] = deque(maxlen=8)  # that wait for their centreline
        self._trail: deque[tuple[complex, shapes.Colour]] = deque(maxlen=TRAIL_POINTS)
        self.create_timer(PERIOD, self._refresh, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _watched(self, topics: Any) -> list[str]:
        return [topic for topic in topics if self._outlets[topic].get_subscription_count()]

    def _refresh(self) -> None:
        watched = self._watched(SOURCES)
        wanted = {topic for output in watched for topic in SOURCES[output]}
        if "seam/centerline" in wanted:
            wanted.add(JPEG_FRAMES if self.count_publishers(JPEG_FRAMES) else RAW_FRAMES)
        for topic in self._inputs.keys() - wanted:
            self.destroy_subscription(self._inputs.pop(topic))
            self._latest.pop(topic, None)
        for topic in wanted - self._inputs.keys():
            self._inputs[topic] = subscribe(self, topic, partial(self._receive, topic))
        if "odom" not in wanted:
            self._trail.clear()
        for topic in watched:
            began = time.monotonic()
            if topic not in OVERLAYS and began >= self._due[topic]:
                markers = [Marker(action=Marker.DELETEALL), *self._draw(topic)]
                for number, marker in enumerate(markers):
                    marker.id = number
                self._outlets[topic].publish(MarkerArray(markers=markers))
                self._due[topic] = began + (time.monotonic() - began) / MAX_CPU_SHARE

    def _receive(self, topic: str, message: Any) -> None:
        try:
            signal = messages.read(topic, message)
            self._latest[topic] = signal
            self._heard[topic] = time.monotonic()
            if topic == "odom":
                self._extend_trail(signal)
            elif topic in (RAW_FRAMES, JPEG_FRAMES):
                self._frames.append(signal)
            if topic in (RAW_FRAMES, JPEG_FRAMES, "seam/centerline"):
                self._overlay()
        except ValueError as error:
            log_unreadable(self, topic, error)

    def _adhesion(self) -> Any:
        fresh = time.monotonic() - self._heard.get("adhesion", 0) < MAX_ADHESION_AGE
        return self._latest.get("adhesion") if fresh else None

    def _extend_trail(self, motion: MotionEstimate) -> None:
        if not self._trail or abs(motion.pose.place - self._trail[-1][0]) > TRAIL_STEP:
            colour = shapes.grip_colour(self._adhesion(), self._settings.adhesion.stop_margin)
            self._trail.append((motion.pose.place, colour))

    def _draw(self, topic: str) -> list[Marker]:
        """All in the odometry's frame, which is there before any map is."""
        correction = self._latest.get("map/fix")
        offset = correction.offset if correction else 0j
        if topic == "markers/adhesion":
            return shapes.grip(self._adhesion(), self._settings.adhesion.stop_margin, self._trail)
        if topic == "markers/seams":
            seams = self._latest.get("map/seams")
            return shapes.seams(seams, offset) if seams else []
        return self._body if topic == "markers/robot" else self._findings(offset)

    def _findings(self, offset: complex) -> list[Marker]:
        from weldcrawler.record.store import RunRecord  # and SciPy, only if somebody looks

        state = self._latest.get("run/state")
        if state and state.run:
            folder = Path(self._settings.record.folder).expanduser() / state.run
            with suppress(InputError), RunRecord(folder) as store:  # there may be no record yet
                return shapes.findings(store.findings(), offset)
        return []

    def _overlay(self) -> None:
        from weldcrawler.core.jpeg import from_jpeg
        from weldcrawler.perception.overlay import overlay

        view = self._latest.get("seam/centerline")
        now = time.monotonic()
        frame = next((f for f in self._frames if view and f.stamp == view.stamp), None)
        if not (view and frame) or now < self._due["seam/overlay"]:
            return
        self._due["seam/overlay"] = now + PICTURE_PERIOD
        frame = from_jpeg(frame) if isinstance(frame, Jpeg) else frame
        caption = f"seam {view.confidence:.2f}" if view.found else "no seam"
        drawn = replace(frame, image=overlay(frame.image, view.centerline, caption))
        for topic in self._watched(OVERLAYS):
            self._outlets[topic].publish(messages.write(OVERLAYS[topic], drawn, blank))
