"""Turns the seam graph into the inspector's terms: whole welds, junctions, and skipped seam."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.seam_map import NO_BEAD, Junction, Skipped, Weld
from weldcrawler.localization.seam_graph import Branch, Edge, EdgeKind, SeamGraph, StopCause

NOMINAL_LENGTH = 0.1  # m that stand for a skipped stretch whose length nobody knows

# Why seam was skipped: along an edge, and beyond an open branch.
_WEAK_GRIP = "the magnets' grip is too weak here"
EDGE_REASONS = {EdgeKind.WEAK: _WEAK_GRIP, EdgeKind.BREAK: NO_BEAD}
STOP_REASONS = {
    StopCause.NONE: "the survey has not come this far",
    StopCause.FENCE: "it goes on outside the work area",
    StopCause.LOST: "the seam went out of sight",
    StopCause.WEAK: _WEAK_GRIP,
    StopCause.IMPASSABLE: f"{_WEAK_GRIP}, and no way around was found",
}


def welds(graph: SeamGraph) -> Iterator[Weld]:
    """Chains the edges into welds, each of which runs straight on through junctions and gaps."""
    done: set[Edge | None] = set()
    for edge in graph.edges:
        if edge in done or edge.kind is EdgeKind.DETOUR:
            continue
        first = _start_of_weld(edge)
        points = [complex(first.node.place)]
        branch: Branch | None = first
        while branch and branch.edge not in done:
            done.add(branch.edge)
            points += (points[-1] + branch.offsets[1:]).tolist()
            branch = _continuation(branch.far_end)
        if any(abs(point - points[0]) > 0.01 for point in points):
            yield Weld(np.array(points), closed=branch is first)


def junctions(graph: SeamGraph) -> Iterator[Junction]:
    """The corners, tees and crosses, and the ends of beads."""
    for node in graph.nodes:
        seams = sum(branch.stop_cause is not StopCause.END for branch in node.seam_branches())
        if not node.is_junction:
            if seams == 1:
                yield Junction(node.place, "end")
        elif seams < 3:
            yield Junction(node.place, "corner")
        elif seams == 3:
            yield Junction(node.place, "tee")
        else:
            yield Junction(node.place, "cross")


def skipped(graph: SeamGraph) -> Iterator[Skipped]:
    """The stretches of seam that have not been driven, each with its reason."""
    for edge in graph.edges:
        if edge.kind in EDGE_REASONS:
            yield Skipped(edge.points, EDGE_REASONS[edge.kind], edge.kind is EdgeKind.BREAK)
    for branch in graph.open_branches():
        if branch.stop_cause in STOP_REASONS:
            reason = f"{STOP_REASONS[branch.stop_cause]}; how far it runs is not known"
            yield skipped_beyond(branch.node.place, branch.direction, reason)


def count_left_out(graph: SeamGraph) -> int:
    """The number of skipped stretches inside the work area."""
    finished = (StopCause.END, StopCause.FENCE)
    open_ends = sum(branch.stop_cause not in finished for branch in graph.open_branches())
    return open_ends + sum(edge.kind in EDGE_REASONS for edge in graph.edges)


def skipped_beyond(place: complex, direction: complex, reason: str) -> Skipped:
    """Seam that goes on from a place for an unknown length."""
    return Skipped(place + np.array([0, NOMINAL_LENGTH * direction]), reason)


def _start_of_weld(edge: Edge) -> Branch:
    """Walks back from an edge to the first branch of its weld; on a closed weld, once around."""
    first = edge.start
    while (before := _continuation(first)) and before.edge is not edge:
        first = before.far_end
    return first


def _continuation(branch: Branch) -> Branch | None:
    """The mapped branch straight across the node. Of two that fork, the straighter has it."""
    seams = branch.node.seam_branches()

    def most_opposite(one: Branch) -> Branch:
        return min(seams, key=lambda other: abs(one.direction + other.direction))

    other = most_opposite(branch)
    straight = polylines.aligned(other.direction, -branch.direction, 0.8)
    return other if other.edge and straight and most_opposite(other) is branch else None
