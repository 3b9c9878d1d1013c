"""Depth images and clouds as scanners' software, pandas and spreadsheets save them."""

import cv2
import numpy as np
import pytest

from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth import DepthInspector, files
from weldcrawler.inspection.depth.nodata import is_measured
from weldcrawler.inspection.depth.scan import Scan, to_cloud

X, Y = np.arange(200) * 0.25 - 25, np.arange(100) * 0.25
BEAD = 2 * (1 - (X / 7) ** 2).clip(0)
HEIGHTS = (5 + BEAD + np.random.default_rng(0).normal(0, 0.01, (100, 200))).round(3)
HOLES = np.zeros(HEIGHTS.shape, bool)
HOLES[:, :6] = HOLES[:, -3:] = HOLES[40, 50] = HOLES[70] = True
HOLED = np.where(HOLES, np.nan, HEIGHTS)
STATED = {"units": "mm", "heights": True}
JUDGED = {"level": "C", "thickness": 10}


def table(values, separator=",", hole="", decimal=".", end="\n", cell="{:.10g}"):
    def written(value):
        return hole if np.isnan(value) else cell.format(value).replace(".", decimal)

    return "".join(separator.join(map(written, row)) + end for row in values)


def with_axes(values, x=X, y=Y, corner="", **form):
    rows = table(np.block([[np.nan, x], [y[:, None], values]]), **form)
    return corner + rows.removeprefix(form.get("hole", ""))


def scan_of(text, spacing=None, encoding="utf-8", **options):
    scan = files.decode(text.encode(encoding), "a.csv")
    scan = Scan(**vars(scan) | ({"spacing": (spacing, spacing)} if spacing else {}))
    return DepthInspector(**options).with_options(scan) if options else scan


def assert_is(scan, heights=HEIGHTS, spacing=(0.25, 0.25)):
    cloud, clean = to_cloud(scan), to_cloud(Scan(heights, spacing, **STATED))
    np.testing.assert_allclose(cloud.points, clean.points, atol=1e-3)
    assert not cloud.guesses


def stated(text, spacing=None):
    return Scan(**vars(scan_of(text, spacing)) | STATED)


@pytest.mark.parametrize(
    "hole",
    ["", "NaN", "-nan(ind)", "1.#QNAN", "#N/A", "***", "Invalid", "0", "-1", "-9.999", "-99.999",
     "-999.9999", "9999", "-32.768", "65535", "-123.4", "-3.4028235e+38", "1e30"],
)  # fmt: skip
def test_whatever_stands_for_no_data_is_a_hole(hole):
    assert_is(stated(table(HOLED, hole=hole), 0.25), HOLED)


def test_several_codes_in_most_of_an_image():
    image = HEIGHTS.copy()
    image[:, :120] = np.resize([-99.9999, -99.9998, -99.9997, -99.9996], (100, 120))
    assert np.array_equal(is_measured(image), image > 0)


@pytest.mark.parametrize(("kind", "code"), [("u2", 65535), ("i2", -32768), ("i4", -(2**31))])
def test_the_end_of_an_integers_range_is_a_hole(kind, code):
    counts = np.where(HOLES, code, (HEIGHTS - 4) * 9000).astype(kind)
    assert np.array_equal(is_measured(counts), ~HOLES)


@pytest.mark.parametrize("digits", [1, 2])
def test_zero_is_a_height_in_a_map_that_is_levelled_on_its_plate(digits):
    inspector = DepthInspector(**JUDGED)
    report = inspector(Scan((HEIGHTS - 5).round(digits), (0.25, 0.25), **STATED))
    assert report.verdict == "accept"
    assert report.details["bead"]["width_mm"] == pytest.approx(14, abs=0.1)


@pytest.mark.parametrize("digits", [2, 4])
def test_a_patch_of_zeros_beside_the_toe_is_still_a_hole(digits):
    levelled = (HEIGHTS - 5).round(digits)
    levelled[40:60, 66:72] = 0
    report = DepthInspector(**JUDGED)(Scan(levelled, (0.25, 0.25), **STATED))
    assert (report.verdict, "missing data" in report.reason) == ("not assessed", True)


def test_a_flat_plate_or_a_deep_flaw_is_no_code():
    exact = np.tile(9.999 + BEAD, (100, 1))
    pitted = HEIGHTS.copy()
    pitted[50:54, 60:64] -= 4
    assert is_measured(exact).all()
    assert is_measured(pitted).all()


@pytest.mark.parametrize("hole", ["", "nan", "-99.999", "0"])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_clouds_points_with_no_depth_are_dropped(hole, numbered):
    x, y = np.meshgrid(X, Y + 1)
    columns = [np.arange(x.size)] * numbered + [x.ravel(), y.ravel(), HOLED.ravel()]
    text = "," * numbered + "X (mm),Y (mm),Z (mm)\n" + table(np.transpose(columns), hole=hole)
    cloud = to_cloud(scan_of(text))
    assert (cloud.points.shape[1], cloud.guesses) == (np.count_nonzero(~HOLES), set())
    assert np.ptp(cloud.points[2]) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_micrometre_is_no_metre(encoding):
    points = np.random.default_rng(0).uniform(1, 9, (600, 3)).round(3)
    scan = scan_of("x [mm];y [mm];z [µm]\n" + table(points, ";"), encoding=encoding)
    np.testing.assert_allclose(scan.pixels, points * (1, 1, 0.001))
    assert scan_of("# units: µm\n" + table(points, " "), encoding=encoding).units == "um"


AXES = {
    "a corner with text": with_axes(HOLED, corner="Y\\X"),
    "pandas": with_axes(HOLED),
    "a number in the corner": with_axes(HOLED, corner="200", separator=" ", hole="nan"),
    "no corner": with_axes(HOLED, separator=" ", hole="NA").lstrip(),
    "falling": with_axes(HOLED, -X, 100 - Y, hole="-99.999"),
    "a German spreadsheet": "Naht 7;;\r\n;;\r\n" + with_axes(HOLED, separator=";", decimal=","),
    "quoted": with_axes(HOLED, decimal=",", cell='"{:g}"'),
    "closed rows": with_axes(HOLED, separator="\t", end="\t\r\n") + "End\n",
    "in metres": with_axes(HOLED, X / 1000, Y / 1000, corner="y/x [m]"),
}


@pytest.mark.parametrize("form", AXES)
@pytest.mark.parametrize("spacing", [None, 0.25])
def test_axes_are_not_depth_and_give_the_pixel_size(form, spacing):
    assert_is(stated(AXES[form], spacing), HOLED)


NUMBERED = {
    "pandas": with_axes(HEIGHTS, np.arange(200), np.arange(100)),
    "from one": with_axes(HEIGHTS, np.arange(1, 201), np.arange(1, 101), corner="Row"),
    "columns only": table([np.arange(200), *HEIGHTS]),
    "rows and times": table(np.c_[np.arange(100), 7 + Y / 80, HEIGHTS]),
    "labels": "".join(f"Row {n},{row}\n" for n, row in enumerate(table(HEIGHTS).split())),
    "a size above": "100,200,0.25\n" + table(HEIGHTS),
}


@pytest.mark.parametrize("form", NUMBERED)
def test_row_and_column_numbers_are_not_depth_and_give_no_pixel_size(form):
    assert_is(stated(NUMBERED[form], 0.25))
    with pytest.raises(InputError, match="--pixel-size"):
        to_cloud(stated(NUMBERED[form]))


def test_the_edge_of_a_tilted_plate_is_no_axis():
    tilted = (HEIGHTS + X + Y[:, None] + 50).round(3)
    assert_is(stated(table(tilted), 0.25), tilted)


def test_axes_keep_oblong_pixels_and_missing_rows():
    for spacing in (None, 0.25):
        assert_is(stated(with_axes(HEIGHTS, y=2 * Y), spacing), spacing=(0.25, 0.5))
    kept = np.r_[:40, 50:100]
    report = DepthInspector(**JUDGED)(stated(with_axes(HEIGHTS[kept], y=Y[kept])))
    assert (report.verdict, "missing data" in report.reason) == ("not assessed", True)


def test_rows_one_apart_are_measured_but_may_only_be_numbered():
    cloud = to_cloud(stated(with_axes(HEIGHTS, y=4 * Y)))
    assert (np.ptp(cloud.points[1]), cloud.guesses) == (99, {"scale"})


def test_a_tiff_of_doubles():
    assert_is(
        Scan(
            files.decode(cv2.imencode(".tif", HOLED)[1].tobytes(), "a").pixels,
            (0.25, 0.25),
            **STATED,
        ),
        HOLED,
    )


@pytest.mark.parametrize("padded", [False, True])
def test_a_gocators_export_needs_no_options(padded):
    info = "Info\nCSV Version,Sensor Count,Trigger Mode\n2,1,0\nEnd\n\n"
    frame = "Frame,Source,Time,Rows,Columns\n0,0,1234,100,200\n"
    text = f"{info}Surface\n{frame}{AXES['a corner with text']}End\n\n"
    text += f"SurfaceIntensity\n{frame}{with_axes(HEIGHTS * 20, corner='Y/X')}End\n"
    if padded:  # as Excel saves it again
        text = "\n".join(line + "," * (200 - line.count(",")) for line in text.splitlines())
    assert_is(scan_of(text), HOLED)


def test_a_keyence_height_map_needs_no_options():
    head = '"Model","VR"\n"XY Calibration","250.000","µm"\n"Unit","µm"\n\n"Height"\n'
    assert_is(scan_of(head + table(HOLED * 1000, hole='""', cell='"{:g}"'), None, "cp1252"), HOLED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(HEIGHTS)[:-700], "line 100 has .* cut short"),
        (table(HEIGHTS[:50]) + "5,oops" + ",5" * 198, "line 51: 'oops'"),
        (f"{table(HEIGHTS)}Scan 2\n{table(HEIGHTS)}", "second scan starts at line 102"),
        (with_axes(HEIGHTS, X * 0.4, Y * 0.4), "step by 0.1 and 0.1"),
    ],
    ids=["cut", "word", "two", "another size"],
)
def test_what_is_ambiguous_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        to_cloud(stated(text, 0.25))
