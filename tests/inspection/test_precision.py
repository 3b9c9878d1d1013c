"""The same file gives the same findings, whichever precision the processor calls for."""

import csv
import json
import shutil

import cv2
import pytest

from samples import film
from walls import photo
from weldcrawler import SeamDetector
from weldcrawler.core import inference
from weldcrawler.core.resources import resource
from weldcrawler.inspection import open_inspector

PI_4 = "Features : fp asimd evtstrm crc32 cpuid"
PI_5 = "Features : fp asimd evtstrm aes crc32 atomics cpuid asimdrdm asimddp"


@pytest.fixture
def processor(tmp_path, monkeypatch):
    def pretend(description):
        (tmp_path / "cpuinfo").write_text(description)
        monkeypatch.setattr(inference, "CPU_INFO", tmp_path / "cpuinfo")
        inference.processor_features.cache_clear()

    yield pretend
    inference.processor_features.cache_clear()


@pytest.mark.parametrize(
    ("description", "precision"),
    [(PI_4, "fp32"), (PI_5, "int8"), ("flags : sse4_2", "fp32"), ("flags : avx avx2", "int8")],
)
def test_the_processor_decides_and_every_output_says_how(
    crawler, tmp_path, processor, description, precision
):
    processor(description)
    cv2.imwrite("a.png", film())
    (result,) = crawler("inspect", "xray", "a.png", "--csv", "a.csv", "--coco", "a.json")[1]
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert result["precision"] == precision
    assert {row["precision"] for row in rows} == {precision}
    assert json.loads((tmp_path / "a.json").read_text())["info"]["precision"] == precision
    assert SeamDetector()(photo()[0]).record()["precision"] == precision


def test_a_model_with_no_int8_file_runs_in_fp32(tmp_path, processor):
    processor(PI_5)
    model = shutil.copy(resource("models/xray.onnx"), tmp_path)
    assert open_inspector("xray", model)(film()).details["precision"] == "fp32"


@pytest.mark.parametrize("kind", ["surface", "xray"])
def test_precision_and_threads_change_no_digit(kind):
    image = photo()[0] if kind == "surface" else film()
    first, *others = (
        open_inspector(kind, None, threads, precision=precision, min_score=0)(image).indications
        for precision, threads in (("int8", 1), ("int8", 3), ("fp32", 1), ("fp32", 3))
    )
    assert first
    assert others == [first] * 3


@pytest.mark.parametrize(("kind", "folder"), [("surface", "surface-defects"), ("xray", "xray")])
def test_both_precisions_list_the_same_on_real_images(crawler, data, kind, folder):
    words = "inspect", kind, data / folder / "images/val", "--precision"
    fp32, int8 = ([r["indications"] for r in crawler(*words, p)[1]] for p in ("fp32", "int8"))
    assert any(int8)
    assert fp32 == int8
