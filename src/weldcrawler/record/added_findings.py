"""Stores a flaw that a reviewer found and the model did not."""

from __future__ import annotations

import json

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.errors import InputError
from weldcrawler.core.weld_strip import PIXEL_SIZE
from weldcrawler.findings.pictures import closeup, encode_picture
from weldcrawler.findings.reviews import MAX_NAME_LENGTH
from weldcrawler.findings.run_results import CAMERA_METHOD
from weldcrawler.findings.sighting import CONTEXT
from weldcrawler.record import database
from weldcrawler.record.store import RunRecord
from weldcrawler.record.stored_strips import STRIP_REACH, read_strips


def _picture(store: RunRecord, place: complex, length: float) -> bytes | None:
    """A close-up from the strip that has the place furthest from its edges, if any shows it."""
    site = store.layout().site
    views = [
        (strip, strip.shape.locate(np.array([offset])))
        for strip in read_strips(store)
        if strip.number is not None
        and abs(offset := site.wrap_offset(place - strip.middle)) < STRIP_REACH
    ]
    views = [(strip, at) for strip, at in views if strip.shape.depth_of(at)[0] > 0]
    if not views:
        return None
    strip, at = max(views, key=lambda view: view[0].shape.depth_of(view[1])[0])
    image = media.decode_picture(store.picture(strip.picture) or b"")
    box = strip.shape.pixels_at(at) + np.array([[-0.5], [0.5]]) * length / PIXEL_SIZE
    return encode_picture(closeup(image, box, CONTEXT / length))


def add_finding(store: RunRecord, label: str, place: complex, length: float) -> int:
    """Adds a finding at a place on the final map, and returns its number. It has no frames."""
    if not label.strip() or not label.isprintable() or len(label) > MAX_NAME_LENGTH:
        raise InputError("label", f"give 1 to {MAX_NAME_LENGTH} printable characters")
    times = store.final_time()
    row = {
        **times,
        "u": place.real,
        "v": place.imag,
        "method": CAMERA_METHOD,
        "labels": json.dumps({label: 1.0}),
        "score": 1.0,
        "merit": 0,
        "length": length,
        "width": length,
        "span_u": length,
        "span_v": length,
        "cut": False,
        "uncertainty": 0,
        "frames": 0,
        "first": times["t"],
        "last": times["t"],
    }
    jpeg = _picture(store, place, length)
    with store.transaction() as connection:
        picture = jpeg and database.insert(connection, "pictures", {"jpeg": jpeg})
        return database.insert(connection, "findings", row | {"picture": picture})
