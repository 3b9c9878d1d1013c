"""Drives one arm of the graph at a time, and writes what it finds into the graph."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.endings import EndCause
from weldcrawler.core.states import Phase
from weldcrawler.localization.seam_graph import Arm, Kind, Node, SeamGraph
from weldcrawler.mission import search
from weldcrawler.mission.graph_builder import GraphBuilder
from weldcrawler.mission.junctions import DUE
from weldcrawler.mission.maneuvers import Maneuvers, Moves, WeakGripError
from weldcrawler.mission.planner import room

ASIDE = 0.06  # m from a junction for a turn: right on it, all four wheels would meet beads at once
SHORT = 0.22  # m of seam that is too little to take up with the camera
LOST_REACH, END_REACH = 0.5, search.PROBE  # m driven past a lost seam, and past a bead's end
BLIND_STEP, BLIND_STEPS = 0.12, 4  # along a known seam that does not show
WEAK_REACH = 2.5  # m across weak steel, between two ends of one seam


class GiveUpError(Exception):
    def __init__(self, cause: EndCause) -> None:
        self.cause = cause


class Explorer:
    def __init__(
        self,
        driver: Maneuvers,
        graph: SeamGraph,
        here: Node,
        slow: float,
        recalled: Callable[[], bool],
    ) -> None:
        """`slow` is the speed off the seams. A leg ends early when `recalled` says so."""
        self._driver, self._graph, self._slow, self._recalled = driver, graph, slow, recalled
        self.mapper = GraphBuilder(driver, graph, here)
        self.phase = Phase.FOLLOWING
        self.doubtful = False  # whether the camera still works

    def take(self, arm: Arm) -> Moves[None]:
        if not arm.edge:
            yield from self._go_around(arm) if arm.stop else self._explore(arm)
        elif arm.edge.kind == "seam":
            yield from self._retrace(arm)
        else:
            yield from self._cross(arm)

    def _straight_on(self, arm: Arm) -> bool:
        driver = self._driver
        if not driver.leg or driver.leg.ending:
            return False
        tangent = driver.path.at(driver.path.locate(driver.near(arm.node.place))[0])[1]
        return polylines.agree(tangent, arm.direction, 0.92)

    def _line_up(self, node: Node, place: complex, facing: complex) -> Moves[bool]:
        """Come up to the node, then turn at `place`, an offset from it."""
        driver = self._driver
        yield from driver.stop_at(at := driver.near(node.place))
        self.phase = Phase.TURNING
        yield from driver.go(at + place, facing)
        return (yield from driver.seek())

    def _explore(self, arm: Arm) -> Moves[None]:
        driver, mapper = self._driver, self.mapper
        if room(driver.site, driver.near(arm.node.place), arm.direction) < 0.02:
            arm.stop = "fence"
            return
        try:
            if not self._straight_on(arm):
                found = yield from self._line_up(
                    arm.node, -arm.unseen * arm.direction, arm.direction
                )
                yield from driver.await_inspector()
                if not found or abs(driver.ahead(arm.node.place).imag) > 0.03:
                    driver.leg, arm.stop = None, "lost"
                    yield from self._check_camera(arm.node)
                    return
            self.phase, self.doubtful, arm = Phase.FOLLOWING, False, mapper.begin(arm)
            leg = driver.leg
            assert leg
            while not (leg.ending or self._recalled()):
                twist, crossing = driver.advance(paced=True)
                mapper.extend()
                met = mapper.meet(crossing)
                yield twist
                if met:
                    return
            if leg.end_cause is EndCause.FENCE:
                mapper.end_at_fence()
            elif leg.ending and not mapper.meet_unseen():
                arm.stop = "end" if leg.end_cause is EndCause.BEAD_END else "lost"
                yield from self._look_beyond(arm)
        except WeakGripError:
            mapper.retract()
            driver.leg = None
            if arm.unseen:  # it was still backing off for a better view, and can do without
                arm.unseen = 0
            else:
                arm.stop = "weak"
                self._bridge(arm, WEAK_REACH, "weak")

    def _bridge(self, arm: Arm, reach: float, kind: Kind) -> bool:
        """Join an arm to the loose end that faces it, across what cannot be followed."""
        if other := self.mapper.facing(arm, reach, stopped=kind == "weak"):
            across = self._driver.site.nearest(other.node.place - arm.node.place)
            self._graph.link(arm, other, arm.node.place + np.array([0, across]), kind)
        return bool(other)

    def _look_beyond(self, arm: Arm) -> Moves[None]:
        driver, end = self._driver, self._driver.near(arm.node.place)
        self.phase = Phase.SEEKING
        lost = arm.stop == "lost"
        reach = LOST_REACH if lost else END_REACH
        if (yield from search.look_beyond(driver, end, arm.direction, reach, self._slow)):
            place, direction = driver.first_knot()
            if not self._bridge(arm, abs(place - end) + 0.05, "break"):
                node = self._graph.add(place)
                self._graph.link(arm, node.add(-direction), np.array([end, place]), "break")
                node.add(direction)
            self.mapper.arrive(arm.far.node)
            return
        yield from driver.go(end, speed=self._slow)
        if lost:
            yield from self._check_camera(arm.node)

    def _check_camera(self, node: Node) -> Moves[None]:
        """A seam that does not show may mean that none would. One that is known will tell."""
        known = [a for a in node.arms if a.edge and a.edge.kind == "seam" and a.edge.length > SHORT]
        self.doubtful = not known
        if known:
            yield from self._take_up(known[0], ASIDE if node.junction else 0)

    def _take_up(self, arm: Arm, along: float) -> Moves[None]:
        """Begin a leg on a known seam, or after some blind steps along it."""
        driver, way = self._driver, arm.way
        for step in range(BLIND_STEPS):
            place = polylines.at(way, along + step * BLIND_STEP)
            facing = polylines.at(way, along + step * BLIND_STEP + SHORT) - place
            if abs(facing) < SHORT / 2:
                break
            yield from driver.go(self.mapper.origin + place, polylines.unit(facing))
            if (yield from driver.seek()):
                return
        raise GiveUpError(EndCause.KNOWN_SEAM_LOST)

    def _retrace(self, arm: Arm) -> Moves[None]:
        driver, mapper, edge = self._driver, self.mapper, arm.edge
        assert edge
        mapper.leave()
        try:
            if not self._straight_on(arm):
                yield from driver.stop_at(mapper.origin)
                self.phase = Phase.TURNING
                along = max(mapper.along(arm), ASIDE if arm.node.junction else 0)
                if edge.length - along < SHORT:
                    yield from driver.go(
                        mapper.origin + polylines.at(arm.way, max(along, edge.length - ASIDE))
                    )
                    mapper.arrive(arm.far.node)
                    return
                yield from self._take_up(arm, along)
            while not (yield from self._retrace_leg(arm)):
                yield from self._take_up(arm, mapper.along(arm) + BLIND_STEP)
        except WeakGripError:
            self._block(arm)

    def _retrace_leg(self, arm: Arm) -> Moves[bool]:
        """False if the seam was lost on the way."""
        driver, mapper, far = self._driver, self.mapper, arm.far.node
        self.phase, length = Phase.RETRACING, polylines.distances(arm.way)[-1]
        fresh = any(not (other.edge or other.stop) for other in far.arms)
        leg = driver.leg
        assert leg
        while not leg.ending:
            left = length - mapper.along(arm)
            twist, crossing = driver.advance(paced=fresh and left < 3 * DUE)
            there = mapper.recognise(arm, crossing, left)
            yield twist
            if there:
                return True
            if self._recalled():
                mapper.arrive(self._graph.split(arm, mapper.along(arm)))
                return True
        if length - mapper.along(arm) < SHORT + BLIND_STEP:
            driver.leg = None
            mapper.arrive(far)
        elif leg.end_cause is EndCause.FENCE:
            self._block(arm)
        else:
            return False
        return True

    def _block(self, arm: Arm) -> None:
        self._driver.leg = None
        self.mapper.arrive(node := self._graph.split(arm, self.mapper.along(arm)))
        rest = node.arms[1].edge
        assert rest
        rest.kind = "blocked"

    def _cross(self, arm: Arm) -> Moves[None]:
        driver = self._driver
        self.mapper.leave()
        yield from driver.stop_at(self.mapper.origin)
        self.phase = Phase.DETOUR
        for corner in self.mapper.origin + arm.way:
            yield from driver.go(corner, speed=self._slow)
        self.mapper.arrive(arm.far.node)

    def _go_around(self, arm: Arm) -> Moves[None]:
        driver, graph = self._driver, self._graph
        yield from driver.stop_at(start := driver.near(arm.node.place))
        self.phase, arm.stop = Phase.DETOUR, "impassable"
        if room(driver.site, start, arm.direction) < search.BEYOND / 2:
            return
        yield from driver.go(start, arm.direction, self._slow)
        before = driver.locator.uncertainty
        if not (way := (yield from search.go_around(driver, arm.direction, self._slow))):
            return
        place, direction = driver.path.settled(driver.place)
        if known := graph.seam_near(place, direction, self.mapper.tolerance(arm.node)):
            node = graph.split(*known[:2])
        else:
            node = graph.add(place)
            node.add(-direction, DUE)
            node.add(direction)
        points = np.array([start, *way[1:], place])
        aside = polylines.unit(points[1] - points[0])
        detour = graph.link(arm.node.add(aside), node.add(aside), points, "detour")
        detour.doubt = max(driver.locator.uncertainty - before, 0)
        self.mapper.arrive(node)
