import importlib.util
import subprocess

import pytest

from weldcrawler.core.resources import resource


@pytest.fixture(autouse=True)
def _torch(request):
    """These are the only tests that need torch, so they are what has ./run install it."""
    needed = ("torch", "timm", "onnx") if request.node.get_closest_marker("torch") else ()
    if not all(map(importlib.util.find_spec, needed)):
        subprocess.run([resource("run"), "--with-training", "true"], check=True)
        importlib.invalidate_caches()
