"""Draws a report on its image: boxes, labels and scores, with the verdict above."""

from __future__ import annotations

import cv2

from weldcrawler.core.arrays import Image
from weldcrawler.inspection.interface import Report

FONT = cv2.FONT_HERSHEY_SIMPLEX
SOUND, WHITE, BLACK = (110, 220, 110), (255, 255, 255), (0, 0, 0)
# For defects, by class. None is green.
COLOURS = (
    (60, 220, 255), (90, 90, 255), (255, 190, 90), (40, 160, 255),
    (255, 130, 255), (255, 255, 110), (190, 170, 255), (255, 150, 170),
)  # fmt: skip


def printable(text: str) -> str:
    return text.encode("ascii", "replace").decode()


def annotated(image: Image, report: Report, classes: list[str]) -> Image:
    """The verdict covers the top left corner, so that pixels stay where they are in the input."""
    picture = image.copy()
    height, width = picture.shape[:2]
    size = min(max(0.4, (height * width) ** 0.5 / 1800), 1.2)
    line = max(1, round(2 * size))
    taken: list[tuple[int, int, int, int]] = []

    def tag(text: str, x: int, rows: list[int], colour: tuple[int, int, int]) -> bool:
        """Write `text` at the first of `rows` where it covers no other text, nor a small box."""
        (across, high), below = cv2.getTextSize(text, FONT, size, line)
        x, tall = max(0, min(x, width - across - 2)), high + below + 2
        for row, above in zip(rows, (True, False), strict=False):
            y = max(0, min(row - tall * above, height - tall))
            right, bottom = x + across + 2, y + tall
            if not any(x < c and a < right and y < d and b < bottom for a, b, c, d in taken):
                taken.append((x, y, right, bottom))
                cv2.rectangle(picture, (x, y), (right, bottom), colour, -1)
                cv2.putText(
                    picture, text, (x + 1, y + high + 1), FONT, size, BLACK, line, cv2.LINE_AA
                )
                return True
        return False

    drawn = []
    for found in report.indications:
        colour = COLOURS[classes.index(found.label) % len(COLOURS)] if found.defect else SOUND
        left, top, right, bottom = map(round, found.box)
        cv2.rectangle(picture, (left, top), (right, bottom), colour, line)
        if max(right - left, bottom - top) < 80 * size:
            taken.append((left, top, right, bottom))
        drawn.append((found, left, [top, bottom], colour))
    tag(report.verdict, 0, [0], WHITE)
    named = set()
    for found, left, rows, colour in drawn:  # best first, so those are the ones that find room
        score = f"{found.score:.2f}"
        if found.size_mm:
            score += " {:.1f}x{:.1f} mm".format(*found.size_mm)
        # In a crowd, the colour says what the first of its kind spelled out.
        brief = found.label in named and len(drawn) > 12
        if not brief and tag(f"{printable(found.label)} {score}", left, rows, colour):
            named.add(found.label)
        else:
            tag(f"{found.score:.2f}", left, rows, colour)
    return picture
