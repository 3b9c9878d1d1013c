"""Each reader makes a signal of a message, or raises ValueError if it makes no sense."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler.core import signals
from weldcrawler.core.area import Area
from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.states import BrakeCause, FenceStatus, Hazard, Mode, Outcome, Phase, RunKind
from weldcrawler.settings.robot import SERVO_JOINTS, WHEEL_JOINTS

LARGEST = 1e6  # of pixels, metres or metres a second
BRAKE_CAUSES = {cause.text: cause for cause in BrakeCause}


def _twist(message: Any) -> Twist:
    return Twist(complex(message.linear.x, message.linear.y), message.angular.z)


def _finite(numbers: Any, name: str) -> Floats:
    if not (np.abs(numbers := np.asarray(numbers)) < LARGEST).all():
        raise ValueError(f"{name} holds a number past {LARGEST:g}, or something that is none")
    return numbers.astype(float)


def _read_frame(message: Any, stamp: float) -> signals.Frame:
    from weldcrawler.messages.images import to_bgr  # OpenCV stays out of the gate's process

    return signals.Frame(stamp, to_bgr(message))


def _read_lens(message: Any, stamp: float) -> signals.CameraInfo:
    matrix = _finite(message.k, "k").reshape(3, 3)
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError("the camera is not calibrated")
    if len(message.d) not in (0, 5, 8) or message.distortion_model == "equidistant":
        raise ValueError("the distortion model is not plumb_bob or rational_polynomial")
    size = message.width, message.height
    return signals.CameraInfo(
        size, matrix, _finite(message.d if len(message.d) else [0] * 5, "d"), stamp
    )


def _positions(message: Any, joints: list[str]) -> list[float]:
    angles = dict(zip(message.name, message.position, strict=False))
    if missing := [joint for joint in joints if not math.isfinite(angles.get(joint, math.nan))]:
        raise ValueError(f"no position for {missing[0]}")
    return [angles[joint] for joint in joints]


def _read_wheels(message: Any, stamp: float) -> signals.WheelState:
    return signals.WheelState(stamp, np.array(_positions(message, WHEEL_JOINTS)))


def _read_aim(message: Any, stamp: float) -> signals.PanTiltState:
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
        _finite(message.centerline, "centerline").reshape(-1, 2),
        _finite(message.chords, "chords").reshape(-1, 2, 2),
    )


def _read_odometry(message: Any, stamp: float) -> signals.MotionEstimate:
    place, turn = message.pose.pose.position, message.pose.pose.orientation
    pose = Pose(complex(place.x, place.y), 2 * math.atan2(turn.z, turn.w))
    uncertainty = math.sqrt(max(message.pose.covariance[0], message.pose.covariance[7], 0))
    slip = math.sqrt(max(message.twist.covariance[35], 0))
    twist = _twist(message.twist.twist)
    if any(abs(number) > LARGEST for number in (*pose, *twist)):  # a NaN goes on, to brake at once
        raise ValueError(f"the odometry holds a number past {LARGEST:g}")
    return signals.MotionEstimate(stamp, pose, twist, uncertainty, slip)


def _read_adhesion(m: Any, stamp: float) -> signals.Adhesion:
    return signals.Adhesion(stamp, m.valid, m.pull, m.needed, m.margin, m.trend, m.reach, m.delay)


def _read_fix(m: Any, stamp: float) -> signals.MapCorrection:
    return signals.MapCorrection(
        stamp, complex(*_finite(m.offset, "offset")), m.uncertainty, m.basis
    )


def _area(edges: Any) -> Area:
    if np.isnan(edges).any():
        raise ValueError("an edge is not a number")
    return Area(*map(float, edges))


def _read_fence(m: Any, stamp: float) -> signals.FenceState:
    return signals.FenceState(stamp, FenceStatus(m.status), _area(m.edges), m.outline)


def _read_gate(m: Any, stamp: float) -> signals.GateState:
    cause = BRAKE_CAUSES.get(m.reason)
    return signals.GateState(stamp, Mode(m.mode), m.reason, Hazard(m.hazard), cause)


def _read_run(m: Any, stamp: float) -> signals.RunState:
    return signals.RunState(
        stamp,
        m.run,
        RunKind(m.kind),
        Phase(m.phase),
        m.distance_m,
        Outcome(m.outcome) if m.outcome else None,
        m.reason,
        m.job,
        m.speed,
    )


def _read_record(m: Any, stamp: float) -> signals.RecordState:
    return signals.RecordState(stamp, m.run, m.trouble, m.inspected, m.blurred)


def _read_inspection(m: Any, stamp: float) -> signals.InspectionResult:
    indications = [
        {"label": i.label, "defect": i.defect, "score": i.score, "box": [*map(float, i.box)]}
        | ({"size_mm": [*map(float, i.size_mm)]} if len(i.size_mm) else {})
        for i in m.indications
    ]
    size, details = (m.width, m.height), json.loads(m.details or "{}")
    if not isinstance(details, dict):
        raise ValueError("details is not a JSON object")
    return signals.InspectionResult(stamp, m.kind, size, m.verdict, m.reason, indications, details)


READERS: dict[type, Callable[[Any, float], Any]] = {
    signals.Adhesion: _read_adhesion,
    signals.PanTiltState: _read_aim,
    signals.Command: lambda m, stamp: signals.Command(stamp, _twist(m.twist)),
    signals.DriveState: lambda m, stamp: signals.DriveState(stamp, m.button, m.fault),
    signals.FenceState: _read_fence,
    signals.MapCorrection: _read_fix,
    signals.Placement: lambda m, stamp: signals.Placement(stamp, m.known, _read_fix(m.fix, stamp)),
    signals.StartPoint: lambda m, stamp: signals.StartPoint(stamp, complex(m.point.x, m.point.y)),
    signals.WorkArea: lambda m, stamp: signals.WorkArea(stamp, _area(m.edges)),
    signals.InspectionResult: _read_inspection,
    signals.Jpeg: lambda m, stamp: signals.Jpeg(stamp, bytes(m.data)),
    signals.RecordState: _read_record,
    signals.RunState: _read_run,
    SeamMap: lambda m, stamp: SeamMap.of(stamp, m.run, json.loads(m.content)),
    signals.SlipEstimate: lambda m, stamp: signals.SlipEstimate(
        stamp, complex(m.vector.x, m.vector.y), m.vector.z
    ),
    signals.Frame: _read_frame,
    signals.GateState: _read_gate,
    signals.Gravity: lambda m, stamp: signals.Gravity(stamp, complex(m.vector.x, m.vector.y)),
    signals.ImuReading: _read_imu,
    signals.CameraInfo: _read_lens,
    signals.MotionEstimate: _read_odometry,
    signals.PullReading: lambda m, stamp: signals.PullReading(stamp, -m.wrench.force.z),
    signals.SeamView: _read_view,
    signals.BatteryVoltage: lambda m, stamp: signals.BatteryVoltage(stamp, m.voltage),
    signals.WheelState: _read_wheels,
}
