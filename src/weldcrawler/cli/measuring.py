"""What `inspect`, `train` and `evaluate` need for the kinds that measure: depth and thermal."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import options
from weldcrawler.cli.options import numbers
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.inspection.interface import Report
    from weldcrawler.training.loop import Budget

GENERATED = Path("generated")  # in place of a folder
SCAN_OPTIONS = "units", "intrinsics", "heights"
OPTIONS = {
    "depth": (*SCAN_OPTIONS, "distances", "outward", "level", "thickness", "throat", "limits"),
    "thermal": ("thickness", "k", "single"),
}
EXAMPLE_WELDS, TEST_SCANS = 24, 300


def direction(text: str) -> tuple[float, ...]:
    if found := re.fullmatch(r"([-+]?)([xyz])", text.lower()):
        return tuple(float(f"{found[1]}1") * (axis == found[2]) for axis in "xyz")
    return numbers(text)


def add_scan_options(parser: argparse.ArgumentParser, spacing: bool = True) -> Any:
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


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The inspector's options among the arguments. One for another kind is refused."""
    names = {name for kind in OPTIONS.values() for name in kind if getattr(args, name, None)}
    if args.kind in OPTIONS:
        names |= {name for name in ("min_score", "precision") if getattr(args, name, None)}
    if wrong := sorted(names - set(OPTIONS.get(args.kind, ()))):
        raise InputError(f"--{wrong[0].replace('_', '-')}", f"is not for {args.kind}")
    return {name: getattr(args, name) for name in names}


def _named(figure: str, value: float) -> str:
    name, _, unit = figure.rpartition("_")
    return f"{name.replace('_', ' ')} {value:.2f} {unit}"


def _describe_bead(details: dict[str, Any]) -> list[str]:
    """Its usual size, and then each figure where it is worst."""
    bead, extremes = details["bead"], details["extremes"]
    usual = [name for name in bead if name == "height_mm" or name not in extremes]
    sizes = ", ".join(_named(name, bead[name]) for name in usual)
    lines = [f"  {details['seam_type']} weld: {sizes}"]
    judged = {worst["figure"] for worst in details["worst"].values()}
    unjudged = [each | {"figure": name} for name, each in extremes.items() if name not in judged]
    for worst in (*details["worst"].values(), *unjudged):
        limit = f" (limit {worst['limit']:.2f})" if "limit" in worst else ""
        place = ", ".join(f"{value:.10g}" for value in worst["place"])
        place = f"pixel ({place})" if len(worst["place"]) == 2 else f"point ({place})"
        where = f"{worst['at_mm']:.0f} mm along the seam, {place}"
        lines.append(f"  worst {_named(worst['figure'], worst['value'])}{limit} at {where}")
    return lines


def describe(report: Report) -> list[str]:
    details = report.details
    lines = _describe_bead(details) if details.get("bead") else []
    if details.get("units_inferred"):
        lines.append(f"  read as {details['units']}, the one unit that gives a weld's size")
    for name in ("thickness", "d_min", "d_max"):
        if interval := details.get(f"{name}_interval_mm"):
            lines.append(
                "  {} {:.2f} mm (90 %: {:.2f} to {:.2f})".format(
                    name, details[f"{name}_mm"], *interval
                )
            )
    return lines


def _examples(args: argparse.Namespace, root: Path) -> Any:
    from weldcrawler.datasets.depth import examples
    from weldcrawler.inspection.depth import DepthInspector

    def read(file: Path) -> Any:
        scan: Any = DepthInspector.read(file)
        return replace(scan, spacing=args.spacing and (args.spacing,) * 2, **given(args))

    return examples.read_examples(root, read)


def _depth_scores(scores: dict[str, Any]) -> str:
    text = "mean accuracy {mean_accuracy:.1%}, mIoU {miou:.3f}, joint right in {joints_right:.0%}"
    return f"{text} of {{scans}} scans".format(**scores)


def train_depth(
    args: argparse.Namespace, out: Path, budget: Budget, start: Path | None
) -> tuple[Any, list[str]]:
    from weldcrawler.training.depth import job

    own = [each for root in args.data if root != GENERATED for each in _examples(args, root)]
    result = job.train(job.Job(own, out, args.preset, budget, start, args.seed, not args.plain))
    return result, [f"val, on {result['scores']['on']}: {_depth_scores(result['scores'])}"]


def train_thermal(args: argparse.Namespace, out: Path) -> tuple[Any, list[str]]:
    from weldcrawler.datasets.thermal import generated, welds
    from weldcrawler.training.thermal import job

    if args.data == [GENERATED] and not GENERATED.exists():
        generated.write_example(GENERATED, EXAMPLE_WELDS, args.seed)
    listed = [weld for data in args.data for weld in welds.read_welds(data)]
    if len({weld.video.resolve() for weld in listed}) < len(listed):
        raise InputError("DATA", "a weld is in two of the tables")
    method = "paper" if args.preset == "paper" else "contours"
    result = job.train(listed, out, method, args.steps or job.STEPS, args.seed)
    source = "generated videos" if result["generated"] else f"{len(listed)} welds"
    lines = [f"RMS error in mm, in folds by weld, on {source}", f"{'':20} thickness  d_min  d_max"]
    rows = result["rmse_in_folds"].items()
    return result, lines + [
        "{:20} {:9.3f} {:6.3f} {:6.3f}".format(n, *row.values()) for n, row in rows
    ]


def evaluate_depth(args: argparse.Namespace, inspector: Any, root: Path) -> None:
    from weldcrawler.datasets.depth import examples, generated

    made = root == GENERATED
    scans = (
        examples.generate(TEST_SCANS, 2**40, generated.UNSEEN) if made else _examples(args, root)
    )
    scores = examples.score(inspector.segmenter, scans)
    options.emit(args, {"file": str(root), **scores}, f"{root}: {_depth_scores(scores)}")


def evaluate_thermal(args: argparse.Namespace, inspector: Any, root: Path) -> None:
    from weldcrawler.datasets.thermal.evaluation import evaluate
    from weldcrawler.datasets.thermal.welds import read_welds

    scores = evaluate(inspector, read_welds(root))
    lines = [f"{root}: {scores['estimated']} of {scores['welds']} welds were like the training set"]
    for name, row in scores["sizes"].items():
        lines.append(
            f"  {name}: RMS error {row['rmse']:.3f}, {row['coverage']:.0%} in their intervals"
        )
    options.emit(args, {"file": str(root), **scores}, "\n".join(lines))
