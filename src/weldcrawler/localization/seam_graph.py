"""The seams as a graph that grows while the robot drives."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import networkx as nx
import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.arrays import Floats
from weldcrawler.core.seam_map import pairs, places
from weldcrawler.settings.parameters.stages import Site

VERSION = 1
# Why an arm is not to be driven. "weak" is still to be gone around, and "impassable" cannot be.
Stop = Literal["", "end", "fence", "lost", "weak", "impassable"]
# "blocked" was driven once and cannot be again; "weak" never was; a "detour" is no seam.
Kind = Literal["seam", "blocked", "break", "weak", "detour"]


@dataclass(eq=False)
class Node:
    place: complex
    junction: bool = False  # so the camera can recognise it
    arms: list[Arm] = field(default_factory=list)

    def add(self, direction: complex, unseen: float = 0.0) -> Arm:
        self.arms.append(arm := Arm(self, direction, unseen))
        return arm

    def arm(self, direction: complex) -> Arm | None:
        return next((a for a in self.seams() if polylines.agree(a.direction, direction)), None)

    def seams(self) -> list[Arm]:
        return [arm for arm in self.arms if not (arm.edge and arm.edge.kind == "detour")]


@dataclass(eq=False)
class Arm:
    """A way out of a node."""

    node: Node
    direction: complex
    unseen: float = 0.0  # m to start behind the node, for the camera to miss nothing
    stop: Stop = ""
    edge: Edge | None = None

    @property
    def far(self) -> Arm:
        assert self.edge
        return self.edge.arms[self.edge.arms[0] is self]

    @property
    def way(self) -> Floats:
        """The edge's points from this end, as offsets from the node."""
        assert self.edge
        points = self.edge.points[:: 1 if self.edge.arms[0] is self else -1]
        return points - points[0]


@dataclass(eq=False)
class Edge:
    arms: tuple[Arm, Arm]
    points: Floats
    kind: Kind = "seam"
    doubt: float = 0.0  # m of uncertainty that driving it added

    @property
    def length(self) -> float:
        return sum(abs(b - a) for a, b in itertools.pairwise(self.points.tolist()))


class SeamGraph:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.nodes: list[Node] = []  # the first is at the start
        self.edges: list[Edge] = []
        self.doubt = 0.0  # m by which the first node may be off

    def add(self, place: complex) -> Node:
        self.nodes.append(node := Node(place))
        return node

    def link(self, one: Arm, other: Arm, points: Floats, kind: Kind = "seam") -> Edge:
        self.edges.append(edge := Edge((one, other), points, kind))
        one.edge = other.edge = edge
        one.stop = other.stop = ""
        return edge

    def unlink(self, edge: Edge) -> None:
        self.edges.remove(edge)
        for arm in edge.arms:
            arm.edge = None

    def split(self, arm: Arm, along: float) -> Node:
        """A new node that far along the arm's edge. Its first arm leads back."""
        edge, far, way = arm.edge, arm.far, arm.node.place + arm.way
        assert edge
        before, after = polylines.cut(way, along)
        node, direction = self.add(complex(after[0])), polylines.foot(way, after[0])[2]
        self.unlink(edge)
        for part in (
            self.link(arm, node.add(-direction), before, edge.kind),
            self.link(node.add(direction), far, after, edge.kind),
        ):
            part.doubt = edge.doubt * part.length / (edge.length or 1)
        return node

    def reopen(self) -> None:
        """Give what was lost or blocked another try."""
        for arm in self.loose_arms():
            arm.stop = "" if arm.stop == "lost" else arm.stop
        for edge in self.edges:
            edge.kind = "seam" if edge.kind == "blocked" else edge.kind

    def loose_arms(self) -> Iterator[Arm]:
        return (arm for node in self.nodes for arm in node.arms if not arm.edge)

    def seam_near(
        self, place: complex, direction: complex | None, reach: float, but: Edge | None = None
    ) -> tuple[Arm, float, complex] | None:
        """The nearest known seam that runs along `direction`: an arm, how far along, the miss."""
        found = []
        for edge in self.edges:
            if edge.kind == "seam" and edge is not but:
                middle = polylines.at(edge.points, edge.length / 2)
                near = middle + self._site.nearest(place - middle)
                along, foot, tangent = polylines.foot(edge.points, near)
                if abs(foot - near) < reach and abs((tangent / (direction or tangent)).real) > 0.85:
                    found.append((edge.arms[0], along, foot - near))
        return min(found, key=lambda seam: abs(seam[2]), default=None)

    def network(self) -> Any:
        """What can be driven, as a networkx graph. Each link has the arm at either end."""
        network = nx.Graph()
        network.add_nodes_from(self.nodes)
        for edge in sorted(self.edges, key=lambda edge: -edge.length):
            if edge.kind not in ("weak", "blocked"):
                arms = {arm.node: arm for arm in edge.arms}
                ends = (arm.node for arm in edge.arms)
                network.add_edge(*ends, length=edge.length, doubt=edge.doubt, arms=arms)
        return network

    def doubts(self, node: Node) -> dict[Node, float]:
        """By how much each node's place may be off, as seen from this one."""
        return dict(nx.single_source_dijkstra_path_length(self.network(), node, weight="doubt"))

    def content(self) -> dict[str, Any]:
        arms = {arm: n for n, arm in enumerate(arm for node in self.nodes for arm in node.arms)}
        nodes = [
            [
                pairs(node.place),
                node.junction,
                [[pairs(arm.direction), arm.unseen, arm.stop] for arm in node.arms],
            ]
            for node in self.nodes
        ]
        edges = [[*(arms[a] for a in e.arms), pairs(e.points), e.kind, e.doubt] for e in self.edges]
        return {"version": VERSION, "doubt": self.doubt, "nodes": nodes, "edges": edges}

    @classmethod
    def of(cls, site: Site, content: dict[str, Any]) -> SeamGraph:
        """Raises ValueError for content that `content` did not make."""
        graph, arms = cls(site), []
        try:
            if content["version"] > VERSION:
                raise ValueError("its map is newer than this crawler; upgrade it")
            graph.doubt = float(content["doubt"])
            for place, junction, ways in content["nodes"]:
                (node := graph.add(complex(*place))).junction = junction
                for direction, unseen, stop in ways:
                    arms.append(node.add(polylines.unit(complex(*direction)), unseen))
                    arms[-1].stop = stop
            for one, other, points, kind, doubt in content["edges"]:
                graph.link(arms[one], arms[other], np.array(places(points)), kind).doubt = doubt
        except (KeyError, IndexError, TypeError):
            raise ValueError("it holds no survey's map") from None
        return graph
