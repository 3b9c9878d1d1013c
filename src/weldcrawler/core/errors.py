"""The error for bad input, and two helpers that raise it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A bad file or value. It prints as one line: where, then why."""

    def __init__(self, source: str | Path, cause: str) -> None:
        super().__init__(source, cause)
        self.source = str(source)
        self.cause = " ".join(cause.split())
        if len(self.cause) > 400:  # it quotes an absurd value
            self.cause = f"{self.cause[:250]}...{self.cause[-100:]}"

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


@contextmanager
def library_errors(source: str | Path, cause: str = "damaged or cut short") -> Iterator[None]:
    """Turns any error of a library that reads a file into an InputError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(source, f"{cause}: {error!s:.200}") from None


def read_bytes(path: Path, limit_mb: float) -> bytes:
    """Reads a file. Raises InputError if it is missing, empty or over the limit."""
    limit = int(limit_mb * 1e6)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be read").lower()) from None
    if max(size, len(content)) > limit:
        raise InputError(path, f"larger than the limit of {limit_mb:g} MB")
    if not content:
        raise InputError(path, "the file is empty")
    return content
