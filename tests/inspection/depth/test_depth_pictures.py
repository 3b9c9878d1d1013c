import subprocess
import sys

import numpy as np

from weldcrawler.core.resources import resource
from weldcrawler.datasets.depth.generated import Weld, clean_scan
from weldcrawler.inspection.depth import DepthInspector
from weldcrawler.inspection.depth.scan import Scan


def scan_of(weld):
    points = clean_scan(weld, np.random.default_rng(0), spacing=0.3).points
    return Scan(points, units="mm", outward=(0, 0, 1))


def red_pixels(inspector, scan):
    picture = inspector.annotate(scan, inspector(scan))
    assert picture.shape == (720, 1200, 3)
    return np.count_nonzero((picture == (0, 0, 255)).all(2))


def test_only_what_is_beyond_a_limit_is_red_whatever_its_rule_is_called(tmp_path):
    text = resource("config/iso5817.yaml").read_text().replace(" undercut:", " a$^$b:")
    (limits := tmp_path / "limits.yaml").write_text(text)
    inspector = DepthInspector(level="C", thickness=10, limits=limits)
    assert "a$^$b" in inspector(scan_of(Weld(undercut=0.9))).reason
    assert red_pixels(inspector, scan_of(Weld(undercut=0.9))) > 100
    assert red_pixels(inspector, scan_of(Weld(height=1.5))) == 0
    assert red_pixels(inspector, scan_of(Weld(height=0))) == 0


def test_matplotlib_is_imported_only_for_a_picture():
    code = (
        "import sys, weldcrawler.inspection.depth, weldcrawler.inspection.thermal;"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
