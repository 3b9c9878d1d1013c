"""Signals to ROS messages and back, for any library's message classes.

Writers fill in an empty message. Readers raise ValueError for one that makes no sense.
"""

from __future__ import annotations

import array
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler import signals
from weldcrawler.robot import BASE_FRAME, CAMERA_FRAME, ODOM_FRAME, WHEEL_JOINTS
from weldcrawler.signals import Pose, Twist

Blank = Callable[[str], Any]  # makes an empty message of a named type


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def _head(message: Any, stamp: float, frame: str) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    message.header.frame_id = frame


def _put_pose(pose: Pose, position: Any, orientation: Any) -> None:
    position.x, position.y = float(pose.place.real), float(pose.place.imag)
    orientation.z, orientation.w = math.sin(pose.heading / 2), math.cos(pose.heading / 2)


def _put_twist(twist: Twist, out: Any) -> None:
    out.linear.x, out.linear.y = float(twist.linear.real), float(twist.linear.imag)
    out.angular.z = float(twist.turn)


def _twist(message: Any) -> Twist:
    return Twist(complex(message.linear.x, message.linear.y), message.angular.z)


def _write_view(view: signals.SeamView, out: Any, blank: Blank) -> None:
    _head(out, view.stamp, CAMERA_FRAME)
    out.width, out.height = view.size
    out.found, out.confidence, out.frozen = view.found, view.confidence, view.frozen
    out.centerline = array.array("f", view.centerline.astype(np.float32).tobytes())
    out.chords = array.array("f", view.chords.astype(np.float32).tobytes())


def _write_mask(mask: signals.SeamMask, out: Any, blank: Blank) -> None:
    _head(out, mask.stamp, CAMERA_FRAME)
    out.width, out.height = mask.size
    out.encoding, out.step = "mono8", out.width
    out.data = array.array("B", mask.draw().tobytes())


def _write_path(path: signals.SeamPath, out: Any, blank: Blank) -> None:
    _head(out, path.stamp, ODOM_FRAME)
    for place, step in zip(path.places, np.diff(path.places), strict=False):
        out.poses.append(knot := blank("geometry_msgs/msg/PoseStamped"))
        knot.header = out.header
        _put_pose(Pose(place, np.angle(step)), knot.pose.position, knot.pose.orientation)


def _write_odometry(motion: signals.Motion, out: Any, blank: Blank) -> None:
    _head(out, motion.stamp, ODOM_FRAME)
    out.child_frame_id = BASE_FRAME
    _put_pose(motion.pose, out.pose.pose.position, out.pose.pose.orientation)
    _put_twist(motion.twist, out.twist.twist)


def _write_transform(motion: signals.Motion, out: Any, blank: Blank) -> None:
    out.transforms.append(link := blank("geometry_msgs/msg/TransformStamped"))
    _head(link, motion.stamp, ODOM_FRAME)
    link.child_frame_id = BASE_FRAME
    _put_pose(motion.pose, link.transform.translation, link.transform.rotation)


def _write_command(command: signals.Command, out: Any, blank: Blank) -> None:
    _head(out, command.stamp, BASE_FRAME)
    _put_twist(command.twist, out.twist)


def _write_gate(state: signals.GateState, out: Any, blank: Blank) -> None:
    _head(out, state.stamp, "")
    out.mode, out.reason = state.mode, state.reason


def _read_frame(message: Any, stamp: float) -> signals.Frame:
    from weldcrawler.stack.images import to_bgr  # OpenCV stays out of the gate's process

    return signals.Frame(stamp, to_bgr(message))


def _read_lens(message: Any, stamp: float) -> signals.Lens:
    matrix = np.array(message.k).reshape(3, 3)
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError("the camera is not calibrated")
    if len(message.d) not in (0, 5, 8) or message.distortion_model == "equidistant":
        raise ValueError("the distortion model is not plumb_bob or rational_polynomial")
    return signals.Lens((message.width, message.height), matrix, np.array(message.d or [0.0] * 5))


def _read_wheels(message: Any, stamp: float) -> signals.WheelAngles:
    angles = dict(zip(message.name, message.position, strict=False))
    if missing := [joint for joint in WHEEL_JOINTS if joint not in angles]:
        raise ValueError(f"no position for {missing[0]}")
    return signals.WheelAngles(stamp, np.array([angles[joint] for joint in WHEEL_JOINTS]))


def _read_imu(message: Any, stamp: float) -> signals.Inertial:
    force = message.linear_acceleration
    return signals.Inertial(stamp, message.angular_velocity.z, complex(force.x, force.y))


def _read_view(message: Any, stamp: float) -> signals.SeamView:
    return signals.SeamView(
        stamp,
        (message.width, message.height),
        message.found,
        message.confidence,
        message.frozen,
        np.asarray(message.centerline).astype(float).reshape(-1, 2),
        np.asarray(message.chords).astype(float).reshape(-1, 2, 2),
    )


def _read_odometry(message: Any, stamp: float) -> signals.Motion:
    place, turn = message.pose.pose.position, message.pose.pose.orientation
    pose = Pose(complex(place.x, place.y), 2 * math.atan2(turn.z, turn.w))
    return signals.Motion(stamp, pose, _twist(message.twist.twist))


WRITERS: dict[str, Callable[[Any, Any, Blank], None]] = {
    "crawler/msg/Centerline": _write_view,
    "crawler/msg/GateState": _write_gate,
    "geometry_msgs/msg/TwistStamped": _write_command,
    "nav_msgs/msg/Odometry": _write_odometry,
    "nav_msgs/msg/Path": _write_path,
    "sensor_msgs/msg/Image": _write_mask,
    "tf2_msgs/msg/TFMessage": _write_transform,
}

READERS: dict[str, Callable[[Any, float], Any]] = {
    "crawler/msg/Centerline": _read_view,
    "crawler/msg/GateState": lambda m, stamp: signals.GateState(stamp, m.mode, m.reason),
    "geometry_msgs/msg/TwistStamped": lambda m, stamp: signals.Command(stamp, _twist(m.twist)),
    "nav_msgs/msg/Odometry": _read_odometry,
    "sensor_msgs/msg/CameraInfo": _read_lens,
    "sensor_msgs/msg/Image": _read_frame,
    "sensor_msgs/msg/Imu": _read_imu,
    "sensor_msgs/msg/JointState": _read_wheels,
}


def read(kind: str, message: Any) -> Any:
    return READERS[kind](message, seconds(message.header.stamp))


def write(kind: str, signal: Any, blank: Blank) -> Any:
    WRITERS[kind](signal, message := blank(kind), blank)
    return message
