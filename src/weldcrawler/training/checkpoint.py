"""The files of an unfinished run, from which the same command resumes it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.training import distributed

CHECKPOINT_FILE = "checkpoint.pt"
SETTINGS_FILE = "job.txt"


def require_empty(out: Path) -> None:
    """Refuses an output folder that holds anything."""
    if out.exists() and any(out.iterdir()):
        raise InputError(out, "is not empty; choose another --out")


def begin_run(out: Path, settings: str) -> Path:
    """Reserves the folder `out` for a run with these settings, and gives its checkpoint's path.

    The folder must be empty, or hold an unfinished run whose `settings` are the same text. Jobs
    make that text with `repr`, so renaming one of their dataclasses strands unfinished runs.
    """

    def reserve() -> None:
        file = out / SETTINGS_FILE
        if not file.exists():
            require_empty(out)
        elif file.read_text() != settings:
            raise InputError(
                out, "holds an unfinished run with other settings; choose another --out"
            )
        out.mkdir(parents=True, exist_ok=True)
        file.write_text(settings)

    distributed.run_on_main(reserve)
    return out / CHECKPOINT_FILE


def end_run(out: Path) -> None:
    """Removes the checkpoint and the settings of a run that has written its model."""
    (out / CHECKPOINT_FILE).unlink()
    (out / SETTINGS_FILE).unlink()


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    with replacing(path) as draft:
        torch.save(state, draft)


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """The saved state in every process, though only rank 0 needs the file. None without one."""
    return distributed.run_on_main(lambda: torch.load(path, "cpu") if path.exists() else None)
