"""Inspectors: each takes one capture of a weld, and reports what a person should look at."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.inspection.interface import Inspector

# Each is a module of this package, whose INSPECTOR is imported only when it is asked for.
DETECTORS = ("surface", "xray")
KINDS = (*DETECTORS, "depth", "thermal")


def inspector_class(kind: str) -> Any:
    if kind not in KINDS:
        raise InputError(kind, f"no such inspector; there are {', '.join(KINDS)}")
    return importlib.import_module(f"{__name__}.{kind}").INSPECTOR


def open_inspector(
    kind: str, model: str | Path | None = None, threads: int = 1, **options: Any
) -> Inspector:
    """With the shipped model, unless one is given. `options` are that kind's own."""
    return inspector_class(kind)(Path(model) if model else None, threads, **options)
