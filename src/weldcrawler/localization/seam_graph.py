"""The survey's map: a graph of the seams, which grows while the robot drives.

A node is a junction, or any other place at which the robot began or stopped. Each way out of a node
is a branch, and an edge joins two branches with a polyline. A branch with no edge is open: the open
branches that have no stop cause are the frontier that is still to be explored.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple

import networkx as nx

from weldcrawler.core import polylines
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.seam_map import pairs, places
from weldcrawler.settings.parameters.stages import Site

FORMAT_VERSION = 1


class StopCause(StrEnum):
    """Why an open branch is not explored. `NONE` is false. Run records hold the values."""

    NONE = ""
    END = auto()  # of the bead
    FENCE = auto()
    LOST = auto()  # the seam went out of sight
    WEAK = auto()  # steel, which is still to be driven around
    IMPASSABLE = auto()  # weak steel with no way around


class EdgeKind(StrEnum):
    """What lies along an edge. Run records hold the values."""

    SEAM = auto()
    BLOCKED = auto()  # seam that was driven once, and could not be driven again
    BREAK = auto()  # a gap in the bead
    WEAK = auto()  # seam that is thought to cross weak steel, and was never driven
    DETOUR = auto()  # a way around weak steel, which is no seam


@dataclass(eq=False)
class Node:
    """A place on the map at which branches meet."""

    place: complex
    is_junction: bool = False  # and so a landmark that the camera can recognise
    branches: list[Branch] = field(default_factory=list)

    def add_branch(self, direction: complex, run_up: float = 0.0) -> Branch:
        branch = Branch(self, direction, run_up)
        self.branches.append(branch)
        return branch

    def seam_branches(self) -> list[Branch]:
        """All branches but the detours."""
        return [b for b in self.branches if not (b.edge and b.edge.kind is EdgeKind.DETOUR)]

    def branch_towards(self, direction: complex) -> Branch | None:
        """The seam that leaves in about this direction, if there is one."""
        matching = (b for b in self.seam_branches() if polylines.aligned(b.direction, direction))
        return next(matching, None)


@dataclass(eq=False)
class Branch:
    """A way out of a node: one end of an edge, or an open end if it has none."""

    node: Node
    direction: complex
    run_up: float = 0.0  # m behind the node from which to start, for the camera to miss nothing
    stop_cause: StopCause = StopCause.NONE
    edge: Edge | None = None

    @property
    def is_frontier(self) -> bool:
        """Whether it is still to be explored."""
        return not (self.edge or self.stop_cause)

    @property
    def far_end(self) -> Branch:
        """The branch at the other end of the edge."""
        assert self.edge
        return self.edge.end if self.edge.start is self else self.edge.start

    @property
    def offsets(self) -> Polyline:
        """The edge's points from this end, as offsets from the node."""
        assert self.edge
        points = self.edge.points if self.edge.start is self else self.edge.points[::-1]
        return points - points[0]


@dataclass(eq=False)
class Edge:
    """The line between two nodes. Its points run from `start` to `end`."""

    start: Branch
    end: Branch
    points: Polyline
    kind: EdgeKind = EdgeKind.SEAM
    uncertainty: float = 0.0  # m that driving it added to the robot's

    @property
    def length(self) -> float:
        return sum(abs(b - a) for a, b in itertools.pairwise(self.points.tolist()))


class SeamMatch(NamedTuple):
    """The point of a mapped seam that is nearest to some place."""

    branch: Branch  # at the start of the seam's edge
    along: float  # m from there
    offset: complex  # from the place to the point


class SeamGraph:
    """The nodes and edges of one survey."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.root_uncertainty = 0.0  # m by which the root may be off

    @property
    def root(self) -> Node:
        """The first node, which is where the survey found its first seam."""
        return self.nodes[0]

    def add_node(self, place: complex) -> Node:
        node = Node(place)
        self.nodes.append(node)
        return node

    def add_edge(
        self,
        start: Branch,
        end: Branch,
        points: Polyline,
        kind: EdgeKind = EdgeKind.SEAM,
        uncertainty: float = 0.0,
    ) -> Edge:
        """Joins two open branches, and clears their stop causes."""
        edge = Edge(start, end, points, kind, uncertainty)
        self.edges.append(edge)
        for branch in (start, end):
            branch.edge = edge
            branch.stop_cause = StopCause.NONE
        return edge

    def remove_edge(self, edge: Edge) -> None:
        """Takes an edge out, which leaves its branches open."""
        self.edges.remove(edge)
        edge.start.edge = None
        edge.end.edge = None

    def split_edge(self, branch: Branch, along: float) -> Node:
        """Inserts a node that far along a branch's edge.

        The node's first branch leads back, and its second leads on.
        """
        edge = branch.edge
        assert edge
        far_end = branch.far_end
        points = branch.node.place + branch.offsets
        before, after = polylines.split(points, along)
        direction = polylines.project(points, after[0]).direction
        node = self.add_node(complex(after[0]))
        self.remove_edge(edge)
        for part in (
            self.add_edge(branch, node.add_branch(-direction), before, edge.kind),
            self.add_edge(node.add_branch(direction), far_end, after, edge.kind),
        ):
            part.uncertainty = edge.uncertainty * part.length / (edge.length or 1)
        return node

    def reopen(self) -> None:
        """Lets the seams that were lost or blocked be tried again."""
        for branch in self.open_branches():
            if branch.stop_cause is StopCause.LOST:
                branch.stop_cause = StopCause.NONE
        for edge in self.edges:
            if edge.kind is EdgeKind.BLOCKED:
                edge.kind = EdgeKind.SEAM

    def open_branches(self) -> Iterator[Branch]:
        """The branches that have no edge."""
        return (branch for node in self.nodes for branch in node.branches if not branch.edge)

    def nearest_seam(
        self, place: complex, direction: complex | None, radius: float, ignore: Edge | None = None
    ) -> SeamMatch | None:
        """The nearest mapped seam within `radius`. Given a direction, it must run along that."""
        matches = []
        for edge in self.edges:
            if edge.kind is not EdgeKind.SEAM or edge is ignore:
                continue
            middle = polylines.point_at(edge.points, edge.length / 2)
            unwrapped = middle + self._site.wrap_offset(place - middle)
            nearest = polylines.project(edge.points, unwrapped)
            offset = nearest.place - unwrapped
            parallel = not direction or abs((nearest.direction / direction).real) > 0.85
            if abs(offset) < radius and parallel:
                matches.append(SeamMatch(edge.start, nearest.along, offset))
        return min(matches, key=lambda match: abs(match.offset), default=None)

    def drivable_network(self) -> nx.Graph:
        """The edges that can be driven, for route planning.

        Each has a `length`, an `uncertainty`, and `branches` by the node that they leave.
        """
        network = nx.Graph()
        network.add_nodes_from(self.nodes)
        # Of several edges between the same two nodes, networkx keeps the last: the shortest.
        for edge in sorted(self.edges, key=lambda edge: -edge.length):
            if edge.kind not in (EdgeKind.WEAK, EdgeKind.BLOCKED):
                network.add_edge(
                    edge.start.node,
                    edge.end.node,
                    length=edge.length,
                    uncertainty=edge.uncertainty,
                    branches={edge.start.node: edge.start, edge.end.node: edge.end},
                )
        return network

    def uncertainties_from(self, node: Node) -> dict[Node, float]:
        """By how much each reachable node's place may be off, relative to this one's."""
        network = self.drivable_network()
        return dict(nx.single_source_dijkstra_path_length(network, node, weight="uncertainty"))

    def content(self) -> dict[str, Any]:
        """The graph as JSON, as run records hold it. Its key "doubt" is `root_uncertainty`.

        A node is [place, is_junction, branches], and a branch is [direction, run_up, stop_cause].
        An edge is [start, end, points, kind, uncertainty], with the branches numbered in order.
        """
        branches = (branch for node in self.nodes for branch in node.branches)
        number = {branch: index for index, branch in enumerate(branches)}
        nodes = [
            [
                pairs(node.place),
                node.is_junction,
                [[pairs(b.direction), b.run_up, b.stop_cause.value] for b in node.branches],
            ]
            for node in self.nodes
        ]
        edges = [
            [number[e.start], number[e.end], pairs(e.points), e.kind.value, e.uncertainty]
            for e in self.edges
        ]
        return {
            "version": FORMAT_VERSION,
            "doubt": self.root_uncertainty,
            "nodes": nodes,
            "edges": edges,
        }

    @classmethod
    def from_content(cls, site: Site, content: dict[str, Any]) -> SeamGraph:
        """Reads what `content` made. Raises ValueError for anything else."""
        try:
            if content["version"] <= FORMAT_VERSION:
                return cls._read(site, content)
        except (KeyError, IndexError, TypeError, ValueError):
            raise ValueError("it holds no survey's map") from None
        raise ValueError("its map is newer than this crawler; upgrade it")

    @classmethod
    def _read(cls, site: Site, content: dict[str, Any]) -> SeamGraph:
        graph = cls(site)
        graph.root_uncertainty = float(content["doubt"])
        branches = []
        for place, is_junction, stored_branches in content["nodes"]:
            node = graph.add_node(complex(*place))
            node.is_junction = is_junction
            for direction, run_up, stop_cause in stored_branches:
                branch = node.add_branch(polylines.unit(complex(*direction)), run_up)
                branch.stop_cause = StopCause(stop_cause)
                branches.append(branch)
        for start, end, points, kind, uncertainty in content["edges"]:
            graph.add_edge(
                branches[start], branches[end], places(points), EdgeKind(kind), uncertainty
            )
        return graph
