"""A seam map to crawler/msg/SeamMap and back."""

from __future__ import annotations

import array
from collections.abc import Callable
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Polyline
from weldcrawler.core.seam_map import Junction, LoopClosure, SeamMap, Skipped, Weld, pairs, places
from weldcrawler.messages.fields import Blank, finite


def write_seam_map(seams: SeamMap, out: Any, blank: Blank) -> None:
    """Fills in all but the header."""

    def append(items: list[Any], kind: str) -> Any:
        items.append(blank(kind))
        return items[-1]

    out.run = seams.run
    for weld in seams.welds:
        item = append(out.welds, "crawler/msg/Weld")
        _write_line(weld.points, item)
        item.closed = bool(weld.closed)
    for junction in seams.junctions:
        item = append(out.junctions, "crawler/msg/Junction")
        item.u = float(junction.place.real)
        item.v = float(junction.place.imag)
        item.kind = junction.kind
    for skipped in seams.skipped:
        item = append(out.skipped, "crawler/msg/SkippedSeam")
        _write_line(skipped.points, item)
        item.reason = skipped.reason
        item.is_break = bool(skipped.is_break)
    for closure in seams.closures:
        item = append(out.closures, "crawler/msg/LoopClosure")
        item.since = float(closure.since)
        item.stamp = float(closure.stamp)
        item.shift = np.array([closure.shift.real, closure.shift.imag], float)
    for start in seams.starts:
        item = append(out.starts, "geometry_msgs/msg/Point")
        item.x = float(start.real)
        item.y = float(start.imag)
    if seams.graph:
        _write_graph(seams.graph, out.graph, append)


def read_seam_map(message: Any, stamp: float) -> SeamMap:
    """Raises ValueError for a message that makes no sense."""
    return SeamMap(
        stamp,
        message.run,
        [Weld(_read_line(each), each.closed) for each in message.welds],
        [Junction(_read_place(each.u, each.v), each.kind) for each in message.junctions],
        [Skipped(_read_line(each), each.reason, each.is_break) for each in message.skipped],
        [
            LoopClosure(each.since, each.stamp, _read_place(*each.shift))
            for each in message.closures
        ],
        _read_graph(message.graph) if message.graph.version else {},
        [_read_place(each.x, each.y) for each in message.starts],
    )


def _write_line(points: Polyline, out: Any) -> None:
    out.u = array.array("d", points.real.astype(float).tobytes())
    out.v = array.array("d", points.imag.astype(float).tobytes())


def _read_line(message: Any) -> Polyline:
    if len(message.u) != len(message.v):
        raise ValueError("a line has not the same number of u and v")
    return finite(message.u, "u") + 1j * finite(message.v, "v")


def _read_place(u: float, v: float) -> complex:
    return complex(*finite((u, v), "a place"))


def _write_graph(graph: dict[str, Any], out: Any, append: Callable[[list[Any], str], Any]) -> None:
    """`graph` is as `SeamGraph.content` gives it, and as records store it."""
    out.version = graph["version"]
    out.uncertainty = float(graph["doubt"])
    for place, is_junction, arms in graph["nodes"]:
        node = append(out.nodes, "crawler/msg/GraphNode")
        node.u, node.v = map(float, place)
        node.junction = bool(is_junction)
        for direction, unseen, stop in arms:
            arm = append(node.arms, "crawler/msg/GraphArm")
            arm.direction = np.array(direction, float)
            arm.unseen = float(unseen)
            arm.stop = stop
    for one, other, points, kind, uncertainty in graph["edges"]:
        edge = append(out.edges, "crawler/msg/GraphEdge")
        edge.arms = np.array([one, other], np.uint32)
        _write_line(places(points), edge)
        edge.kind = kind
        edge.uncertainty = float(uncertainty)


def _read_graph(graph: Any) -> dict[str, Any]:
    def arms(node: Any) -> list[Any]:
        return [[arm.direction.tolist(), arm.unseen, arm.stop] for arm in node.arms]

    nodes = [[[node.u, node.v], node.junction, arms(node)] for node in graph.nodes]
    edges = [
        [*edge.arms.tolist(), pairs(_read_line(edge)), edge.kind, edge.uncertainty]
        for edge in graph.edges
    ]
    return {"version": graph.version, "doubt": graph.uncertainty, "nodes": nodes, "edges": edges}
