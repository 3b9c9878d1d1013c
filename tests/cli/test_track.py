import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from walls import draw_wall, off_line, photo
from weldcrawler.core.resources import resource
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.datasets.seam_scores import SeamEvaluation
from weldcrawler.perception.detector import SeamDetector

PHOTO, MASK = photo()
RGB = Image.fromarray(PHOTO[..., ::-1])


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize("degrees", [0, 37, 90, 141])
def test_finds_a_bead_in_any_direction(precision, degrees):
    seam = SeamDetector(precision=precision)(photo(degrees=degrees)[0])
    assert seam.found
    assert off_line(seam.centerline, degrees).max() < 4


@pytest.mark.parametrize("shape", [(480, 640), (240, 320), (64, 64), (1, 1), (3, 5000)])
def test_blank_and_noise_frames_show_no_seam(detector, shape):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (*shape, 3), np.uint8)
    for frame in (noise * 0, noise | 255, noise, noise[..., :1].repeat(3, 2)):
        seam = detector(frame)
        assert not seam.found
        assert len(seam.centerline) == 0


def test_rust_is_no_seam(detector):
    assert not any(
        detector(draw_wall((480, 640), [], "rusty", seed)[0]).found for seed in range(20)
    )


def exif_rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.rotate(90, expand=True).save(path, exif=exif)


SAVED = {
    "UPPER.JPG": lambda path: RGB.save(path),
    "grey.png": lambda path: RGB.convert("L").save(path),
    "alpha.png": lambda path: RGB.convert("RGBA").save(path),
    "cmyk.jpg": lambda path: RGB.convert("CMYK").save(path),
    "palette.png": lambda path: RGB.quantize().save(path),
    "plain.bmp": lambda path: RGB.save(path),
    "plain.tiff": lambda path: RGB.save(path),
    "deep.png": lambda path: cv2.imwrite(str(path), PHOTO.astype(np.uint16) * 257),
    "twelve-bit.tif": lambda path: cv2.imwrite(str(path), PHOTO.astype(np.uint16) * 16),
    "exif.jpg": exif_rotated,
    "exif.png": exif_rotated,
    "exif.tif": exif_rotated,
    "naïve name.png": lambda path: RGB.save(path),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_seam_however_it_was_saved(crawler, tmp_path, name):
    SAVED[name](tmp_path / name)
    status, (record,), _ = crawler("track", tmp_path)
    assert (status, record["found"]) == (0, True)
    assert off_line(record["centerline"]).max() < 4


def test_portrait_and_48_megapixels_answer_in_their_own_pixels(crawler):
    cv2.imwrite("portrait.png", cv2.transpose(PHOTO))
    cv2.imwrite("huge.jpg", cv2.resize(PHOTO, (8000, 6000)))
    _, (portrait, huge), _ = crawler("track", "portrait.png", "huge.jpg")
    assert off_line(np.array(portrait["centerline"])[:, ::-1]).max() < 4
    assert off_line(np.array(huge["centerline"]) / 12.5).max() < 4


def test_bad_files_are_named_and_the_rest_are_done(crawler, tmp_path):
    for name in ("good.jpg", "cut.jpg", "cut.png", "cut.tif", "cut.bmp"):
        RGB.save(name)
        if name != "good.jpg":
            (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:9000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.jpg").write_text("hello")
    (tmp_path / "text.mp4").write_text("hello")
    Image.new("1", (12000, 12000)).save("vast.png")
    (tmp_path / "nothing").mkdir()
    status, records, err = crawler("track", ".", "missing.png", "nothing")
    assert (status, err, len(records)) == (2, "", 11)
    assert [record["file"] for record in records if "error" not in record] == ["good.jpg"]
    assert "120 megapixels" in next(r["error"] for r in records if r["file"] == "vast.png")


def test_video_masks_overlays_and_metres(crawler):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for _ in range(3):
        video.write(PHOTO)
    video.release()
    status, records, _ = crawler("track", "clip.avi", "--masks", "m", "--overlays", "o", "--metres")
    assert (status, [record["frame"] for record in records]) == (0, [0, 1, 2])
    assert records[0]["centerline_m"][12] == pytest.approx([0.186, 0], abs=0.01)
    mask = cv2.imread("m/clip_000002.png", 0)
    assert (mask & MASK).sum() / (mask | MASK).sum() > 0.9
    assert cv2.imread("o/clip_000002.jpg").shape == PHOTO.shape


def test_pictures_replace_neither_inputs_nor_each_other(crawler, tmp_path):
    RGB.save("a.png")
    RGB.save("a.jpg")
    before = (tmp_path / "a.png").read_bytes()
    assert "replace an input" in crawler("track", "a.png", "--masks", ".")[1][0]["error"]
    assert (tmp_path / "a.png").read_bytes() == before
    assert "those of a.png" in crawler("track", "a.png", "a.jpg", "--masks", "m")[1][1]["error"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: b"", "empty"),
        (lambda model: model[:5000], "damaged"),
        (lambda model: model.replace(b'"kind": "seam"', b'"kind": "xray"'), "xray model"),
        (lambda model: model.replace(b'"version": 1', b'"version": 9'), "newer"),
    ],
)
def test_a_bad_model_is_one_line(crawler, tmp_path, damage, cause):
    (tmp_path / "m.onnx").write_bytes(damage(resource("models/seam.onnx").read_bytes()))
    status, records, err = crawler("track", "x.png", "--model", "m.onnx")
    assert (status, records, err.count("\n")) == (2, [], 1)
    assert "m.onnx" in err
    assert cause in err


def test_a_model_needs_no_int8_twin_and_tracking_needs_no_ros_or_torch(tmp_path):
    shutil.copy(resource("models/seam.onnx"), tmp_path)
    RGB.save(tmp_path / "a.png")
    program = "import sys; sys.modules.update(rclpy=None, torch=None); import weldcrawler.__main__"
    command = [sys.executable, "-c", program, "track", "a.png", "--model", "seam.onnx", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["found"]


def test_scores_on_real_photos(crawler, data):
    fp32 = crawler("evaluate", "seam", data / "seam-vessel", "--precision=fp32")[1][0]
    int8, detector = SeamEvaluation(), SeamDetector(precision="int8")
    for sample in train_and_val(data / "seam-vessel")[1]:
        image, mask = sample.load()
        int8.add("", image, mask, detector(image))
    assert (fp32["photos"], fp32["split"]) == (38, "val")
    assert fp32["miou"] > 0.885
    assert abs(fp32["miou"] - int8.scores()["miou"]) <= 0.005
    assert fp32["fits_right"] > 0.95
    assert fp32["false_found"] <= 0.05
    assert cv2.imread(fp32["sheet"]).shape == (900, 1600, 3)


def test_mirroring_the_input_does_not_mirror_the_answer(detector):
    assert off_line(detector(PHOTO, mirrored=True).centerline).max() < 4
