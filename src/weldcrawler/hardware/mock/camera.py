"""A camera that sees an endless flat wall, with a seam along the robot's first heading."""

from __future__ import annotations

import cmath
import itertools
import math
import time
from functools import lru_cache

import cv2
import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import PanTiltState
from weldcrawler.hardware.mock.bench import Bench
from weldcrawler.hardware.pace import Pace
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot
from weldcrawler.textures import steel
from weldcrawler.textures.endless_plate import EndlessPlate

BEAD_WIDTH, BEAD_PIXELS = 0.014, 24
PIXEL = BEAD_WIDTH / BEAD_PIXELS
CELL, CELLS = steel.TILE_ALONG * BEAD_PIXELS, 3  # pixels; and how many each way hold any view


class _Wall:
    """The bead runs along row 0."""

    def __init__(self) -> None:
        rng = np.random.default_rng(1)
        plate = steel.plate("bare", (CELL, CELL), rng)
        bead = steel.bead("bare", plate.mean((0, 1)), rng, BEAD_PIXELS)
        self._plate = EndlessPlate(cv2.convertScaleAbs(plate * 255))
        self._bead = np.tile(cv2.convertScaleAbs(bead.colour * 255), (1, CELLS, 1))
        self._opacity = np.tile(bead.opacity.astype(np.float32), (1, CELLS))
        self.around = lru_cache(2)(self._paint)

    def _paint(self, across: int, down: int) -> tuple[Image, complex]:
        """The cells around this one, and the place of their first pixel."""
        column, row = ((index - CELLS // 2) * CELL for index in (across, down))
        square = self._plate.window(column, row, CELLS * CELL)
        top = -row - len(self._bead) // 2
        if 0 <= top <= len(square) - len(self._bead):
            band = square[top : top + len(self._bead)]
            band[:] = cv2.blendLinear(self._bead, band, self._opacity, 1 - self._opacity)
        return square, complex(column, row + 0.5)


class MockCamera:
    def __init__(self, parameters: Parameters, robot: Robot, bench: Bench) -> None:
        settings, site = parameters.camera, parameters.site
        self._bench, self._wall, self._project = bench, _Wall(), WallProjector(robot, 0)
        self._origin = complex(site.start_u, site.start_v)
        self._along = cmath.rect(PIXEL, math.radians(site.start_heading_deg))
        self._size = settings.width, settings.height
        self._lens = ideal_lens(robot.camera, (settings.width // 2, settings.height // 2))
        width, height = self._lens.size
        self._corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        self._ticks, self._noise = Pace().every(1 / settings.rate), itertools.cycle(range(3))
        self._image: Image | None = None

    def grab(self) -> float:
        if self._bench.camera_unplugged:
            raise InputError("camera", "it has stopped sending")
        next(self._ticks)
        return time.monotonic()

    def retrieve(self) -> Image:
        bench = self._bench
        if self._image is None or not bench.camera_frozen:
            self._project.aim(PanTiltState(0, bench.pan, bench.tilt))
            places = self._project(
                self._corners, self._lens, Pose(complex(bench.u, bench.v), bench.heading)
            )
            places = (places - self._origin) / self._along
            middle = places.mean() / CELL
            square, corner = self._wall.around(math.floor(middle.real), math.floor(middle.imag))
            places -= corner
            warp = cv2.getPerspectiveTransform(
                np.c_[places.real, places.imag].astype(np.float32), self._corners
            )
            view = cv2.warpPerspective(square, warp, self._lens.size, borderMode=cv2.BORDER_REFLECT)
            view[0, 0] = next(self._noise)
            self._image = cv2.resize(view, self._size)
        return self._image

    def close(self) -> None:
        self._image = None
