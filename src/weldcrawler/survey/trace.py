"""The map of a run that follows one seam."""

from __future__ import annotations

import numpy as np

from weldcrawler.motion.path import BEHIND, Path
from weldcrawler.motion.run import LAPPED, Ending
from weldcrawler.seam_map import SeamMap, Skipped, Weld
from weldcrawler.survey import lines

UNKNOWN = 0.1  # m that stand for a stretch whose length nobody knows


class Trace:
    def __init__(self) -> None:
        self._points, self._direction = np.zeros(0, complex), 1j

    def note(self, path: Path, offset: complex) -> None:
        """`offset` takes the path onto the map."""
        if path.last >= 0:
            here = path.knots[BEHIND]
            tip, self._direction = lines.settled(path, here)
            known = self._points if len(self._points) else np.array([here + offset])
            self._points = lines.grown(known, tip + offset)

    def seam_map(self, stamp: float, run: str, ending: Ending | None) -> SeamMap:
        if len(points := lines.simplified(self._points)) < 2:
            return SeamMap(stamp, run)
        skipped = []
        if ending and ending[0] != "completed":
            beyond = points[-1] + np.array([0, UNKNOWN * self._direction])
            skipped.append(Skipped(beyond, f"the run ended here: {ending[1]}"))
        if closed := ending == LAPPED:  # the lap overlaps itself
            length = lines.distances(points)[-1]
            points = lines.cut(points, length - lines.NEAR_EDGE - length * 0.01)[0]
        return SeamMap(stamp, run, [Weld(points, closed)], skipped=skipped)
