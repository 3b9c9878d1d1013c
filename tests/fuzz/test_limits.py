"""Inputs that are past a limit, or made to be slow."""

import time
import zipfile

import cv2
import numpy as np
import pytest

from weldcrawler import InputError, open_inspector
from weldcrawler.core import media, tabular
from weldcrawler.datasets.depth.generated import Weld, clean_scan
from weldcrawler.settings import schema


def test_a_vast_file_is_refused_without_being_read(tmp_path):
    with (file := tmp_path / "a.jpg").open("wb") as sparse:
        sparse.truncate(10**11)
    with pytest.raises(InputError, match="800 MB"):
        open_inspector("depth")(file)


def test_a_videos_frames_have_the_limit_of_a_photo(tmp_path, monkeypatch):
    video = cv2.VideoWriter(
        file := f"{tmp_path}/a.avi", cv2.VideoWriter.fourcc(*"MJPG"), 9, (64, 48)
    )
    video.write(np.zeros((48, 64, 3), np.uint8))
    video.release()
    monkeypatch.setattr(media, "MAX_MEGAPIXELS", 0.003)
    with pytest.raises(InputError, match="megapixels"):
        next(media.read_video(file))


def test_a_workbook_is_judged_by_its_unpacked_size(tmp_path, monkeypatch):
    with zipfile.ZipFile(file := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(1_000_001))
    monkeypatch.setattr(tabular, "MAX_UNPACKED_MB", 1)
    with pytest.raises(InputError, match="unpacked"):
        list(tabular.sheets(file))


@pytest.mark.parametrize("line", [b"9" * 100_000 + b"x,1,1", b"a" * 200_000 + b",1,1"], ids=len)
def test_an_endless_cell_is_refused_at_once(line):
    start = time.process_time()
    with pytest.raises(InputError) as refusal:
        tabular.numbers(line, "scan.csv", 3)
    assert time.process_time() - start < 1
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize("value", ["!!int ''", "!!timestamp x", "!!bool x", "!!float []"])
def test_a_yaml_tag_that_does_not_fit(tmp_path, value):
    (file := tmp_path / "a.yaml").write_text(f"a: {value}")
    with pytest.raises(InputError):
        schema.read_yaml(file)


@pytest.mark.filterwarnings("error")
def test_a_scanners_vast_number_is_a_hole():
    points = clean_scan(Weld(), np.random.default_rng(0), spacing=0.4, length=25).points
    points[::50, 2], points[1], points[2] = 3.4e38, 1e308, 1e11
    bead = open_inspector("depth")(points).details["bead"]
    assert bead["width_mm"] == pytest.approx(12, abs=0.2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["a:\n\tb: 1\n", "a: 1\r\n\tb: 1\r\n", "a:\n  \t- 1\n", "a: |\n\ttext\n"]
)
def test_yaml_indented_with_a_tab_is_named_as_such(tmp_path, text, encoding):
    (file := tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match="line 2: it is indented with a tab"):
        schema.read_yaml(file)
