"""Place recognition: finds the camera's view again in one that was recorded.

Both are laid flat on the wall by their poses. Small blocks of the new view are each looked for in
the old one, and the place is recognised if they agree on one shift, and few speak against it.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats, Image
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, PanTiltState
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

WIDTH = 320  # pixels that a frame is shrunk to
PIXEL = 0.001  # m on the wall
REACH = 0.15  # m from the middle of the view that are used
BLOCK, STRIDE = 20, 10  # pixels
ALIKE, DISTINCT = 0.6, 0.12  # a block's correlation, and its lead over any other place
AGREEMENT = 4  # pixels, which allows for the error of the heading and of the camera's mount
ENOUGH = 8  # blocks that agree
CONSENSUS = 0.7  # the share of the blocks in both views that must then look alike
BATCH = 20  # blocks that are looked for between two yields


class CameraView(NamedTuple):
    """A camera frame, and all that is needed to lay it on the wall."""

    image: Image
    lens: CameraInfo
    aim: PanTiltState
    pose: Pose


class WallPatch(NamedTuple):
    """The fine detail of a view, with columns along u and rows along v."""

    detail: Floats
    seen: Flags  # for each pixel, whether the block that begins there is wholly in view
    corner: complex  # the place of the first pixel


def flatten(view: CameraView, robot: Robot, diameter: float) -> WallPatch:
    project = WallProjector(robot, diameter)
    project.aim(view.aim)
    grey = cv2.cvtColor(view.image, cv2.COLOR_BGR2GRAY)
    scale = WIDTH / grey.shape[1]
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = np.diag([scale, scale, 1]) @ view.lens.matrix
    grey = cv2.undistort(grey, matrix, view.lens.distortion)
    ideal = CameraInfo(grey.shape[::-1], matrix, np.zeros(5))
    grid = np.stack(np.meshgrid(*[np.linspace(0, side - 1, 5) for side in ideal.size]), -1)
    pixels = grid.reshape(-1, 2)
    places = project(pixels, ideal, view.pose)
    corner = complex(places[len(places) // 2]) - REACH * (1 + 1j)
    warp = cv2.findHomography(pixels, ((places - corner) / PIXEL)[:, None].view(float))[0]
    size = (round(2 * REACH / PIXEL),) * 2
    shade = np.log(grey + np.float32(8))  # so that brighter light only adds a constant
    flat = cv2.warpPerspective(shade, warp, size, borderMode=cv2.BORDER_REPLICATE)
    detail = cv2.GaussianBlur(flat, (0, 0), 1) - cv2.GaussianBlur(flat, (0, 0), 3)
    inside = cv2.warpPerspective(np.ones_like(grey), warp, size, flags=cv2.INTER_NEAREST)
    seen = cv2.erode(inside, np.ones((BLOCK, BLOCK)), anchor=(0, 0), borderValue=0)
    return WallPatch(detail, seen[: 1 - BLOCK, : 1 - BLOCK] > 0, corner)


def find_shift(old: WallPatch, new: WallPatch) -> Generator[None, None, complex | None]:
    """What must be added to the new view's place to lay it on the old; None if it is not in it.

    It yields often, so that a caller can spread the work over many frames.
    """
    blocks = np.argwhere(new.seen[::STRIDE, ::STRIDE]) * STRIDE
    votes = []
    for number, (row, column) in enumerate(blocks):
        block = new.detail[row : row + BLOCK, column : column + BLOCK]
        scores = cv2.matchTemplate(old.detail, block, cv2.TM_CCOEFF_NORMED)
        scores[~old.seen] = -1
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        scores[_around(y), _around(x)] = -1
        if best > max(ALIKE, scores.max() + DISTINCT):  # an edge, or a ripple, fits many places
            votes.append(complex(x - column, y - row))
        if number % BATCH == 0:
            yield
    if len(votes) < ENOUGH:
        return None
    shifts = np.array(votes)
    agreeing = shifts[max(np.abs(shifts[:, None] - shifts) < AGREEMENT, key=np.count_nonzero)]
    shift = complex(agreeing.mean())
    if len(agreeing) < ENOUGH or _share_alike(old, new, blocks, shift) < CONSENSUS:
        return None
    return shift * PIXEL + old.corner - new.corner


def _around(index: int, size: int = 1) -> slice:
    return slice(max(index - AGREEMENT, 0), index + size + AGREEMENT)


def _share_alike(old: WallPatch, new: WallPatch, blocks: Floats, shift: complex) -> float:
    """Dirt on the lens is in both views too, but the wall around it then differs."""
    alike = []
    for row, column in blocks:
        y = row + round(shift.imag)
        x = column + round(shift.real)
        if min(x, y) >= 0 and max(x, y) < len(old.seen) and old.seen[y, x]:
            block = new.detail[row : row + BLOCK, column : column + BLOCK]
            there = old.detail[_around(y, BLOCK), _around(x, BLOCK)]
            alike.append(cv2.matchTemplate(there, block, cv2.TM_CCOEFF_NORMED).max() > ALIKE)
    return sum(alike) / max(len(alike), ENOUGH)
