"""Place recognition: finds the camera's view again in one that was recorded.

Both are laid flat on the wall by their poses. Small blocks of the new view are each looked for in
the old one, and the place is recognised if they agree on one shift, and few speak against it.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, IntArray, Mask
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, PanTiltState
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

IMAGE_WIDTH = 320  # pixels that a frame is shrunk to
PIXEL_SIZE = 0.001  # m on the wall, in a patch
PATCH_RADIUS = 0.15  # m from the middle of the view to a patch's sides
BLOCK_SIZE = 20  # pixels
BLOCK_STRIDE = 10  # pixels
MIN_CORRELATION = 0.6  # of a block that matches
MIN_LEAD = 0.12  # of a block's best correlation over that at any other place
SHIFT_TOLERANCE = 4  # pixels, which allows for the error of the heading and of the camera's mount
MIN_INLIERS = 8  # blocks that agree on the shift
MIN_MATCHING_SHARE = 0.7  # of the blocks that are in both views, at that shift
BLOCKS_PER_YIELD = 20


class CameraView(NamedTuple):
    """A camera frame, and all that is needed to lay it on the wall."""

    image: ImageBGR
    camera_info: CameraInfo
    pan_tilt: PanTiltState
    pose: Pose


class WallPatch(NamedTuple):
    """The fine texture of a view, as seen from straight above: columns along u, rows along v."""

    texture: FloatArray
    valid: Mask  # for each pixel, whether the block that begins there is wholly in view
    corner: complex  # the place of the first pixel


def rectify(view: CameraView, robot: Robot, diameter: float) -> WallPatch:
    """Rectifies a view onto the wall, and keeps only its fine texture."""
    projector = WallProjector(robot, diameter)
    projector.set_pan_tilt(view.pan_tilt)
    grey = cv2.cvtColor(view.image, cv2.COLOR_BGR2GRAY)
    scale = IMAGE_WIDTH / grey.shape[1]
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = np.diag([scale, scale, 1]) @ view.camera_info.matrix
    grey = cv2.undistort(grey, matrix, view.camera_info.distortion)

    pinhole = CameraInfo(grey.shape[::-1], matrix, np.zeros(5))
    grid = np.stack(np.meshgrid(*[np.linspace(0, side - 1, 5) for side in pinhole.size]), -1)
    pixels = grid.reshape(-1, 2)
    places = projector(pixels, pinhole, view.pose)
    corner = complex(places[len(places) // 2]) - PATCH_RADIUS * (1 + 1j)
    patch_pixels = ((places - corner) / PIXEL_SIZE)[:, None].view(float)
    homography, _ = cv2.findHomography(pixels, patch_pixels)

    side = round(2 * PATCH_RADIUS / PIXEL_SIZE)
    size = (side, side)
    log_grey = np.log(grey + np.float32(8))  # so that brighter light only adds a constant
    flat = cv2.warpPerspective(log_grey, homography, size, borderMode=cv2.BORDER_REPLICATE)
    texture = cv2.GaussianBlur(flat, (0, 0), 1) - cv2.GaussianBlur(flat, (0, 0), 3)
    in_view = cv2.warpPerspective(np.ones_like(grey), homography, size, flags=cv2.INTER_NEAREST)
    valid = cv2.erode(in_view, np.ones((BLOCK_SIZE, BLOCK_SIZE)), anchor=(0, 0), borderValue=0)
    return WallPatch(texture, valid[: 1 - BLOCK_SIZE, : 1 - BLOCK_SIZE] > 0, corner)


def find_shift(old: WallPatch, new: WallPatch) -> Generator[None, None, complex | None]:
    """What must be added to the new view's place to lay it on the old; None if it is not in it.

    It yields often, so that a caller can spread the work over many frames.
    """
    blocks = np.argwhere(new.valid[::BLOCK_STRIDE, ::BLOCK_STRIDE]) * BLOCK_STRIDE
    votes = []
    for number, (row, column) in enumerate(blocks):
        scores = cv2.matchTemplate(old.texture, _block(new, row, column), cv2.TM_CCOEFF_NORMED)
        scores[~old.valid] = -1
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        scores[_widened(y), _widened(x)] = -1
        runner_up = scores.max()  # an edge, or a ripple, fits many places
        if best > max(MIN_CORRELATION, runner_up + MIN_LEAD):
            votes.append(complex(x - column, y - row))
        if number % BLOCKS_PER_YIELD == 0:
            yield
    if len(votes) < MIN_INLIERS:
        return None
    shifts = np.array(votes)
    neighbours = np.abs(shifts[:, None] - shifts) < SHIFT_TOLERANCE
    inliers = shifts[max(neighbours, key=np.count_nonzero)]
    shift = complex(inliers.mean())
    if len(inliers) < MIN_INLIERS or _matching_share(old, new, blocks, shift) < MIN_MATCHING_SHARE:
        return None
    return shift * PIXEL_SIZE + old.corner - new.corner


def _block(patch: WallPatch, row: int, column: int) -> FloatArray:
    return patch.texture[row : row + BLOCK_SIZE, column : column + BLOCK_SIZE]


def _widened(start: int, size: int = 1) -> slice:
    """`size` pixels from `start`, and `SHIFT_TOLERANCE` more at each end."""
    return slice(max(start - SHIFT_TOLERANCE, 0), start + size + SHIFT_TOLERANCE)


def _matching_share(old: WallPatch, new: WallPatch, blocks: IntArray, shift: complex) -> float:
    """The share of the blocks in both views that match at a shift.

    Dirt on the lens is in both views too and wins votes, but the wall around it then differs.
    """
    matches = []
    for row, column in blocks:
        y = row + round(shift.imag)
        x = column + round(shift.real)
        if min(x, y) >= 0 and max(x, y) < len(old.valid) and old.valid[y, x]:
            window = old.texture[_widened(y, BLOCK_SIZE), _widened(x, BLOCK_SIZE)]
            scores = cv2.matchTemplate(window, _block(new, row, column), cv2.TM_CCOEFF_NORMED)
            matches.append(scores.max() > MIN_CORRELATION)
    return sum(matches) / max(len(matches), MIN_INLIERS)
