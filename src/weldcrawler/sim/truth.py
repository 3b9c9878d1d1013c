"""The ground truth of a run: where the robot really was, in the rows of truth.csv."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Polyline
from weldcrawler.core.geometry import Pose

TRUTH_HEADER = "t,u,v,heading_deg,gap"


class GroundTruth(NamedTuple):
    """The robot's true poses, in order of time."""

    times: FloatArray  # s
    places: Polyline  # m, as u + iv
    headings: FloatArray  # rad, unwrapped

    @classmethod
    def from_rows(cls, rows: FloatArray) -> GroundTruth:
        """Takes an array with the columns of truth.csv."""
        times, u, v, headings_deg, _ = rows.T
        return cls(times, u + 1j * v, np.unwrap(np.radians(headings_deg)))

    def pose_at(self, time: float) -> Pose:
        """Returns the pose at a time, interpolated between rows."""
        place = np.interp(time, self.times, self.places)
        return Pose(complex(place), float(np.interp(time, self.times, self.headings)))


def truth_row(now: float, pose: Pose, gap: float) -> str:
    """Returns one line of truth.csv. `gap` is from the magnets to the wall, in m."""
    place, heading = pose
    return f"{now:.3f},{place.real:.6f},{place.imag:.6f},{math.degrees(heading):.3f},{gap:.6f}"


def read_rows(path: Path) -> FloatArray:
    """Returns the complete rows of a truth.csv that may still be growing, or not yet exist."""
    lines = path.read_text().split("\n")[1:-1] if path.exists() else []
    return np.array([line.split(",") for line in lines], float).reshape(-1, 5)
