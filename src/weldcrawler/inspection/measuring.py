"""The verdicts of the inspectors that measure."""

from weldcrawler.inspection.interface import ACCEPT, REJECT

__all__ = ["ACCEPT", "REJECT"]
