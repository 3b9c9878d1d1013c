"""Say whether the robot will hold on a wall with a payload, and plot the margins."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import options, robot_options
from weldcrawler.cli.options import between
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--payload", type=between(0, 100), metavar="KG", help="default: the robot's most")
    add("--thickness", type=between(1, 200), metavar="MM", help="of the plate (default: 10)")
    add("--coating", type=between(0, 20), metavar="MM", help="default: 0")
    add("--diameter", type=between(0.5, 200), metavar="M", help="of the shell (default: flat)")
    add("--inside", action="store_true", help="on the inside of the shell")
    add("--friction", type=between(0.01, 2), metavar="MU", help="of the rollers (default: 0.8)")
    add("--bead", type=between(0, 20), metavar="MM", help="to cross (default: 4)")
    add("--plot", type=Path, default=Path("adhesion.png"), metavar="FILE", help="%(default)s")
    robot_options.add_files(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.safety.assessment import assess
    from weldcrawler.safety.assessment_plot import plot
    from weldcrawler.settings.calibration import robot_of

    if args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(args.plot, "a plot is a .png, .svg or .pdf file")
    changes = {
        "site.thickness": args.thickness and args.thickness / 1000,
        "site.coating": args.coating and args.coating / 1000,
        "site.diameter": args.diameter,
        "site.inside": args.inside or None,
        "adhesion.bead": args.bead and args.bead / 1000,
    }
    parameters = robot_options.configure(args, changes)
    robot = robot_of(parameters)
    robot.wheels.friction = args.friction or robot.wheels.friction
    result = assess(robot, parameters, args.payload)
    plot(result, args.plot)
    figures = result.figures()
    text = (
        "{verdict}: {cause}\n"
        "pull {pull_n:.0f} N on a {bead:g} mm bead; {sliding_margin:.1f} times what sliding needs "
        "and {overturning_margin:.1f} times what overturning does\n"
        "monitor's margin {margin:.2f}, facing {worst_heading_deg}°; it stops at {stop:g}\n"
    ).format(**figures, bead=result.bead * 1000, stop=result.stop_margin)
    options.emit(args, figures | {"plot": str(args.plot)}, f"{text}plot: {args.plot}")
    return 0 if figures["holds"] else 1
