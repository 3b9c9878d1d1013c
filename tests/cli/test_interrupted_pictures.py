"""Ctrl-C while a picture is written leaves the earlier picture whole."""

from pathlib import Path

import pytest

from datasets.test_seam_labels import MASK, PHOTO, YOLO, write

FILES = {"a.jpg": PHOTO, "masks/a.png": MASK, "a.txt": YOLO, "classes.txt": "crack"}


@pytest.mark.parametrize(
    "words",
    [
        "track set/a.jpg --masks out",
        "evaluate seam set --out out",
        "evaluate surface set --out out",
    ],
)
def test_an_earlier_picture_survives(crawler, tmp_path, monkeypatch, words):
    def interrupted(_descriptor):
        raise KeyboardInterrupt

    write(tmp_path / "set", FILES)
    assert crawler(*words.split())[0] == 0
    (picture,) = Path("out").iterdir()
    picture.write_bytes(b"earlier")
    monkeypatch.setattr("os.fsync", interrupted)
    assert crawler(*words.split())[0] == 130
    assert [file.read_bytes() for file in Path("out").iterdir()] == [b"earlier"]
