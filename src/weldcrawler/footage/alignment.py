"""Finds the homography between two pictures of the same steel.

Homographies are in *frame coordinates*: the picture's middle is 0, and its longer side is 1 long.
A place in them is x + iy, with y downwards.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Mask, Points, Polyline

Homography = FloatArray  # 3 x 3

SIDE = 480  # pixels along a thumbnail
SHADING = 31  # pixels over which light and contrast are evened out
MIN_CONTRAST = 3  # grey levels; less is not amplified
BORDER_LEVEL = 12  # grey level up to which a pixel is of a borescope's or a letterbox's border
MARGIN = 8  # pixels from a border, in which nothing is tracked
MAX_CORNERS = 200
MIN_AGREEING = 14  # corners
MIN_SHARE = 0.35  # of the corners in both pictures; fewer can agree on ripples that repeat
MIN_SPREAD = 0.04  # of those, in frame coordinates; corners in a line do not show perspective
MAX_ZOOM = 2.5  # from one picture to the other
FEATURES = 800  # for pictures with no guess at their overlap
GUESSES = 3  # that are tried, since the likeliest may pair the wrong ripples
DISTINCT = 0.8  # Lowe's ratio


class Effort(NamedTuple):
    """How corners are tracked, in pixels."""

    window: int
    tolerance: float  # by which one may miss the homography


FINE = Effort(15, 0.8)
ROUGH = Effort(31, 3.5)  # for a better guess
FAINT = Effort(41, 1.2)  # for smooth steel, on which a small window holds only noise


def transformed(homography: Homography, places: Points | complex) -> Points:
    """The places that a homography takes these to."""
    x, y, w = (a * np.real(places) + b * np.imag(places) + c for a, b, c in homography)
    return np.asarray((x + 1j * y) / w)


def to_pixels(size: tuple[int, int]) -> Homography:
    """From frame coordinates to the pixels of a picture with this width and height."""
    side = max(size)
    return np.array([[side, 0, (size[0] - 1) / 2], [0, side, (size[1] - 1) / 2], [0, 0, 1]])


def _rows(places: Points) -> FloatArray:
    return np.column_stack([places.real, places.imag]).astype(np.float32)


def _places(rows: FloatArray) -> Points:
    return rows.reshape(-1, 2) @ np.array([1, 1j])


def small_grey(image: ImageBGR) -> ImageGrey:
    """A picture as a `Thumbnail` takes it."""
    scale = SIDE / max(image.shape[:2])
    width, height = (max(round(n * scale), 1) for n in image.shape[1::-1])
    return cv2.cvtColor(media.resized(image, (width, height)), cv2.COLOR_BGR2GRAY)


def _eroded(mask: ImageGrey, reach: int) -> ImageGrey:
    """A mask less what is within `reach` of its own edges or the picture's."""
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    return cv2.erode(mask, square, borderType=cv2.BORDER_CONSTANT, borderValue=[0])


class Thumbnail:
    """A small picture with even light and contrast, since the lamp moves with the camera."""

    def __init__(self, grey: ImageGrey) -> None:
        self.grey = grey
        self.size = grey.shape[1], grey.shape[0]
        self.to_pixels = to_pixels(self.size)
        window = SHADING, SHADING
        lit = _eroded((cv2.blur(grey, (5, 5)) > BORDER_LEVEL).view(np.uint8), 3)
        self._lit = lit
        self._inside = _eroded(lit, MARGIN)
        # The border stands still, so it must leave no trace in the pixels.
        weight = cv2.boxFilter(lit, cv2.CV_32F, window) + 1e-6
        detail = (grey - cv2.boxFilter(grey * lit, cv2.CV_32F, window) / weight) * lit
        contrast = cv2.blur(np.abs(detail), window) + MIN_CONTRAST
        self.pixels = cv2.convertScaleAbs((detail / contrast).clip(-3, 3), alpha=42, beta=128)

    @cached_property
    def sharpness(self) -> float:
        """Only for comparing pictures of the same place."""
        return float(cv2.norm(cv2.Laplacian(self.pixels, cv2.CV_16S), cv2.NORM_L1))

    @cached_property
    def extent(self) -> complex:
        """The width and height within any border, in frame coordinates."""
        _, _, width, height = cv2.boundingRect(self._inside)
        return complex(width + 2 * MARGIN, height + 2 * MARGIN) / SIDE

    @cached_property
    def outline(self) -> Polyline:
        """The convex part of the picture within any border, in frame coordinates."""
        parts, _ = cv2.findContours(self._lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        hull = cv2.convexHull(np.vstack(parts)) if parts else np.zeros(2)
        return transformed(np.linalg.inv(self.to_pixels), _places(hull.astype(float)))

    @cached_property
    def corners(self) -> Points:
        """The pixels that are worth tracking."""
        spacing = np.sqrt(self.grey.size / MAX_CORNERS) * 0.65
        found = cv2.goodFeaturesToTrack(self.pixels, MAX_CORNERS, 0.02, spacing, mask=self._inside)
        return _places(np.zeros(0) if found is None else found)

    @cached_property
    def features(self) -> tuple[Points, FloatArray | None]:
        """SIFT's places, and their descriptors."""
        points, descriptors = cv2.SIFT.create(FEATURES).detectAndCompute(self.pixels, self._inside)
        return np.array([complex(*point.pt) for point in points]), descriptors

    def holds(self, pixels: Points) -> Mask:
        """Whether each place is far enough inside the picture to be tracked."""
        x, y = np.nan_to_num(_rows(pixels)).clip(0, np.subtract(self.size, 1)).astype(int).T
        return self._inside[y, x] > 0


def _is_plausible(homography: Homography) -> bool:
    """Whether a moved camera could give it: it neither mirrors, flattens nor zooms too far."""
    if not np.isfinite(homography).all():
        return False
    linear = homography[:2, :2] - np.outer(homography[:2, 2], homography[2, :2])
    most, least = np.linalg.svd(linear, compute_uv=False)
    is_upright = np.linalg.det(linear) > 0 and np.abs(homography[2, :2]).sum() < 1
    return bool(is_upright and least > 1 / MAX_ZOOM and most < min(MAX_ZOOM, 2 * least))


def _in_frame_coordinates(
    pixels: Homography, one: Thumbnail, other: Thumbnail
) -> Homography | None:
    homography = np.linalg.inv(other.to_pixels) @ pixels @ one.to_pixels
    homography /= homography[2, 2]
    return homography if _is_plausible(homography) else None


def _fit(sources: Points, targets: Points, tolerance: float) -> Homography | None:
    """The homography on which enough pairs of pixels agree."""
    if len(sources) < MIN_AGREEING:
        return None
    pairs = _rows(sources), _rows(targets)
    homography, agree = cv2.findHomography(*pairs, cv2.RANSAC, tolerance, maxIters=300)
    if homography is None or agree.sum() < max(MIN_AGREEING, MIN_SHARE * len(sources)):
        return None
    narrowest = np.linalg.eigvalsh(np.cov(pairs[0][agree.ravel() > 0].T))[0]
    if narrowest > (MIN_SPREAD * SIDE) ** 2:
        return homography
    similarity, _ = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=tolerance)
    return None if similarity is None else np.vstack([similarity, (0, 0, 1)])


def _tracked(
    one: Thumbnail, other: Thumbnail, guess: Homography, window: int
) -> tuple[Points, Points]:
    """The corners of `one` that `other` should show, and where they are in it.

    `other` is warped by the guess first, so that turning and zooming do not bias the tracking.
    """
    warp = other.to_pixels @ guess @ np.linalg.inv(one.to_pixels)
    corners = one.corners[other.holds(transformed(warp, one.corners))]
    if not len(corners):
        return corners, corners
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(other.pixels, warp, one.size, flags=flags, borderValue=[128])
    moved, _, _ = cv2.calcOpticalFlowPyrLK(
        one.pixels, warped, _rows(corners), np.array([]), winSize=(window, window), maxLevel=3
    )
    return corners, transformed(warp, _places(moved))


def _refined(
    one: Thumbnail, other: Thumbnail, guess: Homography, effort: Effort
) -> Homography | None:
    fitted = _fit(*_tracked(one, other, guess, effort.window), effort.tolerance)
    return None if fitted is None else _in_frame_coordinates(fitted, one, other)


def align(one: Thumbnail, other: Thumbnail, guess: Homography) -> Homography | None:
    """The homography from `one` to `other`, given a guess that is within about 4 % of the frame."""
    fine = _refined(one, other, guess, FINE)
    if fine is not None:
        return fine
    rough = _refined(one, other, guess, ROUGH)
    return None if rough is None else _refined(one, other, rough, FAINT)


def match(one: Thumbnail, other: Thumbnail) -> Homography | None:
    """The homography from `one` to `other` with no guess. None if they do not overlap."""
    sources, ours = one.features
    targets, theirs = other.features
    if ours is None or theirs is None or len(theirs) < 2:
        return None
    pairs = np.array(
        [
            (sources[best.queryIdx], targets[best.trainIdx])
            for best, second in cv2.BFMatcher().knnMatch(ours, theirs, 2)
            if best.distance < DISTINCT * second.distance
        ]
    )
    for _ in range(GUESSES):
        if len(pairs) < MIN_AGREEING / 2:
            break
        rough, agree = cv2.findHomography(*map(_rows, pairs.T), cv2.RANSAC, ROUGH.tolerance)
        if rough is None:
            break
        guess = _in_frame_coordinates(rough, one, other)
        homography = None if guess is None else _refined(one, other, guess, FINE)
        if homography is not None:
            return homography
        pairs = pairs[agree.ravel() == 0]
    return None
