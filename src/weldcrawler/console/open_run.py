"""A run that pages are looking at, with all that has been read or drawn of it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from weldcrawler.console import page_items
from weldcrawler.console.change_feed import ChangeFeed
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import Frame
from weldcrawler.core.weld_strip import PIXEL_SIZE
from weldcrawler.findings.finding import Finding, find_by_number
from weldcrawler.findings.verdicts import weld_reviews, weld_verdicts
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.report.closeups import Closeups
from weldcrawler.report.strips import WeldPictures

# The strip is sent as tiles. Each level has half the pixel size of the one before.
FINEST_LEVEL = 3  # the record's own resolution
TILE_PIXELS = 512  # along the weld
TILE_WIDTH = 0.0768  # m across it
TILE_QUALITY = 90
TILES = {"finest": FINEST_LEVEL, "pixel": PIXEL_SIZE, "pixels": TILE_PIXELS, "width": TILE_WIDTH}


class _Wall:
    """All that stays the same while a run is only reviewed. Each part is read when it is needed."""

    def __init__(self, store: RunRecord, version: str) -> None:
        self._store = store
        self.version = version
        self.layout = store.layout()

    @cached_property
    def pictures(self) -> WeldPictures:
        return WeldPictures(self._store, self.layout)

    @cached_property
    def closeups(self) -> Closeups:
        return Closeups(self._store, self.layout)

    @cached_property
    def items(self) -> dict[str, Any]:
        return page_items.of_wall(self._store, self.layout) | {"tiles": TILES}


class OpenRun:
    """Keeps pages up to date with a run, and makes its pictures."""

    def __init__(self, store: RunRecord) -> None:
        self.store = store
        self._last_wall: _Wall | None = None
        self._feed = ChangeFeed()
        self._shown: dict[int, tuple[Finding, dict[str, Any]]] = {}  # each with its item

    @cached_property
    def session(self) -> ReviewSession:
        return ReviewSession(self.store)

    @property
    def _wall(self) -> _Wall:
        version = self.store.wall_version()
        if not self._last_wall or self._last_wall.version != version:
            self._last_wall = _Wall(self.store, version)
        return self._last_wall

    def changes_since(self, version: str, shares: dict[str, float] | None) -> dict[str, Any]:
        """The items that differ from a page's version. Verdicts need the inspected `shares`."""
        session = self.session
        with self.store.snapshot():
            session.refresh()
            wall = self._wall
            items = wall.items | page_items.of_reviews(session, wall.version)
        for finding in session.findings:
            if self._shown.get(finding.id, [None])[0] is not finding:
                self._shown[finding.id] = finding, page_items.finding_item(finding)
            items[f"finding/{finding.id}"] = self._shown[finding.id][1]
        if shares is not None:
            decisions = weld_reviews(self.store, session.layout, session.log)
            verdicts = weld_verdicts(
                session.layout, session.findings, shares, session.log, decisions
            )
            items |= {f"verdict/{name}": each.record() for name, each in verdicts.items()}
        return self._feed.changes(items, version)

    def closeup(self, number: int) -> bytes | None:
        finding = find_by_number(self.session.findings, number, self.store.folder)
        return self._wall.closeups.jpeg(finding)

    def tile(self, weld: str, level: int, column: int) -> bytes | None:
        """A part of a weld's strip as JPEG. Column 0 begins at distance 0."""
        wall = self._wall
        pixel_size = PIXEL_SIZE * 2 ** (FINEST_LEVEL - level)
        length = TILE_PIXELS * pixel_size
        span = column * length, (column + 1) * length
        picture = wall.pictures.picture(wall.layout.named(weld), *span, pixel_size, TILE_WIDTH)
        return None if picture is None else to_jpeg(Frame(0, picture), TILE_QUALITY).data
