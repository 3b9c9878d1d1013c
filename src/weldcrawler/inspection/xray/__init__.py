"""Finds the weld and its internal defects in a radiograph."""

from weldcrawler.inspection.xray.inspector import XrayInspector

__all__ = ["INSPECTOR", "XrayInspector"]

INSPECTOR = XrayInspector
