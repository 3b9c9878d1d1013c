import re
import subprocess
import sys

from weldcrawler.resources import resource
from weldcrawler.sim.world import load_world


def test_the_reference_is_current():
    page = subprocess.check_output([sys.executable, resource("tools/reference.py")], text=True)
    assert page == resource("docs/reference.md").read_text()


def test_the_documented_world_loads(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", resource("docs/simulation.md").read_text(), re.S)[1]
    (tmp_path / "world.yaml").write_text(text)
    assert load_world(tmp_path / "world.yaml").seams[0].photo.width == 0.1
