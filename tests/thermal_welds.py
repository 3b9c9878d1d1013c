"""Fixtures that give generated spot welds, and a model trained on them."""

import subprocess

import pytest

from weldcrawler.core.resources import resource
from weldcrawler.datasets.thermal import generated


@pytest.fixture(scope="session")
def welds(tmp_path_factory):
    generated.write_example(folder := tmp_path_factory.mktemp("thermal") / "welds", 20)
    return folder


@pytest.fixture(scope="session")
def thermal_model(welds):
    command = [resource("run"), "crawler", "train", "thermal", welds, "--steps=5", "--out=model"]
    subprocess.run(command, cwd=welds.parent, check=True)
    return welds.parent / "model/thermal.onnx"
