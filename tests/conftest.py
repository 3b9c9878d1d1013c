import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from weldcrawler.core.threads import ONE_BLAS_THREAD

pytest_plugins = ["mock_boards", "recorded_runs", "thermal_welds"]

os.environ.update(ONE_BLAS_THREAD)
if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core, where PyTorch would take all
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(autouse=True)
def _free_domains():
    from weldcrawler.sim.supervisor import DOMAIN_LOCKS

    before = len(DOMAIN_LOCKS)
    yield
    while len(DOMAIN_LOCKS) > before:
        os.close(DOMAIN_LOCKS.pop())


@pytest.fixture(scope="session")
def robot():
    from weldcrawler.settings.robot import load_robot

    return load_robot()


@pytest.fixture(scope="session")
def detector():
    from weldcrawler.perception.detector import SeamDetector

    return SeamDetector()


@pytest.fixture(scope="session")
def xray():
    from weldcrawler.inspection import open_inspector

    return open_inspector("xray")


@pytest.fixture
def data():
    if "CRAWLER_DATA" not in os.environ:
        pytest.skip("set CRAWLER_DATA to the folder that holds seam-vessel and seam-workshop")
    return Path(os.environ["CRAWLER_DATA"])


@pytest.fixture
def crawler(capfd, tmp_path, monkeypatch):
    """Calls the command in this process: (exit status, JSON lines printed, standard error)."""
    from weldcrawler.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*words):
        try:
            status = main([*map(str, words), "--json"])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return call
