"""Each reader makes a signal of a message, or raises ValueError if it makes no sense."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler.core import signals
from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.states import BrakeCause, FenceStatus, Hazard, Mode, Outcome, Phase, RunKind
from weldcrawler.core.weld_strip import WeldStrips
from weldcrawler.messages.clouds import to_points
from weldcrawler.messages.fields import LARGEST, finite
from weldcrawler.messages.seam_maps import read_seam_map
from weldcrawler.messages.weld_strips import read_strips
from weldcrawler.settings.robot import SERVO_JOINTS, WHEEL_JOINTS

BRAKE_CAUSES = {cause.text: cause for cause in BrakeCause}


def _twist(message: Any) -> Twist:
    return Twist(complex(message.linear.x, message.linear.y), message.angular.z)


def _read_frame(message: Any, stamp: float) -> signals.Frame:
    from weldcrawler.messages.images import to_bgr  # OpenCV stays out of the gate's process

    return signals.Frame(stamp, to_bgr(message))


def read_raw_frame(message: Any, stamp: float) -> signals.RawFrame:
    """Inspectors read every image this way, the camera's too."""
    from weldcrawler.messages.images import to_raw

    return signals.RawFrame(stamp, to_raw(message), message.encoding)


def _read_cloud(message: Any, stamp: float) -> signals.PointCloud:
    return signals.PointCloud(stamp, to_points(message), message.header.frame_id)


def _read_depth_camera_info(message: Any, stamp: float) -> signals.DepthCameraInfo:
    size = message.width, message.height
    return signals.DepthCameraInfo(stamp, size, tuple(message.k[[0, 4, 2, 5]]))


def _read_slip(message: Any, stamp: float) -> signals.SlipEstimate:
    return signals.SlipEstimate(stamp, complex(*message.offset), message.checked)


def _read_camera_info(message: Any, stamp: float) -> signals.CameraInfo:
    matrix = finite(message.k, "k").reshape(3, 3)
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError("the camera is not calibrated")
    if len(message.d) not in (0, 5, 8) or message.distortion_model == "equidistant":
        raise ValueError("the distortion model is not plumb_bob or rational_polynomial")
    size = message.width, message.height
    return signals.CameraInfo(
        size, matrix, finite(message.d if len(message.d) else [0] * 5, "d"), stamp
    )


def _positions(message: Any, joints: list[str]) -> list[float]:
    angles = dict(zip(message.name, message.position, strict=False))
    missing = [joint for joint in joints if not math.isfinite(angles.get(joint, math.nan))]
    if missing:
        raise ValueError(f"no position for {missing[0]}")
    return [angles[joint] for joint in joints]


def _read_wheels(message: Any, stamp: float) -> signals.WheelState:
    angles = np.array(_positions(message, WHEEL_JOINTS))
    speeds = dict(zip(message.name, message.velocity, strict=False))
    if not speeds.keys() >= set(WHEEL_JOINTS):
        return signals.WheelState(stamp, angles)
    return signals.WheelState(stamp, angles, np.array([speeds[joint] for joint in WHEEL_JOINTS]))


def _read_pan_tilt(message: Any, stamp: float) -> signals.PanTiltState:
    pan, tilt = _positions(message, SERVO_JOINTS)
    return signals.PanTiltState(stamp, pan, tilt, tuple(message.velocity))


def _read_imu(message: Any, stamp: float) -> signals.ImuReading:
    force = message.linear_acceleration
    return signals.ImuReading(stamp, message.angular_velocity.z, complex(force.x, force.y))


def _read_view(message: Any, stamp: float) -> signals.SeamView:
    return signals.SeamView(
        stamp,
        (message.width, message.height),
        message.found,
        message.confidence,
        message.frozen,
        finite(message.centerline, "centerline").reshape(-1, 2),
        finite(message.chords, "chords").reshape(-1, 2, 2),
    )


def _read_odometry(message: Any, stamp: float) -> signals.MotionEstimate:
    place = message.pose.pose.position
    turn = message.pose.pose.orientation
    pose = Pose(complex(place.x, place.y), 2 * math.atan2(turn.z, turn.w))
    uncertainty = math.sqrt(max(message.pose.covariance[0], message.pose.covariance[7], 0))
    slip = math.sqrt(max(message.twist.covariance[35], 0))
    twist = _twist(message.twist.twist)
    if any(abs(number) > LARGEST for number in (*pose, *twist)):  # a NaN goes on, to brake at once
        raise ValueError(f"the odometry holds a number past {LARGEST:g}")
    return signals.MotionEstimate(stamp, pose, twist, uncertainty, slip)


def _read_adhesion(message: Any, stamp: float) -> signals.Adhesion:
    return signals.Adhesion(
        stamp,
        message.valid,
        message.pull,
        message.needed,
        message.margin,
        message.trend,
        message.reach,
        message.delay,
    )


def _read_correction(message: Any, stamp: float) -> signals.MapCorrection:
    return signals.MapCorrection(
        stamp, complex(*finite(message.offset, "offset")), message.uncertainty, message.basis
    )


def _area(edges: Any) -> Area:
    if np.isnan(edges).any():
        raise ValueError("an edge is not a number")
    return Area(*map(float, edges))


def _read_fence(message: Any, stamp: float) -> signals.FenceState:
    return signals.FenceState(
        stamp, FenceStatus(message.status), _area(message.edges), message.outline
    )


def _read_gate(message: Any, stamp: float) -> signals.GateState:
    cause = BRAKE_CAUSES.get(message.reason)
    return signals.GateState(
        stamp, Mode(message.mode), message.reason, Hazard(message.hazard), cause
    )


def _read_run(message: Any, stamp: float) -> signals.RunState:
    return signals.RunState(
        stamp,
        message.run,
        RunKind(message.kind),
        Phase(message.phase),
        message.distance_m,
        Outcome(message.outcome) if message.outcome else None,
        message.reason,
        message.job,
        message.speed,
    )


def _read_record(message: Any, stamp: float) -> signals.RecordState:
    return signals.RecordState(
        stamp, message.run, message.trouble, message.inspected, message.blurred
    )


def _read_inspection(message: Any, stamp: float) -> signals.InspectionResult:
    indications = [
        {"label": i.label, "defect": i.defect, "score": i.score, "box": [*map(float, i.box)]}
        | ({"size_mm": [*map(float, i.size_mm)]} if len(i.size_mm) else {})
        for i in message.indications
    ]
    size = (message.width, message.height)
    details = json.loads(message.details or "{}")
    if not isinstance(details, dict):
        raise ValueError("details is not a JSON object")
    return signals.InspectionResult(
        stamp, message.kind, size, message.verdict, message.reason, indications, details
    )


READERS: dict[type, Callable[[Any, float], Any]] = {
    signals.Adhesion: _read_adhesion,
    signals.PanTiltState: _read_pan_tilt,
    signals.Command: lambda message, stamp: signals.Command(stamp, _twist(message.twist)),
    signals.DriveState: lambda message, stamp: signals.DriveState(
        stamp, message.button, message.fault
    ),
    signals.FenceState: _read_fence,
    signals.MapCorrection: _read_correction,
    signals.Placement: lambda message, stamp: signals.Placement(
        stamp, message.known, _read_correction(message.fix, stamp)
    ),
    signals.StartPoint: lambda message, stamp: signals.StartPoint(
        stamp, complex(message.point.x, message.point.y)
    ),
    signals.WorkArea: lambda message, stamp: signals.WorkArea(stamp, _area(message.edges)),
    signals.InspectionResult: _read_inspection,
    signals.Jpeg: lambda message, stamp: signals.Jpeg(stamp, bytes(message.data)),
    signals.RecordState: _read_record,
    signals.RunState: _read_run,
    SeamMap: read_seam_map,
    signals.SlipEstimate: _read_slip,
    signals.Frame: _read_frame,
    signals.DetailFrame: read_raw_frame,
    WeldStrips: read_strips,
    signals.RawFrame: read_raw_frame,
    signals.PointCloud: _read_cloud,
    signals.DepthCameraInfo: _read_depth_camera_info,
    signals.GateState: _read_gate,
    signals.Gravity: lambda message, stamp: signals.Gravity(
        stamp, complex(message.vector.x, message.vector.y)
    ),
    signals.ImuReading: _read_imu,
    signals.CameraInfo: _read_camera_info,
    signals.MotionEstimate: _read_odometry,
    signals.PullReading: lambda message, stamp: signals.PullReading(stamp, -message.wrench.force.z),
    signals.SeamView: _read_view,
    signals.BatteryVoltage: lambda message, stamp: signals.BatteryVoltage(stamp, message.voltage),
    signals.WheelState: _read_wheels,
}
