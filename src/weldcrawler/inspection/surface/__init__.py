"""Finds welds and their surface defects in a photo."""

from weldcrawler.inspection.surface.inspector import SurfaceInspector

__all__ = ["INSPECTOR", "SurfaceInspector"]

INSPECTOR = SurfaceInspector
