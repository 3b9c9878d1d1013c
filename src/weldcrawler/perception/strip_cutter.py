"""Cuts weld strips out of camera frames."""

from __future__ import annotations

import math
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from weldcrawler.core import media, polylines
from weldcrawler.core.arrays import ImageBGR, Mask, Polyline, true_runs
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import CameraInfo, Frame, PanTiltState
from weldcrawler.core.weld_strip import COARSEST_RESOLUTION, PIXEL_SIZE, WeldStrip, WeldStrips
from weldcrawler.perception import frame_quality
from weldcrawler.perception.bead_tracing import Bead
from weldcrawler.perception.camera_model import ideal_camera_info, scaled_camera_info
from weldcrawler.perception.camera_view import CameraView, WallView
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

CELL = 16  # pixels between those of a strip that are projected exactly
WIDTH_STEP = 64  # pixels; a strip's width is a multiple of this
PLATE_MARGIN = 0.014  # m beyond each toe that a strip shows at the least
MIN_HALF_WIDTH = 0.02  # m to each side of the centreline that must be in the frame
MAX_BEAD_WIDTH = 0.06  # m
RUN_ON = 0.03  # m past a traced bead's ends, where a junction or the frame's border hid its toes
MIN_CELLS = 6  # along a strip
JPEG_QUALITY = 88
MAX_PAN_TILTS = 100  # states, which must reach back to the next frame

BeadTracer = Callable[[ImageBGR, CameraView], list[Bead]]


def _knots(bead: Bead) -> Polyline:
    """A point for each cell along the bead and a little past its ends, in the robot's direction."""
    points = bead.centerline
    chord = points[-1] - points[0]
    if chord.real + 0.2 * chord.imag < 0:
        points = points[::-1]
    inner = len(points) // 4 or 1
    before = points[0] + RUN_ON * polylines.unit(points[0] - points[inner])
    after = points[-1] + RUN_ON * polylines.unit(points[-1] - points[-1 - inner])
    points = np.r_[before, points, after]
    along = polylines.arc_lengths(points)
    knots = np.interp(np.arange(0, along[-1], CELL * PIXEL_SIZE), along, points)
    return np.convolve(knots, np.full(5, 0.2), "valid")  # a corner would tear the picture


def _longest_run(usable: Mask) -> slice:
    edges = true_runs(usable)
    return slice(*edges[np.diff(edges).argmax()]) if len(edges) else slice(0, 0)


def at_strip_scale(image: ImageBGR, view: WallView, finest: float) -> tuple[ImageBGR, WallView]:
    """Shrinks a frame whose `finest` pixels are so fine that sampling would skip thin cracks."""
    shrink = finest / (PIXEL_SIZE / 2)
    if shrink >= 1:
        return image, view
    size = round(view.size[0] * shrink), round(view.size[1] * shrink)
    return media.resized(image, size), view.resized(size)


def cut_strip(
    image: ImageBGR, view: WallView, bead: Bead, min_half_width: float = MIN_HALF_WIDTH
) -> WeldStrip | None:
    """The strip of as much of the bead as the frame shows finely enough. None if that is little."""
    bead_width = min(bead.width, MAX_BEAD_WIDTH)
    knots = _knots(bead)
    lefts = 1j * np.exp(1j * np.angle(np.gradient(knots)))
    edges = knots + np.array([[-1], [1]]) * lefts * max(min_half_width, 0.6 * bead_width)
    resolution = view.resolution(knots)
    in_frame = view.shows(edges).all(0)
    # The far end of a view is coarse, and a later frame will show that part better.
    coarsest_useful = max(2 * resolution.min(where=in_frame, initial=1), PIXEL_SIZE)
    usable = _longest_run(in_frame & (resolution <= min(coarsest_useful, COARSEST_RESOLUTION)))
    cells = len(knots[usable]) - 1
    if cells < MIN_CELLS:
        return None
    rows = math.ceil((bead_width + 2 * PLATE_MARGIN) / PIXEL_SIZE / WIDTH_STEP) * WIDTH_STEP
    rows = max(rows, 4 * WIDTH_STEP)
    length = cells * CELL * PIXEL_SIZE
    coarsest = float(resolution[usable].max())
    strip = WeldStrip(b"", knots[usable], length, rows * PIXEL_SIZE, bead_width, coarsest)

    # There is one more cell on each side, because `cv2.resize` does not extrapolate.
    x, y = ((np.arange(-1, count + 1) + 0.5) * CELL for count in (cells, rows // CELL))
    grid = np.stack(np.meshgrid(x, y), -1)
    sources = view.pixels(strip.places_at(strip.coordinates_of(grid))).reshape(grid.shape)
    sources = cv2.resize(sources.astype(np.float32), None, fx=CELL, fy=CELL)[CELL:-CELL, CELL:-CELL]
    picture = cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return replace(strip, jpeg=to_jpeg(Frame(0, picture), JPEG_QUALITY).data)


class StripCutter:
    """Knows the camera's calibration and aim, and checks each frame that it cuts strips from."""

    def __init__(self, robot: Robot, diameter: float, trace: BeadTracer) -> None:
        self._robot = robot
        self._diameter = diameter
        self._trace = trace
        self._pan_tilts = deque([PanTiltState(-math.inf)], maxlen=MAX_PAN_TILTS)
        self._checksum: int | None = None  # of the last frame
        self.camera_info: CameraInfo | None = None
        self.heading = 0.0  # of the robot

    def add_pan_tilt(self, state: PanTiltState) -> None:
        last = self._pan_tilts[-1]
        if replace(state, stamp=last.stamp) != last:
            self._pan_tilts.append(state)

    def view(self, stamp: float, size: tuple[int, int]) -> CameraView:
        """The view of a frame of this size. Without a calibration, the lens is taken as ideal."""
        projector = WallProjector(self._robot, self._diameter)
        projector.set_pan_tilt(self._pan_tilt(stamp) or self._pan_tilts[0])
        camera_info = self._camera_info(size) or ideal_camera_info(self._robot.camera, size)
        return CameraView(projector, camera_info, self.heading)

    def __call__(self, frame: Frame) -> WeldStrips:
        """Even a faulty frame gives its strips, since a flaw that they show is still there."""
        image = frame.image
        size = image.shape[1], image.shape[0]
        view = self.view(frame.stamp, size)
        outline = view.outline
        finest = float(view.resolution(outline).min())
        checksum = zlib.crc32(image[::16].tobytes())
        pan_tilt = self._pan_tilt(frame.stamp)
        faults = {
            FrameFault.NO_CAMERA_INFO: self._camera_info(size) is None,
            FrameFault.PAN_TILT_MOVING: pan_tilt is None or any(pan_tilt.rates),
            FrameFault.FROZEN: checksum == self._checksum,
            FrameFault.COARSE: finest > COARSEST_RESOLUTION,
            FrameFault.BLURRED: frame_quality.is_blurred(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
        }
        self._checksum = checksum
        beads = self._trace(image, view)
        scaled = at_strip_scale(image, view, finest)
        strips = [strip for bead in beads if (strip := cut_strip(*scaled, bead))]
        fault = next((each for each, present in faults.items() if present), None)
        return WeldStrips(frame.stamp, outline, strips, fault)

    def _pan_tilt(self, stamp: float) -> PanTiltState | None:
        return next((each for each in reversed(self._pan_tilts) if each.stamp <= stamp), None)

    def _camera_info(self, size: tuple[int, int]) -> CameraInfo | None:
        """The calibration holds for the camera's frames, and for larger ones of the same view."""
        if self.camera_info is None:
            return None
        across, down = np.divide(size, self.camera_info.size)
        fits = across >= 1 and abs(across / down - 1) < 0.01
        return scaled_camera_info(self.camera_info, size) if fits else None
