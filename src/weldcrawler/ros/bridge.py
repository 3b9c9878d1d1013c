"""Carries config/bridge.yaml's topics between Gazebo and ROS where ros_gz_bridge is absent."""

from __future__ import annotations

import array
from collections.abc import Callable
from functools import partial
from typing import Any

import yaml
from rclpy.node import Node

from weldcrawler.core.resources import resource
from weldcrawler.ros.common import message_class, qos
from weldcrawler.sim import gazebo


def _vector(source: Any, target: Any) -> None:
    target.x = source.x
    target.y = source.y
    target.z = source.z


def _clock(source: Any, out: Any) -> None:
    out.clock.sec = source.sim.sec
    out.clock.nanosec = source.sim.nsec


def _image(source: Any, out: Any) -> None:
    out.width = source.width
    out.height = source.height
    out.step = source.step
    out.encoding = "rgb8"
    out.data = array.array("B", source.data)


def _camera_info(source: Any, out: Any) -> None:
    out.width = source.width
    out.height = source.height
    out.distortion_model = "plumb_bob"
    out.k = list(source.intrinsics.k)
    out.d = list(source.distortion.k)
    out.p = list(source.projection.p)
    out.r = list(source.rectification_matrix)


def _imu(source: Any, out: Any) -> None:
    _vector(source.angular_velocity, out.angular_velocity)
    _vector(source.linear_acceleration, out.linear_acceleration)
    out.orientation_covariance[0] = -1.0  # there is no orientation


def _joints(source: Any, out: Any) -> None:
    out.name = [joint.name for joint in source.joint]
    out.position = [joint.axis1.position for joint in source.joint]
    out.velocity = [joint.axis1.velocity for joint in source.joint]


def _wrench(source: Any, out: Any) -> None:
    _vector(source.force, out.wrench.force)


def _cloud(source: Any, out: Any) -> None:
    field = message_class("sensor_msgs/msg/PointField")
    # ROS counts its data types from 1, and Gazebo from 0.
    out.fields = [
        field(name=f.name, offset=f.offset, datatype=f.datatype + 1, count=f.count)
        for f in source.field
    ]
    out.height = source.height
    out.width = source.width
    out.data = array.array("B", source.data)
    out.point_step = source.point_step
    out.row_step = source.row_step


def _twist(source: Any, out: Any) -> None:
    out.header.stamp.sec = source.header.stamp.sec
    out.header.stamp.nsec = source.header.stamp.nanosec
    _vector(source.twist.linear, out.linear)
    _vector(source.twist.angular, out.angular)


COPY: dict[str, Callable[[Any, Any], None]] = {
    "Clock": _clock,
    "Image": _image,
    "CameraInfo": _camera_info,
    "IMU": _imu,
    "Model": _joints,
    "PointCloudPacked": _cloud,
    "Twist": _twist,
    "Wrench": _wrench,
}


class Bridge(Node):
    """Copies each message field by field."""

    def __init__(self) -> None:
        super().__init__("bridge")
        self._gazebo = gazebo.module("transport").Node()
        for entry in yaml.safe_load(resource("config/bridge.yaml").read_text()):
            kind = entry["gz_type_name"].rpartition(".")[2]
            topic = entry["ros_topic_name"]
            ros_type = message_class(entry["ros_type_name"])
            gz_topic = entry["gz_topic_name"]
            gz_type = gazebo.message_class(kind)
            if entry["direction"] == "GZ_TO_ROS":
                outlet = self.create_publisher(ros_type, topic, qos(topic, True))
                self._gazebo.subscribe(
                    gz_type, gz_topic, partial(self._to_ros, kind, ros_type, outlet)
                )
            else:
                outlet = self._gazebo.advertise(gz_topic, gz_type)
                relay = partial(self._to_gazebo, kind, gz_type, outlet)
                self.create_subscription(ros_type, topic, relay, qos(topic, False))

    def _to_ros(self, kind: str, ros_type: Any, outlet: Any, source: Any) -> None:
        message = ros_type()
        COPY[kind](source, message)
        header = getattr(message, "header", None)
        if header:
            header.stamp.sec = source.header.stamp.sec
            header.stamp.nanosec = source.header.stamp.nsec
            header.frame_id = next(
                (d.value[0] for d in source.header.data if d.key == "frame_id"), ""
            )
        if self.context.ok():
            outlet.publish(message)

    def _to_gazebo(self, kind: str, gz_type: Any, outlet: Any, source: Any) -> None:
        message = gz_type()
        COPY[kind](source, message)
        outlet.publish(message)
