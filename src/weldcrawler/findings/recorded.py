"""What this package needs to read from a run's record. `record.store.RunRecord` provides it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points

if TYPE_CHECKING:  # most of these import this module
    from weldcrawler.core.seam_map import SeamMap
    from weldcrawler.findings.attachment import Attachment
    from weldcrawler.findings.footage import Footage
    from weldcrawler.findings.merging import FindingMerger
    from weldcrawler.findings.provenance import Source
    from weldcrawler.findings.review_log import ReviewLog
    from weldcrawler.findings.signature import Signature
    from weldcrawler.findings.weld_layout import WeldLayout
    from weldcrawler.settings.job import Job


class Row(Protocol):
    """A row of one of the record's tables, by column name. record/database.py lists the columns."""

    def __getitem__(self, column: str, /) -> Any: ...

    def keys(self) -> Iterable[str]: ...


class RecordedRun(Protocol):
    """A run's record, open for reading."""

    folder: Path

    def sessions(self) -> list[dict[str, Any]]: ...

    def source(self) -> Source: ...

    def job(self) -> Job: ...

    def footage(self) -> list[Footage]: ...

    def seam_map(self) -> SeamMap: ...

    def layout(self) -> WeldLayout: ...

    def merger(self, layout: WeldLayout, log: ReviewLog) -> FindingMerger: ...

    def attachments(self, layout: WeldLayout) -> list[Attachment]: ...

    def review_log(self) -> ReviewLog: ...

    def signatures(self) -> list[Signature]: ...

    def sha256(self) -> str: ...

    def poses(self) -> Sequence[Row]: ...

    def frame_count(self) -> int: ...

    def footprint_batches(self) -> Iterator[Sequence[Row]]: ...

    def places(self, rows: Sequence[Row]) -> Points: ...


def column(rows: Iterable[Row], name: str) -> FloatArray:
    """One column of numbers, as an array."""
    return np.array([row[name] for row in rows], float)


def stored_points(blob: bytes) -> Points:
    """The places in an `outline` or `glare` column, relative to their row's own place."""
    return np.frombuffer(blob, np.complex64)


def corrected_places(rows: Sequence[Row], closures: Iterable[Row]) -> Points:
    """Where rows with `t`, `fixed`, `u` and `v` lie on the map after these loop closures.

    A closure moves the rows that were placed before it was known. The shift grows from nothing at
    the closure's `since` to the whole of it at its `t`.
    """
    places = column(rows, "u") + 1j * column(rows, "v")
    times = column(rows, "t")
    order = times.argsort()
    times = times[order]
    fix_times = column(rows, "fixed")[order]
    oldest_fix_from_here = np.minimum.accumulate(fix_times[::-1])[::-1]
    for closure in closures:
        since = closure["since"]
        closed_at = closure["t"]
        shift = complex(closure["u"], closure["v"])
        span = slice(times.searchsorted(since), oldest_fix_from_here.searchsorted(closed_at))
        share = ((times[span] - since) / max(closed_at - since, 1e-9)).clip(0, 1)
        places[order[span]] += shift * share * (fix_times[span] < closed_at)
    return places
