"""A batch that is stopped leaves the earlier exports and pictures whole, and no drafts."""

import os
import signal
import subprocess
import sys

import cv2
import pytest

from samples import film

OUTPUTS = "--csv", "out/a.csv", "--coco", "out/a.json", "--overlays", "out"


@pytest.fixture
def earlier(crawler, tmp_path):
    """Gives a check that the folder `out` is as a first, whole batch left it."""

    def contents():
        return {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}

    cv2.imwrite("a.png", film())
    assert crawler("inspect", "xray", "a.png", *OUTPUTS)[0] == 0
    before = contents()
    assert sorted(before) == ["a.csv", "a.jpg", "a.json"]
    return lambda: contents() == before


@pytest.mark.parametrize(
    ("how", "threads"),
    [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGTERM, 2), (signal.SIGHUP, 1)],
)
def test_a_signal_during_the_batch(earlier, how, threads):
    words = [sys.executable, "-m", "weldcrawler", "inspect", "xray", *["a.png"] * 500, *OUTPUTS]
    with subprocess.Popen(
        [*words, f"--threads={threads}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(how, signal.SIG_DFL),  # also under nohup
    ) as run:
        run.stdout.readline()
        os.killpg(run.pid, how)  # as a terminal and systemd do
        err = run.communicate(timeout=60)[1]
    assert (run.returncode, err) == (128 + how, b"")
    assert earlier()


def test_a_signal_while_the_second_export_is_written(crawler, earlier, monkeypatch):
    def half_written(path, *_):
        path.write_text("{")
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("weldcrawler.inspection.tables.write_coco", half_written)
    assert crawler("inspect", "xray", "a.png", "a.png", *OUTPUTS)[0] == 143
    assert earlier()
