"""What `stop`, `status`, `arm` and `reset` share: choosing a running robot, and asking it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any

from weldcrawler.cli import options
from weldcrawler.core.errors import InputError
from weldcrawler.stack.gate_socket import GateAddress, Request, ask, running_gates

NO_ANSWER = {
    "success": False,
    "message": "the gate did not answer; if the robot still moves, press its e-stop button",
}


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--domain", type=options.between(0, 232, int), metavar="N", help="the robot's ROS domain")
    add("--namespace", metavar="NAME", help="the robot's namespace, or / for none")
    options.add_json(parser)


def every_robot(args: argparse.Namespace) -> list[GateAddress]:
    """The gates of all robots that the options match.

    $ROS_DOMAIN_ID filters only mocks and simulations: a real robot must stop whichever domain the
    shell happens to be in.
    """
    return _matching_gates(args, args.domain)


def only_robot(args: argparse.Namespace) -> GateAddress:
    """The gate of the one robot that the options and $ROS_DOMAIN_ID match. Several are an error."""
    matching = _matching_gates(args, _chosen_domain(args))
    if len(matching) > 1:
        raise InputError(
            f"{len(matching)} robots are running",
            f"name one with --domain or --namespace: {_list_text(matching)}",
        )
    return matching[0]


def _chosen_domain(args: argparse.Namespace) -> int | None:
    """The domain from --domain, or else from $ROS_DOMAIN_ID. None stands for any."""
    inherited = os.environ.get("ROS_DOMAIN_ID", "").strip()
    return int(inherited) if args.domain is None and inherited.isdecimal() else args.domain


def _matching_gates(args: argparse.Namespace, real_domain: int | None) -> list[GateAddress]:
    """The running gates that match; none is an error. Real robots are sought in `real_domain`."""
    running = running_gates()
    domain = _chosen_domain(args)
    matching = [
        gate
        for gate in running
        if gate.matches(real_domain if gate.source == "robot" else domain, args.namespace)
    ]
    if matching:
        return matching
    wanted = {"domain": domain, "namespace": args.namespace}
    named = ", ".join(f"{key} {value}" for key, value in wanted.items() if value is not None)
    others = f" there, only {_list_text(running)}" if running else ""
    raise InputError(named or "this computer", f"no robot is running{others}")


def _list_text(gates: list[GateAddress]) -> str:
    return " and ".join(f"the {gate}" for gate in gates)


def summary(answer: dict[str, Any]) -> str:
    """The gate's answer, followed by any hazard that keeps the robot from driving itself."""
    hazard = f"; {answer['hazard_text']}" if answer["hazard"] else ""
    return f"{answer['message']}{hazard}"


def send(
    args: argparse.Namespace,
    gates: list[GateAddress],
    request: Request,
    describe: Callable[[dict[str, Any]], str],
) -> int:
    """Sends a request to each gate and prints its answer. Returns 0 only if all confirmed."""
    failed = False
    for gate, reply in ask(gates, request).items():
        answer = reply or NO_ANSWER
        record = {"source": gate.source, "domain": gate.domain, "namespace": gate.namespace}
        if answer["success"]:
            options.emit(args, record | answer, f"{gate}: {describe(answer)}")
            continue
        failed = True
        print(f"crawler: {gate}: {request} failed: {answer['message']}", file=sys.stderr)
        if args.json:
            options.emit(args, record | answer, "")
    return int(failed)
