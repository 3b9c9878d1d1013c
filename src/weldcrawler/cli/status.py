"""Show each running robot's mode, why it brakes, its adhesion, battery, fence and run."""

from __future__ import annotations

import argparse
from typing import Any

from weldcrawler.cli import running

# By the values of core.states.FenceStatus, as the gate's socket sends them.
FENCE_TEXTS = {
    "enforced": "u {u[0]:g} to {u[1]:g} m, v {v[0]:g} to {v[1]:g} m, for the midpoint",
    "none": "none",
    "unlocated": "none until the robot's place is known",
    "recovery": "none during recovery",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    running.add_robot_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return running.send(args, running.every_robot(args), "status", _describe)


def _format_reading(value: float | None, form: str) -> str:
    return "no reading" if value is None else form.format(value)


def _describe_run(run: dict[str, Any]) -> str:
    state = ": ".join(filter(None, (run["outcome"] or run["phase"], run["reason"])))
    name = f"{run['kind']} {run['name']}".strip()
    return f"{name}, {_format_reading(run['distance'], '{:.2f} m')}, {state}"


def _describe(status: dict[str, Any]) -> str:
    rows = {
        "braking": status["reason"] or "no",
        "hazard": status["hazard_text"],
        "button": "the e-stop is pressed, or its wire is cut" if status["button"] else "",
        "speed": _format_reading(status["speed"], "{:.2f} m/s"),
        "adhesion": _format_reading(status["margin"], "margin {:.2f}"),
        "battery": _format_reading(status["volts"], "{:.1f} V"),
        "fence": FENCE_TEXTS[status["fence"]["status"]].format_map(status["fence"]),
        "run": _describe_run(status["run"]) if status["run"] else "none",
    }
    lines = [f"  {name:<8}  {text}" for name, text in rows.items() if text]
    return "\n".join([status["mode"], *lines])
