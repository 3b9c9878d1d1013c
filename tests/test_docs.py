"""The reference page, and the manual's examples of files, agree with the code."""

import re
import subprocess
import sys

from weldcrawler.core.resources import resource
from weldcrawler.hardware.board import overlay_line
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.world import load_world


def test_the_reference_is_current():
    page = subprocess.check_output([sys.executable, resource("tools/reference.py")], text=True)
    assert page == resource("docs/reference.md").read_text()


def test_the_documented_world_loads(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", resource("docs/simulation.md").read_text(), re.S)[1]
    (tmp_path / "world.yaml").write_text(text)
    assert load_world(tmp_path / "world.yaml").seams[0].photo.width == 0.1


def test_the_documented_parameters_load(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", resource("docs/build.md").read_text(), re.S)[1]
    (tmp_path / "parameters.yaml").write_text(text)
    assert load_parameters(tmp_path / "parameters.yaml").camera.kind == "picamera2"


def test_the_wiring_page_has_the_default_pins():
    page = resource("docs/wiring.md").read_text()
    parameters = load_parameters()
    assert " | ".join(f"{a}, {b}" for a, b in parameters.motors.pins.values()) in page
    assert all(overlay_line(pins) in page for pins in parameters.encoders.pins.values())
