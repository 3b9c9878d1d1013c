"""The graph as an inspector thinks of it: whole welds, junctions, and what was left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.seam_map import NO_BEAD, Junction, Skipped, Weld
from weldcrawler.localization.seam_graph import Arm, Edge, Node, SeamGraph
from weldcrawler.mission.seam_trace import OUTSIDE, beyond

GRIP = "the magnets' grip is too weak here"
BETWEEN = {"weak": GRIP, "break": NO_BEAD}
BEYOND = {
    "": "the survey has not come this far",
    "fence": OUTSIDE,
    "lost": "the seam went out of sight",
    "weak": GRIP,
    "impassable": f"{GRIP}, and no way around was found",
}


def _straight_on(arm: Arm) -> Arm | None:
    """The arm across the node. Of two that fork, the straighter has it."""

    def opposite(one: Arm) -> Arm:
        return min(arms, key=lambda other: abs(one.direction + other.direction))

    arms = arm.node.seams()
    other = opposite(arm)
    mutual = opposite(other) is arm and polylines.agree(other.direction, -arm.direction, 0.8)
    return other if mutual and other.edge else None


def welds(graph: SeamGraph) -> Iterator[Weld]:
    done: set[Edge | None] = set()
    for edge in graph.edges:
        if edge in done or edge.kind == "detour":
            continue
        first = edge.arms[0]
        while (before := _straight_on(first)) and before.edge is not edge:
            first = before.far
        arm: Arm | None = first
        points = [complex(first.node.place)]
        while arm and arm.edge not in done:
            done.add(arm.edge)
            points += (points[-1] + arm.way[1:]).tolist()
            arm = _straight_on(arm.far)
        if any(abs(point - points[0]) > 0.01 for point in points):
            yield Weld(np.array(points), closed=arm is first)


def _kind(node: Node) -> Literal["tee", "cross", "corner", "end"] | None:
    arms = [arm for arm in node.seams() if arm.stop != "end"]
    if not node.junction:
        return "end" if len(arms) == 1 else None
    return "corner" if len(arms) < 3 else "tee" if len(arms) == 3 else "cross"


def junctions(graph: SeamGraph) -> Iterator[Junction]:
    return (Junction(node.place, kind) for node in graph.nodes if (kind := _kind(node)))


def skipped(graph: SeamGraph) -> Iterator[Skipped]:
    for edge in graph.edges:
        if edge.kind in BETWEEN:
            yield Skipped(edge.points, BETWEEN[edge.kind], edge.kind == "break")
    for arm in graph.loose_arms():
        if arm.stop in BEYOND:
            reason = f"{BEYOND[arm.stop]}; how far it runs is not known"
            yield beyond(arm.node.place, arm.direction, reason)
