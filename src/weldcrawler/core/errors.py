"""The one exception that is the user's to fix."""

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
        self.source, self.cause = str(source), " ".join(cause.split())
        if len(self.cause) > 400:  # it quotes an absurd value
            self.cause = f"{self.cause[:250]}...{self.cause[-100:]}"

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


@contextmanager
def library_errors(source: str | Path, cause: str = "damaged or cut short") -> Iterator[None]:
    """Around a library's reading of a file, where its errors share no narrower base."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(source, f"{cause}: {error!s:.200}") from None


def read_bytes(path: Path, limit_mb: float) -> bytes:
    """The content of a file that must exist, hold something and stay under the limit."""
    try:
        with path.open("rb") as file:
            size, limit = os.fstat(file.fileno()).st_size, int(limit_mb * 1e6)  # a pipe has no size
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be read").lower()) from None
    if max(size, len(content)) > limit:
        raise InputError(path, f"larger than the limit of {limit_mb:g} MB")
    if not content:
        raise InputError(path, "the file is empty")
    return content
