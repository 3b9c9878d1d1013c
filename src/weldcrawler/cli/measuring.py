"""The command-line options of the inspectors that measure: depth and thermal."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

from weldcrawler.cli import options
from weldcrawler.cli.options import numbers
from weldcrawler.core.errors import InputError

SCAN_OPTIONS = "units", "intrinsics", "heights"
OPTIONS = {
    "depth": (*SCAN_OPTIONS, "distances", "outward", "level", "thickness", "throat", "limits"),
    "thermal": ("thickness", "k", "single"),
}


def direction(text: str) -> tuple[float, ...]:
    """Parses a direction that is given as an axis, such as `-z`, or as three numbers."""
    found = re.fullmatch(r"([-+]?)([xyz])", text.lower())
    if not found:
        return numbers(text)
    sign = -1.0 if found[1] == "-" else 1.0
    return tuple(sign if axis == found[2] else 0.0 for axis in "xyz")


def add_scan_options(parser: argparse.ArgumentParser, spacing: bool = True) -> Any:
    """Adds the options that describe a depth scan. Gives their group's `add_argument`."""
    add = parser.add_argument_group("depth only").add_argument
    if spacing:
        add("--pixel-size", dest="spacing", type=options.between(1e-4, 100), metavar="MM")
    add("--units", metavar="U", help="of points or depths: m, cm, mm, um, in, or a number of mm")
    add("--intrinsics", type=numbers, metavar="FX,FY,CX,CY", help="of a depth camera, in pixels")
    add("--heights", action="store_true", help="an image's values rise towards the sensor")
    return add


def add_inspect_options(parser: argparse.ArgumentParser) -> None:
    millimetres = options.between(0.1, 500)
    text = "depth: of the plate; thermal: of the thinner sheet"
    parser.add_argument("--thickness", type=millimetres, metavar="MM", help=text)
    add = add_scan_options(parser, spacing=False)
    add("--distances", action="store_true", help="they fall towards it, however small they are")
    add(
        "--outward",
        type=direction,
        metavar="DIR",
        help="out of the metal: y, --outward=-z or 1,0,1",
    )
    add("--level", type=str.upper, choices=list("BCD"), help="of ISO 5817, or of --limits")
    add("--throat", type=millimetres, metavar="MM", help="the design throat of a fillet or lap")
    add("--limits", type=Path, metavar="FILE", help="an edited copy of config/iso5817.yaml")
    add = parser.add_argument_group("thermal only").add_argument
    add("--k", type=options.between(1, 10), help="the nugget must be k sqrt(t) across (default: 4)")
    add("--single", action="store_true", help="use one instance of a paper model, not all")


def chosen_options(args: argparse.Namespace) -> dict[str, Any]:
    """The inspector's options among the arguments. Refuses one that is for another kind."""
    names = {name for kind in OPTIONS.values() for name in kind if getattr(args, name, None)}
    if args.kind in OPTIONS:
        names |= {name for name in ("min_score", "precision") if getattr(args, name, None)}
    wrong = sorted(names - set(OPTIONS.get(args.kind, ())))
    if wrong:
        raise InputError(f"--{wrong[0].replace('_', '-')}", f"is not for {args.kind}")
    return {name: getattr(args, name) for name in names}
