"""The film network: its generator, its views, and `crawler train xray` with it."""

import cv2
import numpy as np
import pytest

from samples import film
from weldcrawler.core.resources import resource
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.weld_location import levelled

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("overview", [False, True])
def test_training_sees_a_film_as_the_inspector_does(overview):
    import torch

    from weldcrawler.training.xray import samples

    pixels = film()[104:296, 100:356]
    trained_on = samples.views(torch.from_numpy(pixels).float()[None], overview)[0].numpy()
    shown = film_maps.view(levelled(pixels), overview)[..., :3].transpose(2, 0, 1)
    assert np.abs(trained_on - shown.astype(int)).max() <= 1


def test_generated_flaws_lie_under_their_labels_however_a_batch_is_turned():
    import torch

    from weldcrawler.training.xray import samples, welds
    from weldcrawler.training.xray.chance import Chance
    from weldcrawler.training.xray.flaws import LABELS, Flaws, Kind

    torch.manual_seed(0)
    chance, shape = Chance(24, torch.device("cpu")), (128, 128)
    path = welds.random_path(chance, shape, chance.uniform(60, 90))
    flaws = Flaws(chance, shape, path, chance.uniform(1, 1), chance.happens(1))
    targets, weights = samples.flaw_targets(*samples.Classes(LABELS, []).relabelled(flaws))
    made = samples.Samples(flaws.thickness[:, None], targets, weights, targets > 1)
    batches = samples.batches(lambda _chance: made, 12, chance.device)
    for _ in range(6):
        batch = next(batches)
        missing = samples.to_cells(batch.views[:, 0]) < 0
        classes = batch.targets[:, film_maps.FIRST_CLASS :]
        assert missing[classes[:, Kind.CRACK] == 1].float().mean() > 0.55 > missing.float().mean()
        index, row, column = (classes[:, Kind.PORE] > 0.5).nonzero().T
        offsets = batch.targets[index, film_maps.BOX, row, column][:, :2]
        x, y = (
            ((torch.stack([column, row], 1) + 0.5 + offsets) * film_maps.CELL)
            .long()
            .clamp(0, 127)
            .T
        )
        assert (batch.views[index, 0, y, x] < -1).float().mean() > 0.85


def test_the_shipped_onnx_is_the_shipped_weights():
    from weldcrawler.training.xray import job

    view = film_maps.view(-levelled(film()[::2, ::2]), overview=False)
    expected = job.forward_of(job.read_network(resource("models/xray.pt")).eval())(view)
    actual = open_inspector("xray", precision="fp32").network(view)
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.98


def test_generated_films_alone_train_every_kind(crawler, monkeypatch):
    from weldcrawler.training.xray import model_files
    from weldcrawler.training.xray.flaws import LABELS

    monkeypatch.setattr(model_files, "CALIBRATION_VIEWS", 3)
    status, (result,), _ = crawler("train", "xray", "generated", "--steps", 1, "--batch", 2)
    inspector = open_inspector("xray", result["model"])
    assert (status, inspector.classes, result["scores"]) == (0, LABELS, {})
    assert inspector(cv2.transpose(film())).details["weld_found"]
