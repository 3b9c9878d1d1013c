"""The picture that `crawler adhesion` saves: margins by heading, and pull by gap."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from weldcrawler.safety.assessment import HEADINGS, Assessment
from weldcrawler.safety.magnets import MagnetFootprint, array_pull


def plot(result: Assessment, path: Path) -> None:
    figure = Figure((10, 4.4), layout="constrained")
    plate, magnets = result.plate, result.robot.magnets
    figure.suptitle(
        f"{result.verdict.capitalize()}: {result.payload:g} kg on {plate.thickness * 1000:g} mm "
        f"plate under {plate.coating * 1000:g} mm of coating (a model, not a measurement)"
    )
    polar = figure.add_subplot(1, 2, 1, projection="polar")
    top, angles = (
        min(max(result.sliding.max(), 1.1 * result.overturning.min(), 2), 12),
        np.radians(HEADINGS),
    )
    curves = {"sliding": result.sliding, "overturning": result.overturning}
    for label, margins in (curves | {"as monitored": result.monitored}).items():
        polar.plot(angles, np.minimum(margins, 3 * top), label=label)
    polar.plot(angles, 0 * angles + result.stop_margin, "k--", linewidth=0.8, label="it stops")
    polar.fill_between(angles, 0, 1, color="tab:red", alpha=0.3, label="it falls")
    polar.set(ylim=(0, 1.05 * top), title="Margin by heading, on a bead (90° is up)")
    polar.legend(loc="center left", bbox_to_anchor=(1.1, 0.5), frameon=False)

    line, gaps = figure.add_subplot(1, 2, 2), np.linspace(-0.004, 0.014, 40)
    footprint = MagnetFootprint(result.robot)
    here = [footprint.sound_pulls(plate, math.pi / 2, (g, g)).sum() for g in gaps]
    gaps += magnets.clearance + plate.coating
    line.plot(gaps * 1000, here, label="on this wall")
    paper = [array_pull(magnets, gap) for gap in gaps]
    line.plot(gaps * 1000, paper, ":", label="from the magnets' sizes, on thick plate")
    line.axhline(result.needed.max(), color="tab:red", label="needed at the worst heading")
    line.axvline((magnets.clearance + plate.coating) * 1000, color="grey", linewidth=0.8)
    line.set(xlabel="gap to the steel (mm)", ylabel="pull (N)", ylim=(0, None), title="Pull by gap")
    line.legend(frameon=False)
    figure.savefig(path, dpi=100)
