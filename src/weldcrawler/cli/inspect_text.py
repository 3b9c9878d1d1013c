"""Words an inspector's report for the terminal."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weldcrawler.inspection.interface import Indication, Report

MAX_LISTED = 8  # of each file's indications


def _figure(key: str, value: float) -> str:
    """Words a measurement such as `toe_angle_deg`, whose key ends in its unit."""
    name, _, unit = key.rpartition("_")
    return f"{name.replace('_', ' ')} {value:.2f} {unit}"


def _describe_bead(details: dict[str, Any]) -> list[str]:
    """The bead's usual size, and then each figure where it is worst."""
    bead = details["bead"]
    extremes = details["extremes"]
    usual = [name for name in bead if name == "height_mm" or name not in extremes]
    sizes = ", ".join(_figure(name, bead[name]) for name in usual)
    lines = [f"  {details['seam_type']} weld: {sizes}"]
    judged = {worst["figure"] for worst in details["worst"].values()}
    unjudged = [each | {"figure": name} for name, each in extremes.items() if name not in judged]
    for worst in (*details["worst"].values(), *unjudged):
        limit = f" (limit {worst['limit']:.2f})" if "limit" in worst else ""
        place = ", ".join(f"{value:.10g}" for value in worst["place"])
        place = f"pixel ({place})" if len(worst["place"]) == 2 else f"point ({place})"
        where = f"{worst['at_mm']:.0f} mm along the seam, {place}"
        lines.append(f"  worst {_figure(worst['figure'], worst['value'])}{limit} at {where}")
    return lines


def describe_measurements(report: Report) -> list[str]:
    """The lines for a depth or thermal report's figures. Other kinds have none."""
    details = report.details
    lines = _describe_bead(details) if details.get("bead") else []
    if details.get("units_inferred"):
        lines.append(f"  read as {details['units']}, the one unit that gives a weld's size")
    for name in ("thickness", "d_min", "d_max"):
        if details.get(f"{name}_interval_mm"):
            low, high = details[f"{name}_interval_mm"]
            lines.append(f"  {name} {details[f'{name}_mm']:.2f} mm (90 %: {low:.2f} to {high:.2f})")
    return lines


def _describe_indication(found: Indication) -> str:
    box = "from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f}) px".format(*found.box)
    size = ", {:.2f} x {:.2f} mm".format(*found.size_mm) if found.size_mm else ""
    return f"  {found.label} {found.score:.2f} {box}{size}"


def describe(file: Path, report: Report) -> str:
    """The verdict, the measurements and the first indications."""
    lines = [f"{file}: {report.verdict} ({report.reason})", *describe_measurements(report)]
    lines += map(_describe_indication, report.indications[:MAX_LISTED])
    unlisted = len(report.indications) - MAX_LISTED
    if unlisted > 0:
        lines.append(f"  and {unlisted} more; --overlays, --csv and --json have them all")
    return "\n".join(lines)
