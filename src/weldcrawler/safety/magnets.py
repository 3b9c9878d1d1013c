"""The model of how hard the magnets pull on a given wall."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.settings.parameters.stages import Site
from weldcrawler.settings.robot import Magnets, Robot

MU_0 = 4e-7 * math.pi
STEEL_PERMEABILITY = 500  # relative
STEEL_SATURATION = 1.6  # T
POLES_PER_WAVE = 2  # neighbouring magnets face opposite ways
CELL_ROWS = 10  # of cells in a magnet module, along the robot
CELL_COLUMNS = 12  # of cells, across the robot


class Plate(NamedTuple):
    """The steel that the robot stands on. Lengths are in metres."""

    thickness: float
    coating: float = 0.0
    curvature: float = 0.0  # 1/m; negative inside a vessel

    @classmethod
    def of(cls, site: Site) -> Plate:
        return cls(site.thickness, site.coating, -site.curvature if site.inside else site.curvature)


def peak_field(magnets: Magnets, thickness: float, gap: float | FloatArray) -> FloatArray:
    """The peak flux density in tesla, `gap` from a row of alternating magnets this thick.

    It is the row's first spatial harmonic: Eq. 1 of the robot's paper (see docs/papers.md).
    """
    wavenumber = math.tau / (POLES_PER_WAVE * 2 * magnets.discs.radius)
    half_pole = math.pi / POLES_PER_WAVE  # rad of the wave
    depth_factor = 1 - math.exp(-wavenumber * thickness)
    at_face = magnets.remanence * depth_factor * math.sin(half_pole) / half_pole
    return at_face * np.exp(-wavenumber * gap)


def maxwell_stress(tesla: FloatArray) -> FloatArray:
    """The pull on each square metre of steel, in newtons: Eq. 2 of the same paper."""
    return (STEEL_PERMEABILITY - 1) / STEEL_PERMEABILITY * tesla**2 / (2 * MU_0)


def array_pull(magnets: Magnets, gap: float) -> float:
    """The pull of all magnets on thick plate, from their sizes alone.

    Steel doubles the field, and a sine's mean square is half its peak's.
    """
    return float(
        sum(
            area * maxwell_stress(2 * peak_field(magnets, thickness, gap)) / 2
            for area, thickness in magnets.faces
        )
    )


def saturation_factor(magnets: Magnets, thickness: float, gaps: FloatArray) -> FloatArray:
    """The share of the pull that is left on a plate too thin to carry the flux between poles."""
    thickest = max(kind.thickness if kind.count else 0 for kind in (magnets.discs, magnets.blocks))
    # Half a pole's flux runs each way: the integral of 2 B sin(ky) over a quarter wave.
    flux = 2 * peak_field(magnets, thickest, gaps) * 2 * magnets.discs.radius / math.pi
    capacity = thickness * STEEL_SATURATION
    return (capacity / np.maximum(flux, capacity)) ** 2


class MagnetFootprint:
    """The magnets' faces, divided into cells. The simulators and the monitor share this model.

    Every array has one value for each cell, module by module and row by row.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        modules = robot.magnets.modules
        self._sizes = np.array(robot.module_sizes)
        rows = (np.arange(CELL_ROWS)[:, None] + 0.5) / CELL_ROWS - 0.5
        columns = (np.arange(CELL_COLUMNS) + 0.5) / CELL_COLUMNS - 0.5
        grids = [
            module.x + length * rows + 1j * width * columns
            for module, (length, width) in zip(modules, self._sizes, strict=True)
        ]
        self.places: Points = np.ravel(grids)  # x + iy in the robot's frame
        self.cell_size = float((self._sizes / (CELL_ROWS, CELL_COLUMNS)).max())
        self._shares = np.repeat([module.share for module in modules], CELL_ROWS * CELL_COLUMNS)
        self._shares /= CELL_ROWS * CELL_COLUMNS

    def pulls(self, gaps: FloatArray, plate: Plate) -> FloatArray:
        """Each cell's pull on sound steel in newtons, at `gaps` from the wall's surface."""
        magnets = self._robot.magnets
        to_steel = np.maximum(gaps, 0) + plate.coating
        saturation = saturation_factor(magnets, plate.thickness, to_steel)
        return self._shares * magnets.pull_at(to_steel) * saturation

    def gaps(self, plate: Plate, heading: float, lift: tuple[float, float] = (0, 0)) -> FloatArray:
        """Each cell's height over the wall, with the front and the rear axle raised by `lift`."""
        wheels = self._robot.wheels
        x = self.places.real
        y = self.places.imag
        front_lift, rear_lift = lift
        middle = self._robot.magnets.clearance - wheels.sag(plate.curvature, heading)
        shell = (x * math.cos(heading) - y * math.sin(heading)) ** 2 * plate.curvature / 2
        roll = y * wheels.roll(plate.curvature, heading)
        raised = (front_lift + rear_lift) / 2 + (front_lift - rear_lift) * x / wheels.wheelbase
        return middle + shell + roll + raised

    def sound_pulls(
        self, plate: Plate, heading: float, lift: tuple[float, float] = (0, 0)
    ) -> FloatArray:
        """Each cell's pull in newtons, for a robot that stands on sound steel."""
        return self.pulls(self.gaps(plate, heading, lift), plate)

    def steepest_loss(self, pulls: FloatArray) -> tuple[float, float]:
        """The most newtons that a sharp edge of dead steel takes in a metre: ahead, and strafing.

        Ahead or back, the modules cross the edge one after another. Sideways, all cross at once.
        """
        ahead, sideways = pulls.reshape(len(self._sizes), -1).sum(1) / self._sizes.T
        return float(ahead.max()), float(sideways.sum())
