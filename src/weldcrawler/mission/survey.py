"""A survey from start to end. The follower steps it as it does a run along one seam."""

from __future__ import annotations

import math

from weldcrawler.control.path import WallChords
from weldcrawler.core import polylines
from weldcrawler.core.arrays import Floats
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import BatteryVoltage, MotionEstimate
from weldcrawler.core.states import Phase
from weldcrawler.localization.seam_graph import Arm, Node, SeamGraph
from weldcrawler.mission import planner, search, weld_map
from weldcrawler.mission.explorer import Explorer, GiveUpError
from weldcrawler.mission.graph_builder import MATCH
from weldcrawler.mission.junctions import DUE
from weldcrawler.mission.localization_client import LocalizationClient
from weldcrawler.mission.maneuvers import Maneuvers, Moves, WeakGripError
from weldcrawler.mission.pacing import BatteryForecast, InspectionPacer
from weldcrawler.settings.parameters import Parameters

LEVER = 0.17  # m, to weigh turning against driving
RECENT = 0.02  # m of driving that say which way is back
FARTHEST = 1.5  # m from a known seam, for a survey to be resumed
HOME = 0.03  # m from the start, within which the robot has returned to it


class SurveyTask:
    def __init__(
        self,
        parameters: Parameters,
        speed: float,
        look: float,
        locator: LocalizationClient,
        graph: SeamGraph,
        now: float,
    ) -> None:
        """A graph that has seams in it is carried on with."""
        self._parameters, self._graph = parameters, graph
        self._slow = parameters.survey.detour_speed
        self.leash = InspectionPacer(parameters.follower.acceleration, now)
        self.driver = Maneuvers(parameters, speed, look, locator, self.leash)
        self._charge = BatteryForecast(parameters.battery.low, parameters.survey.reserve)
        self._explorer: Explorer | None = None
        self._moves = self._conduct()
        self._place: complex | None = None  # by odometry, at the last frame
        self._recent = Twist()
        self._weak = self._homing = False
        self._way_back = 0.0  # m from the last node, less the distance driven by then
        self.slack = 0.0  # m by which the robot may be off at first
        self.recall: EndCause | None = None  # why it is to return to the start
        self.distance = 0.0
        self.ending: Ending | None = None
        self.backing = False

    @property
    def knots(self) -> Floats | None:
        """In the odometry's frame."""
        knots = self.driver.leg.knots if self.driver.leg else None
        return None if knots is None else knots - self.driver.locator.fix.offset

    @property
    def unanchored(self) -> float:
        """What is left of `slack`: nothing, once a junction has been recognised."""
        return self._explorer.mapper.slack if self._explorer else self.slack

    @property
    def phase(self) -> Phase:
        if self.unanchored:
            return Phase.ANCHORING
        if not self._explorer:
            return Phase.SEEKING
        return Phase.RETURNING if self._homing else self._explorer.phase

    def seam_map(self, stamp: float, run: str) -> SeamMap:
        graph = self._graph
        found = [*weld_map.welds(graph)], [*weld_map.junctions(graph)], [*weld_map.skipped(graph)]
        return SeamMap(stamp, run, *found, [*self.driver.locator.closures], graph.content())

    def see_voltage(self, voltage: BatteryVoltage) -> None:
        self._charge.see(voltage, self.distance)
        if not self._charge.covers(self._way_back + self.distance):
            self.recall = self.recall or EndCause.BATTERY_RESERVE

    def hold(self) -> Twist:
        return self.driver.hold()

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist:
        self._count(motion)
        self.backing, self._weak = not gripping, True
        if not (speed := self._recent.speed(LEVER)):
            self.ending = EndCause.WEAK_AT_START.ending()
        if gripping or self.ending:
            return self.hold()
        return self._recent.scaled(-self._parameters.gate.crawl_speed / speed)

    def step(self, sighting: WallChords, found: bool, motion: MotionEstimate, age: float) -> Twist:
        self.driver.see(sighting, found, motion, age)
        self._count(motion)
        weak, self._weak = self._weak, False
        try:
            twist = self._moves.throw(WeakGripError) if weak else next(self._moves)
        except StopIteration as stop:
            self.ending = stop.value
        except GiveUpError as error:
            self.ending = error.cause.ending()
        except WeakGripError:
            self.ending = EndCause.NO_WAY_AROUND.ending()
        else:
            step = twist.scaled(self.driver.period)
            kept = self._recent.scaled(math.exp(-step.speed(LEVER) / RECENT))
            self._recent = Twist(kept.linear + step.linear, kept.turn + step.turn)
            return twist
        return self.hold()

    def _count(self, motion: MotionEstimate) -> None:
        step = abs(motion.pose.place - (motion.pose.place if self._place is None else self._place))
        self._place, self.distance = motion.pose.place, self.distance + step
        self.leash.pay_out(step)

    def _conduct(self) -> Moves[Ending]:
        driver, graph = self.driver, self._graph
        here = yield from self._re_enter() if graph.edges else self._set_off()
        explorer = self._explorer = Explorer(
            driver, graph, here, self._slow, lambda: bool(self.recall) and not self._homing
        )
        mapper = explorer.mapper
        if self.slack:
            yield from self._anchor(explorer)
            graph.reopen()  # the fence was tighter meanwhile
        while not self.recall:
            way = planner.way_to(graph, mapper.here, graph.nodes[0])[0]
            last = abs(driver.site.nearest(graph.nodes[0].place - driver.site.start))
            self._way_back = way + last - self.distance
            if not (arm := planner.next_arm(graph, driver.site, mapper.here)):
                yield from driver.stop_at(driver.near(mapper.here.place))
                return EndCause.SEAM_LOST.ending() if explorer.doubtful else self._summary()
            yield from explorer.take(arm)
        self._homing = True
        while arm := planner.way_to(graph, mapper.here, graph.nodes[0])[1]:
            yield from explorer.take(arm)
        yield from driver.stop_at(driver.near(mapper.here.place))
        if mapper.here is not graph.nodes[0]:
            return EndCause.NO_WAY_HOME.ending()
        yield from driver.go(driver.near(driver.site.start), speed=self._slow)
        if planner.next_arm(graph, driver.site, mapper.here):
            return self.recall.ending(arrival=self._arrival())
        summary = self._summary()
        return summary._replace(reason=f"{summary.reason}; {self._arrival()}")

    def _arrival(self) -> str:
        start = self.driver.near(self.driver.site.start)
        if (away := abs(start - self.driver.place)) <= HOME:
            return "returned to the start"
        why = " (as near as the fence allows)" if self.driver.inside(start) != start else ""
        return f"came back to {away:.2f} m from the start{why}"

    def _set_off(self) -> Moves[Node]:
        """The shorter way first, so as not to come back for it."""
        driver = self.driver
        if not (yield from search.find_seam(driver, self._slow, lambda place, direction: True)):
            raise GiveUpError(EndCause.NO_SEAM_NEARBY)
        place, direction = driver.path.at(driver.path.locate(driver.place)[0])
        ahead, behind = (planner.room(driver.site, place, way * direction) for way in (1, -1))
        bead = driver.path.settled(driver.place)[0]  # in case it sees none the other way
        if 2 * DUE < behind < ahead - 2 * DUE:
            yield from driver.go(place, -direction)
            yield from driver.seek()
        place = bead
        if driver.leg:
            yield from driver.await_inspector()
            place, direction = driver.path.settled(driver.place)
        node, self._graph.doubt = self._graph.add(place), driver.locator.uncertainty
        node.add(direction, DUE)
        node.add(-direction, DUE)
        return node

    def _re_enter(self) -> Moves[Node]:
        """Go to the nearest seam of the map, and find it on the wall."""
        driver, graph = self.driver, self._graph
        reach = self.slack + MATCH + 2 * driver.locator.uncertainty
        graph.reopen()

        def mapped(place: complex, direction: complex) -> tuple[Arm, float, complex] | None:
            return graph.seam_near(place, direction, reach)

        if not (seam := graph.seam_near(driver.place, None, FARTHEST)):
            raise GiveUpError(EndCause.MAP_MISMATCH)
        arm, along, miss = seam
        here, onward = (polylines.at(arm.way, along + step) for step in (0, 2 * DUE))
        facing = max(onward - here, polylines.at(arm.way, along - 2 * DUE) - here, key=abs)
        yield from driver.go(driver.place + miss, polylines.unit(facing), self._slow)
        if not (yield from search.find_seam(driver, self._slow, mapped)):
            raise GiveUpError(EndCause.MAP_MISMATCH)
        place, direction = driver.path.at(driver.path.locate(driver.place)[0])
        arm, along, miss = mapped(place, direction) or seam
        driver.anchor(
            1j * direction * (miss / direction).imag, driver.now, driver.locator.uncertainty
        )
        for loose in graph.loose_arms():
            loose.unseen = loose.unseen if loose.node.junction else 2 * DUE
        return graph.split(arm, along)

    def _anchor(self, explorer: Explorer) -> Moves[None]:
        """Go to known junctions, the nearest first, until one is recognised."""
        graph, mapper = self._graph, explorer.mapper
        ways = {n: planner.way_to(graph, mapper.here, n)[0] for n in graph.nodes if n.junction}
        # One that is too near is already out of the camera's view.
        ranked = sorted(ways, key=lambda node: (ways[node] < 2 * DUE + self.slack, ways[node]))
        mapper.slack, speed = self.slack, self.driver.speed
        self.driver.speed = min(speed, self._slow)
        for node in ranked[:3]:
            while mapper.slack and (arm := planner.way_to(graph, mapper.here, node)[1]):
                yield from explorer.take(arm)
        if mapper.slack and any(ways[node] >= 2 * DUE + self.slack for node in ranked):
            raise GiveUpError(EndCause.MAP_MISMATCH)
        mapper.slack, self.driver.speed = 0.0, speed

    def _summary(self) -> Ending:
        graph = self._graph
        if any(not arm.stop for arm in graph.loose_arms()):
            return EndCause.NO_WAY_ON.ending()
        length = sum(edge.length for edge in graph.edges if edge.kind in ("seam", "blocked"))
        missed = sum(arm.stop not in ("end", "fence") for arm in graph.loose_arms())
        missed += sum(edge.kind in weld_map.BETWEEN for edge in graph.edges)
        left_out = f", and left out {missed} stretch{'es' * (missed > 1)}" if missed else ""
        return EndCause.COVERED.ending(length=length, left_out=left_out)
