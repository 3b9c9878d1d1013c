"""The inspectors. Each takes one capture of a weld, and reports its indications and verdict."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.inspection.interface import Inspector

# Each kind is a folder of this package, whose INSPECTOR is imported only when it is asked for.
DETECTORS = ("surface", "xray")
KINDS = (*DETECTORS, "depth", "thermal")


def inspector_class(kind: str) -> Any:
    """Imports and gives the `Inspector` subclass of this kind."""
    if kind not in KINDS:
        raise InputError(kind, f"no such inspector; there are {', '.join(KINDS)}")
    return importlib.import_module(f"{__name__}.{kind}").INSPECTOR


def open_inspector(
    kind: str, model: str | Path | None = None, threads: int = 1, **options: Any
) -> Inspector:
    """Opens an inspector, with the shipped model unless one is given.

    `options` are those that its kind takes.
    """
    return inspector_class(kind)(Path(model) if model else None, threads, **options)
