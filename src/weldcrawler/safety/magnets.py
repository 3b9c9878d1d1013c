"""How hard the magnets pull on a given wall."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.settings.parameters.stages import Site
from weldcrawler.settings.robot import Magnets, Robot

MU_0 = 4e-7 * math.pi
PERMEABILITY, SATURATION = 500, 1.6  # of structural steel: relative, and in tesla
POLES_PER_WAVE = 2  # neighbouring magnets face opposite ways
ROWS, COLUMNS = 10, 12  # of cells in a module: along the robot, and across it


class Plate(NamedTuple):
    thickness: float
    coating: float = 0.0
    curvature: float = 0.0  # 1/m; negative inside a vessel

    @classmethod
    def of(cls, site: Site) -> Plate:
        return cls(site.thickness, site.coating, -site.curvature if site.inside else site.curvature)


def field(magnets: Magnets, thickness: float, gap: Any) -> Any:
    """The paper's Eq. 1: the peak field of a row of magnets this thick, `gap` from their face."""
    k, half_step = math.tau / (POLES_PER_WAVE * 2 * magnets.discs.radius), math.pi / POLES_PER_WAVE
    face = magnets.remanence * (1 - math.exp(-k * thickness)) * math.sin(half_step) / half_step
    return face * np.exp(-k * gap)


def stress(tesla: float) -> float:
    """The paper's Eq. 2: pull per square metre of steel."""
    return (PERMEABILITY - 1) / PERMEABILITY * tesla**2 / (2 * MU_0)


def array_pull(magnets: Magnets, gap: float) -> float:
    """From the magnets' sizes alone. Steel doubles the field, and a sine's mean square is half."""
    faces = magnets.faces
    return sum(area * stress(2 * field(magnets, thickness, gap)) / 2 for area, thickness in faces)


def plate_share(magnets: Magnets, thickness: float, gap: Any) -> Any:
    """What a plate too thin to carry a pole's flux to its neighbours leaves of the pull."""
    deepest = max(kind.thickness * bool(kind.count) for kind in (magnets.discs, magnets.blocks))
    # Half a pole's flux runs each way: the integral of 2 B sin(ky) over a quarter wave.
    flux = 2 * field(magnets, deepest, gap) * 2 * magnets.discs.radius / math.pi
    return (thickness * SATURATION / np.maximum(flux, thickness * SATURATION)) ** 2


class MagnetFootprint:
    """The magnets' faces, divided into cells. The simulators and the monitor share this model.

    Every array has one value for each cell, module by module and row by row.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        modules = robot.magnets.modules
        self._sizes = np.array(robot.module_sizes)
        rows = (np.arange(ROWS)[:, None] + 0.5) / ROWS - 0.5
        columns = (np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5
        grids = [
            module.x + length * rows + 1j * width * columns
            for module, (length, width) in zip(modules, self._sizes, strict=True)
        ]
        self.places: Floats = np.ravel(grids)  # x + iy in the robot's frame
        self.cell_size = float((self._sizes / (ROWS, COLUMNS)).max())
        self._shares = np.repeat([module.share for module in modules], ROWS * COLUMNS)
        self._shares /= ROWS * COLUMNS

    def pulls(self, gaps: Floats, plate: Plate) -> Floats:
        """In newtons on sound steel, for cells that are `gaps` from the wall's surface."""
        magnets = self._robot.magnets
        to_steel = np.maximum(gaps, 0) + plate.coating
        thin = plate_share(magnets, plate.thickness, to_steel)
        return self._shares * magnets.pull_at(to_steel) * thin

    def gaps(self, plate: Plate, heading: float, lift: tuple[float, float] = (0, 0)) -> Floats:
        """From the wall's surface, with the front and the rear axle raised by `lift`."""
        wheels, x, y = self._robot.wheels, self.places.real, self.places.imag
        cos, sin = math.cos(heading), math.sin(heading)
        middle = self._robot.magnets.clearance - wheels.sag(plate.curvature, heading)
        shell = (x * cos - y * sin) ** 2 * plate.curvature / 2
        roll = y * wheels.roll(plate.curvature, heading)
        raised = sum(lift) / 2 + (lift[0] - lift[1]) * x / wheels.wheelbase
        return middle + shell + roll + raised

    def sound_pulls(
        self, plate: Plate, heading: float, lift: tuple[float, float] = (0, 0)
    ) -> Floats:
        """In newtons, for a robot that stands on sound steel."""
        return self.pulls(self.gaps(plate, heading, lift), plate)

    def steepest_loss(self, pulls: Floats) -> tuple[float, float]:
        """The most newtons that a sharp edge takes in a metre: driving ahead, and strafing.

        Ahead or back, the modules cross the edge one after another. Sideways, all cross at once.
        """
        ahead, sideways = pulls.reshape(len(self._sizes), -1).sum(1) / self._sizes.T
        return float(ahead.max()), float(sideways.sum())
