"""Lists the files in a bag's folder, and tells what is missing from it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.record.bag.files import (
    ROS2_ENDINGS,
    in_recording_order,
    storage_files,
    uncompressed_name,
)
from weldcrawler.settings.schema import read_yaml

METADATA = "metadata.yaml"
ROS1_ENDINGS = ".bag", ".bag.active"


class Listing(NamedTuple):
    """What metadata.yaml says that the folder holds."""

    names: list[str]
    messages: int


def bag_files(folder: Path) -> list[Path]:
    """A bag's files in the order of recording. One that is also there compressed is read plain."""
    files = {
        uncompressed_name(f): f
        for f in folder.glob("[!.]*")
        if uncompressed_name(f).endswith(ROS2_ENDINGS)
    }
    files |= {file.name: file for file in storage_files(folder)}
    if files:
        return in_recording_order(files.values())
    return in_recording_order(
        file
        for file in folder.glob("[!.]*")
        if file.name.endswith(ROS1_ENDINGS) and not file.name.endswith(".orig.bag")
    )


def read_listing(folder: Path) -> Listing | None:
    """What a bag's metadata.yaml lists; None if it is missing or damaged."""
    try:
        information = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]
        names = [uncompressed_name(Path(name)) for name in information["relative_file_paths"]]
        return Listing(names, int(information["message_count"]))
    except (InputError, KeyError, OverflowError, TypeError, ValueError):
        return None


def losses(folder: Path, files: list[Path], messages: int | None) -> list[str]:
    """A sentence for each sign that part of the recording is not there.

    `messages` is how many the files hold, if that is known.
    """
    names = [uncompressed_name(file) for file in files]
    if names[0].endswith(ROS1_ENDINGS):
        return _numbering_gaps(names)
    listed = read_listing(folder)
    if not listed:
        state = "damaged" if (folder / METADATA).exists() else "missing"
        return [
            *_numbering_gaps(names),
            f"{METADATA} is {state}, so the recording may not be whole",
        ]
    if messages == listed.messages:  # though its files may have been renamed
        return _numbering_gaps(names)
    missing = [name for name in listed.names if name not in names]
    if missing:
        return [f"{name} is missing" for name in missing]
    if messages is not None and messages < listed.messages:
        return [f"it holds {messages} of the {listed.messages} messages that {METADATA} counts"]
    return _numbering_gaps(names)


def _numbering_gaps(names: list[str]) -> list[str]:
    """A sentence for the first number that is missing. A recorder numbers its files from 0."""
    numbers = {int(found[1]) for name in names if (found := re.search(r"_(\d{1,6})\.[a-z]", name))}
    if 0 not in numbers:
        return []
    missing = set(range(max(numbers))) - numbers
    return [f"its file number {min(missing)} is missing"] if missing else []
