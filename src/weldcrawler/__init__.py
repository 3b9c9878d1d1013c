"""Seam tracking and weld inspection for a magnetic wall-climbing robot. See docs/api.md.

Each name is imported when it is first used, so that the command starts quickly.
"""

import importlib
import os
from typing import TYPE_CHECKING

# ONNX Runtime would report each model's use to its maker. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Capture": "inspection.interface",
    "Detection": "perception.detector",
    "Indication": "inspection.interface",
    "InputError": "core.errors",
    "Inspector": "inspection.interface",
    "Report": "inspection.interface",
    "SeamDetector": "perception.detector",
    "open_inspector": "inspection",
    "read_image": "core.media",
    "read_video": "core.media",
}

if TYPE_CHECKING:
    from weldcrawler.core.errors import InputError as InputError
    from weldcrawler.core.media import read_image as read_image
    from weldcrawler.core.media import read_video as read_video
    from weldcrawler.inspection import open_inspector as open_inspector
    from weldcrawler.inspection.interface import Capture as Capture
    from weldcrawler.inspection.interface import Indication as Indication
    from weldcrawler.inspection.interface import Inspector as Inspector
    from weldcrawler.inspection.interface import Report as Report
    from weldcrawler.perception.detector import Detection as Detection
    from weldcrawler.perception.detector import SeamDetector as SeamDetector
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
