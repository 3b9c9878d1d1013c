"""Works out which places the surface inspector has seen well enough, and why not the others."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from weldcrawler.core.arrays import IntArray, Mask, Points
from weldcrawler.findings.footprint import EDGE_MARGIN, distance_inside
from weldcrawler.findings.gap_causes import GapCause
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.recorded import RecordedRun, Row, column, stored_points
from weldcrawler.settings.parameters.stages import Site

HALF_WIDTH = 0.0125  # m to each side of a weld's centreline that must be in view
GLARE_RADIUS = 0.018  # m round the middle of a cell with glare
MAX_FRAME_RADIUS = 0.3  # m from the middle of a frame, beyond which nothing counts
PATH_RADIUS = 0.075  # m from the camera's path, within which the camera passed over a place


class CameraCoverage:
    """What the camera saw of some places, at each of which a weld runs in a given direction."""

    def __init__(self, run: RecordedRun, site: Site, places: Points, directions: Points) -> None:
        self._site = site
        self._places = places
        self._across = 1j * HALF_WIDTH * directions
        self.reasons = np.full(len(places), GapCause.NOT_PASSED, object)  # why it is not inspected
        # The least of each over a place's good frames, in m; infinite if it has none.
        self.smallest_flaws = np.full(len(places), np.inf)
        self.uncertainties = np.full(len(places), np.inf)

        self.reasons[self._passed_over(run)] = GapCause.NOT_JUDGED
        for footprints in run.footprint_batches():
            self._add_frames(footprints, run.places(footprints))
        self.reasons[self.inspected] = GapCause.NONE

    @property
    def inspected(self) -> Mask:
        """Whether a good frame showed each place."""
        return np.isfinite(self.smallest_flaws)

    def _passed_over(self, run: RecordedRun) -> IntArray:
        """The indices of the places that the middle of the camera's view came near."""
        camera = run.sessions()[0]["robot"]["camera"]
        poses = run.poses()
        ahead = camera["x"] + camera["height"] / math.tan(math.radians(camera["pitch_deg"]))
        path = run.places(poses) + ahead * np.exp(1j * column(poses, "heading"))
        _, passed = pairs_within(np.unique(path.round(2)), self._places, PATH_RADIUS, self._site)
        return passed

    def _add_frames(self, footprints: Sequence[Row], middles: Points) -> None:
        outlines = np.array([stored_points(row["outline"]) for row in footprints])
        faults = np.array([row["fault"] for row in footprints], object)
        has_fault = faults.astype(bool)
        radius = min(np.abs(outlines).max(), MAX_FRAME_RADIUS)
        frame, place = pairs_within(middles, self._places, radius, self._site)
        relative = self._site.wrap_offset(self._places[place] - middles[frame]).astype(np.complex64)
        across = self._across[place].astype(np.complex64)
        inside = distance_inside(outlines[frame], relative, across)

        faulty = has_fault[frame] & (inside > -EDGE_MARGIN)
        self.reasons[place[faulty]] = faults[frame[faulty]]

        good = ~has_fault[frame] & (inside >= EDGE_MARGIN)
        frame = frame[good]
        place = place[good]
        hidden = self._in_glare(footprints, middles, frame, place)
        self.reasons[place[hidden]] = GapCause.GLARE

        frame = frame[~hidden]
        place = place[~hidden]
        np.minimum.at(self.smallest_flaws, place, column(footprints, "flaw")[frame])
        np.minimum.at(self.uncertainties, place, column(footprints, "uncertainty")[frame])

    def _in_glare(
        self, footprints: Sequence[Row], middles: Points, frame: IntArray, place: IntArray
    ) -> Mask:
        """For each pair of a frame and a place, whether glare in that frame hides that place."""
        spots = [stored_points(row["glare"]) for row in footprints]
        frame_of_spot = np.repeat(np.arange(len(footprints)), [len(each) for each in spots])
        on_map = middles[frame_of_spot] + np.concatenate(spots)
        spot, hidden = pairs_within(on_map, self._places, GLARE_RADIUS, self._site)
        count = len(self._places)
        return np.isin(frame * count + place, frame_of_spot[spot] * count + hidden)
