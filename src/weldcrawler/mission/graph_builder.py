"""Lays the leg under way into the graph, and tells known junctions from new ones."""

from __future__ import annotations

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.localization.seam_graph import Arm, Edge, Node, SeamGraph
from weldcrawler.mission.junctions import DUE, STALE, Crossing
from weldcrawler.mission.maneuvers import Maneuvers
from weldcrawler.mission.planner import room

MATCH = 0.03  # m between two sightings of one place, plus twice the doubt of the way between
BRANCH_UNSEEN = 0.068  # m of a branch that a view from the junction, or from beside it, leaves out
SIGHTING, SLANTED = 0.004, 0.02  # m by which the camera may misplace a junction; more if askew
BLUNT = 0.01  # m at the end of a bead, where its edges are not parallel and no chord fits
MET = 0.11  # m ahead, at which a node that is no junction counts as reached


class GraphBuilder:
    def __init__(self, driver: Maneuvers, graph: SeamGraph, here: Node) -> None:
        self._driver, self._graph = driver, graph
        self._edge: Edge | None = None  # that is growing
        self.slack = 0.0  # m more that the robot may be off by, until it recognises one
        self.arrive(here)

    def arrive(self, node: Node) -> None:
        self.here, self._edge = node, None
        self._doubts = self._graph.doubts(node)
        self.leave()

    def leave(self) -> None:
        driver = self._driver
        self.origin = driver.near(self.here.place)
        self._since, self._doubt = driver.now, driver.locator.uncertainty

    def along(self, arm: Arm) -> float:
        """How far the robot has come on the known arm that it left by."""
        return polylines.foot(self.origin + arm.way, self._driver.place)[0]

    def tolerance(self, node: Node) -> float:
        grown = max(self._driver.locator.uncertainty - self._doubt, 0)
        return MATCH + self.slack + 2 * (grown + self._doubts.get(node, self._doubt))

    def begin(self, arm: Arm) -> Arm:
        """The new edge ends in a node that moves on with the robot. Gives that node's open arm."""
        self.leave()
        self.here = tip = self._graph.add(self.origin)
        self._edge = self._graph.link(arm, tip.add(-arm.direction), np.array([self.origin] * 2))
        return tip.add(arm.direction)

    def extend(self) -> None:
        driver = self._driver
        place, direction = driver.path.settled(driver.place)
        assert self._edge
        if ((place - self.here.place) / direction).real > 0:
            self._edge.points = polylines.grown(self._edge.points, place)
            self._move_tip(place, direction)

    def retract(self) -> None:
        """To where the robot is."""
        if edge := self._edge:
            along, place, direction = polylines.foot(edge.points, self._driver.place)
            first = edge.arms[0]
            if not along and sum(bool(arm.edge) for arm in first.node.arms) == 1:
                # It never got as far as the map's first node, which lies ahead of the start.
                first.node.place = place = self._driver.place
                edge.points, direction = np.array([place]), first.direction
            self._cut(place, direction if edge.length else first.direction)
        self.arrive(self.here)

    def end_at_fence(self) -> None:
        driver, arm = self._driver, self.here.arms[1]
        place, direction = driver.path.at(driver.path.locate(driver.place)[0])
        beyond = ((self.here.place - place) / direction).real
        self._cut(place + direction * min(room(driver.site, place, direction), beyond), direction)
        arm.stop = "fence"
        self.arrive(self.here)

    def facing(self, arm: Arm, reach: float, stopped: bool) -> Arm | None:
        """The nearest loose arm that points back at this one, from up to `reach` ahead."""
        found = []
        for other in self._graph.loose_arms():
            if polylines.agree(other.direction, -arm.direction) and (other.stop or not stopped):
                way = self._driver.site.nearest(other.node.place - arm.node.place) / arm.direction
                width = self.tolerance(other.node) + 0.1 * max(way.real, 0)
                if (
                    other.node is not arm.node
                    and -width < way.real < reach
                    and abs(way.imag) < width
                ):
                    found.append((way.real, other))
        return min(found, key=lambda pair: pair[0])[1] if found else None

    def meet(self, crossing: Crossing | None) -> bool:
        """Whether the growing edge has come to a node, new or known."""
        driver = self._driver
        if crossing and driver.site.margin(crossing.place) > -MATCH / 3:
            return self._meet_junction(crossing)
        assert self._edge
        other = self.facing(self.here.arms[1], 0, stopped=False)
        if not other or (other.node is self._edge.arms[0].node and self._edge.length < 0.5):
            return False
        ahead = driver.ahead(other.node.place)
        if ahead.real > (STALE - self.tolerance(other.node) / 2 if other.node.junction else DUE):
            return False
        self._join_abreast(other)
        return True

    def meet_unseen(self) -> bool:
        """The bead has ended. If that is at a known node, the camera only missed the junction."""
        other = self.facing(self.here.arms[1], 2 * MATCH, stopped=False)
        if other and self._edge and other.node is not self._edge.arms[0].node:
            self._join_abreast(other)
            return True
        direction = self.here.arms[1].direction
        self._cut(self.here.place + BLUNT * direction, direction)
        self.arrive(self.here)
        return False

    def recognise(self, arm: Arm, crossing: Crossing | None, left: float) -> bool:
        """Whether a known edge, with `left` metres to go, has come to a node."""
        driver, node = self._driver, arm.far.node
        reach = MATCH + self.slack + 2 * max(driver.locator.uncertainty - self._doubt, 0)
        if crossing and driver.site.margin(crossing.place) > -MATCH / 3:
            shift = driver.site.nearest(node.place - crossing.place)
            if node.junction and abs(shift) < reach and _alike(node, crossing):
                # After a short way, the robot knows its place better than a junction can show it.
                slant = max(abs((way / crossing.direction).real) for way in crossing.branches)
                ours, seen = (reach - MATCH) / 4, SIGHTING + SLANTED * slant
                self._anchor(node, shift * ours**2 / (ours**2 + seen**2))
                self.slack = 0.0
            elif self.slack or left < DUE + MATCH or left > polylines.distances(arm.way)[-1]:
                return False
            else:  # it was missed the first time
                along = polylines.foot(self.origin + arm.way, crossing.place)[0]
                if along < MATCH:
                    return False
                node = self._graph.split(arm, along)
            _branch(node, crossing)
        elif not node.junction and left < MET:
            across = 1j * arm.far.direction
            shift = -driver.ahead(node.place).imag * across
            driver.anchor(shift, self._since, driver.locator.uncertainty)
        elif (left > 0 and driver.ahead(node.place).real > STALE - reach / 2) or left > DUE:
            return False
        self.arrive(node)
        return True

    def _meet_junction(self, crossing: Crossing) -> bool:
        graph, edge, site = self._graph, self._edge, self._driver.site
        assert edge
        first, back = edge.arms[0], -crossing.direction

        def miss(node: Node) -> complex:
            return complex(site.nearest(node.place - crossing.place))

        alike = [n for n in graph.nodes if n.junction and _alike(n, crossing)]
        near = [n for n in alike if abs(miss(n)) < self.tolerance(n)]
        if edge.length < 0.2 and ((crossing.place - self.origin) / crossing.direction).real < MATCH:
            if any(abs(miss(node)) < 2 * MATCH for node in near):  # seen again, while lining up
                return False
            self._discard()
            _branch(first.node, crossing)
            self.arrive(first.node)
            return True
        self._cut(crossing.place, crossing.direction)
        for node in sorted(near, key=lambda node: abs(miss(node))):
            if not (arm := node.arm(back) or node.add(back)).edge:
                self._join(arm, miss(node))
                break
            if (
                abs(miss(node)) < 2 * MATCH and node is not first.node
            ):  # this seam is mapped already
                self._discard()
                self.here, first.stop = node, "end"
                break
        else:
            reach = self.tolerance(first.node)
            if seam := graph.seam_near(crossing.place, crossing.branches[0], reach, edge):
                self._join(graph.split(*seam[:2]).add(back), seam[2])  # it was missed from there
            elif not crossing.through:
                self.here.arms.pop()
        _branch(self.here, crossing)
        self.arrive(self.here)
        return True

    def _discard(self) -> None:
        """Take the growing edge and its tip out of the graph."""
        assert self._edge
        self._graph.unlink(self._edge)
        self._graph.nodes.remove(self.here)

    def _join_abreast(self, arm: Arm) -> None:
        """Only the distance across the seam can be corrected."""
        driver = self._driver
        index, left = driver.path.locate(driver.near(arm.node.place))
        place, direction = driver.path.at(index)
        self._cut(place, direction)
        self._join(arm, 1j * direction * left)
        self.arrive(arm.node)

    def _join(self, arm: Arm, shift: complex) -> None:
        """End the growing edge at a known node, and spread the error along it."""
        graph, edge = self._graph, self._edge
        assert edge
        points = edge.points + shift * polylines.distances(edge.points) / (edge.length or 1)
        self._discard()
        graph.link(edge.arms[0], arm, polylines.simplified(points)).doubt = edge.doubt
        self.here = arm.node
        self._anchor(arm.node, shift)

    def _anchor(self, node: Node, shift: complex) -> None:
        graph = self._graph
        doubt = graph.doubt + graph.doubts(graph.nodes[0]).get(node, self._doubt)
        self._driver.anchor(shift, self._since, doubt + SIGHTING / 2)

    def _cut(self, place: complex, direction: complex) -> None:
        assert self._edge
        points = self._edge.points
        while len(points) > 1 and ((place - points[-1]) / direction).real < 0.005:
            points = points[:-1]
        self._edge.points = polylines.simplified(np.r_[points, place])
        self._move_tip(place, direction)

    def _move_tip(self, place: complex, direction: complex) -> None:
        assert self._edge
        back, ahead = self.here.arms
        self.here.place, back.direction, ahead.direction = place, -direction, direction
        self._edge.doubt = max(self._driver.locator.uncertainty - self._doubt, 0)


def _alike(node: Node, crossing: Crossing) -> bool:
    return any(node.arm(direction) for direction in crossing.branches)


def _branch(node: Node, crossing: Crossing) -> None:
    node.junction = True
    for direction in crossing.branches + [crossing.direction] * crossing.through:
        if not (arm := node.arm(direction)):
            node.add(direction, BRANCH_UNSEEN)
        elif not arm.edge:
            arm.unseen = BRANCH_UNSEEN
