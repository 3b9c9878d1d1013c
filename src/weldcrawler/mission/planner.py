"""Chooses the next arm to drive."""

from __future__ import annotations

import math

import networkx as nx

from weldcrawler.localization.seam_graph import Arm, Node, SeamGraph
from weldcrawler.settings.parameters.stages import Site


def room(site: Site, place: complex, direction: complex) -> float:
    """How far a straight line runs inside the work area; on a shell, at most once around."""
    limits = [math.pi * site.diameter or math.inf]
    for at, rate, low, high in (
        (place.real, direction.real, site.u_min, site.u_max),
        (place.imag, direction.imag, site.v_min, site.v_max),
    ):
        if abs(rate) > 0.05:
            limits.append(((high if rate > 0 else low) - at) / rate)
    return max(min(limits), 0)


def way_to(graph: SeamGraph, here: Node, there: Node) -> tuple[float, Arm | None]:
    """The length of the shortest known way, and its first arm."""
    network = graph.network()
    if not nx.has_path(network, here, there):
        return math.inf, None
    length, nodes = nx.single_source_dijkstra(network, here, there, weight="length")
    return length, network[here][nodes[1]]["arms"][here] if here is not there else None


def next_arm(graph: SeamGraph, site: Site, here: Node) -> Arm | None:
    """Of `here`: one to explore, or one that leads to one. Weak steel is left for last."""
    lengths = nx.single_source_dijkstra_path_length(graph.network(), here, weight="length")
    reachable = [arm for arm in graph.loose_arms() if arm.node in lengths]
    arms = [a for a in reachable if not a.stop] or [a for a in reachable if a.stop == "weak"]
    if not arms:
        return None
    best = min(arms, key=lambda a: (lengths[a.node], room(site, a.node.place, a.direction)))
    return best if best.node is here else way_to(graph, here, best.node)[1]
