"""Scores the X-ray inspector on real digitised films, against tables of their welds and flaws.

`welds.csv` has `file`, the weld's centre row as `y_left`, `y_mid` and `y_right`, and `half_width`.
`flaws.csv` has `file`, `kind`, `length_mm`, the columns `x0` to `x1` that hold the flaw and, for
some pores, `pore_x` and `pore_y`.
"""

from __future__ import annotations

import argparse
import csv
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.interface import Indication, Report
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.inspection.xray.film_search import PLANAR_CLASSES

Row = dict[str, str]
SHORTEST_PLANAR_MM = 5
SMALLEST_PORE_MM = 0.5
PORE_TOLERANCE = 10  # pixels by which a box may miss a pore's listed middle


@dataclass
class Tally:
    """The results so far. Each list has one entry for each flaw, indication or film."""

    planar: list[bool] = field(default_factory=list)
    cracks: list[bool] = field(default_factory=list)
    pores: list[bool] = field(default_factory=list)
    placed_pores: list[bool] = field(default_factory=list)
    off_weld: list[bool] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    centre_errors: list[float] = field(default_factory=list)  # in half widths

    def lines(self) -> list[str]:
        shares = {
            "Cracks, lack of fusion and of penetration from 5 mm, marked as one": self.planar,
            "Cracks from 5 mm, named crack": self.cracks,
            "Pores from 0.5 mm": self.pores,
            "Of those, the ones whose middle is listed": self.placed_pores,
            "Indications off the weld": self.off_weld,
        }
        lines = [f"{name}: {sum(hits)} of {len(hits)}" for name, hits in shares.items()]
        lines.append(f"Indications on a film, the median: {np.median(self.counts):g}")
        lines.append(f"Weld found: {len(self.centre_errors)} of {len(self.counts)}")
        if self.centre_errors:
            median, worst = np.percentile(self.centre_errors, (50, 100))
            lines.append(f"Its centre's error in half widths: {median:.2f}, at worst {worst:.2f}")
        return lines


def off_centre(weld: Row, points: FloatArray, width: int) -> FloatArray:
    """How far each x, y lies from the weld's centre, in half widths."""
    rows = [float(weld[key]) for key in ("y_left", "y_mid", "y_right")]
    centre = np.interp(points[:, 0], [0, width / 2, width], rows)
    return np.abs(points[:, 1] - centre) / float(weld["half_width"])


def is_marked(flaw: Row, found: list[Indication], spacing: float) -> bool:
    """Whether boxes cover a third of the flaw's length. For a transverse crack, height counts."""
    first = int(flaw["x0"])
    last = int(flaw["x1"])
    covered = np.zeros(last - first, bool)
    tallest = 0.0
    for x1, y1, x2, y2 in (each.box for each in found):
        if x2 > first and x1 < last:
            covered[max(round(x1) - first, 0) : round(x2) - first] = True
            tallest = max(tallest, y2 - y1)
    crosswise = flaw.get("iso6520", "").startswith("102")
    return max(covered.sum(), crosswise * tallest) * spacing >= float(flaw["length_mm"]) / 3


def take_pore(flaw: Row, pores: list[Indication], spacing: float) -> bool:
    """Whether a box in `pores` shows the pore at half its size or more. That box is removed."""
    for pore in sorted(pores, key=lambda each: each.box[2] - each.box[0]):
        x1, y1, x2, y2 = pore.box
        if flaw["pore_x"]:
            x = float(flaw["pore_x"])
            y = float(flaw["pore_y"])
            there = max(x1 - x, x - x2, y1 - y, y - y2) <= PORE_TOLERANCE
        else:
            there = x2 > int(flaw["x0"]) and x1 < int(flaw["x1"])
        if there and max(x2 - x1, y2 - y1) * spacing >= float(flaw["length_mm"]) / 2:
            pores.remove(pore)
            return True
    return False


def add_film(
    tally: Tally, report: Report, weld: Row, flaws: list[Row], width: int, spacing: float
) -> str:
    """Adds a film to `tally`, and says what was missed on it."""
    boxes = np.array([each.box for each in report.indications]).reshape(-1, 4)
    off = off_centre(weld, (boxes[:, :2] + boxes[:, 2:]) / 2, width) > 1
    found = [each for each, is_off in zip(report.indications, off, strict=True) if not is_off]
    tally.off_weld += off.tolist()
    tally.counts.append(len(boxes))
    centre = report.details["weld"]
    if centre:
        tally.centre_errors.append(float(off_centre(weld, np.array(centre), width).mean()))
    pores = [each for each in found if each.label == "pore"]
    missed = []
    for flaw in sorted(flaws, key=lambda row: not row["pore_x"]):
        kind = flaw["kind"]
        length = float(flaw["length_mm"])
        hit = True
        if kind in PLANAR_CLASSES and length >= SHORTEST_PLANAR_MM:
            hit = is_marked(flaw, [each for each in found if each.label in PLANAR_CLASSES], spacing)
            tally.planar.append(hit)
            if kind == "crack":
                cracks = [each for each in found if each.label == kind]
                tally.cracks.append(is_marked(flaw, cracks, spacing))
        elif kind == "pore" and length >= SMALLEST_PORE_MM:
            hit = take_pore(flaw, pores, spacing)
            tally.pores.append(hit)
            tally.placed_pores += [hit] * bool(flaw["pore_x"])
        if not hit:
            missed.append(f"{kind} of {length:g} mm at {flaw['x0']}")
    return ", ".join(missed) or "none"


def rows_of(table: Path) -> list[Row]:
    return list(csv.DictReader(table.read_text().splitlines()))


def score(
    inspect: Callable[[RawImage], Report], films: Path, tables: Path, spacing: float
) -> Tally:
    tally = Tally()
    flaws = rows_of(tables / "flaws.csv")
    for weld in rows_of(tables / "welds.csv"):
        pixels = XrayInspector.read(films / weld["file"]).pixels
        start = time.process_time()
        report = inspect(pixels)
        seconds = time.process_time() - start
        own = [flaw for flaw in flaws if flaw["file"] == weld["file"]]
        missed = add_film(tally, report, weld, own, pixels.shape[1], spacing)
        print(f"{weld['file']}: {seconds:.2f} s; {report.reason[:120]}; missed: {missed}")
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("films", type=Path, help="the folder of the films' images")
    parser.add_argument("tables", type=Path, help="the folder of welds.csv and flaws.csv")
    parser.add_argument("--spacing", type=float, default=0.0403, help="mm a pixel")
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    inspector = open_inspector("xray", args.model)
    print(*score(inspector, args.films, args.tables, args.spacing).lines(), sep="\n")


if __name__ == "__main__":
    main()
