"""The parameters for a replay: the run's own where they are known, fitted to what the bag has."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from weldcrawler.core.inference import int8_path
from weldcrawler.core.resources import resource
from weldcrawler.record import database
from weldcrawler.record.bag import Bag
from weldcrawler.record.recorder import BAG, PARAMETERS
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.parameters import Parameters, list_parameters, load_parameters

ANYWHERE = {"site.u_min": -1e4, "site.u_max": 1e4, "site.v_min": -1e4, "site.v_max": 1e4}


@dataclass(frozen=True)
class Options:
    """The options of `crawler replay`."""

    params: Path | None = None  # changes to the run's parameters
    model: Path | None = None
    precision: str | None = None
    threads: int | None = None
    topics: dict[str, str] = field(default_factory=dict)  # ours: the bag's name for it
    surface: bool = False
    surface_model: Path | None = None


def run_folder(bag: Bag) -> Path | None:
    folder = bag.folder.resolve()
    return folder.parent if folder.name == BAG and (folder.parent / PARAMETERS).exists() else None


def fixed_precision(precision: str | None, model: Path) -> Any:
    """A precision that does not depend on the processor, so that every computer replays alike."""
    if precision in ("fp32", "int8"):
        return precision
    return "int8" if int8_path(model).exists() else "fp32"


def parameters_for(
    bag: Bag, topics: Collection[str], options: Options, scratch: Path
) -> tuple[Parameters, list[str]]:
    """The parameters, and notes on what was assumed. `scratch` is a folder that outlasts them."""
    run = run_folder(bag)
    notes = []
    base = run / PARAMETERS if run else None
    recorded = load_parameters(base)
    wanted = load_parameters(options.params, base=base)
    job = scratch / "job.yaml"
    job.write_text("version: 1")  # each run in the bag has its own
    changes: dict[str, Any] = {
        "files.job": str(job),
        "gate.at_start": True,
        "record.folder": str(scratch),
    }
    if run and (run / database.RECORD_FILE).exists():
        with RunRecord(run) as store:
            robot = store.sessions()[0]["robot"]
        if wanted.files.robot == recorded.files.robot:  # its file may be on the robot only
            file = scratch / "robot.yaml"
            file.write_text(yaml.safe_dump(robot))
            changes["files.robot"] = str(file)
        if wanted.files.calibration == recorded.files.calibration:
            changes["files.calibration"] = ""
    elif not (run or options.params):
        notes.append("no run folder or --params, so the default parameters and robot are used")
    used = {parameter.name: parameter.value for parameter in list_parameters(recorded)}
    asked = {parameter.name: parameter.value for parameter in list_parameters(wanted)}
    for kind, name, given in (
        ("seam", "files.model", options.model),
        ("surface", "inspection.surface_model", options.surface_model),
    ):
        model = given or asked[name]
        if model == used[name] and not Path(model).exists():
            notes.append(f"the run's {kind} model, {model}, is missing; the shipped one stands in")
            model = None
        changes[name] = str(model or resource(f"models/{kind}.onnx"))
    precision = options.precision or wanted.perception.precision
    changes["perception.precision"] = fixed_precision(precision, Path(changes["files.model"]))
    changes["perception.threads"] = 1
    if not wanted.site.fenced:
        changes |= ANYWHERE
    if not ("adhesion" in topics or {"adhesion/pull", "imu"} <= set(topics)):
        changes["adhesion.monitor"] = False
    if not ("odom" in topics or "imu" in topics):
        changes["odometry.use_imu"] = False
    if "record/state" not in topics:
        changes["record.required"] = False
    if "battery" not in topics:
        changes["battery.kind"] = "none"
    return load_parameters(options.params, changes, base), notes
