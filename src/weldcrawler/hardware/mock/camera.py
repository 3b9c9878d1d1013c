"""A camera that sees an endless flat wall, with a seam along the robot's first heading."""

from __future__ import annotations

import cmath
import itertools
import math
import time
from functools import lru_cache

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import PanTiltState
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.hardware.mock.bench import Bench
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot
from weldcrawler.textures import steel
from weldcrawler.textures.endless_plate import EndlessPlate

BEAD_WIDTH = 0.014  # m
BEAD_PIXELS = 24  # across the bead, in the wall's texture
PIXEL_SIZE = BEAD_WIDTH / BEAD_PIXELS  # m
CELL = steel.TILE_ALONG * BEAD_PIXELS  # px along the side of a patch cell of the texture
CELLS = 3  # along the side of a patch that holds any view


class _Wall:
    """The wall's texture, painted patch by patch. The bead runs along row 0."""

    def __init__(self) -> None:
        rng = np.random.default_rng(1)
        plate = steel.plate_texture("bare", (CELL, CELL), rng)
        bead = steel.bead_texture("bare", plate.mean((0, 1)), rng, BEAD_PIXELS)
        self._plate = EndlessPlate(cv2.convertScaleAbs(plate * 255))
        self._bead = np.tile(cv2.convertScaleAbs(bead.colour * 255), (1, CELLS, 1))
        self._opacity = np.tile(bead.opacity.astype(np.float32), (1, CELLS))
        self.patch_around = lru_cache(2)(self._paint)

    def _paint(self, across: int, down: int) -> tuple[ImageBGR, complex]:
        """Paints the patch around a cell. Returns it, and the place of its first pixel."""
        column, row = ((index - CELLS // 2) * CELL for index in (across, down))
        patch = self._plate.window(column, row, CELLS * CELL)
        top = -row - len(self._bead) // 2
        if 0 <= top <= len(patch) - len(self._bead):
            band = patch[top : top + len(self._bead)]
            band[:] = cv2.blendLinear(self._bead, band, self._opacity, 1 - self._opacity)
        return patch, complex(column, row + 0.5)


class MockCamera:
    """A `CameraSource` that renders the wall from the bench's pose."""

    def __init__(self, parameters: Parameters, robot: Robot, bench: Bench) -> None:
        settings = parameters.camera
        site = parameters.site
        self._bench = bench
        self._wall = _Wall()
        self._projector = WallProjector(robot, 0)
        self._origin = complex(site.start_u, site.start_v)
        self._pixel_step = cmath.rect(PIXEL_SIZE, math.radians(site.start_heading_deg))
        self._size = settings.width, settings.height
        self._detail_size = settings.detail_size(self._size)
        # Frames are rendered at half size and then enlarged, which is cheaper.
        self._camera_info = ideal_camera_info(
            robot.camera, (settings.width // 2, settings.height // 2)
        )
        width, height = self._camera_info.size
        self._corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        self._ticks = LoopRate().every(1 / settings.rate)
        self._noise = itertools.cycle(range(3))
        self._image: ImageBGR | None = None

    def grab(self) -> float:
        if self._bench.camera_unplugged:
            raise InputError("camera", "it has stopped sending")
        next(self._ticks)
        return time.monotonic()

    def retrieve(self) -> ImageBGR:
        if self._image is None or not self._bench.camera_frozen:
            self._image = self._render()
        return self._image

    def retrieve_detail(self) -> ImageBGR | None:
        if self._image is None or not self._detail_size:
            return None
        return np.asarray(cv2.resize(self._image, self._detail_size), np.uint8)

    def _render(self) -> ImageBGR:
        bench = self._bench
        self._projector.set_pan_tilt(PanTiltState(0, bench.pan, bench.tilt))
        pose = Pose(complex(bench.u, bench.v), bench.heading)
        on_wall = self._projector(self._corners, self._camera_info, pose)
        in_texture = (on_wall - self._origin) / self._pixel_step
        cell = in_texture.mean() / CELL
        patch, first_pixel = self._wall.patch_around(math.floor(cell.real), math.floor(cell.imag))
        in_patch = in_texture - first_pixel
        warp = cv2.getPerspectiveTransform(
            np.c_[in_patch.real, in_patch.imag].astype(np.float32), self._corners
        )
        size = self._camera_info.size
        view = cv2.warpPerspective(patch, warp, size, borderMode=cv2.BORDER_REFLECT)
        view[0, 0] = next(self._noise)  # identical frames would count as a frozen camera
        return np.asarray(cv2.resize(view, self._size), np.uint8)

    def close(self) -> None:
        self._image = None
