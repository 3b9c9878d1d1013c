"""The map of a run that follows one seam."""

from __future__ import annotations

import numpy as np

from weldcrawler.control.path import BEHIND, SPACING, FusedPath
from weldcrawler.control.seam_follower import LAP_OVERLAP
from weldcrawler.core import polylines
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.seam_map import Junction, SeamMap, Skipped, Weld

UNKNOWN = 0.1  # m that stand for a stretch whose length nobody knows
OUTSIDE = "it goes on outside the work area"
BEFORE = "the camera never saw the seam before this point, where the run began"


def beyond(place: complex, direction: complex, reason: str) -> Skipped:
    """Seam that goes on from a place for an unknown length."""
    return Skipped(place + np.array([0, UNKNOWN * direction]), reason)


class SeamTrace:
    """It holds only bead that the camera has seen, so it begins ahead of the robot's start."""

    def __init__(self) -> None:
        self._points = np.zeros(0, complex)
        self._first_direction = self._direction = 1j

    def note(self, path: FusedPath, offset: complex) -> None:
        """`offset` takes the path onto the map."""
        if path.last < 0:
            return
        tip, self._direction = path.settled(path.knots[BEHIND])
        if len(self._points):
            self._points = polylines.grown(self._points, tip + offset)
        else:
            self._points = np.array([tip + offset])
            self._first_direction = self._direction

    def seam_map(self, stamp: float, run: str, ending: Ending | None) -> SeamMap:
        cause = ending.cause if ending else None
        points = polylines.simplified(self._points)
        length = polylines.distances(points)[-1]
        if length < SPACING:
            return SeamMap(stamp, run)
        if cause is EndCause.LAP:  # the lap overlaps itself
            return SeamMap(
                stamp, run, [Weld(polylines.cut(points, length / (1 + LAP_OVERLAP))[0], True)]
            )
        last = complex(points[-1])
        skipped = [beyond(points[0], -self._first_direction, BEFORE)]
        if cause is EndCause.FENCE:
            skipped.append(beyond(last, self._direction, OUTSIDE))
        elif ending and cause is not EndCause.BEAD_END:
            skipped.append(beyond(last, self._direction, f"the run ended here: {ending.reason}"))
        junctions = [Junction(last, "end")] if cause is EndCause.BEAD_END else []
        return SeamMap(stamp, run, [Weld(points)], junctions, skipped)
