"""Takes captions, borders and other drawn marks off a radiograph, so that they change no finding.

A mark has one value, often the film's brightest or darkest, and its edge is a step. A flaw or a
burnt-out plate can reach that value too, but gradually. What could be either stays in the film.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image

Window = tuple[slice, slice]  # rows, columns

ROUNDS = 3  # taking one mark off can bare another, which is less bright
STEP = 3.5  # the lowest step, in the film's grain
HIGHER_STEPS = 1, 2.5  # times that. A caption that fades into a pale plate shows by its high steps
FEWEST_STEPS = 8  # pixels on the edge of one caption
INKS = 3  # values between the film's ends that are tried, for grey or coloured lettering
INK_PEAK = 4  # times as often as the values next to it, that an ink is found on straight edges
CELL = 8  # px. Steps are counted in cells, and those up to two cells apart are one caption
SURROUND = 24  # px around a caption that are looked at
BODY = 0.15  # of a step's height, by which compression may move a mark from its value
HARD = 0.94  # of a step's height, which it has reached 1 px away
SMOOTHED = 0.85  # the same 2 px away, for lettering that was drawn with smooth edges
OUT_OF_RANGE = 4  # times the spread of the film's values, by which a mark lies beyond them
TALLEST_LETTERS = 0.1  # of the film's height, in a border
COLOURED = 40  # levels by which the channels of a coloured mark differ
MOST_COLOURED = 0.15  # of a film
FRINGE = 2  # px around a mark that smoothing or compression has changed
REACH = 8  # px into a burnt-out area that a mark which touches it is taken to go


@dataclass(frozen=True)
class UnmarkedFilm:
    pixels: Image  # without the border, and with the marks filled in from around them
    corner: tuple[int, int]  # x and y of `pixels` in the whole film
    hidden: Image | None  # 1 where `pixels` were under a mark

    def hidden_shares(self, boxes: Floats) -> Floats:
        """How much of each box lay under marks. Boxes start with x1, y1, x2, y2 in `pixels`."""
        if self.hidden is None:
            return np.zeros(len(boxes))
        corners = boxes[:, :4].astype(int).tolist()
        return np.array([self.hidden[b : d + 1, a : c + 1].mean() for a, b, c, d in corners])

    def marks(self) -> list[list[int]]:
        """x1, y1, x2, y2 around each caption or other mark, in the whole film."""
        if self.hidden is None:
            return []
        joined = cv2.morphologyEx(self.hidden, cv2.MORPH_CLOSE, _square(SURROUND // 2))
        stats = cv2.connectedComponentsWithStats(joined)[2][1:]
        starts = stats[:, :2] + self.corner
        return np.hstack([starts, starts + stats[:, 2:4]]).tolist()


def _square(radius: int) -> Image:
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def _grown(mask: Image, radius: int) -> Image:
    return cv2.dilate(mask, _square(radius))


def _mask(condition: Image) -> Image:
    return condition.view(np.uint8)


def _depth(film: Image, value: float) -> Image:
    """How far each pixel is from `value`."""
    return cv2.absdiff(film, np.full_like(film, value))


def _grain(film: Image) -> float:
    """The usual difference between nearby pixels, leaving out areas of one value."""
    stride = max(1, int(film.size**0.5) // 48)
    first, second = film[:-3:stride, :-3:stride], film[3::stride, 3::stride]
    differences = np.abs(first.astype(np.float32) - second)
    differences = differences[differences > 0]
    return float(np.median(differences)) if differences.size else 0


def _sides(image: Image) -> list[Image]:
    """Views whose first row is the top, bottom, left and right edge."""
    return [image, image[::-1], image.T, image.T[::-1]]


def _blank_rows(side: Image, value: float) -> int:
    """How many rows from the edge hold only `value`, but for lines of lettering between them."""
    blank = 0
    for count, row in enumerate(side, 1):
        others = np.count_nonzero(row != value)
        if not others:
            blank = count
        elif not blank or others > row.size / 2 or count - blank > TALLEST_LETTERS * len(side):
            break
    return blank % len(side)


def _border_widths(film: Image, step: float) -> list[int]:
    """On each side, the rows of one value. A step must end them, or those of another side."""
    widths = []
    drawn: dict[float, int] = {}
    for side in _sides(film):
        value = float(side[0, 0])
        width = _blank_rows(side, value)
        rises = np.abs(side[width].astype(np.float32) - value)
        abrupt = width >= CELL and np.mean(rises > 0) > 0.3  # a burnt-out area ends raggedly
        stepped = abrupt or np.mean(rises > step) > 0.05
        widths.append((width, value))
        drawn[value] = max(drawn.get(value, 0), width if stepped else 0)
    return [min(width, drawn[value]) for width, value in widths]


def _inside(shape: tuple[int, ...], widths: list[int]) -> Window:
    top, bottom, left, right = widths
    return slice(top, shape[0] - bottom), slice(left, shape[1] - right)


def _captions(steps: Image, fewest: int) -> Iterator[tuple[Window, Image]]:
    """Each group of steps: the window around it, and its own steps in that window."""
    points: Floats = cv2.findNonZero(steps).reshape(-1, 2)
    columns, rows = (points // CELL).T
    cells = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    cells[rows, columns] = 1
    groups = cv2.connectedComponents(_grown(cells, 1))[1][rows, columns]
    ends = np.cumsum(np.bincount(groups))
    for own in np.split(points[np.argsort(groups, kind="stable")], ends):
        if len(own) >= fewest:
            left, top = np.maximum(own.min(axis=0) - SURROUND, 0)
            right, bottom = own.max(axis=0) + SURROUND + 1
            window = slice(top, bottom), slice(left, right)
            mask = np.zeros_like(steps[window])
            mask[own[:, 1] - top, own[:, 0] - left] = 1
            yield window, mask


def _strokes(shapes: Image) -> int:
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


def _touching(mask: Image, seeds: Image) -> Image:
    """The connected parts of `mask` that hold a seed."""
    labels = cv2.connectedComponents(mask)[1]
    return _mask(np.isin(labels, labels[(seeds & mask) > 0]))


def _drawn(depth: Image, steps: Image, step: float, out_of_range: bool) -> float | None:
    """The height of a group of steps, if it was drawn. `depth` is 0 at the mark's value."""
    # As a share of the depth around it, since a caption may cross both the weld and the plate
    relative = depth / np.maximum(cv2.dilate(depth, _square(REACH)), step, dtype=np.float32)
    distance = cv2.distanceTransform(_mask(relative > BODY), cv2.DIST_C, 3)
    near = _grown(steps, 2) > 0
    far = (_grown(steps, 5) > 0) & (distance >= 4)
    rings = near & (distance == 1), near & (distance == 2), far
    if not all(ring.any() for ring in rings):
        return None
    first, second, full = (float(np.median(relative[ring])) for ring in rings)
    height = float(np.median(depth[far]))
    # The speckles at the rim of a burnt-out area have a step here and there, not all around.
    around = np.median(depth[rings[0] | rings[1]])
    if around < step or second < SMOOTHED * full:
        return None
    if out_of_range:
        return height
    # One smooth stroke could be a crack. Several are lettering.
    strokes = _strokes(_touching(_mask(relative < full / 2), steps))
    return height if strokes >= (1 if first >= HARD * full else 2) else None


def _gap(film: Image, value: float) -> float:
    """How far `value` lies beyond the rest of the film if that is out of its range, or else 0."""
    stride = max(1, int(film.size**0.5) // 32)
    sample = np.abs(film[::stride, ::stride].astype(np.float32) - value)
    sample = np.sort(sample[sample > 0])
    if not sample.size:
        return 0
    nearest, farthest = sample[[sample.size // 50, -1 - sample.size // 50]]
    return float(nearest) if nearest > OUT_OF_RANGE * (farthest - nearest) else 0


def _outline(depth: Image, steps: Image, height: float, step: float) -> Image:
    """What a caption with these steps covers, but for the inside of its solid parts."""
    # Thin smoothed strokes never reach the mark's value, but they are steep too.
    steep = cv2.dilate(depth, _square(1)) - depth > max(0.3 * height, 2 * step)
    thin = _mask(steep & (depth < 0.7 * height))
    thin &= _touching(_grown(thin | steps, CELL), steps)
    return thin | (_grown(steps, REACH) & _mask(depth <= BODY * height))


def _beside_a_drop(depth: Image, height: float) -> Image:
    """Pixels next to an area, and not just a grain, that is deeper than `height`."""
    deep = _mask(depth > (height if depth.dtype.kind == "f" else int(height)))  # saves a cast
    return _grown(deep, 1) & _mask(cv2.boxFilter(deep, -1, (5, 5), normalize=False) >= 7)


def _inks(film: Image, step: float) -> list[float]:
    """The values of upright strokes: one value all along a step, which grain never gives."""
    above, middle, below = film[:-2:2], film[1:-1:2], film[2::2]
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
    peaks = np.flatnonzero(counts >= INK_PEAK * beside + 2 * FEWEST_STEPS)
    return values[peaks[np.argsort(-counts[peaks], kind="stable")]][:INKS].tolist()


def _marks_at(film: Image, value: float, step: float, is_end: bool) -> Image | None:
    """The marks that were drawn at `value`. `is_end` if that is the film's highest or lowest."""
    gap = _gap(film, value)
    fewest = 1 if gap else FEWEST_STEPS
    plateau = _mask(film == film.dtype.type(value))
    if not (is_end or gap):  # the film passes through this value too, but not in straight runs
        runs = (np.ones(shape, np.uint8) for shape in ((3, 1), (1, 3)))
        plateau = cv2.bitwise_or(*(cv2.morphologyEx(plateau, cv2.MORPH_OPEN, run) for run in runs))
    if cv2.countNonZero(plateau) < fewest:
        return None
    depth = _depth(film, value)
    marks: Image = np.zeros(film.shape, np.uint8)
    heights: list[float] = []
    for factor in HIGHER_STEPS:
        steps: Image = plateau & _beside_a_drop(depth, factor * step)
        if heights:
            steps &= ~marks
        if cv2.countNonZero(steps) < fewest:
            break
        for window, own in _captions(steps, fewest):
            if height := _drawn(depth[window], own, step, out_of_range=bool(gap)):
                heights.append(height)
                marks[window] |= _outline(depth[window], own, height, step)
    if not heights:
        return None
    marks |= _solid_parts(_mask(depth <= BODY * min(heights)), marks)
    return marks | _mask(depth < 0.75 * gap)


def _marks_of(
    film: Image, values: list[float], step: float, ends: tuple[float, float]
) -> list[Image]:
    found = (_marks_at(film, value, step, value in ends) for value in values)
    return [mask for mask in found if mask is not None]


def _solid_parts(body: Image, marks: Image) -> Image:
    """The parts of `body` whose outline is mostly marked, such as boxes and thick strokes."""
    count, labels = cv2.connectedComponents(body)
    outline = body > cv2.erode(body, _square(1))
    lengths = np.bincount(labels[outline], minlength=count)
    marked = np.bincount(labels[outline & (marks > 0)], minlength=count)
    return np.take(_mask(marked > 0.7 * lengths), np.asarray(labels, np.int32))


def _filled(values: Image, weights: Image) -> Image:
    """`values`, where what has no weight is interpolated from ever smaller copies."""
    if weights.min() > 0.99 or weights.size == 1:
        return values
    coarse_weights = cv2.pyrDown(weights)
    coarse = cv2.pyrDown(values * weights) / np.maximum(coarse_weights, 1e-9)
    coarse = _filled(coarse, np.minimum(4 * coarse_weights, 1))
    return weights * values + (1 - weights) * cv2.pyrUp(coarse, dstsize=values.shape[::-1])


def _painted_over(film: Image, hidden: Image) -> Image:
    left, top, width, height = cv2.boundingRect(hidden)
    rows = slice(max(top - SURROUND, 0), top + height + SURROUND)
    window = rows, slice(max(left - SURROUND, 0), left + width + SURROUND)
    shown = hidden[window] == 0
    values = _filled(film[window].astype(np.float32), shown.astype(np.float32))
    film = film.copy()
    film[window] = values if film.dtype.kind == "f" else np.rint(values)
    return film


def as_grey(film: Image) -> Image:
    """A BGR film as one plane. Coloured marks become black or white, which `unmarked` finds."""
    if film.ndim == 2:
        return film
    if film.dtype not in (np.uint8, np.uint16):
        film = film.astype(np.float32)
    grey = cv2.cvtColor(film, cv2.COLOR_BGR2GRAY)
    if film.dtype != np.uint8:
        return grey
    blue, green, red = cv2.split(film)
    chroma = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
    coloured = _mask(chroma > COLOURED)
    # A film's own tint, as in a photo of it on a viewer, marks nothing.
    if coloured.any() and np.mean(chroma[::4, ::4] > COLOURED // 4) < MOST_COLOURED:
        coloured = _grown(coloured, 1)
        around = cv2.mean(grey, _grown(coloured, FRINGE) - coloured)[0]
        grey[coloured > 0] = 0 if around > 127 else 255
    return grey


def unmarked(film: Image) -> UnmarkedFilm:
    """`film` is one plane of bytes, 16-bit numbers or floats."""
    step = STEP * _grain(film)
    if not step:
        return UnmarkedFilm(film, (0, 0), None)
    window = _inside(film.shape, _border_widths(film, step))
    left, top = window[1].start, window[0].start
    film, hidden = film[window], None
    for _ in range(ROUNDS):
        ends = cv2.minMaxLoc(film)[:2]
        values = sorted({*ends, *_inks(film, step)})
        # Beside a mark that is far out of range, the whole film would seem to be of one value.
        masks = _marks_of(film, [end for end in ends if _gap(film, end)], step, ends)
        masks = masks or _marks_of(film, values, step, ends)
        if not masks:
            break
        marks = _grown(np.bitwise_or.reduce(masks), FRINGE)
        for value in values:  # the box behind a caption, or its outline
            marks |= _grown(_solid_parts(_mask(_depth(film, value) <= step), marks), FRINGE)
        hidden = marks if hidden is None else hidden | marks
        if hidden.all():
            break
        # A border with lettering in it, or one that compression has roughened
        covered = cv2.erode(_mask(hidden), _square(FRINGE))
        widths = [
            next(n for n, row in enumerate(side) if not row.all()) for side in _sides(covered)
        ]
        window = _inside(film.shape, widths)
        left, top = left + window[1].start, top + window[0].start
        hidden = _grown(covered[window], FRINGE)
        film = _painted_over(film[window], hidden) if hidden.any() else film[window]
    return UnmarkedFilm(film, (left, top), hidden)
