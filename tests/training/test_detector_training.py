"""`crawler train surface|xray` from end to end, on small generated sets."""

import json
import multiprocessing
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from inspection.scenes import write_set
from samples import film
from weldcrawler.core.resources import resource
from weldcrawler.inspection import open_inspector

pytestmark = [pytest.mark.torch, pytest.mark.timeout(900)]
SPOTS = ["good", "guBao", "xuHan", "duanLie", "shaoHanDian", "jiaJiao", "shaoJiao", "a", "b", "c"]
CRAWLER_WITH_BRIEF_CALIBRATION = """
import runpy
from weldcrawler.training.xray import model_files
model_files.CALIBRATION_VIEWS = 3
runpy.run_module("weldcrawler", run_name="__main__")
"""


def films(root, label="wormhole"):
    """Pores under a new name, and labelled twice as wide as the shipped model would draw them."""
    images = {}
    for n in range(10):
        pores = [(60 + 9 * n, 110 + 3 * n), (250 - 7 * n, 140 - 2 * n)]
        boxes = [(label, x - 18, y - 16, x + 18, y + 16) for x, y in pores]
        images[str(n)] = film(pores, (256, 320), n), boxes
    return write_set(root, "voc", images, [label])


def spots(root):
    images = {}
    for n, name in enumerate(SPOTS):
        image = np.full((96, 96, 3), 90, np.uint8)
        cv2.circle(image, (30 + 3 * n, 48), 14, (250, 25 * n, 20), -1)
        images[str(n)] = image, [(name, 16 + 3 * n, 34, 44 + 3 * n, 62)]
    return write_set(root, "yolo", images, SPOTS)


def shrink(monkeypatch, kind, preset, side):
    """Makes a preset's views small, calibrates int8 on few of them, and saves no checkpoint."""
    from weldcrawler.training import loop
    from weldcrawler.training.detection import model_files
    from weldcrawler.training.detection.presets import PRESETS

    recipe = replace(PRESETS[kind, preset], side=side)
    monkeypatch.setitem(PRESETS, (kind, preset), recipe)
    monkeypatch.setattr(model_files, "CALIBRATION_VIEWS", 2)
    monkeypatch.setattr(loop, "save_checkpoint", lambda _state, path: path.touch())


def narrow_every_layer(monkeypatch):
    """Builds networks at an eighth of their width, since export's time grows with their weights.

    test_detector_parts.py checks the full widths.
    """
    from torch import nn

    convolution = nn.Conv2d.__init__
    batch_norm = nn.BatchNorm2d.__init__

    def narrowed(channels):
        return channels if channels % 16 else channels // 8

    def narrow_convolution(
        self, inputs, outputs, size, stride=1, pad=0, gap=1, groups=1, bias=True
    ):
        gives_boxes = bias and outputs == 64
        outputs = outputs if gives_boxes else narrowed(outputs)
        convolution(self, narrowed(inputs), outputs, size, stride, pad, gap, narrowed(groups), bias)

    monkeypatch.setattr(nn.Conv2d, "__init__", narrow_convolution)
    monkeypatch.setattr(nn.BatchNorm2d, "__init__", lambda self, n: batch_norm(self, narrowed(n)))


def test_fine_tuning_resumes_learns_a_new_class_and_exports(crawler, tmp_path, monkeypatch):
    from weldcrawler.training import loop
    from weldcrawler.training.xray import model_files, task

    monkeypatch.setattr(model_files, "CALIBRATION_VIEWS", 6)
    monkeypatch.setattr(loop, "VALIDATIONS", 2)
    words = "--steps", 40, "--batch", 4, "--out", "m"
    command = "train", "xray", films(tmp_path / "data"), *words
    allowed = iter(range(3))
    loss = task.film_loss

    def learn_then_ctrl_c(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return loss(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(task, "film_loss", learn_then_ctrl_c)
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        assert crawler(*command)[0] == 130
    assert "other settings" in crawler(*command, "--seed", 5)[2]
    status, (result,), err = crawler(*command)
    assert (status, "resuming at step 3" in err) == (0, True)
    assert result["scores"]["int8"]["map50"] > 0.8
    assert result["scores"]["fp32"] == result["scores"]["int8"]
    made = {"curves.png", "scores.png", "xray.int8.onnx", "xray.onnx", "xray.pt"}
    assert {file.name for file in (tmp_path / "m").iterdir()} == made
    report = crawler("inspect", "xray", "data/images/1.png", "--model", result["model"])[1][0]
    assert (report["verdict"], report["indications"][0]["label"]) == ("review", "wormhole")
    assert "not empty" in crawler(*command)[2]
    assert "none of the model's classes" in crawler("evaluate", "xray", "data")[2]


def test_images_of_no_weld_train_a_yolo_whose_weights_can_be_trained_on(
    crawler, tmp_path, monkeypatch
):
    shrink(monkeypatch, "xray", "yolo", 64)
    words = "train", "xray", spots(tmp_path / "data"), "--steps", 1, "--batch", 2
    status, _, err = crawler(*words, "--out", "first")
    assert (status, "so preset yolo is trained" in err) == (0, True)
    status, (result,), _ = crawler(*words, "--start", "first/xray.pt")
    inspector = open_inspector("xray", result["model"], min_score=0)
    report = inspector(film())
    assert (status, inspector.classes, report.details["weld_found"]) == (0, SPOTS, None)
    assert inspector.network.metadata["training"]["start"] == "xray.pt"


def test_two_processes_train_one_model_and_keep_a_known_class(tmp_path):
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--nnodes=1"
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    words = "train", "xray", films(tmp_path / "data", "Pore"), "--steps=3", "--batch=2", "--json"
    (tmp_path / "crawler_briefly.py").write_text(CRAWLER_WITH_BRIEF_CALIBRATION)
    command = [sys.executable, *launcher, *meeting, "crawler_briefly.py", *words]
    (line,) = subprocess.check_output(command, cwd=tmp_path, timeout=600).splitlines()
    inspector = open_inspector("xray", tmp_path / json.loads(line)["model"], min_score=0.1)
    assert inspector.network.metadata["training"]["processes"] == 2
    assert inspector(film()).indications[0].label == "Pore"


@pytest.mark.parametrize("kind", ["surface", "xray"])
def test_the_papers_preset_trains_on_ten_classes_exports_and_runs(
    crawler, tmp_path, monkeypatch, kind
):
    shrink(monkeypatch, kind, "paper", 64)
    narrow_every_layer(monkeypatch)
    words = spots(tmp_path / "data"), "--preset", "paper", "--steps", 1, "--batch", 2
    status, (result,), _ = crawler("train", kind, *words)
    inspector = open_inspector(kind, result["model"], precision="fp32", min_score=0)
    assert (status, inspector.classes, inspector.defects) == (0, SPOTS, SPOTS[1:])
    output = inspector.network(np.zeros((96, 160, 4), np.uint8))
    cells = (12 * 20 + 6 * 10 + 3 * 5) * (3 if kind == "xray" else 1)
    assert (output.shape, np.isfinite(output).all()) == ((cells, 14), True)


def test_a_student_learns_from_a_teacher_and_walls_and_ships_without_them(
    crawler, tmp_path, monkeypatch
):
    import timm

    from weldcrawler.training.detection import loader, robot_views
    from weldcrawler.training.weights import read_weights

    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, _, **more: create(name, False, **more))
    monkeypatch.setattr(loader, "worker_count", lambda: 2)  # as for a GPU
    monkeypatch.setattr(robot_views, "GENERATED_SHAPE", (96, 128))
    shrink(monkeypatch, "surface", "teacher", 64)
    shrink(monkeypatch, "surface", "pi", 64)
    words = "train", "surface", spots(tmp_path / "data"), "--steps", 1, "--batch", 4
    words += "--walls", "--no-weld", "data", "--beads", "data"
    (teacher,) = crawler(*words, "--preset", "teacher", "--out", "t")[1]
    status, (student,), _ = crawler(*words, "--teacher", teacher["model"], "--out", "p")
    training = open_inspector("surface", student["model"]).network.metadata["training"]
    assert (status, training["taught"], training["no_weld"]) == (0, True, ["data"])
    ours, shipped = (
        read_weights(path, "surface")["weights"]
        for path in (tmp_path / "p/surface.pt", resource("models/surface.pt"))
    )
    assert ours.keys() == shipped.keys()
    assert not multiprocessing.active_children()  # the loader's workers have ended
    assert "of the teacher preset" in crawler(*words, "--teacher", "p/surface.pt")[2]
    other = "train", "surface", films(tmp_path / "other"), "--teacher", teacher["model"]
    assert "has other classes" in crawler(*other)[2]


def test_a_review_of_sound_strips_fine_tunes_the_shipped_model(
    crawler, drive, tmp_path, monkeypatch
):
    shrink(monkeypatch, "surface", "pi", 256)
    assert crawler("dataset", drive().go(1, 1 + 0.5j).end(), "--out", "reviewed")[0] == 0
    status, (result,), _ = crawler("train", "surface", "reviewed", "--steps", 2, "--batch", 3)
    tuned = open_inspector("surface", result["model"])
    assert (status, tuned.classes) == (0, open_inspector("surface").classes)
    assert tuned.calibrations.keys() == {*tuned.defects} == {*tuned.network.metadata["fusion"]}


def test_the_shipped_surface_onnx_is_the_shipped_weights_at_any_size():
    import torch

    from weldcrawler.training.detection import presets, task
    from weldcrawler.training.weights import read_weights

    stored = read_weights(resource("models/surface.pt"), "surface")
    network = task.build_network(
        presets.PRESETS["surface", "pi"], len(stored["classes"]), [], False
    )
    network.load_state_dict(stored["weights"])
    image = cv2.cvtColor(film()[104:296, 100:548], cv2.COLOR_GRAY2BGRA)
    with torch.no_grad():
        expected = task.DecodedDetector(network.eval())(task.as_input([image[..., :3]], "cpu"))
    actual = open_inspector("surface", precision="fp32").network(image)
    # The file's weights and activations are rounded.
    expected = expected[0].numpy()
    assert np.median(np.abs(actual - expected)[:, :4]) < 2
    scores = [np.log(output[:, 4:] + 1e-6).ravel() for output in (actual, expected)]
    assert np.corrcoef(scores)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--start", resource("models/seam.pt")), "these are seam weights, not xray weights"),
        (("--start", resource("models/xray.pt"), "--preset", "paper"), "another preset"),
        (("--start", resource("models/xray.pt"), "--preset", "yolo"), "another preset"),
        (("--start", "imagenet"), "starts from scratch"),
        (("--without", "ahiou"), "not a switch of the xray detector"),
        (("--sound", "fine"), "no such class among wormhole"),
        (("--sound", "wormhole"), "no class is a defect"),
        (("--compile",), "not for xray models"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(crawler, tmp_path, words, cause):
    status, _, err = crawler("train", "xray", films(tmp_path / "data"), *words)
    assert (status, err.count("\n"), cause in err) == (2, 1, True)
    assert not (tmp_path / "runs").exists()
