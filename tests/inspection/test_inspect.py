"""`crawler inspect` and the Python call, with the shipped models."""

import csv
import json
import struct
import zlib

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from inspection.scenes import middles, write_dicom
from samples import PORES, film
from walls import photo
from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.inspection import open_inspector


def saved(path, pixels):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


def test_pores_are_found_alike_in_every_format_and_either_sign(crawler, tmp_path):
    plain, folder = film(), tmp_path / "films"
    deep = plain.astype(np.uint16)
    saved(folder / "8.png", plain)
    saved(folder / "16.png", deep * 257)
    saved(folder / "inverted.TIF", 255 - plain)
    saved(folder / "12 of 16.tiff", 30000 - deep * 16)
    saved(folder / "float.tif", plain / np.float32(255))
    saved(folder / "colour.bmp", cv2.merge([plain] * 3))
    write_dicom(folder / "1.2.840", deep * 64, shown="MONOCHROME1")
    status, results, _ = crawler("inspect", "xray", folder)
    assert (status, [result["verdict"] for result in results]) == (0, ["review"] * 7)
    first = results[0]["indications"]
    assert middles(first) == pytest.approx(np.array(PORES), abs=3)
    for result in results:
        assert middles(result["indications"]) == pytest.approx(middles(first), abs=0.3)
        assert not any("size_mm" in found for found in result["indications"])


def test_sizes_follow_the_pixel_spacing(crawler, tmp_path):
    write_dicom(tmp_path / "a.dcm", film().astype(np.uint16), ImagerPixelSpacing=[0.2, 0.1])
    for words, spacing in (((), (0.1, 0.2)), (("--spacing", 0.5), (0.5, 0.5))):
        found = crawler("inspect", "xray", "a.dcm", *words)[1][0]["indications"][0]
        pixels = np.subtract(found["box"][2:], found["box"][:2])
        assert found["size_mm"] == pytest.approx(pixels * spacing, abs=0.01)


def test_a_larger_pore_is_found_and_measures_larger(xray):
    widths = []
    for radius in (3, 9, 14):
        (found,) = xray(film([(300, 200)], radius=radius)).indications
        widths.append(found.box[2] - found.box[0])
    assert widths[0] + 3 < widths[1] < widths[2] - 3


def test_a_strip_that_is_mostly_weld_is_not_blank(xray):
    assert xray(film()[100:300]).verdict == "review"


def test_a_long_film_keeps_its_small_pores(xray):
    pores = [(x, 290 + x % 30) for x in range(100, 12000, 127)]
    found = middles(xray(film(pores, (600, 12000), radius=3)).record()["indications"])
    distances = np.abs(found[:, None] - pores).max(axis=2)
    assert ((distances < 3).sum(axis=0) == 1).all()
    assert len(found) <= len(pores) + 3


def test_finding_nothing_comes_with_the_recall_at_the_threshold_in_use(xray):
    report = xray(film(pores=()))
    measured = xray.network.metadata["scores"]["classes"]["pore"]["recall"]
    assert (report.verdict, report.details["recall"]["pore"]) == ("no indication", measured)
    assert f"pore {measured:.0%}" in report.reason
    assert "crack unmeasured" in report.reason
    assert open_inspector("xray", min_score=0.99)(film()).details["recall"]["pore"] == 0


def test_a_good_weld_is_never_a_finding():
    surface = open_inspector("surface")
    scores = np.array([[0.9 * (name == "good_weld") for name in surface.classes]])
    surface.network = lambda _image: np.r_[np.c_[[[10, 10, 200, 90]], scores], np.ones((1, 10))]
    report = surface(photo()[0])
    assert [(found.label, found.defect) for found in report.indications] == [("good_weld", False)]
    assert report.verdict == "no indication"
    glare = photo()[0]
    glare[:, :400] = 255
    assert surface(glare).verdict == "not assessed"


@pytest.mark.parametrize("kind", ["surface", "xray"])
def test_blank_and_saturated_images_are_not_assessed(kind):
    inspector, grain = open_inspector(kind), np.random.default_rng(0).normal(0, 3, (400, 700))
    burnt = film()
    burnt[:, 30:] = 255
    shaded = np.linspace(60, 200, 700) + grain
    flat = [np.full((400, 700), level) for level in (0, 128, 255)]
    for image in (*flat, 100 + grain, shaded, burnt, film()[:9, :9], film()[:1]):
        report = inspector(image.astype(np.uint8))
        assert (report.verdict, report.indications) == ("not assessed", [])
    for array in (np.zeros(9), np.zeros((0, 9), np.uint8), np.full((99, 99), np.nan)):
        with pytest.raises(InputError):
            inspector(array)


def huge_png():
    """Only a header, for 40,000 x 40,000 pixels."""
    chunks = b"IHDR" + struct.pack(">IIBBBBB", 40000, 40000, 16, 0, 0, 0, 0), b"IDAT"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_bad_files_are_named_and_the_rest_are_done(crawler, tmp_path):
    deep, folder = film().astype(np.uint16), tmp_path / "films"
    for suffix in ("png", "tif", "jpg", "dcm"):
        file = folder / f"cut.{suffix}"
        write_dicom(file, deep) if suffix == "dcm" else saved(file, film())
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (folder / "empty.png").touch()
    (folder / "huge.png").write_bytes(huge_png())
    write_dicom(folder / "huge.dcm", deep, Rows=20000, Columns=20000)
    write_dicom(folder / "several.dcm", np.stack([deep] * 2))
    cv2.imwritemulti(str(folder / "several.tif"), [deep] * 2)
    saved(folder / "whole.png", deep)
    status, results, _ = crawler("inspect", "xray", folder, "gone.png", "--csv", "all.csv")
    errors = {r["file"].rpartition("/")[2]: r["error"] for r in results if "error" in r}
    assert (status, len(errors), results[-2]["verdict"]) == (2, 10, "review")
    for name, cause in (("huge", "120 megapixels"), ("several", "holds 2 images")):
        assert sum(cause in error for file, error in errors.items() if name in file) == 2
    assert (tmp_path / "all.csv").read_text().count("not assessed") == 10


@pytest.mark.parametrize(("kind", "other"), [("surface", "xray"), ("xray", "seam")])
def test_a_model_of_another_kind_is_refused_by_name(crawler, kind, other):
    status, _, err = crawler("inspect", kind, "a.png", "--model", resource(f"models/{other}.onnx"))
    assert (status, f"{other}.onnx: kind: this is a {other} model" in err) == (2, True)


def test_exports_and_pictures_hold_what_was_printed(crawler, tmp_path):
    saved(tmp_path / "=1+1.png", film())
    saved(tmp_path / "clean.png", film(pores=()))
    words = "=1+1.png", "clean.png", "--csv", "o/a.csv", "--coco", "o/a.json", "--overlays", "o"
    for _ in range(2):  # an earlier export may be replaced
        status, (result, _), _ = crawler("inspect", "xray", *words)
    boxes = [found["box"] for found in result["indications"]]
    *table, last = csv.DictReader((tmp_path / "o/a.csv").read_text("utf-8-sig").splitlines())
    assert [[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in table] == boxes
    assert (status, table[0]["file"], last["verdict"]) == (0, "'=1+1.png", "no indication")
    coco = COCO(str(tmp_path / "o/a.json"))
    assert [a["bbox"][:2] for a in coco.imgToAnns[1]] == [box[:2] for box in boxes]
    assert {coco.cats[a["category_id"]]["name"] for a in coco.anns.values()} == {"pore"}
    colour = np.ptp(cv2.imread(str(tmp_path / "o/=1+1.jpg")), axis=2)
    assert all(colour[round(y1 + y2) // 2, round(x1)] > 40 for x1, y1, _, y2 in boxes)


def test_no_output_replaces_a_users_file(crawler, tmp_path):
    picture = saved(tmp_path / "a.jpg", film()).read_bytes()
    (tmp_path / "labels.json").write_text(labels := json.dumps({"images": []}))
    for words in (("--coco", "labels.json"), ("--csv", "a.jpg"), ("--overlays", ".")):
        assert crawler("inspect", "xray", "a.jpg", *words)[0] == 2
    assert (tmp_path / "labels.json").read_text() == labels
    assert (tmp_path / "a.jpg").read_bytes() == picture


@pytest.mark.parametrize(("kind", "folder"), [("surface", "surface-defects"), ("xray", "xray")])
def test_a_shipped_model_scores_what_its_metadata_says(crawler, data, kind, folder):
    stored = open_inspector(kind, precision="int8").network.metadata["scores"]
    status, (scores,), _ = crawler("evaluate", kind, data / folder, "--precision", "int8")
    assert (status, scores["map50"]) == (0, pytest.approx(stored["map50"], abs=0.005))
    assert cv2.imread(scores["sheet"]).std() > 0
