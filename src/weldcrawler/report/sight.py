"""Which places the surface inspector has really seen, and why not the others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.findings.footprint import inset
from weldcrawler.findings.neighbours import near
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.record.store import RunRecord

MARGIN = 0.0125  # m kept in hand at each frame's edges, for errors of the pose and of the map
HALF_WIDTH = 0.0125  # m to each side of a weld's centreline that must be in view
GLARE = 0.018  # m round the middle of a blinded cell
REACH = 0.3  # m from the middle of a frame, beyond which nothing counts
PASSED = 0.075  # m from the camera's path
BATCH = 2000  # frames at a time, which bounds the memory

GLARED = "glare or deep shadow hid it"
UNJUDGED = "the inspector judged no frame of it"
UNSEEN = "the camera did not pass over it"


class CameraCoverage:
    """For each place: its `reasons`, empty if it was inspected, and then the smallest `flaws`
    that would have shown and the pose's `uncertainties`."""

    def __init__(
        self, store: RunRecord, layout: WeldLayout, places: Floats, directions: Floats
    ) -> None:
        self._site, self._places, self._across = layout.site, places, 1j * HALF_WIDTH * directions
        self.reasons = np.full(len(places), UNSEEN, object)
        self.flaws, self.uncertainties = np.full((2, len(places)), np.inf)
        self.reasons[self._passed(store)] = UNJUDGED
        for looks in _batches(store):
            self._add(looks, store.places(looks))
        self.reasons[np.isfinite(self.flaws)] = ""

    def _passed(self, store: RunRecord) -> Flags:
        camera, poses = store.sessions()[0]["robot"]["camera"], store.rows("SELECT * FROM poses")
        ahead = camera["x"] + camera["height"] / math.tan(math.radians(camera["pitch_deg"]))
        path = store.places(poses) + ahead * np.exp(1j * np.array([p["heading"] for p in poses]))
        return near(np.unique(path.round(2)), self._places, PASSED, self._site)[1]

    def _add(self, looks: list[Any], middles: Floats) -> None:
        outlines = np.array([np.frombuffer(look["outline"], np.complex64) for look in looks])
        faults = np.array([look["fault"] for look in looks], object)
        look, place = near(middles, self._places, min(np.abs(outlines).max(), REACH), self._site)
        relative = self._site.nearest(self._places[place] - middles[look]).astype(np.complex64)
        inside = inset(outlines[look], relative, self._across[place].astype(np.complex64))
        faulty = (faults[look] != "") & (inside > -MARGIN)
        self.reasons[place[faulty]] = faults[look[faulty]]
        good = (faults[look] == "") & (inside >= MARGIN)
        look, place = look[good], place[good]
        spots = [np.frombuffer(each["glare"], np.complex64) for each in looks]
        owners = np.repeat(np.arange(len(looks)), [len(each) for each in spots])
        spot, hit = near(middles[owners] + np.concatenate(spots), self._places, GLARE, self._site)
        count = len(self._places)
        glared = np.isin(look * count + place, owners[spot] * count + hit)
        self.reasons[place[glared]] = GLARED
        for least, name in ((self.flaws, "flaw"), (self.uncertainties, "uncertainty")):
            values = np.array([each[name] for each in looks])
            np.minimum.at(least, place[~glared], values[look[~glared]])


def _batches(store: RunRecord) -> Iterator[list[Any]]:
    sql, last = f"SELECT rowid, * FROM looks WHERE rowid > ? LIMIT {BATCH}", 0
    while looks := store.rows(sql, last):
        yield looks
        last = looks[-1]["rowid"]
