"""The inspection report of a run: one HTML file, and the same as CSV and JSON."""

from weldcrawler.report.files import write_report

__all__ = ["write_report"]
