import importlib.util
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from weldcrawler.core.resources import resource


@pytest.fixture
def toolchain(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLER_CACHE", str(tmp_path))
    spec = importlib.util.spec_from_file_location("toolchain", resource("tools/env/toolchain.py"))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_runs_in_the_callers_folder_on_this_checkout(tmp_path):
    program = "import os, weldcrawler as w; print(os.getcwd(), w.__path__[0]); raise SystemExit(7)"
    done = subprocess.run(
        [resource("run"), "python", "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (7, f"{tmp_path} {resource('src/weldcrawler')}\n")


def test_a_step_started_twice_at_once_runs_once(toolchain, tmp_path):
    runs = []

    def step():
        time.sleep(0.2)
        runs.append(1)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: toolchain.once(tmp_path / "stamp", "step", step), range(2)))
    assert runs == [1]


def test_a_failed_step_is_done_again_and_so_is_a_changed_one(toolchain, tmp_path):
    runs = []
    with pytest.raises(toolchain.SetupError):
        toolchain.once(tmp_path / "stamp", "step", lambda: toolchain.call("false"), "a")
    for key in "aab":
        toolchain.once(tmp_path / "stamp", "step", lambda key=key: runs.append(key), key)
    assert runs == ["a", "b"]


def test_another_processor_is_told_what_to_install(toolchain, monkeypatch):
    monkeypatch.setattr(toolchain.platform, "machine", lambda: "aarch64")
    monkeypatch.delitem(os.environ, "AMENT_PREFIX_PATH")
    with pytest.raises(SystemExit, match="Install ROS 2 Jazzy"):
        toolchain.main(["true"])
