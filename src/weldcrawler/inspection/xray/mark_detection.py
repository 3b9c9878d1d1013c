"""Finds the captions and other marks that were drawn on a radiograph.

A mark has one value, often the film's brightest or darkest, and its edge is a step. A flaw or a
burnt-out plate can reach that value too, but gradually. What could be either stays in the film.
"""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageGrey, IntArray, Mask, RawImage
from weldcrawler.inspection.xray.borders import Window

STEP_FACTORS = 1, 2.5  # times the lowest step. A caption on a pale plate shows by its high steps
MIN_EDGE_PIXELS = 8  # on the edge of one caption
MAX_INKS = 3  # values between the film's ends that are tried, for grey or coloured lettering
INK_PEAK = 4  # times as often as the values next to it, that an ink is found on straight edges
CELL = 8  # px. Steps are counted in cells, and those up to two cells apart are one caption
CAPTION_MARGIN = 24  # px around a caption that are looked at
VALUE_TOLERANCE = 0.15  # of a step's height, by which compression may move a mark from its value
HARD_EDGE = 0.94  # of a step's height, which it has reached 1 px away
SMOOTH_EDGE = 0.85  # the same 2 px away, for lettering that was drawn with smooth edges
OUT_OF_RANGE = 4  # times the spread of the film's values, by which a mark lies beyond them
REACH = 8  # px into a burnt-out area that a mark which touches it is taken to go


def square(radius: int) -> ImageGrey:
    """The kernel that reaches `radius` pixels to each side."""
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def dilated(mask: ImageGrey, radius: int) -> ImageGrey:
    return cv2.dilate(mask, square(radius))


def byte_mask(condition: Mask) -> ImageGrey:
    """A boolean mask as bytes of 0 and 1, which OpenCV takes."""
    return condition.view(np.uint8)


def distance_from(film: RawImage, value: float) -> RawImage:
    """How far each pixel is from `value`."""
    return cv2.absdiff(film, np.full_like(film, value))


def _group_steps(steps: ImageGrey, fewest: int) -> Iterator[tuple[Window, ImageGrey]]:
    """Groups nearby steps. Yields the window around each group, and its steps in that window."""
    points: IntArray = cv2.findNonZero(steps).reshape(-1, 2)
    columns, rows = (points // CELL).T
    cells = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    cells[rows, columns] = 1
    groups = cv2.connectedComponents(dilated(cells, 1))[1][rows, columns]
    ends = np.cumsum(np.bincount(groups))
    for own in np.split(points[np.argsort(groups, kind="stable")], ends):
        if len(own) >= fewest:
            left, top = np.maximum(own.min(axis=0) - CAPTION_MARGIN, 0)
            right, bottom = own.max(axis=0) + CAPTION_MARGIN + 1
            window = slice(top, bottom), slice(left, right)
            mask = np.zeros_like(steps[window])
            mask[own[:, 1] - top, own[:, 0] - left] = 1
            yield window, mask


def _count_strokes(shapes: ImageGrey) -> int:
    """How many of the shapes are not round, as a pore or an inclusion is."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(shapes)
    inside = shapes > 0
    radii = np.zeros(count, np.float32)
    np.maximum.at(
        radii, labels[inside].astype(int), cv2.distanceTransform(shapes, cv2.DIST_L2, 5)[inside]
    )
    _, _, widths, heights, areas = stats.T
    long = areas > 2.5 * np.pi * radii**2
    square = (areas > 0.95 * widths * heights) & (areas > 50)
    return int(np.count_nonzero((long | square)[1:]))


def _touching(mask: ImageGrey, seeds: ImageGrey) -> ImageGrey:
    """The connected parts of `mask` that hold a seed."""
    labels = cv2.connectedComponents(mask)[1]
    return byte_mask(np.isin(labels, labels[(seeds & mask) > 0]))


def _drawn_step_height(
    depth: RawImage, steps: ImageGrey, step: float, out_of_range: bool
) -> float | None:
    """The height of a group of steps, if it was drawn. `depth` is 0 at the mark's value."""
    # As a share of the depth around it, since a caption may cross both the weld and the plate
    relative = depth / np.maximum(cv2.dilate(depth, square(REACH)), step, dtype=np.float32)
    distance = cv2.distanceTransform(byte_mask(relative > VALUE_TOLERANCE), cv2.DIST_C, 3)
    near = dilated(steps, 2) > 0
    far = (dilated(steps, 5) > 0) & (distance >= 4)
    rings = near & (distance == 1), near & (distance == 2), far
    if not all(ring.any() for ring in rings):
        return None
    first, second, full = (float(np.median(relative[ring])) for ring in rings)
    height = float(np.median(depth[far]))
    # The speckles at the rim of a burnt-out area have a step here and there, not all around.
    around = np.median(depth[rings[0] | rings[1]])
    if around < step or second < SMOOTH_EDGE * full:
        return None
    if out_of_range:
        return height
    # One smooth stroke could be a crack. Several are lettering.
    strokes = _count_strokes(_touching(byte_mask(relative < full / 2), steps))
    return height if strokes >= (1 if first >= HARD_EDGE * full else 2) else None


def out_of_range_gap(film: RawImage, value: float) -> float:
    """How far `value` lies beyond the rest of the film if that is out of its range, or else 0."""
    stride = max(1, int(film.size**0.5) // 32)
    sample = np.abs(film[::stride, ::stride].astype(np.float32) - value)
    sample = np.sort(sample[sample > 0])
    if not sample.size:
        return 0
    nearest, farthest = sample[[sample.size // 50, -1 - sample.size // 50]]
    return float(nearest) if nearest > OUT_OF_RANGE * (farthest - nearest) else 0


def _outline(depth: RawImage, steps: ImageGrey, height: float, step: float) -> ImageGrey:
    """What a caption with these steps covers, but for the inside of its solid parts."""
    # Thin smoothed strokes never reach the mark's value, but they are steep too.
    steep = cv2.dilate(depth, square(1)) - depth > max(0.3 * height, 2 * step)
    thin = byte_mask(steep & (depth < 0.7 * height))
    thin &= _touching(dilated(thin | steps, CELL), steps)
    return thin | (dilated(steps, REACH) & byte_mask(depth <= VALUE_TOLERANCE * height))


def _beside_a_drop(depth: RawImage, height: float) -> ImageGrey:
    """Pixels next to an area, and not just a grain, that is deeper than `height`."""
    deep = byte_mask(depth > (height if depth.dtype.kind == "f" else int(height)))  # saves a cast
    return dilated(deep, 1) & byte_mask(cv2.boxFilter(deep, -1, (5, 5), normalize=False) >= 7)


def find_inks(film: RawImage, step: float) -> list[float]:
    """The values that upright strokes were drawn in. Grain never keeps one value along a step."""
    above = film[:-2:2]
    middle = film[1:-1:2]
    below = film[2::2]
    if not middle.size or film.shape[1] < 5:
        return []
    drops = cv2.absdiff(middle[:, 2:], middle[:, :-2]) > film.dtype.type(min(2 * step, film.max()))
    even = (above == middle) & (middle == below)
    edges = even[:, 2:-2] & (drops[:, 2:] | drops[:, :-2])
    values, counts = np.unique(middle[:, 2:-2][edges], return_counts=True)
    padded = np.pad(counts, 1)
    beside = np.minimum(padded[:-2], padded[2:])
    if film.dtype.kind != "f":  # a value that was never found counts as none
        adjacent = np.pad(np.diff(values) == 1, 1)
        beside = np.maximum(padded[:-2] * adjacent[:-1], padded[2:] * adjacent[1:])
    peaks = np.flatnonzero(counts >= INK_PEAK * beside + 2 * MIN_EDGE_PIXELS)
    return values[peaks[np.argsort(-counts[peaks], kind="stable")]][:MAX_INKS].tolist()


def _marks_at(film: RawImage, value: float, step: float, is_end: bool) -> ImageGrey | None:
    """The marks that were drawn at `value`. `is_end` if that is the film's highest or lowest."""
    gap = out_of_range_gap(film, value)
    fewest = 1 if gap else MIN_EDGE_PIXELS
    plateau = byte_mask(film == film.dtype.type(value))
    if not (is_end or gap):  # the film passes through this value too, but not in straight runs
        runs = (np.ones(shape, np.uint8) for shape in ((3, 1), (1, 3)))
        plateau = cv2.bitwise_or(*(cv2.morphologyEx(plateau, cv2.MORPH_OPEN, run) for run in runs))
    if cv2.countNonZero(plateau) < fewest:
        return None
    depth = distance_from(film, value)
    marks: ImageGrey = np.zeros(film.shape, np.uint8)
    heights: list[float] = []
    for factor in STEP_FACTORS:
        steps: ImageGrey = plateau & _beside_a_drop(depth, factor * step)
        if heights:
            steps &= ~marks
        if cv2.countNonZero(steps) < fewest:
            break
        for window, own in _group_steps(steps, fewest):
            height = _drawn_step_height(depth[window], own, step, out_of_range=bool(gap))
            if height:
                heights.append(height)
                marks[window] |= _outline(depth[window], own, height, step)
    if not heights:
        return None
    marks |= solid_parts(byte_mask(depth <= VALUE_TOLERANCE * min(heights)), marks)
    return marks | byte_mask(depth < 0.75 * gap)


def find_marks(
    film: RawImage, values: list[float], step: float, ends: tuple[float, float]
) -> list[ImageGrey]:
    """A mask for each of `values` in which marks were drawn. `ends` is the film's range."""
    found = (_marks_at(film, value, step, value in ends) for value in values)
    return [mask for mask in found if mask is not None]


def solid_parts(body: ImageGrey, marks: ImageGrey) -> ImageGrey:
    """The parts of `body` whose outline is mostly marked, such as boxes and thick strokes."""
    count, labels = cv2.connectedComponents(body)
    outline = body > cv2.erode(body, square(1))
    lengths = np.bincount(labels[outline], minlength=count)
    marked = np.bincount(labels[outline & (marks > 0)], minlength=count)
    return np.take(byte_mask(marked > 0.7 * lengths), np.asarray(labels, np.int32))
