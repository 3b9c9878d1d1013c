import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from weldcrawler.core import tabular
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.depth.generated import Weld, clean_scan, surface
from weldcrawler.inspection.depth import DepthInspector, files
from weldcrawler.inspection.depth.scan import Scan

INSPECTOR = DepthInspector()
POINTS = clean_scan(Weld(), np.random.default_rng(0), spacing=0.4, length=25).points.round(3)


def written(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def text(points=POINTS, separator=",", head="", decimal="."):
    rows = (separator.join(f"{v:.6f}".replace(".", decimal) for v in row) for row in points)
    return (head + "\r\n".join(rows) + "\r\n\r\n").encode()


def pcd(encoding, points=POINTS):
    return written(lambda f: PointCloud.from_xyz_points(points.astype("f4")).save(f, encoding))


def ply(kind, body, comment=""):
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    head = f"ply\nformat {kind} 1.0\n{comment}element vertex {len(POINTS)}\n{fields}end_header\n"
    return head.encode() + body


FORMS = {
    "pcd": pcd(Encoding.ASCII),
    "binary pcd in metres": pcd(Encoding.BINARY, POINTS / 1000),
    "compressed pcd": pcd(Encoding.BINARY_COMPRESSED),
    "ply": ply("ascii", text(separator=" ")),
    "big-endian ply in cm": ply(
        "binary_big_endian", (POINTS / 10).astype(">f4").tobytes(), "comment units: cm\n"
    ),
    "npy with holes": written(
        lambda f: np.save(f, np.r_[POINTS, np.zeros((900, 3)), np.full((9, 3), np.nan)])
    ),
    "xyz with a count": text(separator="  ", head="3500\n"),
    "xyz with colours": text(np.c_[POINTS, 255 + 0 * POINTS], " "),
    "csv in µm": text(POINTS * 1000, ", "),
    "excel": text(separator=";", head="\ufeffScan 7;;\r\n;;\r\nX;Y;Z\r\n;;\r\n", decimal=","),
    "numbered, in inches": text(
        np.c_[np.arange(len(POINTS)), POINTS[:, ::-1] / 25.4], "\t", "n\tZ [in]\tY [in]\tX [in]\n"
    ),
    "far strays": text(np.r_[POINTS, [[900, 0, 0], [0, 0, -700], [1, 1, 30]]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_weld(form):
    bead = INSPECTOR(files.decode(FORMS[form], form)).details["bead"]
    assert (bead["width_mm"], bead["height_mm"]) == pytest.approx((12, 2), abs=0.15)


@pytest.mark.parametrize("form", list(FORMS)[:6])
def test_a_file_that_is_cut_short_is_refused(form):
    with pytest.raises(InputError, match="short"):
        files.decode(FORMS[form][: len(FORMS[form]) // 2], form)


def test_a_viewpoint_gives_the_outer_side():
    content = pcd(Encoding.ASCII).replace(b"VIEWPOINT 0.0 0.0 0.0", b"VIEWPOINT 0.0 0.0 200")
    assert not INSPECTOR(files.decode(content, "a")).details["outer_side_inferred"]


def test_an_outward_direction_along_the_plate_is_refused():
    with pytest.raises(InputError, match="along the surface"):
        INSPECTOR(Scan(POINTS, outward=(0, 1, 0)))


def test_a_depth_cameras_image_in_metres():
    line, slopes = np.linspace(-60, 60, 5000), (np.arange(400) - 199.5) / 1500
    x, _, z = surface(Weld(), line, 0 * line, np.random.default_rng(0))[0].T
    image = np.tile(np.interp(slopes, x / (200 - z), 200 - z) / 1000, (300, 1)).astype("f4")
    scan = files.decode(cv2.imencode(".tif", image)[1].tobytes(), "a")
    details = DepthInspector(intrinsics=(1500, 1500, 199.5, 149.5))(scan).details
    assert (details["units"], details["units_inferred"]) == ("m", True)
    assert (details["bead"]["width_mm"], details["bead"]["height_mm"]) == pytest.approx(
        (12, 2), abs=0.15
    )


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (POINTS / 10, "give --units"),
        (POINTS[:50], "50 points"),
        (np.ones((900, 3)), "--units"),
        (np.zeros((4, 4, 4)), "neither"),
    ],
)
def test_what_is_no_scan_is_named(points, cause):
    with pytest.raises(InputError, match=cause):
        INSPECTOR(Scan(points))


def test_too_many_points_are_refused_from_the_header():
    with pytest.raises(InputError, match="limit"):
        files.decode(b"FIELDS x y z\nPOINTS 900000000\nDATA binary\n", "a")


@given(st.sampled_from(list(FORMS)), st.integers(0, 400), st.binary(min_size=1, max_size=6))
def test_a_damaged_file_is_read_or_refused(form, where, junk):
    content = FORMS[form][:4000]
    try:
        assert files.decode(content[:where] + junk + content[where + 1 :], form).pixels.size
    except InputError as error:
        assert error.source == form  # noqa: PT017


def test_a_word_among_the_numbers_is_named():
    for content in (b"1,2,3\n4,oops,6\n", b"z,y,x\n4,oops,6\n1,2,3\n"):
        with pytest.raises(InputError, match="oops"):
            tabular.numbers(content, "a", 3)
