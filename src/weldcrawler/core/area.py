"""A work area: the rectangle on the unrolled wall that the robot's midpoint must stay in."""

from __future__ import annotations

import math
from typing import NamedTuple

PUT_DOWN = 0.15  # m from the start within which a person is trusted to put the robot


class Area(NamedTuple):
    """Edges in metres on the map. One that is not given is infinitely far away."""

    u_min: float = -math.inf
    u_max: float = math.inf
    v_min: float = -math.inf
    v_max: float = math.inf

    @property
    def bounded(self) -> bool:
        return all(map(math.isfinite, self))

    @property
    def empty(self) -> bool:
        return not (self.u_min < self.u_max and self.v_min < self.v_max)

    def __and__(self, other: Area) -> Area:
        """The part that lies in both."""
        return Area(
            max(self.u_min, other.u_min),
            min(self.u_max, other.u_max),
            max(self.v_min, other.v_min),
            min(self.v_max, other.v_max),
        )

    def shifted(self, by: complex) -> Area:
        return Area(
            self.u_min + by.real, self.u_max + by.real, self.v_min + by.imag, self.v_max + by.imag
        )
