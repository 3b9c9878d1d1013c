"""Tells each page only what has changed, so that a decision costs little in a long run."""

from __future__ import annotations

import secrets
from typing import Any


class ChangeFeed:
    """Numbers the versions of a set of named items."""

    def __init__(self) -> None:
        self._name = secrets.token_hex(6)  # tells this feed's versions from those of another
        self._count = 0
        self._items: dict[str, Any] = {}
        self._changed_at: dict[str, int] = {}  # also for items that are gone

    def changes(self, items: dict[str, Any], version: str) -> dict[str, Any]:
        """Takes the items as they are now, and gives those that differ from an earlier version.

        An item that is gone has the value None. For an unknown version, `whole` is true.
        """
        changed = [
            key
            for key, value in items.items()
            if value is not self._items.get(key) and value != self._items.get(key)
        ]
        changed += self._items.keys() - items.keys()
        self._count += bool(changed)
        self._changed_at.update(dict.fromkeys(changed, self._count))
        self._items = items
        name, _, count = version.partition("-")
        known = int(count) if name == self._name and count.isdecimal() else 0
        return {
            "version": f"{self._name}-{self._count}",
            "whole": not known,
            "items": {key: items.get(key) for key, at in self._changed_at.items() if at > known},
        }
