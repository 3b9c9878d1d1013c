"""Each writer fills in an empty message from a signal."""

from __future__ import annotations

import array
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler.core import signals
from weldcrawler.core.arrays import ImageBGR, ImageGrey
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.weld_strip import WeldStrips
from weldcrawler.messages.fields import Blank, set_header
from weldcrawler.messages.seam_maps import write_seam_map
from weldcrawler.messages.weld_strips import write_strips
from weldcrawler.perception.camera_model import quaternion
from weldcrawler.settings.robot import (
    BASE_FRAME,
    CAMERA_FRAME,
    MAP_FRAME,
    ODOM_FRAME,
    SERVO_JOINTS,
    WHEEL_JOINTS,
)

PICTURE_QUALITY = 95


def _put_pose(pose: Pose, position: Any, orientation: Any) -> None:
    position.x = float(pose.place.real)
    position.y = float(pose.place.imag)
    orientation.z = math.sin(pose.heading / 2)
    orientation.w = math.cos(pose.heading / 2)


def _put_twist(twist: Twist, out: Any) -> None:
    out.linear.x = float(twist.linear.real)
    out.linear.y = float(twist.linear.imag)
    out.angular.z = float(twist.turn)


def _write_view(view: signals.SeamView, out: Any, blank: Blank) -> None:
    set_header(out, view.stamp, CAMERA_FRAME)
    out.width, out.height = view.size
    out.found = view.found
    out.confidence = view.confidence
    out.frozen = view.frozen
    out.centerline = array.array("f", view.centerline.astype(np.float32).tobytes())
    out.chords = array.array("f", view.chords.astype(np.float32).tobytes())


def _put_image(image: ImageBGR | ImageGrey, encoding: str, out: Any) -> None:
    out.height, out.width = image.shape[:2]
    out.encoding = encoding
    out.step = image[0].size
    out.data = array.array("B", image.tobytes())


def _write_mask(mask: signals.SeamMask, out: Any, blank: Blank) -> None:
    set_header(out, mask.stamp, CAMERA_FRAME)
    _put_image(mask.draw(), "mono8", out)


def _write_frame(frame: signals.Frame, out: Any, blank: Blank) -> None:
    set_header(out, frame.stamp, CAMERA_FRAME)
    _put_image(frame.image, "bgr8", out)


def _write_jpeg(jpeg: signals.Jpeg, out: Any, blank: Blank) -> None:
    set_header(out, jpeg.stamp, CAMERA_FRAME)
    out.format = "bgr8; jpeg compressed bgr8"
    out.data = array.array("B", jpeg.data)


def _write_compressed(frame: signals.Frame, out: Any, blank: Blank) -> None:
    from weldcrawler.core.jpeg import to_jpeg  # OpenCV stays out of the gate's process

    _write_jpeg(to_jpeg(frame), out, blank)


def _write_camera_info(info: signals.CameraInfo, out: Any, blank: Blank) -> None:
    set_header(out, info.stamp, CAMERA_FRAME)
    out.width, out.height = info.size
    out.distortion_model = "rational_polynomial" if len(info.distortion) == 8 else "plumb_bob"
    out.k = info.matrix.ravel()
    out.d = info.distortion.tolist()
    out.r = np.eye(3).ravel()
    out.p = (info.matrix @ np.eye(3, 4)).ravel()


def _write_path(path: signals.SeamPath, out: Any, blank: Blank) -> None:
    set_header(out, path.stamp, ODOM_FRAME)
    for place, step in zip(path.places, np.diff(path.places), strict=False):
        out.poses.append(knot := blank("geometry_msgs/msg/PoseStamped"))
        knot.header = out.header
        _put_pose(Pose(place, np.angle(step)), knot.pose.position, knot.pose.orientation)


def _write_odometry(motion: signals.MotionEstimate, out: Any, blank: Blank) -> None:
    set_header(out, motion.stamp, ODOM_FRAME)
    out.child_frame_id = BASE_FRAME
    _put_pose(motion.pose, out.pose.pose.position, out.pose.pose.orientation)
    _put_twist(motion.twist, out.twist.twist)
    out.pose.covariance[[0, 7]] = motion.uncertainty**2
    out.twist.covariance[35] = motion.slip**2


def _write_transform(motion: signals.MotionEstimate, out: Any, blank: Blank) -> None:
    out.transforms.append(link := blank("geometry_msgs/msg/TransformStamped"))
    set_header(link, motion.stamp, ODOM_FRAME)
    link.child_frame_id = BASE_FRAME
    _put_pose(motion.pose, link.transform.translation, link.transform.rotation)


def _write_command(command: signals.Command, out: Any, blank: Blank) -> None:
    set_header(out, command.stamp, BASE_FRAME)
    _put_twist(command.twist, out.twist)


def _write_gate(state: signals.GateState, out: Any, blank: Blank) -> None:
    set_header(out, state.stamp, "")
    out.mode = state.mode
    out.reason = state.reason
    out.hazard = state.hazard


def _write_mount(mount: signals.CameraMount, out: Any, blank: Blank) -> None:
    out.transforms.append(link := blank("geometry_msgs/msg/TransformStamped"))
    set_header(link, mount.stamp, BASE_FRAME)
    link.child_frame_id = CAMERA_FRAME
    place = link.transform.translation
    turn = link.transform.rotation
    place.x, place.y, place.z = mount.place.tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion(mount.axes).tolist()


def _write_wheels(wheels: signals.WheelState, out: Any, blank: Blank) -> None:
    set_header(out, wheels.stamp, "")
    out.name = WHEEL_JOINTS
    out.position = array.array("d", wheels.angles)
    if wheels.speeds is not None:
        out.velocity = array.array("d", wheels.speeds)


def _write_pan_tilt(state: signals.PanTiltState, out: Any, blank: Blank) -> None:
    set_header(out, state.stamp, "")
    out.name = SERVO_JOINTS
    out.position = array.array("d", (state.pan, state.tilt))
    out.velocity = array.array("d", state.rates)


def _write_imu(reading: signals.ImuReading, out: Any, blank: Blank) -> None:
    set_header(out, reading.stamp, BASE_FRAME)
    out.orientation_covariance[0] = -1.0  # there is no orientation
    out.angular_velocity.z = reading.turn_rate
    out.linear_acceleration.x = reading.force.real
    out.linear_acceleration.y = reading.force.imag


def _write_gravity(gravity: signals.Gravity, out: Any, blank: Blank) -> None:
    set_header(out, gravity.stamp, BASE_FRAME)
    out.vector.x = gravity.down.real
    out.vector.y = gravity.down.imag


def _write_pull(pull: signals.PullReading, out: Any, blank: Blank) -> None:
    set_header(out, pull.stamp, BASE_FRAME)
    out.wrench.force.z = -pull.newtons


def _write_adhesion(adhesion: signals.Adhesion, out: Any, blank: Blank) -> None:
    set_header(out, adhesion.stamp, BASE_FRAME)
    out.valid = adhesion.valid
    for name in ("pull", "needed", "margin", "trend", "reach", "delay"):
        setattr(out, name, float(getattr(adhesion, name)))


def _write_voltage(voltage: signals.BatteryVoltage, out: Any, blank: Blank) -> None:
    set_header(out, voltage.stamp, "")
    out.voltage = voltage.volts
    out.present = True
    out.temperature = out.current = out.charge = out.percentage = math.nan
    out.capacity = out.design_capacity = math.nan


def _write_drive(state: signals.DriveState, out: Any, blank: Blank) -> None:
    set_header(out, state.stamp, "")
    out.button = state.button
    out.fault = state.fault


def _write_slip(slip: signals.SlipEstimate, out: Any, blank: Blank) -> None:
    set_header(out, slip.stamp, ODOM_FRAME)
    out.offset = np.array([slip.offset.real, slip.offset.imag])
    out.checked = float(slip.checked)


def _write_correction(fix: signals.MapCorrection, out: Any, blank: Blank) -> None:
    set_header(out, fix.stamp, MAP_FRAME)
    out.offset = np.array([fix.offset.real, fix.offset.imag])
    out.uncertainty = float(fix.uncertainty)
    out.basis = float(fix.basis)


def _write_placement(placement: signals.Placement, out: Any, blank: Blank) -> None:
    set_header(out, placement.stamp, MAP_FRAME)
    out.known = placement.known
    _write_correction(placement.fix, out.fix, blank)


def _write_start(start: signals.StartPoint, out: Any, blank: Blank) -> None:
    set_header(out, start.stamp, MAP_FRAME)
    out.point.x = start.place.real
    out.point.y = start.place.imag


def _write_area(work: signals.WorkArea | signals.FenceState, out: Any, blank: Blank) -> None:
    set_header(out, work.stamp, MAP_FRAME)
    out.edges = np.array(work.area, float)


def _write_fence(state: signals.FenceState, out: Any, blank: Blank) -> None:
    _write_area(state, out, blank)
    out.status = state.status
    out.outline = state.outline


def _write_map_transform(fix: signals.MapTransform, out: Any, blank: Blank) -> None:
    out.transforms.append(link := blank("geometry_msgs/msg/TransformStamped"))
    set_header(link, fix.stamp, MAP_FRAME)
    link.child_frame_id = ODOM_FRAME
    _put_pose(Pose(fix.offset, 0), link.transform.translation, link.transform.rotation)


def _write_map(seams: SeamMap, out: Any, blank: Blank) -> None:
    set_header(out, seams.stamp, MAP_FRAME)
    write_seam_map(seams, out, blank)


def _write_picture(picture: signals.InspectionPicture, out: Any, blank: Blank) -> None:
    from weldcrawler.core.jpeg import to_jpeg  # OpenCV stays out of the gate's process

    set_header(out, picture.stamp, CAMERA_FRAME)
    out.format = "jpeg"
    out.data = array.array("B", to_jpeg(signals.Frame(0, picture.draw()), PICTURE_QUALITY).data)


def _write_run(state: signals.RunState, out: Any, blank: Blank) -> None:
    set_header(out, state.stamp, "")
    out.distance_m = float(state.distance)
    out.speed = float(state.speed)
    out.outcome = state.outcome or ""
    for name in ("run", "kind", "phase", "reason", "job"):
        setattr(out, name, getattr(state, name))


def _write_record(state: signals.RecordState, out: Any, blank: Blank) -> None:
    set_header(out, state.stamp, "")
    out.run = state.run
    out.trouble = state.trouble
    out.inspected = float(state.inspected)
    out.blurred = bool(state.blurred)


def _write_inspection(found: signals.InspectionResult, out: Any, blank: Blank) -> None:
    set_header(out, found.stamp, CAMERA_FRAME)
    out.kind = found.kind
    out.verdict = found.verdict
    out.reason = found.reason
    (out.width, out.height) = found.size
    out.details = json.dumps(found.details)
    for fields in found.indications:
        out.indications.append(one := blank("crawler/msg/Indication"))
        one.label = fields["label"]
        one.defect = fields["defect"]
        one.score = fields["score"]
        one.box = np.array(fields["box"], float)
        one.size_mm = array.array("d", fields.get("size_mm", ()))


WRITERS: dict[tuple[type, str], Callable[[Any, Any, Blank], None]] = {
    (signals.Adhesion, "Adhesion"): _write_adhesion,
    (signals.PanTiltState, "JointState"): _write_pan_tilt,
    (signals.Command, "TwistStamped"): _write_command,
    (signals.DriveState, "DriveState"): _write_drive,
    (signals.FenceState, "FenceState"): _write_fence,
    (signals.MapCorrection, "Fix"): _write_correction,
    (signals.Placement, "Placement"): _write_placement,
    (signals.StartPoint, "PointStamped"): _write_start,
    (signals.WorkArea, "WorkArea"): _write_area,
    (signals.InspectionPicture, "CompressedImage"): _write_picture,
    (signals.MapTransform, "TFMessage"): _write_map_transform,
    (signals.InspectionResult, "Inspection"): _write_inspection,
    (signals.Jpeg, "CompressedImage"): _write_jpeg,
    (signals.RecordState, "RecordState"): _write_record,
    (signals.RunState, "RunState"): _write_run,
    (SeamMap, "SeamMap"): _write_map,
    (signals.SlipEstimate, "Slip"): _write_slip,
    (signals.Frame, "CompressedImage"): _write_compressed,
    (signals.Frame, "Image"): _write_frame,
    (signals.DetailFrame, "CompressedImage"): _write_compressed,
    (signals.DetailFrame, "Image"): _write_frame,
    (WeldStrips, "WeldStrips"): write_strips,
    (signals.GateState, "GateState"): _write_gate,
    (signals.Gravity, "Vector3Stamped"): _write_gravity,
    (signals.ImuReading, "Imu"): _write_imu,
    (signals.CameraInfo, "CameraInfo"): _write_camera_info,
    (signals.MotionEstimate, "Odometry"): _write_odometry,
    (signals.MotionEstimate, "TFMessage"): _write_transform,
    (signals.CameraMount, "TFMessage"): _write_mount,
    (signals.PullReading, "WrenchStamped"): _write_pull,
    (signals.SeamMask, "Image"): _write_mask,
    (signals.SeamPath, "Path"): _write_path,
    (signals.SeamView, "Centerline"): _write_view,
    (signals.BatteryVoltage, "BatteryState"): _write_voltage,
    (signals.WheelState, "JointState"): _write_wheels,
}
