"""Why a camera frame does not count as inspected."""

from __future__ import annotations

from enum import Enum


class FrameFault(Enum):
    """A value is the wording that records and reports hold."""

    UNLOCATED = "the robot was still finding its place on the map"
    NO_POSE = "there was no odometry for the frames"
    NO_CAMERA_INFO = "there was no camera_info for the frames"
    PAN_TILT_MOVING = "the pan-tilt was moving"
    NOT_ASSESSED = "not assessed"  # by the inspector, whose reason follows
    FROZEN = "the camera was frozen"
    COARSE = "the frames were too coarse"
    CROPPED = "the frames showed too little of it"
    BLURRED = "the frames were blurred"

    def text(self, inspector_reason: str) -> str:
        if self is FrameFault.NOT_ASSESSED:
            return f"{self.value}: {inspector_reason.partition(':')[0]}"
        return self.value
