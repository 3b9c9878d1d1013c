"""Thermal videos as cameras' software, pandas and spreadsheets export them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from weldcrawler.cli import batch
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal.welds import read_welds
from weldcrawler.inspection.thermal import ThermalInspector, files

FRAMES = np.random.default_rng(0).uniform(20, 90, (22, 18, 24)).round(2).astype(np.float32)


def rows(frame, separator=",", decimal="."):
    return [separator.join(f"{v:.2f}".replace(".", decimal) for v in row) for row in frame]


def numbered(frame, corner="", start=0):
    header = ",".join([corner, *map(str, range(start, start + frame.shape[1]))])
    return [header, *(f"{number},{row}" for number, row in enumerate(rows(frame), start))]


FORMS = {
    "a label line": lambda n, f: [f"Frame {n}", *rows(f)],
    "labels and a gap": lambda n, f: [f"Frame,{n}", f"Time = 0.{n:02} s", "", *rows(f), ""],
    "a bare time": lambda n, f: [f"{n / 100}", *rows(f, "\t")],
    "a label of numbers": lambda n, f: [f"{n},{n / 100},24,18", *rows(f)],
    "saved by Excel": lambda n, f: [f"Bild {n}" + ";" * 23, *rows(f, ";", ","), ";" * 23],
    "blank lines": lambda n, f: [*rows(f, " "), ""],
    "a label in the first cell": lambda n, f: [f"Frame {n}," + "\n,".join(rows(f))],
    "closed rows": lambda n, f: [*(f"{row};" for row in rows(f, ";", ",")), ""],
    "sections": lambda n, f: ["[Settings]", "TempUnit=°C", "", "[Data]", *rows(f, "\t", ",")],
    "pandas": lambda n, f: numbered(f),
    "a label and numbers": lambda n, f: [f"# {n}", *numbered(f, "Y/X", 1)],
    "a label in the corner": lambda n, f: numbered(f, f"Frame {n}", 1),
    "a number in the corner": lambda n, f: numbered(f, str(n)),
    "named rows and columns": lambda n, f: [
        ",".join(["", *(f"Col {column}" for column in range(24))]),
        *(f"Row {number},{row}" for number, row in enumerate(rows(f))),
    ],
}


STACKED = {
    "rows numbered anew": lambda n, f: numbered(f, start=1)[1:],
    "a bare number, saved by Excel": lambda n, f: [f"{n}" + "," * 23, *rows(f)],
    "one header": lambda n, f: numbered(f)[bool(n) :],
    "a frame column": lambda n, f: [f"Frame {n},{row}" for row in rows(f)],
    "frame and row columns": lambda n, f: [
        *[f"frame,{numbered(f, 'row')[0]}"] * (n == 0),
        *(f"{n},{row}" for row in numbered(f)[1:]),
    ],
}


def text(form, frames=FRAMES):
    write = (FORMS | STACKED)[form]
    lines = [line for number, frame in enumerate(frames) for line in write(number, frame)]
    return "\r\n".join([*lines, ""]).encode("cp1252")


def write_frames(folder, suffix=".tif", name="f"):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(FRAMES):
        file = folder / f"{name}{number}{suffix}"
        if suffix == ".csv":
            file.write_bytes(text("pandas", [frame]))
        else:
            Image.fromarray(frame).save(file)


@pytest.mark.parametrize("form", FORMS | STACKED)
def test_a_whole_video_in_one_text_file(form):
    assert np.array_equal(files.decode(text(form), "a.csv"), FRAMES)


@pytest.mark.parametrize("form", FORMS)
def test_a_text_file_for_each_frame(form, tmp_path):
    for number, frame in enumerate(FRAMES):
        (tmp_path / f"irdata_{number}.asc").write_bytes(text(form, [frame]))
    (tmp_path / "notes.txt").write_text("emissivity 0.9")
    assert np.array_equal(files.read(tmp_path), FRAMES)


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("name", ["IMG{n:04}.TIF", "weld 1.{n}.tiff", "{time:g} s.tif"])
def test_a_tiff_for_each_frame(tmp_path, name, kind):
    for n, frame in enumerate(FRAMES):
        cv2.imwrite(str(tmp_path / name.format(n=n, time=n / 100)), frame.astype(kind))
    assert np.array_equal(files.read(tmp_path), FRAMES)


def test_videos_are_told_from_their_frames_previews_and_table(tmp_path):
    first, *rest = map(Image.fromarray, FRAMES)
    for number in range(20):
        first.save(tmp_path / f"w{number}.tif", save_all=True, append_images=rest)
        first.convert("RGB").save(tmp_path / f"w{number}.png")
    write_frames(tmp_path / "tiffs")
    write_frames(tmp_path / "tables", ".csv")
    (tmp_path / "whole.csv").write_bytes(text("a label line"))
    names = ["tables", "tiffs", "whole.csv", *(f"w{number}.tif" for number in range(20))]
    listed = "".join(f"{Path(name).stem},1,3,4\n" for name in names)
    (tmp_path / "welds.csv").write_text(f"video,thickness,dmin,dmax\n{listed}")
    found = batch.files([tmp_path], [], ThermalInspector.reads)
    assert [path.name for path in found] == sorted(names)
    assert [weld.video.name for weld in read_welds(tmp_path)] == names


def test_a_missing_frame_is_named(tmp_path):
    write_frames(tmp_path)
    (tmp_path / "f7.tif").unlink()
    with pytest.raises(InputError, match="frame 7 is missing"):
        files.read(tmp_path)


@pytest.mark.parametrize("names", [("a", "b"), ("weld1_", "weld2_")])
def test_two_videos_in_one_folder_are_not_joined(tmp_path, names):
    for name in names:
        write_frames(tmp_path, name=name)
    with pytest.raises(InputError, match="several videos"):
        files.read(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text("a label line")[:-1500], "cut short"),
        (text("a label line").replace(b"%.2f" % FRAMES[3, 5, 5], b""), "no value"),
        (text("a label line").decode().encode("utf-16"), "UTF-8"),
    ],
    ids=["cut", "hole", "UTF-16"],
)
def test_a_bad_text_video_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        files.decode(content, "a.csv")
