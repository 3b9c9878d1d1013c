"""The simulated robot's end of the Gazebo topics that config/bridge.yaml carries to ROS."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.settings.robot import BASE_FRAME, CAMERA_FRAME, Camera
from weldcrawler.sim import gazebo
from weldcrawler.sim.chassis import JointState
from weldcrawler.sim.robot_sdf import (
    DETAIL_TRIGGER_TOPIC,
    RAW_DETAIL_TOPIC,
    RAW_IMAGE_TOPIC,
    RAW_IMU_TOPIC,
)
from weldcrawler.sim.timing import PHYSICS_STEP, STEPS_PER_READING

T = TypeVar("T")
ImageRGB = NDArray[np.uint8]  # height x width x 3, in Gazebo's order of colours

# Each topic that is published under /crawler/, and its type.
MESSAGE_TYPES = {
    "clock": "Clock",
    "joints": "Model",
    "imu": "IMU",
    "pull": "Wrench",
    "profile": "PointCloudPacked",
    "camera_info": "CameraInfo",
    "image": "Image",
    "detail": "Image",
}


def _stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nsec / 1e9)


def _pixels_of(message: Any) -> ImageRGB:
    return np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)


def _set_time(time: Any, seconds: float) -> None:
    time.sec, time.nsec = divmod(round(seconds * 1e9), 10**9)


class GazeboTopics:
    """Publishes the sensors' readings, and collects rendered frames and velocity commands.

    Gazebo's transport threads deliver into it. The physics thread publishes, and waits on it.
    """

    def __init__(self, camera: Camera) -> None:
        self._camera_info = ideal_camera_info(camera, camera.pixels)
        self._node = gazebo.module("transport").Node()
        self._types = {name: gazebo.message_class(kind) for name, kind in MESSAGE_TYPES.items()}
        self._publishers = {
            name: self._node.advertise(f"/crawler/{name}", kind)
            for name, kind in self._types.items()
        }
        self._last_published: dict[str, Any] = {}
        self._imu_samples: list[tuple[float, ...]] = []
        self._arrival = threading.Condition()
        self.frames: dict[float, ImageRGB] = {}  # rendered and not yet published, by stamp
        self.commands: list[Command] = []  # not yet applied
        self._node.subscribe(self._types["image"], RAW_IMAGE_TOPIC, self._on_image)
        self.detail_frames: deque[tuple[float, ImageRGB]] = deque(maxlen=4)  # with their stamps
        self._trigger = self._node.advertise(DETAIL_TRIGGER_TOPIC, gazebo.message_class("Boolean"))
        self._node.subscribe(self._types["image"], RAW_DETAIL_TOPIC, self._on_detail)
        self._node.subscribe(self._types["imu"], RAW_IMU_TOPIC, self._on_imu)
        self._node.subscribe(gazebo.message_class("Twist"), "/crawler/cmd_vel", self._on_command)

    def wait_for(self, ready: Callable[[], T], timeout: float) -> T:
        """Returns what `ready` gives, once that is true or the time is up.

        No frame or command is delivered while `ready` runs.
        """
        with self._arrival:
            return self._arrival.wait_for(ready, timeout)

    def publish_clock(self, now: float) -> None:
        message = self._types["clock"]()
        _set_time(message.sim, now)
        self._publish("clock", message)

    def publish_joints(self, now: float, states: dict[str, JointState]) -> None:
        message = self._new_message("joints", now, "")
        for name, state in states.items():
            axis = message.joint.add(name=name).axis1
            axis.position = state.position
            axis.velocity = state.velocity
        self._publish("joints", message)

    def publish_pull(self, now: float, newtons: float) -> None:
        message = self._new_message("pull", now, BASE_FRAME)
        message.force.z = -newtons
        self._publish("pull", message)

    def publish_profile(self, now: float, points: FloatArray) -> None:
        """Publishes N x 3 float32 points. A profile is never published again."""
        message = self._new_message("profile", now, BASE_FRAME)
        for index, name in enumerate("xyz"):
            message.field.add(name=name, offset=4 * index, datatype="FLOAT32", count=1)
        message.height = 1
        message.width = len(points)
        message.data = points.tobytes()
        message.point_step = 12
        message.row_step = len(message.data)
        self._publishers["profile"].publish(message)

    def publish_frame(self, stamp: float, image: ImageRGB) -> None:
        """Publishes a frame with its camera info."""
        camera = self._camera_info
        info = self._new_message("camera_info", stamp, CAMERA_FRAME)
        info.width, info.height = camera.size
        info.intrinsics.k.extend(camera.matrix.ravel())
        info.distortion.k.extend(camera.distortion)
        info.projection.p.extend((camera.matrix @ np.eye(3, 4)).ravel())
        info.rectification_matrix.extend(np.eye(3).ravel())
        self._publish("camera_info", info)
        self._publish("image", self._image_message(stamp, image))

    def request_detail(self) -> None:
        """Has the renderer draw one large frame, which then comes to `detail_frames`."""
        self._trigger.publish(gazebo.message_class("Boolean")(data=True))

    def publish_detail(self, stamp: float, image: ImageRGB) -> None:
        """Publishes a large frame. It is never published again."""
        self._publishers["detail"].publish(self._image_message(stamp, image))

    def _image_message(self, stamp: float, image: ImageRGB) -> Any:
        frame = self._new_message("image", stamp, CAMERA_FRAME)
        frame.height, frame.width = image.shape[:2]
        frame.pixel_format_type = "RGB_INT8"
        frame.step = 3 * frame.width
        frame.data = image.tobytes()
        return frame

    def republish(self) -> None:
        """Repeats each topic's last message, in case a node was still starting or DDS lost it."""
        for name in MESSAGE_TYPES:
            if name in self._last_published:
                self._publish(name, self._last_published[name])

    def _new_message(self, name: str, stamp: float, frame_id: str) -> Any:
        message = self._types[name]()
        _set_time(message.header.stamp, stamp)
        message.header.data.add(key="frame_id", value=[frame_id])
        return message

    def _publish(self, name: str, message: Any) -> None:
        self._last_published[name] = message
        self._publishers[name].publish(message)

    def _on_imu(self, raw: Any) -> None:
        """Averages between readings, as a chip's filter does, and drops the true orientation."""
        gyro = raw.angular_velocity
        accel = raw.linear_acceleration
        self._imu_samples.append((gyro.x, gyro.y, gyro.z, accel.x, accel.y, accel.z))
        if round(_stamp_of(raw) / PHYSICS_STEP) % STEPS_PER_READING:
            return
        message = self._new_message("imu", _stamp_of(raw), BASE_FRAME)
        gyro = message.angular_velocity
        accel = message.linear_acceleration
        gyro.x, gyro.y, gyro.z, accel.x, accel.y, accel.z = np.mean(self._imu_samples, 0)
        message.orientation.w = 1
        message.orientation_covariance.data.extend([-1] + [0] * 8)  # -1 means no orientation
        self._imu_samples.clear()
        self._publish("imu", message)

    def _on_image(self, raw: Any) -> None:
        with self._arrival:
            self.frames[_stamp_of(raw)] = _pixels_of(raw)
            self._arrival.notify()

    def _on_detail(self, raw: Any) -> None:
        self.detail_frames.append((_stamp_of(raw), _pixels_of(raw)))

    def _on_command(self, message: Any) -> None:
        twist = Twist(complex(message.linear.x, message.linear.y), message.angular.z)
        with self._arrival:
            self.commands.append(Command(_stamp_of(message), twist))
            self._arrival.notify()
