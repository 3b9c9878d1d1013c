import importlib.util
import subprocess

import pytest

from weldcrawler.resources import resource


@pytest.fixture(scope="session", autouse=True)
def _torch():
    """These are the only tests that need torch, so they are what has ./run install it."""
    if not all(map(importlib.util.find_spec, ("torch", "timm", "onnx"))):
        subprocess.run([resource("run"), "--with-training", "true"], check=True)
        importlib.invalidate_caches()
