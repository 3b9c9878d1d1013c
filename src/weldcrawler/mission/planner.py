"""Plans routes on the seam graph, and chooses the next branch to explore."""

from __future__ import annotations

import math
from typing import NamedTuple

import networkx as nx

from weldcrawler.localization.seam_graph import Branch, Node, SeamGraph, StopCause
from weldcrawler.settings.parameters.stages import Site


class Route(NamedTuple):
    """The shortest known route between two nodes."""

    length: float  # m; infinite if none is known
    first_branch: Branch | None  # None if there is no route, or nowhere to go


def distance_to_fence(site: Site, place: complex, direction: complex) -> float:
    """How far a straight line runs inside the work area; on a shell, at most once around."""
    limits = [math.pi * site.diameter or math.inf]
    for position, rate, low, high in (
        (place.real, direction.real, site.u_min, site.u_max),
        (place.imag, direction.imag, site.v_min, site.v_max),
    ):
        if abs(rate) > 0.05:
            limits.append(((high if rate > 0 else low) - position) / rate)
    return max(min(limits), 0)


def shortest_route(graph: SeamGraph, start: Node, goal: Node) -> Route:
    """The shortest route along the edges that can be driven."""
    network = graph.drivable_network()
    if not nx.has_path(network, start, goal):
        return Route(math.inf, None)
    length, nodes = nx.single_source_dijkstra(network, start, goal, weight="length")
    if start is goal:
        return Route(length, None)
    return Route(length, network[start][nodes[1]]["branches"][start])


def next_branch(graph: SeamGraph, site: Site, here: Node) -> Branch | None:
    """The branch of `here` that is, or leads to, the nearest frontier; None if none is left.

    Of one node's branches, the one with the least room to the fence is first, since the robot has
    to come back for the others. Driving around weak steel is left for last.
    """
    lengths = nx.single_source_dijkstra_path_length(graph.drivable_network(), here, weight="length")
    reachable = [branch for branch in graph.open_branches() if branch.node in lengths]
    candidates = [branch for branch in reachable if branch.is_frontier]
    if not candidates:
        candidates = [branch for branch in reachable if branch.stop_cause is StopCause.WEAK]
    if not candidates:
        return None

    def cost(branch: Branch) -> tuple[float, float]:
        return lengths[branch.node], distance_to_fence(site, branch.node.place, branch.direction)

    best = min(candidates, key=cost)
    return best if best.node is here else shortest_route(graph, here, best.node).first_branch
