"""The wheel, as someone with no ROS and no checkout uses it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import Request, urlopen

import cv2
import numpy as np
import pytest

from samples import film
from walls import photo
from weldcrawler.core.resources import resource
from weldcrawler.datasets.depth.generated import Weld, clean_scan

WORLD = """wall: {shape: flat, width: 2, height: 1}
seams: [{width: 0.014, height: 0.003, points: [[0.3, 0.5], [0.9, 0.5]]}]
start: {u: 0.4, v: 0.5, heading_deg: 0}
"""


@pytest.mark.system
@pytest.mark.unhurried
@pytest.mark.timeout(900)
def test_the_wheel_works_in_a_clean_environment(tmp_path):
    ours = "PYTHON", "LD_LIBRARY", "AMENT", "CONDA", "GZ_", "ROS_", "ORT_"
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env["PATH"] = f"{tmp_path}/venv/bin:{os.defpath}"

    def run(*words, status=0):
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def crawler(*words):
        return json.loads(run("crawler", *words, "--json").stdout)

    def megabytes():
        return sum(file.lstat().st_size for file in (tmp_path / "venv").rglob("*")) / 1e6

    run(sys.executable, "-m", "venv", "venv")
    run("pip", "wheel", "--no-deps", resource(""))
    (wheel,) = tmp_path.glob("*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    source = [file for file in resource("src").rglob("*.*") if "__pycache__" not in file.parts]
    assert {str(file.relative_to(resource("src"))) for file in source} <= packed
    empty = megabytes()
    run("pip", "install", wheel)
    assert megabytes() - empty < 635
    assert wheel.name.split("-")[1] == run("crawler", "--version").stdout.strip()
    assert "torch" not in run("pip", "list").stdout

    cv2.imwrite(str(tmp_path / "weld.jpg"), photo()[0])
    cv2.imwrite(str(tmp_path / "film.png"), film())
    np.save(tmp_path / "scan.npy", clean_scan(Weld(), np.random.default_rng(0)).points)
    (tmp_path / "world.yaml").write_text(WORLD)
    assert crawler("track", "weld.jpg")["found"]
    assert crawler("inspect", "surface", "weld.jpg")["verdict"] != "not assessed"
    assert crawler("inspect", "xray", "film.png")["verdict"] == "review"
    assert crawler("inspect", "depth", "scan.npy", "--overlays=drawn")["seam_type"] == "butt"
    result = crawler("sim", "--world=world.yaml", "--out=run")
    assert (result["engine"], result["outcome"]) == ("loopback", "completed")
    assert crawler("replay", "run")["frames"] > 10
    assert (tmp_path / crawler("report", "run", "--pdf")["pdf"]).stat().st_size > 10_000
    serving = ["crawler", "review", "run", "--port=0", "--json"]
    with subprocess.Popen(serving, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as server:
        said = json.loads(server.stdout.readline())
        token = {"Authorization": f"Bearer {Path(said['token_file']).read_text().strip()}"}
        try:
            assert b"Leaflet" in urlopen(f"{said['url']}leaflet/leaflet.js").read()
            assert json.load(urlopen(Request(f"{said['url']}api/runs/run", headers=token)))["whole"]
        finally:
            server.terminate()
    for words, need in (
        (("node", "gate"), "ROS 2"),
        (("bringup", "--mock"), "ROS 2"),
        (("calibrate", "wheels"), "[robot]"),
        (("evaluate", "surface", "."), "[tools]"),
        (("train", "seam", "."), "[train]"),
    ):
        (line,) = run("crawler", *words, status=2).stderr.splitlines()
        assert need in line
