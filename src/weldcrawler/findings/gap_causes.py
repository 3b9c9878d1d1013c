"""Why a stretch of weld was not inspected.

A stretch may also carry a reason from the record: a frame's fault, or why the survey skipped it.
"""

from __future__ import annotations

from enum import StrEnum


class GapCause(StrEnum):
    """A cause of a gap in the coverage. A value is the wording in reports; `NONE` is false."""

    NONE = ""
    NOT_PASSED = "the camera did not pass over it"
    NOT_JUDGED = "the inspector judged no frame of it"
    GLARE = "glare or deep shadow hid it"
    SKIPPED = "it was skipped"  # by a survey that gave no reason
    PLACE_LOST = "the camera's place was lost, so its length is not known"  # in an import
    FOOTAGE_ENDS = "it is at the very edge of the footage"
    VIDEO_DAMAGED = "the video is damaged from here on"
    NO_RESULT = "no result of this method covers it"
    NOT_ASSESSED = "not assessed"  # by an attachment's inspector, whose reason follows
