"""The nodes of the depth and thermal inspectors, whose captures are more than one image."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from weldcrawler import messages
from weldcrawler.core.errors import InputError, library_errors
from weldcrawler.core.signals import RunState
from weldcrawler.inspection.depth import DepthInspector
from weldcrawler.inspection.depth.assembly import ProfileAssembler
from weldcrawler.inspection.depth.scan import Scan
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.thermal.stream import VideoSplitter
from weldcrawler.messages.clouds import to_points
from weldcrawler.ros.common import subscribe
from weldcrawler.ros.inspector import InspectorNode
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import Job, current_job, parse_job
from weldcrawler.settings.last_start import is_job_left_over
from weldcrawler.settings.robot import BASE_FRAME

DEPTH_UNITS = {"16UC1": "mm", "mono16": "mm", "32FC1": "m"}  # REP 118
PAUSE = 0.5  # s of silence that end a thermal video
LAST_STRETCH = 3.0  # s after a run's end in which the scanner's stretches are still that run's


class _Streaming(InspectorNode):
    """Listens to further topics while it is active."""

    _extras: tuple[Any, ...] = ()

    def _listen(self, kind: Any, topic: str, handler: Callable[[Any], None], depth: int) -> Any:
        def receive(message: Any) -> None:
            try:
                handler(message)
            except (InputError, ValueError) as error:
                self.get_logger().error(f"{topic}: {error}", throttle_duration_sec=2)
                self._results.publish(self._refusal(f"{topic}: {error}"))

        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        return self.create_subscription(kind, topic, receive, qos)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        for subscription in self._extras:
            self.destroy_subscription(subscription)
        self._extras = ()
        return super().on_deactivate(state)


class DepthNode(_Streaming):
    """Judges by the job of the run under way, or else by the saved job."""

    _lens: Any = None
    _run: RunState | None = None  # the latest

    def options(self) -> dict[str, Any]:
        settings = self._settings
        given = {name: getattr(settings, name) for name in ("level", "thickness", "throat")}
        given["limits"] = settings.limits and Path(settings.limits)
        return {name: value for name, value in given.items() if value}

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self._assembler, self._ahead = ProfileAssembler(), robot_of(self._configured).scanner.x
        self._extras = (
            self._listen(CameraInfo, "depth/camera_info", lambda m: setattr(self, "_lens", m), 1),
            self._listen(PointCloud2, "depth/points", self._on_cloud, 1),
            self._listen(Odometry, "odom", self._on_odometry, 200),
            self._listen(PointCloud2, "scanner/profile", self._on_profile, 1000),
            subscribe(self, "run/state", self._on_run),
        )
        return super().on_activate(state)

    def _on_run(self, message: Any) -> None:
        run = messages.read("run/state", message)
        if run.run:  # a refused goal has none, and leaves the run under way as it is
            self._run = run

    def _use_job(self, laid_at: float = math.inf) -> None:
        """The scanner's last stretch, laid at this time, comes after its run has ended."""
        run = self._run
        if run and (not run.outcome or laid_at < run.stamp + LAST_STRETCH):
            with library_errors("run/state", "its job is not JSON"):
                job = parse_job(json.loads(run.job or "{}"), "the run's job")
        elif is_job_left_over(self._configured):  # it may be another item's
            job = Job()
        else:
            job = current_job(self._configured.files.job)
        assert isinstance(self._inspector, DepthInspector)
        self._inspector.use_job(job)

    def _described(self, file: Any) -> Capture:
        """The parameters say what a file leaves unsaid."""
        size = self._settings.pixel_size
        return replace(
            file,
            units=file.units or self._settings.depth_units or None,
            spacing=file.spacing or ((size, size) if size else None),
        )

    def capture(self, message: Any) -> Capture:
        self._use_job()
        if isinstance(message, CompressedImage):
            return self._described(super().capture(message))
        if message.encoding not in DEPTH_UNITS:
            raise InputError("image", f"{message.encoding} is not one of {', '.join(DEPTH_UNITS)}")
        lens, size, intrinsics = self._lens, self._settings.pixel_size, None
        if lens and (lens.width, lens.height) == (message.width, message.height) and lens.k[0] > 0:
            intrinsics = tuple(lens.k[[0, 4, 2, 5]])
        pixels, units = super().capture(message).pixels, DEPTH_UNITS[message.encoding]
        units = self._settings.depth_units or units
        spacing, intrinsics = ((size, size), None) if size else (None, intrinsics)
        return Scan(pixels, spacing, units, intrinsics, heights=False)

    def _on_cloud(self, message: Any) -> None:
        # An optical frame looks along z. In any other, the outer side is not known.
        outward = (0, 0, -1) if message.header.frame_id.endswith("optical_frame") else None
        self._report(Scan(to_points(message), units="m", outward=outward), message)

    def _on_odometry(self, message: Any) -> None:
        self._report_stretches(self._assembler.on_motion(messages.read("odom", message)), message)

    def _on_profile(self, message: Any) -> None:
        ahead = 0 if message.header.frame_id == BASE_FRAME else self._ahead
        points = to_points(message) + np.array([ahead, 0, 0])
        stamp = messages.seconds(message.header.stamp)
        self._report_stretches(self._assembler.on_profile(stamp, points), message)

    def _report_stretches(self, scans: Iterable[Scan], message: Any) -> None:
        for scan in scans:
            self._report(scan, message, messages.seconds(message.header.stamp))

    def _report(self, scan: Scan, message: Any, laid_at: float = math.inf) -> None:
        def capture() -> Scan:
            self._use_job(laid_at)
            return scan

        self.report(capture, message.header)


class ThermalNode(_Streaming):
    def options(self) -> dict[str, Any]:
        return {"thickness": self._settings.sheet or None, "k": self._settings.k}

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        inspector: Any = self._inspector
        self._recorder = VideoSplitter(**inspector.metadata["stream"])
        # Deep, since a video with frames missing cannot be judged.
        self._frames = self._listen(Image, inspector.topic, self._on_frame, 1000)
        self._pause = self.create_timer(PAUSE, self._on_pause, autostart=False)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self.destroy_timer(self._pause)
        return super().on_deactivate(state)

    def _on_frame(self, message: Any) -> None:
        frame, self._header = self.capture(message).pixels, message.header
        frame = frame if frame.ndim == 2 else frame.mean(2)
        self._pause.reset()
        self._judge(self._recorder.add(messages.seconds(message.header.stamp), frame))

    def _on_pause(self) -> None:
        self._pause.cancel()
        try:
            self._judge(self._recorder.flush())
        except InputError as error:
            self._results.publish(self._refusal(error.cause))

    def _judge(self, frames: Any) -> None:
        if frames is not None:
            self.report(lambda: Capture(frames), self._header)


NODES = {"depth": DepthNode, "thermal": ThermalNode}
