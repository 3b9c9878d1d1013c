"""The Matplotlib figure on which the depth and thermal inspectors draw a result."""

from __future__ import annotations

import textwrap

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.inspection.drawing import printable

TITLE_COLUMNS = 125  # characters in a line of the title
MAX_TITLE_LINES = 3


def titled_figure(*paragraphs: str) -> Figure:
    """A figure of 1200x720 pixels whose top eighth holds the title."""
    figure = Figure(figsize=(12, 7.2), dpi=100)
    lines = [line for text in paragraphs for line in textwrap.wrap(text, TITLE_COLUMNS)]
    title = printable("\n".join(lines[:MAX_TITLE_LINES]))
    figure.suptitle(title, fontsize=12, parse_math=False)  # a user's rule may have `$` in its name
    return figure


def render(figure: Figure) -> ImageBGR:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)  # type: ignore[no-untyped-call]
