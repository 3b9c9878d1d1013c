"""The training loop, and the unfinished runs that the first release left."""

import pytest

pytestmark = pytest.mark.torch

# The start of job.txt, as commit 44448fe wrote it for `crawler train surface DATA --steps 2`
RELEASED_SETTINGS = (
    "(Recipe(kind='surface', design=WeldDesign(full_size=False, msbcspelan=False), side=448, "
    "batch=12, rate=0.002, decay=0.1, backbone_rate=0.04, muon=True, dcn_loss=False, "
    "ahiou=False, copy_paste=False, mosaics=0.4, overview=256, balance=0, walls=0, "
    "unlabelled=0, scale=1, kmeans_anchors=False, inverted=0.3, generated=False, frozen=0), "
    "Budget(steps=2, minutes=inf)"
)


def test_a_checkpoint_of_the_first_release_resumes(tmp_path):
    import torch

    from weldcrawler.training import loop

    def task():
        network = torch.nn.Linear(1, 1, bias=False)
        optimizer = torch.optim.SGD(network.parameters(), 1)
        return loop.Task(network, optimizer, lambda model, _: model.weight.sum(), ema=True)

    stopped = task()
    torch.nn.init.constant_(stopped.network.weight, 7)
    state = {
        "network": stopped.network.state_dict(),
        "optimiser": stopped.optimizer.state_dict(),
        "mean": torch.optim.swa_utils.AveragedModel(stopped.network).state_dict(),
        "step": 1,
        "seconds": 1.0,
        "cpu_seconds": 1.0,
        "history": [],
    }
    torch.save(state, tmp_path / "checkpoint.pt")
    resumed = task()
    progress = loop.fit(resumed, loop.Budget(2), tmp_path / "checkpoint.pt")
    # One step remains, halfway down the cosine, with a gradient of 1.
    assert (progress.step, resumed.network.weight.item()) == (2, pytest.approx(6.5))


def test_an_unfinished_detector_of_the_first_release_is_refused_and_kept(tmp_path):
    from weldcrawler.core.errors import InputError
    from weldcrawler.training import checkpoint, loop
    from weldcrawler.training.detection.presets import PRESETS, for_fine_tuning

    stored = {"job.txt": RELEASED_SETTINGS + ")", "checkpoint.pt": "another network"}
    for name, text in stored.items():
        (tmp_path / name).write_text(text)
    settings = ascii((for_fine_tuning(PRESETS["surface", "pi"]), loop.Budget(2)))
    with pytest.raises(InputError, match="unfinished run with other settings"):
        checkpoint.begin_run(tmp_path, settings)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == stored
