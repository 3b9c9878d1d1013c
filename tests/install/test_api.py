import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

import weldcrawler
from samples import film
from walls import photo
from weldcrawler.core.resources import resource
from weldcrawler.datasets.depth.generated import Weld, clean_scan

PAGE = resource("docs/api.md").read_text()


def test_the_documented_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("weld.jpg", image := photo()[0])
    cv2.imwrite("film.png", film())
    np.save("scan.npy", clean_scan(Weld(), np.random.default_rng(0), spacing=0.4).points)
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for frame in (image, image * 0):
        video.write(frame)
    video.release()
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)), names := {})
    assert (names["found"], len(names["flaws"]), len(names["sizes"])) == ([True, False], 3, 3)
    assert names["width"] == pytest.approx(12, abs=0.2)
    assert "missing.jpg no such file" in capsys.readouterr().out


def test_every_public_name_is_there_and_documented():
    for name in weldcrawler.__all__:
        assert getattr(weldcrawler, name).__name__ == name
        assert re.search(rf"[`.]{name}\b", PAGE), name
    assert not hasattr(weldcrawler, "absent")


def test_an_array_is_grey_or_bgr(detector):
    image = photo()[0]
    assert detector(image[..., 1]).found
    assert detector(image.astype(np.uint16) * 257).record() == detector(image).record()
    for bad in (image[..., :2], image[:0], image / 255):
        with pytest.raises(weldcrawler.InputError):
            detector(bad)


def test_the_help_loads_no_library_and_telemetry_is_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = """
import contextlib, os, sys
from weldcrawler import cli
for command in cli.COMMANDS:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
        cli.main([command, "--help"])
print(os.environ["ORT_DISABLE_TELEMETRY"], *{"numpy", "pydantic", "rclpy"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1\n"
