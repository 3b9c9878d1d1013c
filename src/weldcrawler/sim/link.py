"""The simulated robot's end of the topics in config/bridge.yaml."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.hardware.description import RAW_IMAGE, RAW_IMU, STEP, STEPS_PER_READING
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.settings.robot import BASE_FRAME, CAMERA_FRAME, Camera
from weldcrawler.sim import gazebo

OUTPUTS = {
    "clock": "Clock",
    "joints": "Model",
    "imu": "IMU",
    "pull": "Wrench",
    "profile": "PointCloudPacked",
    "camera_info": "CameraInfo",
    "image": "Image",
}


def _seconds(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nsec / 1e9)


def _put(seconds: float, time: Any) -> None:
    time.sec, time.nsec = divmod(round(seconds * 1e9), 10**9)


class Link:
    """Gazebo's threads deliver into it; the physics thread sends, and waits on it."""

    def __init__(self, camera: Camera) -> None:
        self._lens = ideal_lens(camera, camera.pixels)
        self._node = gazebo.module("transport").Node()
        self._types = {name: gazebo.message_class(kind) for name, kind in OUTPUTS.items()}
        self._outlets = {
            name: self._node.advertise(f"/crawler/{name}", kind)
            for name, kind in self._types.items()
        }
        self._sent: dict[str, Any] = {}
        self._inertial: list[tuple[float, ...]] = []
        self._arrival = threading.Condition()
        self.frames: dict[float, Image] = {}  # rendered and not yet sent, by stamp
        self.commands: list[Command] = []  # not yet applied
        self._node.subscribe(self._types["image"], RAW_IMAGE, self._on_image)
        self._node.subscribe(self._types["imu"], RAW_IMU, self._on_imu)
        self._node.subscribe(gazebo.message_class("Twist"), "/crawler/cmd_vel", self._on_command)

    def wait(self, ready: Callable[[], Any], seconds: float) -> Any:
        """What `ready` gives, once it is true or the time is up. It runs with deliveries held."""
        with self._arrival:
            return self._arrival.wait_for(ready, seconds)

    def send_clock(self, now: float) -> None:
        _put(now, (message := self._types["clock"]()).sim)
        self._send("clock", message)

    def send_joints(self, now: float, states: dict[str, tuple[float, float]]) -> None:
        message = self._message("joints", now, "")
        for name, (angle, speed) in states.items():
            axis = message.joint.add(name=name).axis1
            axis.position, axis.velocity = angle, speed
        self._send("joints", message)

    def send_pull(self, now: float, newtons: float) -> None:
        (message := self._message("pull", now, BASE_FRAME)).force.z = -newtons
        self._send("pull", message)

    def send_profile(self, now: float, points: Floats) -> None:
        message = self._message("profile", now, BASE_FRAME)
        for index, name in enumerate("xyz"):
            message.field.add(name=name, offset=4 * index, datatype="FLOAT32", count=1)
        message.height, message.width, message.data = 1, len(points), points.tobytes()
        message.point_step, message.row_step = 12, len(message.data)
        self._outlets["profile"].publish(message)

    def send_frame(self, stamp: float, image: Image) -> None:
        info, frame = (
            self._message(name, stamp, CAMERA_FRAME) for name in ("camera_info", "image")
        )
        info.width, info.height = frame.width, frame.height = self._lens.size
        info.intrinsics.k.extend(self._lens.matrix.ravel())
        info.distortion.k.extend(self._lens.distortion)
        info.projection.p.extend((self._lens.matrix @ np.eye(3, 4)).ravel())
        info.rectification_matrix.extend(np.eye(3).ravel())
        frame.pixel_format_type, frame.step, frame.data = (
            "RGB_INT8",
            3 * frame.width,
            image.tobytes(),
        )
        self._send("camera_info", info)
        self._send("image", frame)

    def send_again(self) -> None:
        """For nodes that were still starting, or a frame that DDS dropped."""
        for name in OUTPUTS:
            if name in self._sent:
                self._send(name, self._sent[name])

    def _message(self, name: str, stamp: float, frame: str) -> Any:
        _put(stamp, (message := self._types[name]()).header.stamp)
        message.header.data.add(key="frame_id", value=[frame])
        return message

    def _send(self, name: str, message: Any) -> None:
        self._sent[name] = message
        self._outlets[name].publish(message)

    def _on_imu(self, raw: Any) -> None:
        """Average between messages, as a chip's filter does, and drop the true orientation."""
        turn, force = raw.angular_velocity, raw.linear_acceleration
        self._inertial.append((turn.x, turn.y, turn.z, force.x, force.y, force.z))
        if round(_seconds(raw) / STEP) % STEPS_PER_READING:
            return
        message = self._message("imu", _seconds(raw), BASE_FRAME)
        turn, force = message.angular_velocity, message.linear_acceleration
        turn.x, turn.y, turn.z, force.x, force.y, force.z = np.mean(self._inertial, 0)
        message.orientation.w = 1
        message.orientation_covariance.data.extend([-1] + [0] * 8)  # there is none
        self._inertial.clear()
        self._send("imu", message)

    def _on_image(self, raw: Any) -> None:
        with self._arrival:
            self.frames[_seconds(raw)] = np.frombuffer(raw.data, np.uint8).reshape(
                raw.height, raw.width, 3
            )
            self._arrival.notify()

    def _on_command(self, message: Any) -> None:
        twist = Twist(complex(message.linear.x, message.linear.y), message.angular.z)
        with self._arrival:
            self.commands.append(Command(_seconds(message), twist))
            self._arrival.notify()
