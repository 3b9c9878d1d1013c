"""Draws a report on its image: boxes, labels and scores, with the verdict above."""

from __future__ import annotations

import cv2

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.inspection.interface import Report

Colour = tuple[int, int, int]  # blue, green, red

FONT = cv2.FONT_HERSHEY_SIMPLEX
WHITE = 255, 255, 255
BLACK = 0, 0, 0
SOUND_COLOUR = 110, 220, 110  # green, for a class that is no defect
DEFECT_COLOURS = (
    (60, 220, 255), (90, 90, 255), (255, 190, 90), (40, 160, 255),
    (255, 130, 255), (255, 255, 110), (190, 170, 255), (255, 150, 170),
)  # fmt: skip
CROWD = 12  # indications, above which each class is named only once


def printable(text: str) -> str:
    """Replaces the characters that a font may lack with question marks."""
    return text.encode("ascii", "replace").decode()


class _Canvas:
    """Draws boxes and labels so that no label covers another, or a small box."""

    def __init__(self, image: ImageBGR) -> None:
        self.picture = image.copy()
        height, width = image.shape[:2]
        self._font_size = min(max(0.4, (height * width) ** 0.5 / 1800), 1.2)
        self._thickness = max(1, round(2 * self._font_size))
        self._taken: list[tuple[int, int, int, int]] = []

    def box(self, corners: tuple[float, ...], colour: Colour) -> None:
        left, top, right, bottom = map(round, corners)
        cv2.rectangle(self.picture, (left, top), (right, bottom), colour, self._thickness)
        if max(right - left, bottom - top) < 80 * self._font_size:
            self._taken.append((left, top, right, bottom))

    def _is_free(self, left: int, top: int, right: int, bottom: int) -> bool:
        return not any(
            left < x2 and x1 < right and top < y2 and y1 < bottom for x1, y1, x2, y2 in self._taken
        )

    def label(self, text: str, corners: tuple[float, ...], colour: Colour) -> bool:
        """Writes above the box, or else below it. Gives False if neither place is free."""
        height, width = self.picture.shape[:2]
        size = self._font_size
        (text_width, ascent), descent = cv2.getTextSize(text, FONT, size, self._thickness)
        text_height = ascent + descent + 2
        box_left, box_top, _, box_bottom = map(round, corners)
        left = max(0, min(box_left, width - text_width - 2))
        right = left + text_width + 2
        for row in (box_top - text_height, box_bottom):
            top = max(0, min(row, height - text_height))
            bottom = top + text_height
            if self._is_free(left, top, right, bottom):
                self._taken.append((left, top, right, bottom))
                cv2.rectangle(self.picture, (left, top), (right, bottom), colour, -1)
                start = left + 1, top + ascent + 1
                cv2.putText(
                    self.picture, text, start, FONT, size, BLACK, self._thickness, cv2.LINE_AA
                )
                return True
        return False


def annotated(image: ImageBGR, report: Report, classes: list[str]) -> ImageBGR:
    """Draws on a copy. The verdict covers a corner, so that pixels stay where they were."""
    canvas = _Canvas(image)
    colours = []
    for found in report.indications:
        colour = SOUND_COLOUR
        if found.defect:
            colour = DEFECT_COLOURS[classes.index(found.label) % len(DEFECT_COLOURS)]
        canvas.box(found.box, colour)
        colours.append(colour)
    canvas.label(report.verdict, (0, 0, 0, 0), WHITE)
    named = set()
    # The best come first, so those are the ones that find room.
    for found, colour in zip(report.indications, colours, strict=True):
        score = f"{found.score:.2f}"
        full = f"{printable(found.label)} {score}"
        if found.size_mm:
            full += " {:.1f}x{:.1f} mm".format(*found.size_mm)
        # In a crowd, the colour says what the first of its class spelled out.
        brief = found.label in named and len(colours) > CROWD
        if not brief and canvas.label(full, found.box, colour):
            named.add(found.label)
        else:
            canvas.label(score, found.box, colour)
    return canvas.picture
