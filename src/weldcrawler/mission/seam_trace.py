"""Builds the map of a run that follows one seam."""

from __future__ import annotations

import numpy as np

from weldcrawler.control.path import KNOT_SPACING, ROBOT_KNOT, FusedPath
from weldcrawler.control.seam_follower import LAP_OVERLAP
from weldcrawler.core import polylines
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.seam_map import Junction, SeamMap, Weld
from weldcrawler.localization.seam_graph import StopCause
from weldcrawler.mission.weld_map import STOP_REASONS, skipped_beyond

BEFORE_START = "the camera never saw the seam before this point, where the run began"


class SeamTrace:
    """The line of the followed seam, on the map.

    It holds only bead that the camera has seen, so it begins ahead of the robot's start.
    """

    def __init__(self) -> None:
        self._points: Polyline = np.zeros(0, complex)
        self._first_direction = 1j
        self._last_direction = 1j

    def extend(self, path: FusedPath, offset: complex) -> None:
        """Extends the line by the path's settled part. `offset` takes the path onto the map."""
        if path.last_confirmed < 0:
            return
        tip, self._last_direction = path.last_settled(path.knots[ROBOT_KNOT])
        if len(self._points):
            self._points = polylines.extended(self._points, tip + offset)
        else:
            self._points = np.array([tip + offset])
            self._first_direction = self._last_direction

    def seam_map(self, stamp: float, run: str, ending: Ending | None) -> SeamMap:
        """The map so far. `ending` says what lies beyond the line's end, once the run has ended."""
        cause = ending.cause if ending else None
        points = polylines.simplified(self._points)
        length = polylines.arc_lengths(points)[-1]
        if length < KNOT_SPACING:
            return SeamMap(stamp, run)
        if cause is EndCause.LAP:
            lap, _overlap = polylines.split(points, length / (1 + LAP_OVERLAP))
            return SeamMap(stamp, run, [Weld(lap, closed=True)])
        last = complex(points[-1])
        junctions = []
        skipped = [skipped_beyond(points[0], -self._first_direction, BEFORE_START)]
        if cause is EndCause.BEAD_END:
            junctions.append(Junction(last, "end"))
        elif ending:
            reason = f"the run ended here: {ending.reason}"
            if cause is EndCause.FENCE:
                reason = STOP_REASONS[StopCause.FENCE]
            skipped.append(skipped_beyond(last, self._last_direction, reason))
        return SeamMap(stamp, run, [Weld(points)], junctions, skipped)
