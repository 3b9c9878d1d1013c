"""Runs the robot's nodes until it is interrupted, or until one that it cannot do without dies."""

from __future__ import annotations

import sys
import time

from weldcrawler.stack import processes

# If another node dies the robot brakes, and these two still let the operator bring it down.
ESSENTIAL = "gate", "drive"


def aftermath(name: str, status: int) -> str:
    outlook = "the rest go on, and `recover` lets you drive the robot down"
    outlook = "stopping the rest" if name in ESSENTIAL else outlook
    return f"{processes.death(name, status)}; {outlook}"


def supervise(nodes: list[processes.RosNode], env: dict[str, str], namespace: str) -> int:
    started = {}
    with processes.caught_interrupts() as interrupts:
        try:
            for node in nodes:
                started[node.name] = processes.start(node.command(namespace), env)
            while not interrupts:
                for name, process in list(started.items()):
                    if (status := process.poll()) is not None:
                        print(f"crawler: {aftermath(name, status)}", file=sys.stderr)
                        del started[name]
                        if name in ESSENTIAL:
                            return 1
                time.sleep(0.2)
            return 0
        finally:
            processes.stop(started.values())
