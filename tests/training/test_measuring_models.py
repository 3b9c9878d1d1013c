import json

import cv2
import numpy as np
import pytest

from depth import depth_image
from weldcrawler.datasets.depth.generated import Weld
from weldcrawler.datasets.thermal import generated

pytestmark = pytest.mark.torch


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (11, 1), (11, 2)])
def test_folded_dgconv_equals_the_literal_form_in_values_and_gradients(size, stride):
    import torch

    from weldcrawler.training.depth.dgconv import DGConv

    torch.manual_seed(0)
    layer = DGConv(3, 4, size, stride).double()
    points = torch.randn(2, 3, 17, 14).double().requires_grad_()
    results = []
    for form in (layer, layer.literal):
        output = form(points)
        results.append((output, *torch.autograd.grad(output.sin().sum(), (points, layer.weight))))
    for folded, literal in zip(*results, strict=True):
        assert torch.allclose(folded, literal, atol=1e-10)
    assert torch.allclose(layer.plain()(points), results[0][0])


def test_dgconv_against_equation_1_by_hand():
    import torch

    from weldcrawler.training.depth.dgconv import DGConv

    layer = DGConv(1, 1, 3)
    layer.weight.data = torch.tensor([[[[1.0, 0, 0], [0, 2, 3], [0, 0, 0]]]])
    output = layer(torch.tensor([[[[4.0, 9, 9], [9, 5, 7], [9, 9, 9]]]]))
    assert output[0, 0, 1, 1] == 5 * 2 + (5 - 4) * 1 + (5 - 7) * 3


def test_depth_is_fine_tuned_on_the_users_scans(crawler, tmp_path):
    (tmp_path / "data/Butt").mkdir(parents=True)
    for number in range(5):
        np.save(
            f"data/Butt/{number}.npy",
            depth_image(Weld(), np.random.default_rng(number), (150, 200), 0.3, 0),
        )
        if number:
            mask = np.zeros((150, 200), np.uint8)
            mask[:, 80:120] = 255
            cv2.imwrite(f"data/Butt/{number}.mask.png", mask)
    words = "depth", "data", "--pixel-size=0.3"
    assert "0.mask.png" in crawler("train", *words, "--steps=4")[2]
    outline = {"shapes": [{"points": [[80, 0], [119, 0], [119, 149], [80, 149]]}]}
    (tmp_path / "data/Butt/0.json").write_text(json.dumps(outline))
    status, (result,), _ = crawler("train", *words, "--steps=4")
    assert (status, result["scores"]["on"]) == (0, "the user's scans")
    assert crawler("evaluate", *words, f"--model={result['model']}")[1][0]["miou"] > 0.9


def test_the_paper_preset_for_depth_trains_exports_and_runs(crawler):
    status, (result,), _ = crawler("train", "depth", "generated", "--preset=paper", "--steps=1")
    np.save("a.npy", depth_image(Weld(), np.random.default_rng(0), (100, 100), 0.3))
    assert (status, result["scores"]["scans"]) == (0, 3)
    status, (report,), _ = crawler(
        "inspect", "depth", "a.npy", "--pixel-size=0.3", f"--model={result['model']}"
    )
    assert (status, report["verdict"]) == (0, "not assessed")


def test_the_papers_thermal_cnn_is_scored_beside_its_baselines_and_runs(crawler, tmp_path):
    generated.write_example(tmp_path / "data", 10)
    status, (result,), _ = crawler("train", "thermal", "data", "--preset=paper", "--steps=10")
    assert (status, result["method"], result["generated"]) == (0, "paper", True)
    assert {"paper", "raw", "paper, one instance", "hot_area", "mean"} < set(
        result["rmse_in_folds"]
    )
    words = "inspect", "thermal", "data/generated-01.npy", f"--model={result['model']}"
    pooled, single = (crawler(*words, *more)[1][0] for more in ([], ["--single"]))
    assert 1.5 < pooled["d_min_mm"] < 5
    assert pooled["d_min_interval_mm"] != single["d_min_interval_mm"]
