"""Writes a run's files so that they survive a power cut."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError


def sync_names(folder: Path) -> None:
    """Puts on the disk the names of a new folder and of the files in it."""
    for changed in (folder, folder.parent):
        descriptor = os.open(changed, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


@contextmanager
def open_replacement(path: Path) -> Iterator[BinaryIO]:
    """Opens the draft of `atomic.replacing`. A failure to write raises InputError for `path`."""
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be written").lower()) from None
