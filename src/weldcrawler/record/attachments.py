"""Radiographs, scans and thermal videos that were taken separately, kept with their results."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weldcrawler.core import media
from weldcrawler.core.arrays import Image
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import pairs
from weldcrawler.findings.finding import BESIDE
from weldcrawler.findings.pictures import jpeg
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.inspection.interface import Capture, Inspector, Report
from weldcrawler.record import database
from weldcrawler.record.results import findings_of, fingerprint, model_used
from weldcrawler.record.store import RunRecord

FOLDER = "attachments"
PICTURE = 1400  # pixels along its longer side
OVERHANG = 0.02  # m past a weld's end that still mean its end


@dataclass(frozen=True)
class Attachment:
    id: int
    method: str
    file: str  # in the run's folder; empty for a result that came during the run
    sha256: str
    date: str
    place: complex
    weld: str
    distance: float
    length: float  # of weld that it shows, about that distance; 0 if that is not known
    model: dict[str, str]
    result: dict[str, Any]  # as `crawler inspect --json` gives it
    picture: int | None

    def record(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("id", "method", "file", "sha256", "date")}
        distance = round(self.distance, 4) if self.weld else None
        where = {"weld": self.weld, "distance_m": distance, "length_m": self.length}
        return fields | where | {"place": pairs(self.place), "model": self.model, **self.result}


def attachments(store: RunRecord, layout: WeldLayout) -> list[Attachment]:
    places = store.places(rows := store.rows("SELECT * FROM attachments"))
    return [
        Attachment(
            row["id"],
            row["method"],
            row["file"] or "",
            row["sha256"] or "",
            row["date"],
            complex(place),
            layout.welds[weld].name if weld >= 0 else "",
            float(distance),
            row["length"] or 0,
            json.loads(row["model"] or "{}"),
            json.loads(row["result"]),
            row["picture"],
        )
        for row, place, weld, distance, _ in zip(
            rows, places, *layout.locate(places, BESIDE), strict=True
        )
    ]


def place_on(layout: WeldLayout, name: str, distance: float) -> complex:
    names = [weld.name for weld in layout.welds]
    if name not in names:
        known = ", ".join(names[:20]) + (" and more" if names[20:] else "") or "none"
        raise InputError("--weld", f"the run has no weld {name!r}; it has {known}")
    weld = layout.welds[names.index(name)]
    start, end = weld.distances[[0, -1]]
    if not start - OVERHANG <= distance <= end + OVERHANG:
        raise InputError("--at", f"{name} runs from {start:.3f} to {end:.3f} m")
    # A hair off the very point, which may lie just as well on a weld that crosses there.
    return complex(weld.at(min(max(distance + 1e-6, start + 1e-3), end - 1e-3)))


def _keep(file: Path, folder: Path) -> dict[str, str]:
    """A copy that is on the disk before the record names it."""
    if not (digest := fingerprint(file)["sha256"]):
        raise InputError(file, "it cannot be read")
    name = Path(FOLDER, digest[:12], file.name.encode(errors="replace").decode())
    if not (copy := folder / name).exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with database.replacing(copy) as target, file.open("rb") as source:
            shutil.copyfileobj(source, target)
    return {"file": name.as_posix(), "sha256": digest}


def attach(
    store: RunRecord,
    file: Path,
    capture: Capture,
    inspector: Inspector,
    model: Path,
    place: complex,
    length: float | None,
) -> tuple[int, Report]:
    """Inspect what was read from the file, and keep both. Its defects become findings.

    Returns its ID, which is the earlier one if just this is attached already.
    """
    report = inspector(capture)
    lengths = length, (report.details.get("length_mm") or 0) / 1000
    row: dict[str, Any] = _keep(file, store.folder) | {
        "method": inspector.kind,
        "model": json.dumps(model_used(model, report.details.get("precision", "fp32"))),
        "result": json.dumps(report.record()),
        "length": min(filter(None, lengths), default=0),
        "u": place.real,
        "v": place.imag,
    }
    same = " AND ".join(f"{name} = ?" for name in row)
    if known := store.rows(f"SELECT id FROM attachments WHERE {same}", *row.values()):
        return known[0]["id"], report
    times = "SELECT t FROM poses UNION ALL SELECT t FROM closures"
    t = store.rows(f"SELECT coalesce(max(t), 0) FROM ({times})")[0][0]
    row |= {"t": t, "fixed": t, "date": database.today()}
    drawn = media.shrunk(inspector.annotate(capture, report), PICTURE)
    film = inspector.picture(capture) if hasattr(inspector, "picture") else None
    with store.transaction() as writing:

        def kept(image: Image) -> int:
            return database.insert(writing, "pictures", {"jpeg": jpeg(image)})

        row["picture"] = kept(drawn)
        number = database.insert(writing, "attachments", row)
        for finding in findings_of(row, film):
            picture = row["picture"] if film is None else kept(finding["picture"])
            database.insert(
                writing, "findings", finding | {"attachment": number, "picture": picture}
            )
    return number, report
