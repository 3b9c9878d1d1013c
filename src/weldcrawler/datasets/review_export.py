"""Writes runs' reviewed strips as a data set in YOLO's format, for `crawler train surface`."""

from __future__ import annotations

import csv
import os
import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import yaml

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.reviewed_strips import LabelledStrip, labelled_strips
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.record.store import RunRecord

GROUP_SIDE = 0.5  # m; strips in one such square of wall overlap, so they share a split
VAL_EVERY = 6  # one group in so many is for validation


@dataclass
class ExportCounts:
    """What went into a data set."""

    strips: int = 0
    sound: int = 0  # of those, with no flaw
    dismissed: int = 0  # of those, showing a dismissed finding
    left_out: int = 0  # more, which show a finding that is undecided or that has no box in them
    boxes: Counter[str] = field(default_factory=Counter)


class _Writer:
    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        self._folder = folder
        self._names = {normalised_class_name(name): name for name in classes}
        self._groups = [("image", "group")]
        self.counts = ExportCounts()

    def add(self, run: int, strip: LabelledStrip) -> None:
        counts = self.counts
        counts.strips += 1
        counts.sound += not strip.boxes
        counts.dismissed += bool(strip.dismissed)
        u, v = (int(metres // GROUP_SIDE) for metres in (strip.place.real, strip.place.imag))
        group = f"run{run}_{u}_{v}"
        is_val = counts.strips > 1 and zlib.crc32(group.encode()) % VAL_EVERY == 0
        name = Path("val" if is_val else "train", f"run{run}_{counts.strips:06d}")
        lines = []
        for label, box in strip.boxes:
            key = normalised_class_name(label)
            counts.boxes[self._names.setdefault(key, label)] += 1
            low, high = box.reshape(2, 2) / strip.size
            numbers = " ".join(f"{n:.6f}" for n in np.r_[(low + high) / 2, high - low])
            lines.append(f"{[*self._names].index(key)} {numbers}\n")
        self._write(Path("images", name.with_suffix(".jpg")), strip.jpeg)
        self._write(Path("labels", name.with_suffix(".txt")), "".join(lines).encode())
        self._groups.append((f"{name.name}.jpg", group))

    def finish(self) -> None:
        splits = [split for split in ("train", "val") if (self._folder / "images" / split).exists()]
        content: dict[str, object] = {split: f"images/{split}" for split in splits}
        content["names"] = dict(enumerate(self._names.values()))
        self._write(Path("data.yaml"), yaml.safe_dump(content, sort_keys=False).encode())
        with (self._folder / "groups.csv").open("w", newline="") as file:
            csv.writer(file).writerows(self._groups)

    def _write(self, name: Path, content: bytes) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_bytes(content)


def export_reviews(runs: Sequence[Path], out: Path, classes: Sequence[str]) -> ExportCounts:
    """Writes the data set, wholly or not at all. `classes` come first, so none is forgotten."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(out, "it exists already; give a new or an empty folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".dataset-") as scratch:
        draft = Path(scratch, "draft")
        writer = _Writer(draft, classes)
        for number, run in enumerate({run.resolve(): run for run in runs}.values(), 1):
            before = writer.counts.strips
            with RunRecord(run) as store, store.snapshot():
                for strip in labelled_strips(store):
                    if strip:
                        writer.add(number, strip)
                    else:
                        writer.counts.left_out += 1
            if writer.counts.strips == before:
                cause = "it has no weld strips, or each shows a finding that is not yet reviewed"
                raise InputError(run, cause)
        writer.finish()
        os.replace(draft, out)
    return writer.counts
