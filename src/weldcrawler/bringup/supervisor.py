"""Runs the robot's nodes until Ctrl-C, or until an essential one dies."""

from __future__ import annotations

import sys
import time

from weldcrawler.stack import processes

# If another node dies the robot brakes, and these two still let the operator bring it down.
ESSENTIAL_NODES = "gate", "drive"


def describe_node_exit(name: str, status: int) -> str:
    """Says how a node died, and what happens to the others."""
    if name in ESSENTIAL_NODES:
        consequence = "stopping the rest"
    else:
        consequence = "the rest go on, and `recover` lets you drive the robot down"
    return f"{processes.death(name, status)}; {consequence}"


def supervise(nodes: list[processes.RosNode], env: dict[str, str], namespace: str) -> int:
    """Starts the nodes and waits. Returns the exit status: 1 if an essential node died."""
    started = {}
    with processes.caught_interrupts() as interrupts:
        try:
            for node in nodes:
                started[node.name] = processes.start(node.command(namespace), env)
            while not interrupts:
                for name, process in list(started.items()):
                    status = process.poll()
                    if status is not None:
                        print(f"crawler: {describe_node_exit(name, status)}", file=sys.stderr)
                        del started[name]
                        if name in ESSENTIAL_NODES:
                            return 1
                time.sleep(0.2)
            return 0
        finally:
            processes.stop(started.values())
