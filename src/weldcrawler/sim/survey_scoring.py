"""Scores a survey against ground truth: how much of the seams it drove, and how directly."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Mask, Points, Polyline
from weldcrawler.settings.parameters.stages import Site
from weldcrawler.sim.scoring import MAX_BRIDGED_GAP
from weldcrawler.sim.wall import Wall
from weldcrawler.sim.world import World

SAMPLE_SPACING = 0.005  # m between the points that stand for a seam
JUNCTION_TOLERANCE = 0.012  # m between seams that meet
COVERAGE_RADIUS = 0.03  # m from the robot's midpoint, within which seam counts as covered


class Reachable(NamedTuple):
    """The seams inside the work area that are connected to the one at the start."""

    places: Points
    seams: IntArray  # the index of each place's seam
    junctions: int
    route: float  # m, of the shortest that covers them all, from the start to anywhere


class _Piece(NamedTuple):
    """An unbroken piece of a seam inside the work area."""

    seam_index: int
    samples: Polyline


def _pieces(world: World, site: Site) -> list[_Piece]:
    wall = world.wall
    middle = (site.u_min + site.u_max) / 2
    pieces = []
    for index, seam in enumerate(world.seams):
        length = seam.length(wall)
        along = np.linspace(0, length, round(length / SAMPLE_SPACING) + 1)
        places = middle + wall.shortest_offset(seam.at(wall, along) - middle)
        kept = site.distance_inside(places) >= 0
        for low, high in seam.gaps:
            if high - low > MAX_BRIDGED_GAP:
                kept &= (along < low) | (along > high)
        cuts = np.flatnonzero(np.diff(kept)) + 1
        for samples, is_kept in zip(np.split(places, cuts), np.split(kept, cuts), strict=True):
            if is_kept[0] and len(samples) > 4:
                pieces.append(_Piece(index, samples))
    return pieces


def _contacts(wall: Wall, one: Polyline, other: Polyline) -> Iterator[tuple[int, int]]:
    """Yields the indices of the samples at which two pieces touch, some more than once."""
    stride = 20  # of a first, coarse search
    coarse = np.abs(wall.shortest_offset(one[::stride, None] - other[::stride])).min(1)
    for near in (np.flatnonzero(coarse < 30 * SAMPLE_SPACING) * stride).tolist():
        first = max(near - 2 * stride, 0)
        distances = np.abs(wall.shortest_offset(one[first : near + 2 * stride, None] - other))
        if distances.min() < JUNCTION_TOLERANCE:
            i, j = divmod(int(distances.argmin()), len(other))
            yield first + i, j


def _add_vertex(vertices: set[int], sample: int) -> int:
    """Returns the vertex that is already near a sample, or else makes that sample a vertex."""
    vertex = next((vertex for vertex in vertices if abs(vertex - sample) < 6), sample)
    vertices.add(vertex)
    return vertex


def _seam_graph(wall: Wall, pieces: list[_Piece], start: complex) -> tuple[nx.MultiGraph, Hashable]:
    """Returns the graph of the pieces, split where they meet, and its node at the start."""
    # A vertex is a piece's index and a sample's index in it. Vertices that touch are one node.
    nodes = nx.utils.UnionFind()
    vertices = [{0, len(piece.samples) - 1} for piece in pieces]
    for a, b in itertools.combinations(range(len(pieces)), 2):
        for i, j in _contacts(wall, pieces[a].samples, pieces[b].samples):
            nodes.union((a, _add_vertex(vertices[a], i)), (b, _add_vertex(vertices[b], j)))
    to_start = [np.abs(wall.shortest_offset(piece.samples - start)) for piece in pieces]
    start_piece = min(range(len(pieces)), key=lambda n: to_start[n].min())
    start_sample = int(to_start[start_piece].argmin())
    vertices[start_piece].add(start_sample)
    for n, (_, samples) in enumerate(pieces):
        if abs(wall.shortest_offset(samples[0] - samples[-1])) < JUNCTION_TOLERANCE:  # a loop
            nodes.union((n, 0), (n, len(samples) - 1))
    graph = nx.MultiGraph()
    for n in range(len(pieces)):
        for i, j in itertools.pairwise(sorted(vertices[n])):
            graph.add_edge(nodes[n, i], nodes[n, j], length=(j - i) * SAMPLE_SPACING, piece=n)
    return graph, nodes[start_piece, start_sample]


def _shortest_route(graph: nx.MultiGraph, start: Hashable) -> float:
    """Returns the length of the shortest route over every edge: the open Chinese postman problem.

    It drives each edge once, and again those that pair off the odd nodes, but for where it ends.
    """
    odd = {node for node, degree in graph.degree if degree % 2} ^ {start}
    pairs = nx.Graph()
    for node in odd:
        lengths = nx.single_source_dijkstra_path_length(graph, node, weight="length")
        pairs.add_weighted_edges_from((node, other, lengths[other]) for other in odd - {node})
        pairs.add_edge(node, "the end", weight=0)
    repeated = sum(pairs.edges[pair]["weight"] for pair in nx.min_weight_matching(pairs))
    return float(graph.size("length") + repeated)


def reachable(world: World, site: Site) -> Reachable:
    """Returns the seams that a survey from the world's start could cover."""
    pieces = _pieces(world, site)
    if not pieces:
        return Reachable(np.zeros(0, complex), np.zeros(0, int), 0, 0.0)
    graph, start = _seam_graph(world.wall, pieces, world.start.pose.place)
    graph = graph.subgraph(nx.node_connected_component(graph, start))
    connected = [pieces[n] for n in sorted({n for _, _, n in graph.edges(data="piece")})]
    return Reachable(
        np.concatenate([piece.samples for piece in connected]),
        np.concatenate([np.full(len(piece.samples), piece.seam_index) for piece in connected]),
        sum(degree > 2 for _, degree in graph.degree),
        _shortest_route(graph, start),
    )


def _near_track(wall: Wall, places: Points, track: Polyline, radius: float) -> Mask:
    """Returns which places are within `radius` of a point of the track."""
    near = np.zeros(len(places), bool)
    for chunk in np.array_split(track, 1 + len(track) // 200):
        if len(chunk):
            middle = chunk[len(chunk) // 2]
            extent = np.abs(wall.shortest_offset(chunk - middle)).max() + radius
            candidates = np.flatnonzero(np.abs(wall.shortest_offset(places - middle)) <= extent)
            distances = np.abs(wall.shortest_offset(places[candidates, None] - chunk)).min(1)
            near[candidates] |= distances <= radius
    return near


def figures(world: World, site: Site, truth_rows: FloatArray) -> dict[str, Any]:
    """Returns result.json's `survey` figures, from the rows of truth.csv."""
    seams = reachable(world, site)
    track = truth_rows[:, 1] + 1j * truth_rows[:, 2]  # u + iv
    covered = _near_track(world.wall, seams.places, track, COVERAGE_RADIUS)
    driven = np.abs(np.diff(track)).sum()
    return {
        "junctions": seams.junctions,
        "reachable_m": round(len(covered) * SAMPLE_SPACING, 3),
        "covered": round(float(covered.mean()), 4) if len(covered) else None,
        "shortest_route_m": round(seams.route, 3),
        "route_ratio": round(float(driven / seams.route), 3) if seams.route else None,
    }
