"""Installs the conda-forge packages: conda.py PREFIX DOWNLOADS [--training]."""

from __future__ import annotations

import asyncio
import signal
import sys
from pathlib import Path

import rattler

HERE = Path(__file__).parent
CHANNELS = ["conda-forge"]


def specs(name: str) -> list[str]:
    """The package specifications in a list beside this file, without its comments."""
    lines = (line.partition("#")[0].strip() for line in (HERE / name).read_text().splitlines())
    return [line for line in lines if line]


async def install(prefix: Path, downloads: Path, training: bool) -> None:
    gateway = rattler.Gateway(cache_dir=downloads / "repodata")
    host = rattler.VirtualPackage.detect()
    installed = [rattler.PrefixRecord.from_path(file) for file in prefix.glob("conda-meta/*.json")]
    # Solving with PyTorch even when it is not wanted yet lets it be added later without
    # replacing a library under a running program.
    records = await rattler.solve(
        CHANNELS,
        specs("conda.txt") + specs("training-conda.txt"),
        gateway,
        locked_packages=installed,
        virtual_packages=host,
    )
    if not training:
        records = await rattler.solve(
            CHANNELS, specs("conda.txt"), gateway, locked_packages=records, virtual_packages=host
        )
    print(f"{len(records) - len(installed)} packages from conda-forge", flush=True)
    await rattler.install(records, prefix, cache_dir=downloads, execute_link_scripts=False)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # ./run reports an interruption
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), "--training" in sys.argv))
