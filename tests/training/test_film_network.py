"""The film network: its generator, its views, and `crawler train xray` with it."""

import cv2
import numpy as np
import pytest

from samples import film
from weldcrawler.core.resources import resource
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.weld_location import normalise_film

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("overview", [False, True])
def test_training_sees_a_film_as_the_inspector_does(overview):
    import torch

    from weldcrawler.training.xray import samples

    pixels = film()[104:296, 100:356]
    trained_on = samples.views(torch.from_numpy(pixels).float()[None], overview)[0].numpy()
    shown = film_maps.network_input(normalise_film(pixels), overview)[..., :3].transpose(2, 0, 1)
    assert np.abs(trained_on - shown.astype(int)).max() <= 1


def test_generated_flaws_lie_under_their_labels_however_a_batch_is_turned():
    import torch

    from weldcrawler.training.xray import samples, welds
    from weldcrawler.training.xray.batch_random import BatchRandom
    from weldcrawler.training.xray.flaw_map import LABELS, FlawKind
    from weldcrawler.training.xray.flaws import RandomFlaws
    from weldcrawler.training.xray.sample_pool import pooled_batches
    from weldcrawler.training.xray.targets import FlawClasses, flaw_targets, to_cells

    torch.manual_seed(0)
    rng = BatchRandom(24, torch.device("cpu"))
    shape = (128, 128)
    path = welds.random_path(rng, shape, rng.uniform(60, 90))
    flaws = RandomFlaws(rng, shape, path, rng.uniform(1, 1), rng.bernoulli(1))
    targets, weights = flaw_targets(*FlawClasses(LABELS, []).relabelled(flaws))
    made = samples.Samples(flaws.thickness[:, None], targets, weights, targets > 1)
    batches = pooled_batches(lambda _rng: made, 12, rng.device)
    for _ in range(6):
        batch = next(batches)
        missing = to_cells(batch.views[:, 0]) < 0
        classes = batch.targets[:, film_maps.FIRST_CLASS_CHANNEL :]
        assert (
            missing[classes[:, FlawKind.CRACK] == 1].float().mean() > 0.55 > missing.float().mean()
        )
        index, row, column = (classes[:, FlawKind.PORE] > 0.5).nonzero().T
        offsets = batch.targets[index, film_maps.BOX_CHANNELS, row, column][:, :2]
        x, y = (
            ((torch.stack([column, row], 1) + 0.5 + offsets) * film_maps.CELL)
            .long()
            .clamp(0, 127)
            .T
        )
        assert (batch.views[index, 0, y, x] < -1).float().mean() > 0.85


def test_the_shipped_onnx_is_the_shipped_weights():
    from weldcrawler.training.xray import job, task

    view = film_maps.network_input(-normalise_film(film()[::2, ::2]), overview=False)
    expected = task.as_forward(job.read_network(resource("models/xray.pt")).eval())(view)
    actual = open_inspector("xray", precision="fp32").network(view)
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.98


def test_generated_films_alone_train_every_kind(crawler, monkeypatch):
    from weldcrawler.training.xray import model_files
    from weldcrawler.training.xray.flaw_map import LABELS

    monkeypatch.setattr(model_files, "CALIBRATION_VIEWS", 3)
    status, (result,), _ = crawler("train", "xray", "generated", "--steps", 1, "--batch", 2)
    inspector = open_inspector("xray", result["model"])
    assert (status, inspector.classes, result["scores"]) == (0, LABELS, {})
    assert inspector(cv2.transpose(film())).details["weld_found"]
