"""Say whether the robot will hold on a wall with a payload, and plot the margins."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import options, robot_options
from weldcrawler.cli.options import between
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--payload",
        type=between(0, 100),
        metavar="KG",
        help="mass carried (default: the robot's max_payload)",
    )
    add("--thickness", type=between(1, 200), metavar="MM", help="plate thickness (default: 10)")
    add(
        "--coating",
        type=between(0, 20),
        metavar="MM",
        help="paint or lining thickness (default: 0)",
    )
    add(
        "--diameter",
        type=between(0.5, 200),
        metavar="M",
        help="shell diameter (default: a flat wall)",
    )
    add("--inside", action="store_true", help="the robot is inside the shell")
    add(
        "--friction",
        type=between(0.01, 2),
        metavar="MU",
        help="the rollers' friction coefficient (default: 0.8)",
    )
    add(
        "--bead",
        type=between(0, 20),
        metavar="MM",
        help="height of the weld bead to cross (default: 4)",
    )
    add(
        "--plot",
        type=Path,
        default=Path("adhesion.png"),
        metavar="FILE",
        help="where to save the plot (default: %(default)s)",
    )
    robot_options.add_files(parser)
    options.add_json(parser)


def _metres(millimetres: float | None) -> float | None:
    return None if millimetres is None else millimetres / 1000


def run(args: argparse.Namespace) -> int:
    from weldcrawler.safety.assessment import WallVerdict, assess
    from weldcrawler.safety.assessment_plot import plot
    from weldcrawler.settings.calibration import robot_of

    if args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(args.plot, "a plot is a .png, .svg or .pdf file")
    changes = {
        "site.thickness": _metres(args.thickness),
        "site.coating": _metres(args.coating),
        "site.diameter": args.diameter,
        "site.inside": args.inside or None,
        "adhesion.bead": _metres(args.bead),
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
    return 0 if result.verdict is WallVerdict.HOLDS else 1
