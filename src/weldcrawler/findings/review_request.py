"""What a reviewer asks to have recorded, from a page or from the command line."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from weldcrawler.core.errors import InputError
from weldcrawler.findings.review_log import ReviewAction
from weldcrawler.settings.schema import Schema, validate

MAX_COMMENT_LENGTH = 2000  # characters
MAX_NAME_LENGTH = 200  # characters
MIN_SIZE = 0.0001  # m
MAX_SIZE = 2.0  # m
MAX_OFFSET = 0.059  # m from a weld, so that a finding stays on it

Size = Annotated[float, Field(ge=MIN_SIZE, le=MAX_SIZE)]


class Box(Schema):
    """A box that a reviewer puts round a flaw, in metres."""

    along: Size  # the weld
    across: Size
    length: Size | None = None  # of the flaw, if it is not the box's longer side
    distance: float | None = None  # of its middle along the weld; None leaves the place as it is
    offset: Annotated[float, Field(ge=-MAX_OFFSET, le=MAX_OFFSET)] = 0


class ReviewRequest(Schema):
    """One action. Each kind reads only the fields that it needs."""

    action: ReviewAction
    reviewer: str = ""
    comment: str = ""
    finding: int | None = None
    other: int | None = None  # the finding to join with it
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5  # of its box, at which to split it
    label: str = ""
    box: Box | None = None
    weld: str = ""
    attachment: int | None = None
    job: dict[str, Any] = Field(default_factory=dict)  # the fields to change
    # What the reviewer had been shown
    seen_mm: dict[str, float] | None = None  # the finding's `largest_mm`
    seen: int | None = None  # the number of the review log's last entry
    key: Annotated[str | None, Field(max_length=64)] = None  # a request's own name, for resending


def parse_request(fields: dict[str, Any]) -> ReviewRequest:
    """Validates a request's fields. Raises InputError for one that cannot be stored."""
    request = validate(ReviewRequest, fields, "review")
    if request.action == ReviewAction.COMMENT and not request.comment.strip():
        raise InputError("comment", "it is empty")
    check_text("comment", request.comment, MAX_COMMENT_LENGTH)
    check_name(request.reviewer)
    request.reviewer = request.reviewer.strip()
    request.label = request.label.strip()
    needs_label = request.action in (ReviewAction.ADD, ReviewAction.RELABEL)
    if (needs_label and not request.label) or not request.label.isprintable():
        raise InputError("label", "give a name in printable characters")
    check_text("label", request.label)
    return request


def check_text(field: str, text: str, limit: int = MAX_NAME_LENGTH) -> None:
    """Raises InputError for text that is too long, or that is not valid Unicode."""
    if len(text) > limit:
        raise InputError(field, f"longer than the limit of {limit} characters")
    if text.encode(errors="replace").decode() != text:
        raise InputError(field, "not valid Unicode")


def check_name(name: str) -> None:
    """Raises InputError unless this can stand for who made a decision."""
    if not name.strip():
        raise InputError("name", "it is empty, and every decision must show who made it")
    check_text("name", name)
