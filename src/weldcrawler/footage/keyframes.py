"""Follows the camera from picture to picture, and keeps a keyframe for each new stretch of steel.

Each keyframe is linked to the one that it was reached from. A camera that goes back is tracked
against the old keyframes, so a stretch keeps its place however often it is passed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, NamedTuple

import numpy as np

from weldcrawler.core.arrays import ImageBGR, Polyline
from weldcrawler.footage.alignment import (
    Homography,
    Thumbnail,
    align,
    match,
    small_grey,
    transformed,
)
from weldcrawler.footage.spool import Spooled, spool

STEP = 0.25  # of the frame between keyframes, so that each spot is in about four
MIN_STEP = 0.03  # to a keyframe at the place where the camera turned back or stopped
SHARPER = 1.15  # times, from which another picture of a keyframe's place is the one to inspect
PACES = 1, 0.5, 0, 1.5, -1  # of the last step, that the next is tried at: hands stop and turn
REMEMBERED = 4  # keyframes that are searched when the place is lost


class Shot(NamedTuple):
    """One frame of a video, or one photo."""

    image: ImageBGR
    name: str  # its time in the video, or its file
    seconds: float = 0.0


class Picture(NamedTuple):
    """A shot that is kept to be inspected."""

    image: Spooled
    size: tuple[int, int]
    name: str
    sharpness: float
    outline: Polyline  # within any black border, in frame coordinates
    from_keyframe: Homography


@dataclass(eq=False)
class Keyframe:
    """A picture that others are aligned to, and the sharpest one near it."""

    thumbnail: Spooled
    parent: Keyframe | None
    from_parent: Homography
    seconds: float
    picture: Picture
    children: list[Keyframe] = field(default_factory=list)


@dataclass
class Track:
    """The keyframes between two losses of the camera's place. A parent is before its children."""

    keyframes: list[Keyframe]
    until: float  # s into the video
    shots: int = 1  # that were placed on it


class _Placed(NamedTuple):
    shot: Shot
    thumbnail: Thumbnail
    from_keyframe: Homography  # from the active one


def neighbours(keyframe: Keyframe, count: int) -> Iterator[tuple[Keyframe, Homography]]:
    """Up to `count` keyframes before and after this one, each with the homography to it."""
    other = keyframe
    homography = np.eye(3)
    for _ in range(count):
        if other.parent:
            homography = np.linalg.inv(other.from_parent) @ homography
            other = other.parent
            yield other, homography
    other = keyframe
    homography = np.eye(3)
    for _ in range(count):
        if other.children:
            other = other.children[0]
            homography = other.from_parent @ homography
            yield other, homography


def _separation(homography: Homography, extent: complex) -> float:
    """How far apart two pictures are, as a share of the frame. A zoom counts too."""
    shift = transformed(homography, 0j)
    zoom = np.abs(np.diff(transformed(homography, np.array([-0.05, 0.05]))))[0] / 0.1
    return float(
        max(np.hypot(shift.real / extent.real, shift.imag / extent.imag), abs(np.log(zoom)))
    )


class KeyframeTracker:
    """Takes the shots in order. `tracks` is whole once `finish` has been called."""

    def __init__(self, spool_file: IO[bytes]) -> None:
        self.tracks: list[Track] = []
        self._file = spool_file
        self._thumbnail = lru_cache(REMEMBERED + 2)(_read_thumbnail)
        self._recent: list[tuple[Keyframe, Track]] = []  # the active one is the last
        self._last: _Placed | None = None
        self._step: Homography | None = None  # from the shot before the last, if it was followed
        self._farthest: _Placed | None = None  # from the active keyframe, and from its neighbours
        self._sharpest: _Placed | None = None

    @property
    def speed(self) -> float:
        """The frames' lengths that the camera moved in the last step; infinite if unknown."""
        return np.inf if self._step is None else float(np.hypot(*self._step[:2, 2]))

    def add(self, shot: Shot, ahead: float | None = None) -> bool:
        """Returns whether the shot overlaps an earlier one.

        `ahead` is for a video: the time since the last shot, over that between the two before.
        """
        thumbnail = Thumbnail(small_grey(shot.image))
        homography = None if ahead is None else self._follow(thumbnail, ahead)
        if homography is None:
            self.finish()
            homography = self._search(thumbnail)
        if homography is None:
            if ahead is not None and self.tracks and self.tracks[-1].shots == 1:
                blur = self.tracks.pop()  # which must not push a useful keyframe out
                self._recent = [each for each in self._recent if each[1] is not blur]
            keyframe = self._keep(_Placed(shot, thumbnail, np.eye(3)), None)
            self.tracks.append(Track([keyframe], shot.seconds))
            self._activate(keyframe, self.tracks[-1])
            self._last = _Placed(shot, thumbnail, np.eye(3))
            return False
        track = self._recent[-1][1]
        track.shots += 1
        track.until = shot.seconds
        self._last = self._move_on(_Placed(shot, thumbnail, homography))
        return True

    def finish(self) -> None:
        """Keeps what was seen since the last keyframe."""
        self._leave_keyframe()
        self._last = None
        self._step = None

    def _leave_keyframe(self) -> None:
        self._keep_sharpest()
        if self._farthest:
            self._branch(self._farthest)
        self._farthest = None

    def _follow(self, thumbnail: Thumbnail, ahead: float) -> Homography | None:
        if self._last is None:
            return None
        before = self._last.from_keyframe
        change = 0 if self._step is None else ahead * (self._step - np.eye(3))
        for pace in PACES[: 1 if self._step is None else None]:
            guess = (np.eye(3) + pace * change) @ before
            homography = align(self._thumbnail(self._recent[-1][0]), thumbnail, guess)
            if homography is not None:
                step = homography @ np.linalg.inv(before)
                self._step = step / step[2, 2]
                return homography
        return None

    def _search(self, thumbnail: Thumbnail) -> Homography | None:
        for keyframe, track in self._recent[::-1]:
            homography = match(self._thumbnail(keyframe), thumbnail)
            if homography is not None:
                self._activate(keyframe, track)
                return homography
        return None

    def _activate(self, keyframe: Keyframe, track: Track) -> None:
        others = [each for each in self._recent if each[0] is not keyframe]
        self._recent = [*others, (keyframe, track)][-REMEMBERED:]

    def _move_on(self, placed: _Placed) -> _Placed:
        """Changes to a nearer keyframe, or makes a new one. Gives the shot's place against it."""
        active, track = self._recent[-1]
        extent = placed.thumbnail.extent
        links = {child: np.linalg.inv(child.from_parent) for child in active.children}
        if active.parent:
            links[active.parent] = active.from_parent
        homographies = {active: placed.from_keyframe}
        homographies |= {other: placed.from_keyframe @ link for other, link in links.items()}
        nearest = min(homographies, key=lambda each: _separation(homographies[each], extent))
        separation = _separation(homographies[nearest], extent)
        if nearest is not active:
            self._leave_keyframe()
            self._activate(nearest, track)
            return placed._replace(from_keyframe=homographies[nearest])
        if separation > STEP:
            self._keep_sharpest()
            self._farthest = None
            self._activate(self._branch(placed), track)
            return placed._replace(from_keyframe=np.eye(3))
        reached = _separation(self._farthest.from_keyframe, extent) if self._farthest else MIN_STEP
        if separation > reached and all(_is_beyond(placed, link) for link in links.values()):
            self._farthest = placed
        least = SHARPER * active.picture.sharpness
        best = self._sharpest.thumbnail.sharpness if self._sharpest else least
        reach = STEP / 2 if active.parent else MIN_STEP  # the weld's start must stay in view
        if placed.thumbnail.sharpness > best and separation < reach:
            self._sharpest = placed
        return placed

    def _branch(self, placed: _Placed) -> Keyframe:
        """Makes a shot a child of the active keyframe."""
        active, track = self._recent[-1]
        refined = align(self._thumbnail(active), placed.thumbnail, placed.from_keyframe)
        if refined is not None:
            placed = placed._replace(from_keyframe=refined)
        keyframe = self._keep(placed, active)
        active.children.append(keyframe)
        track.keyframes.append(keyframe)
        return keyframe

    def _keep(self, placed: _Placed, parent: Keyframe | None) -> Keyframe:
        thumbnail = spool(self._file, placed.thumbnail.grey, ".pgm")
        picture = self._picture(placed._replace(from_keyframe=np.eye(3)))
        return Keyframe(thumbnail, parent, placed.from_keyframe, placed.shot.seconds, picture)

    def _picture(self, placed: _Placed) -> Picture:
        shot, thumbnail, from_keyframe = placed
        image = spool(self._file, shot.image)
        size = shot.image.shape[1], shot.image.shape[0]
        return Picture(
            image, size, shot.name, thumbnail.sharpness, thumbnail.outline, from_keyframe
        )

    def _keep_sharpest(self) -> None:
        if self._sharpest:
            self._recent[-1][0].picture = self._picture(self._sharpest)
        self._sharpest = None


def _is_beyond(placed: _Placed, link: Homography) -> bool:
    """Whether a shot is on the other side of the active keyframe from the one with this link."""
    shot = transformed(np.linalg.inv(placed.from_keyframe), 0j)
    return bool((shot * transformed(link, 0j).conj()).real < 0)


def _read_thumbnail(keyframe: Keyframe) -> Thumbnail:
    return Thumbnail(keyframe.thumbnail.read())
