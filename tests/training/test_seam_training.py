import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from walls import off_line, photo
from weldcrawler.core.resources import resource

pytestmark = [pytest.mark.torch, pytest.mark.timeout(900)]


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Ten photos whose beads are labelled half as wide again as they look.

    Training on them has small batches, and few views to calibrate and score on.
    """
    from weldcrawler.datasets import seam_scores
    from weldcrawler.training.seam import model_files, presets

    monkeypatch.setitem(presets.PRESETS, "pi", replace(presets.PRESETS["pi"], generated=4))
    monkeypatch.setattr(presets, "CPU_BATCH", 4)
    monkeypatch.setattr(model_files, "CALIBRATION_BATCHES", 1)
    monkeypatch.setattr(model_files, "CALIBRATION_BATCH_SIZE", 4)
    monkeypatch.setattr(seam_scores, "ROTATIONS", 1)
    monkeypatch.setattr(seam_scores, "CROPS", 1)
    for folder in ("images", "masks"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    for n in range(10):
        cv2.imwrite(str(tmp_path / f"data/images/{n}.jpg"), photo(n, 17 * n)[0])
        cv2.imwrite(str(tmp_path / f"data/masks/{n}.png"), photo(n, 17 * n, width=54)[1])
    return tmp_path / "data"


def test_fine_tuning_resumes_learns_and_exports(crawler, photos, tmp_path, monkeypatch):
    from weldcrawler.training import loop
    from weldcrawler.training.seam import task

    before = crawler("evaluate", "seam", photos)[1][0]["miou"]
    command = "train", "seam", photos, "--steps", 30, "--out", "m"
    batches = iter(range(3))
    draw = task.draw_batch

    def draw_then_ctrl_c(*arguments):
        if next(batches, None) is None:
            raise KeyboardInterrupt
        return draw(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(task, "draw_batch", draw_then_ctrl_c)
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        assert crawler(*command)[0] == 130
    assert "other settings" in crawler(*command, "--seed", 5)[2]
    status, (result,), err = crawler(*command)
    assert (status, "resuming at step 3" in err) == (0, True)
    assert sorted(f.name for f in (tmp_path / "m").iterdir()) == [
        "seam.int8.onnx",
        "seam.onnx",
        "seam.pt",
    ]
    assert (
        crawler("evaluate", "seam", photos, "--model", result["model"])[1][0]["miou"]
        > before + 0.03
    )
    seam = crawler("track", photos / "images/1.jpg", "--model", result["model"])[1][0]
    assert off_line(seam["centerline"], 17).max() < 6
    assert "not empty" in crawler(*command)[2]


def test_a_bad_label_is_named_before_training(crawler, photos, tmp_path):
    cv2.imwrite(str(photos / "masks/3.png"), np.zeros((48, 64), np.uint8))
    status, _, err = crawler("train", "seam", photos)
    assert (status, err.count("\n"), "3.png" in err) == (2, 1, True)
    assert not (tmp_path / "runs").exists()


def test_the_shipped_onnx_is_the_shipped_weights():
    import torch

    from weldcrawler.core.media import landscape
    from weldcrawler.perception.detector import SeamDetector
    from weldcrawler.training.export import normalize
    from weldcrawler.training.seam.network import SeamNet
    from weldcrawler.training.seam.presets import PI
    from weldcrawler.training.weights import load_weights

    image = photo()[0]
    network = load_weights(SeamNet(PI), resource("models/seam.pt"), "seam").eval()
    batch = normalize(torch.from_numpy(landscape(image, PI.size)).permute(2, 0, 1)[None].float())
    expected = network(batch)[0, 0].detach().numpy()
    assert SeamDetector(precision="fp32")(image).logits == pytest.approx(expected, abs=0.01)


def test_the_papers_preset_trains_and_runs(crawler, photos, tmp_path, monkeypatch):
    from weldcrawler.core.inference import Network
    from weldcrawler.training.seam.network import SeamNet
    from weldcrawler.training.seam.presets import PAPER
    from weldcrawler.training.weights import save_weights

    monkeypatch.setattr("weldcrawler.training.seam.presets.CPU_BATCH", 2)
    save_weights(SeamNet(PAPER), tmp_path / "untrained.pt", "seam")
    status, (result,), _ = crawler(
        "train", "seam", photos, "--preset", "paper", "--start", "untrained.pt", "--steps", 1
    )
    network = Network(tmp_path / result["model"], "seam", 1)
    assert (status, network.size) == (0, (380, 380))
    assert json.dumps(network.metadata["training"]["data"]) == '{"data": 8}'
    assert (
        "another preset"
        in crawler("train", "seam", photos, "--start", "untrained.pt", "--out", "x")[2]
    )


def test_augmentation_keeps_the_mask_on_the_bead():
    import torch

    from weldcrawler.training.seam.augment import copy_paste, fake_bead, random_crop, splice

    torch.manual_seed(0)
    samples = torch.from_numpy(photo()[1]).expand(16, 4, -1, -1) / 255
    for change in (copy_paste, fake_bead, splice):
        mixed = change(random_crop(samples, turn=True))
        assert (mixed[:, 0] >= mixed[:, 3] - 1e-4).all()  # wherever the label is, the bead is
        assert mixed[:, 3].sum() > 0
