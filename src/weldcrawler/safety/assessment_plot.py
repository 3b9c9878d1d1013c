"""The picture that `crawler adhesion` saves: margins by heading, and pull by gap."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from weldcrawler.safety.assessment import HEADINGS, Assessment
from weldcrawler.safety.magnets import MagnetFootprint, array_pull


def plot(assessment: Assessment, path: Path) -> None:
    """Saves both charts, in the format of the path's suffix."""
    figure = Figure((10, 4.4), layout="constrained")
    plate = assessment.plate
    figure.suptitle(
        f"{assessment.verdict.capitalize()}: {assessment.payload:g} kg "
        f"on {plate.thickness * 1000:g} mm plate under {plate.coating * 1000:g} mm of coating "
        "(a model, not a measurement)"
    )
    _plot_margins(figure.add_subplot(1, 2, 1, projection="polar"), assessment)
    _plot_pull(figure.add_subplot(1, 2, 2), assessment)
    figure.savefig(path, dpi=100)


def _plot_margins(axes: Axes, assessment: Assessment) -> None:
    angles = np.radians(HEADINGS)
    sliding = assessment.sliding_margin
    overturning = assessment.overturning_margin
    top = min(max(sliding.max(), 1.1 * overturning.min(), 2), 12)
    curves = {
        "sliding": sliding,
        "overturning": overturning,
        "as monitored": assessment.monitor_margin,
    }
    for label, margins in curves.items():
        axes.plot(angles, np.minimum(margins, 3 * top), label=label)
    stop_margins = np.full_like(angles, assessment.stop_margin)
    axes.plot(angles, stop_margins, "k--", linewidth=0.8, label="it stops")
    axes.fill_between(angles, 0, 1, color="tab:red", alpha=0.3, label="it falls")
    axes.set(ylim=(0, 1.05 * top), title="Margin by heading, on a bead (90° is up)")
    axes.legend(loc="center left", bbox_to_anchor=(1.1, 0.5), frameon=False)


def _plot_pull(axes: Axes, assessment: Assessment) -> None:
    plate = assessment.plate
    magnets = assessment.robot.magnets
    footprint = MagnetFootprint(assessment.robot)
    lifts = np.linspace(-0.004, 0.014, 40)
    resting_gap = magnets.clearance + plate.coating
    gaps = lifts + resting_gap
    on_wall = [footprint.sound_pulls(plate, math.pi / 2, (lift, lift)).sum() for lift in lifts]
    from_sizes = [array_pull(magnets, gap) for gap in gaps]
    axes.plot(gaps * 1000, on_wall, label="on this wall")
    axes.plot(gaps * 1000, from_sizes, ":", label="from the magnets' sizes, on thick plate")
    axes.axhline(assessment.needed_pull.max(), color="tab:red", label="needed at the worst heading")
    axes.axvline(resting_gap * 1000, color="grey", linewidth=0.8)
    axes.set(xlabel="gap to the steel (mm)", ylabel="pull (N)", ylim=(0, None), title="Pull by gap")
    axes.legend(frameon=False)
