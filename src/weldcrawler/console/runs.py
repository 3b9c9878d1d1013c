"""Finds the runs that a page may open."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from weldcrawler.core.errors import InputError
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.settings.parameters import services

if TYPE_CHECKING:
    from weldcrawler.console.status import RobotStatus

MAX_LISTED = 30


class Runs(Protocol):
    """The runs that a server offers."""

    @property
    def robot_is_running(self) -> bool: ...

    def folder(self, name: str) -> Path:
        """The folder of the run with this name. Raises InputError if none is offered."""

    def newest(self) -> list[Path]:
        """The folders of the most recent runs, newest first."""


class OneRun:
    """The one run that `crawler review` was given."""

    robot_is_running = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def folder(self, name: str) -> Path:
        if name != self._folder.name:
            raise InputError("run", "there is no record of that name")
        return self._folder

    def newest(self) -> list[Path]:
        return [self._folder]


class RunFolders:
    """Finds runs by name: those in `record.folder`, and the robot's last one wherever it is."""

    def __init__(self, settings: services.Record, status: RobotStatus) -> None:
        self._root = Path(settings.folder).expanduser().absolute()
        self._status = status

    @property
    def robot_is_running(self) -> bool:
        return self._status.running

    def _current(self) -> list[Path]:
        run = self._status.last("run/state")
        return [self._root / run.run] if run and run.run else []

    def folder(self, name: str) -> Path:
        """The folder of the run with this name. A name can never lead out of `record.folder`."""
        for folder in (*self._current(), self._root / name):
            with contextlib.suppress(OSError):
                if folder.name == name != ".." and (folder / RECORD_FILE).is_file():
                    return folder
        raise InputError("run", "there is no record of that name")

    def newest(self) -> list[Path]:
        """The folders of the most recent runs, newest first."""
        files = sorted(self._root.glob(f"*/{RECORD_FILE}"), key=lambda file: file.stat().st_mtime)
        folders = [*(file.parent for file in files), *self._current()]
        named = {folder.name: folder for folder in folders if (folder / RECORD_FILE).is_file()}
        return [*reversed(named.values())][:MAX_LISTED]
