"""Imports the libraries that only a Pi has, with a clear error where one is missing."""

import importlib
from typing import Any

from weldcrawler.core.errors import InputError


def import_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError(name, "not installed; see docs/build.md, or use --mock") from None
