import csv

import openpyxl
import pytest

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal import generated
from weldcrawler.datasets.thermal.welds import read_welds


@pytest.fixture
def table(tmp_path):
    for name in ("W1.npy", "w2.tif"):
        (tmp_path / name).touch()

    def read(text, name="welds.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return [(weld.video.name, weld.sizes) for weld in read_welds(tmp_path)]

    return read


LISTED = [("W1.npy", (1.2, 3.5, 3.9)), ("w2.tif", (1.0, 3.0, 3.25))]


@pytest.mark.parametrize(
    "text",
    [
        "video,thickness_mm,d_min_mm,d_max_mm\nW1.npy,1.2,3.5,3.9\nw2.tif,1,3,3.25",
        "\ufeffLab 3;;;\r\n;;;\r\nFile;Dmax (mm);Dmin (mm);Thickness [mm]\r\n"
        "w1;3,9;3,5;1,2\r\n;;;\r\nW2;3,25;3;1\r\n",
        "Weld ID,Thickness,D min,D max,Note\n"
        ' W1 ,"1,2","3,5","3,9","a, b"\n\nw2,1 mm,3 mm,3.25 mm\n',
    ],
)
def test_the_table_opens_as_spreadsheets_save_it(table, text):
    assert table(text) == LISTED


def test_the_table_as_a_workbook(table, tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Welds"],
        [],
        ["Video", "Thickness", "Dmin", "Dmax"],
        *([n, *s] for n, s in LISTED),
    ):
        book.active.append(row)
    book.save(tmp_path / "welds.xlsx")
    assert [weld.sizes for weld in read_welds(tmp_path)] == [sizes for _, sizes in LISTED]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("w3,1,3,4", "row 3: there are no videos named 'w3'"),
        ("w1,1,3,4", "twice"),
        ("w2,1,,4", "d_min_mm: ''"),
        ("w2,1,4,3", "larger"),
        ("w2,1,2,3,5,3,9", "more cells"),
    ],
)
def test_a_bad_row_is_named(table, row, cause):
    with pytest.raises(InputError, match=cause):
        table(f"video,thickness,dmin,dmax\nw1,1,3,4\n{row}")


def test_the_generated_nuggets_span_the_real_ones(data):
    with (data / "thermal/spot-welds.csv").open() as file:
        real = [float(row["NuggetDiameter (mm)"]) for row in csv.DictReader(file)]
    assert (min(real), max(real)) == pytest.approx(generated.DIAMETERS)
