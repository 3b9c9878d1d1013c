"""Judges a survey by ground truth: how much seam it drove, and how directly."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.settings.parameters.stages import Site
from weldcrawler.sim.world import World

SPACING = 0.005  # m between the points that stand for a seam
TOUCHING = 0.012  # m between seams that meet
BRIDGED = 0.1  # m: a break in a bead that is no end
DRIVEN = 0.03  # m from the robot's midpoint, within which seam counts as covered


class Reachable(NamedTuple):
    """The seams inside the work area that are connected to the one at the start."""

    places: Floats
    seams: Floats  # the index of each place's seam
    junctions: int
    route: float  # the shortest that covers them all, from the start to anywhere


def _runs(world: World, site: Site) -> list[tuple[int, Floats]]:
    """Each unbroken piece of seam inside the work area."""
    runs, wall = [], world.wall
    middle = (site.u_min + site.u_max) / 2
    for index, seam in enumerate(world.seams):
        along = np.linspace(0, seam.length(wall), round(seam.length(wall) / SPACING) + 1)
        places = middle + wall.nearest(seam.at(wall, along) - middle)
        kept = site.margin(places) >= 0
        for low, high in seam.gaps:
            kept &= (along < low) | (along > high) | (high - low <= BRIDGED)
        cuts = np.flatnonzero(np.diff(kept)) + 1
        pieces = zip(np.split(places, cuts), np.split(kept, cuts), strict=True)
        runs += [(index, piece) for piece, inside in pieces if inside[0] and len(piece) > 4]
    return runs


def _meetings(world: World, one: Floats, other: Floats) -> Iterator[tuple[int, int]]:
    """The numbers of places at which two runs touch, some more than once."""
    coarse = np.abs(world.wall.nearest(one[::20, None] - other[::20])).min(1)
    for near in (np.flatnonzero(coarse < 30 * SPACING) * 20).tolist():
        gaps = np.abs(
            world.wall.nearest(one[(first := max(near - 40, 0)) : near + 40, None] - other)
        )
        if gaps.min() < TOUCHING:
            i, j = divmod(int(gaps.argmin()), len(other))
            yield first + i, j


def _stop(stops: set[int], place: int) -> int:
    """A stop that is there already, or else a new one."""
    stops.add(stop := next((stop for stop in stops if abs(stop - place) < 6), place))
    return stop


def reachable(world: World, site: Site) -> Reachable:
    runs, nearest = _runs(world, site), world.wall.nearest
    start = complex(world.start.u, world.start.v)
    if not runs:
        return Reachable(np.zeros(0, complex), np.zeros(0, int), 0, 0.0)
    # A stop is a run's number and a place's number in it. Those that touch are one node.
    same = nx.utils.UnionFind()
    stops = [{0, len(places) - 1} for _, places in runs]
    for (a, (_, one)), (b, (_, other)) in itertools.combinations(enumerate(runs), 2):
        for i, j in _meetings(world, one, other):
            same.union((a, _stop(stops[a], i)), (b, _stop(stops[b], j)))
    first = min(range(len(runs)), key=lambda n: np.abs(nearest(runs[n][1] - start)).min())
    stops[first].add(origin := int(np.abs(nearest(runs[first][1] - start)).argmin()))
    for n, (_, places) in enumerate(runs):
        if abs(nearest(places[0] - places[-1])) < TOUCHING:
            same.union((n, 0), (n, len(places) - 1))
    graph = nx.MultiGraph()
    for n in range(len(runs)):
        for i, j in itertools.pairwise(sorted(stops[n])):
            graph.add_edge(same[n, i], same[n, j], length=(j - i) * SPACING, run=n)
    graph = graph.subgraph(nx.node_connected_component(graph, home := same[first, origin]))
    kept = sorted({run for _, _, run in graph.edges(data="run")})
    return Reachable(
        np.concatenate([runs[n][1] for n in kept]),
        np.concatenate([np.full(len(runs[n][1]), runs[n][0]) for n in kept]),
        sum(degree > 2 for _, degree in graph.degree),
        _open_postman(graph, home),
    )


def _open_postman(graph: Any, home: Any) -> float:
    """Every edge once, and again those that pair off the odd nodes, all but the one it ends at."""
    odd = {node for node, degree in graph.degree if degree % 2} ^ {home}
    pairs = nx.Graph()
    for node in odd:
        lengths = nx.single_source_dijkstra_path_length(graph, node, weight="length")
        pairs.add_weighted_edges_from((node, other, lengths[other]) for other in odd - {node})
        pairs.add_edge(node, "the end", weight=0)
    again = sum(pairs.edges[pair]["weight"] for pair in nx.min_weight_matching(pairs))
    return float(graph.size("length") + again)


def within(world: World, places: Floats, track: Floats, reach: float) -> Flags:
    """Which places are within `reach` of a point of the track."""
    near = np.zeros(len(places), bool)
    for piece in np.array_split(track, 1 + len(track) // 200):
        if len(piece):
            middle = piece[len(piece) // 2]
            extent = np.abs(world.wall.nearest(piece - middle)).max() + reach
            close = np.flatnonzero(np.abs(world.wall.nearest(places - middle)) <= extent)
            near[close] |= np.abs(world.wall.nearest(places[close, None] - piece)).min(1) <= reach
    return near


def figures(world: World, site: Site, truth: Floats) -> dict[str, Any]:
    seams, track = reachable(world, site), truth[:, 1] + 1j * truth[:, 2]
    covered, driven = within(world, seams.places, track, DRIVEN), np.abs(np.diff(track)).sum()
    return {
        "junctions": seams.junctions,
        "reachable_m": round(len(covered) * SPACING, 3),
        "covered": round(float(covered.mean()), 4) if len(covered) else None,
        "shortest_route_m": round(seams.route, 3),
        "route_ratio": round(float(driven / seams.route), 3) if seams.route else None,
    }
