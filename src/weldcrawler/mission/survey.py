"""A survey: covers every seam that can be reached, and maps the seams as it goes.

It is frontier exploration on a graph of seams (`localization.seam_graph`), with the junctions as
landmarks.

1. Find a seam near the start, and put the first node on it, with an open branch each way. A resumed
   survey instead finds a seam of its stored map, and drives to a junction to relocalize there.
2. Choose the nearest open branch, and drive to it along mapped seams (`planner`).
3. Follow that branch, and add it to the graph as an edge (`explorer`, `graph_builder`). The edge
   ends at a junction (`junctions`), the bead's end, the fence or weak steel. A new junction adds
   open branches. A known one closes a loop, which corrects the robot's place and that edge.
4. Repeat from 2. When only branches that weak steel stopped are left, drive around it (`search`).
5. Stop when no branch is left. If the operator or the battery calls it home, retrace the shortest
   route to the start.

All of it is one generator, which `SurveyTask.step` advances by a frame at a time (`navigator`).
"""

from __future__ import annotations

import math

from weldcrawler.control.path import PathPoint, WallChords
from weldcrawler.core import polylines
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import Twist
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import BatteryVoltage, MotionEstimate
from weldcrawler.core.states import Phase
from weldcrawler.localization.seam_graph import EdgeKind, Node, SeamGraph, SeamMatch
from weldcrawler.mission import planner, search, weld_map
from weldcrawler.mission.battery_forecast import BatteryForecast
from weldcrawler.mission.explorer import Explorer, SurveyAbortedError
from weldcrawler.mission.graph_builder import MATCH_RADIUS
from weldcrawler.mission.junctions import DECISION_DISTANCE
from weldcrawler.mission.localization_client import LocalizationClient
from weldcrawler.mission.navigator import Maneuver, Navigator, Observation, WeakGripError
from weldcrawler.mission.pacing import InspectionPacer
from weldcrawler.settings.parameters import Parameters

TURN_LEVER = 0.17  # m from the midpoint, at which a turn is counted as driving
DIRECTION_WINDOW = 0.02  # m of driving that say which way is back
RUN_IN = 2 * DECISION_DISTANCE  # m along a seam before a junction, for the camera to see all of it
MAX_RESUME_DISTANCE = 1.5  # m from the robot to a mapped seam
RELOCALIZATION_ATTEMPTS = 3  # junctions that are tried
HOME_TOLERANCE = 0.03  # m from the start, within which the robot has returned to it


class SurveyTask:
    """One survey, from its start or resumption to its end. It is stepped once for each frame."""

    def __init__(
        self,
        parameters: Parameters,
        speed: float,
        lookahead: float,
        localizer: LocalizationClient,
        graph: SeamGraph,
        now: float,
    ) -> None:
        """The survey is resumed if `graph` has edges.

        `lookahead` is the distance from the midpoint to the middle of the camera's view.
        """
        self.pacer = InspectionPacer(parameters.follower.acceleration, parameters.exposure, now)
        self.navigator = Navigator(parameters, speed, lookahead, localizer, self.pacer)
        self.initial_tolerance = (
            0.0  # m by which a resumed robot may be off, until it has relocalized
        )
        self.return_cause: EndCause | None = None  # why it is to return to the start
        self.distance = 0.0  # m driven
        self.ending: Ending | None = None
        self.backing_out = False  # out of weak steel
        self._localizer = localizer
        self._graph = graph
        self._site = parameters.site
        self._crawl_speed = parameters.gate.crawl_speed
        self._off_seam_speed = parameters.survey.detour_speed
        self._battery = BatteryForecast(parameters.battery.low, parameters.survey.reserve)
        self._explorer: Explorer | None = None  # once the robot is on a seam
        self._maneuvers = self._run()
        self._last_place: complex | None = None  # by odometry
        self._recent_motion = Twist()  # the commanded displacement, with the older part faded out
        self._lost_grip = False  # and the running maneuver is still to be told
        self._returning = False
        self._home_offset = 0.0  # m to add to `distance`, for the length of the way home

    @property
    def knots(self) -> Polyline | None:
        """The confirmed path of the seam that is being followed, in the odometry's frame."""
        knots = self.navigator.follower.knots if self.navigator.follower else None
        return None if knots is None else knots - self._localizer.correction.offset

    @property
    def place_tolerance(self) -> float:
        """The metres by which a resumed robot may still be off; 0 once it has relocalized."""
        return self._explorer.builder.extra_tolerance if self._explorer else self.initial_tolerance

    @property
    def phase(self) -> Phase:
        if self.place_tolerance:
            return Phase.ANCHORING
        if not self._explorer:
            return Phase.SEEKING
        return Phase.RETURNING if self._returning else self._explorer.phase

    def seam_map(self, stamp: float, run: str) -> SeamMap:
        """The map so far."""
        graph = self._graph
        return SeamMap(
            stamp,
            run,
            welds=list(weld_map.welds(graph)),
            junctions=list(weld_map.junctions(graph)),
            skipped=list(weld_map.skipped(graph)),
            closures=list(self._localizer.closures),
            graph=graph.content(),
        )

    def update_voltage(self, voltage: BatteryVoltage) -> None:
        """Recalls the robot if the battery would not last much longer than the way home."""
        self._battery.update(voltage, self.distance)
        if not self._battery.lasts_for(self._home_offset + self.distance):
            self.return_cause = self.return_cause or EndCause.BATTERY_RESERVE

    def hold(self) -> Twist:
        """Commands a standstill."""
        return self.navigator.hold()

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist:
        """Reverses the latest motion until the grip is good. The next step then replans."""
        self._add_distance(motion)
        self.backing_out = not gripping
        self._lost_grip = True
        recent_distance = self._recent_motion.speed(TURN_LEVER)
        if not recent_distance:
            self.ending = EndCause.WEAK_AT_START.ending()
        if gripping or self.ending:
            return self.hold()
        return self._recent_motion.scaled(-self._crawl_speed / recent_distance)

    def step(self, chords: WallChords, found: bool, motion: MotionEstimate, age: float) -> Twist:
        """Advances the survey by a frame, and gives the command for `age` seconds after it."""
        self.navigator.update(Observation(chords, found, motion, age))
        self._add_distance(motion)
        try:
            if self._lost_grip:
                self._lost_grip = False
                twist = self._maneuvers.throw(WeakGripError)
            else:
                twist = next(self._maneuvers)
        except StopIteration as finished:
            self.ending = finished.value
        except SurveyAbortedError as error:
            self.ending = error.cause.ending()
        except WeakGripError:
            self.ending = EndCause.NO_WAY_AROUND.ending()
        else:
            self._remember_motion(twist)
            return twist
        return self.hold()

    def _add_distance(self, motion: MotionEstimate) -> None:
        place = motion.pose.place
        step = 0.0 if self._last_place is None else abs(place - self._last_place)
        self._last_place = place
        self.distance += step
        self.pacer.add_distance(step)

    def _remember_motion(self, twist: Twist) -> None:
        step = twist.scaled(self.navigator.period)
        kept = self._recent_motion.scaled(math.exp(-step.speed(TURN_LEVER) / DIRECTION_WINDOW))
        self._recent_motion = Twist(kept.linear + step.linear, kept.turn + step.turn)

    def _run(self) -> Maneuver[Ending]:
        """The whole survey."""
        navigator = self.navigator
        graph = self._graph
        if graph.edges:
            start = yield from self._rejoin_map()
        else:
            start = yield from self._begin_map()
        explorer = Explorer(navigator, graph, start, self._off_seam_speed, self._must_turn_home)
        self._explorer = explorer
        if self.initial_tolerance:
            yield from self._relocalize(explorer)
            graph.reopen()  # the fence was tighter meanwhile
        while not self.return_cause:
            here = explorer.builder.node
            self._measure_way_home(here)
            branch = planner.next_branch(graph, self._site, here)
            if not branch:
                yield from navigator.stop_at(navigator.unwrapped(here.place))
                return EndCause.SEAM_LOST.ending() if explorer.camera_suspect else self._summary()
            yield from explorer.traverse(branch)
        return (yield from self._return_home(explorer))

    def _must_turn_home(self) -> bool:
        return bool(self.return_cause) and not self._returning

    def _measure_way_home(self, here: Node) -> None:
        """Until the next node, the way home grows by each metre that is driven."""
        root = self._graph.root
        to_root = planner.shortest_route(self._graph, here, root).length
        to_start = abs(self._site.wrap_offset(root.place - self._site.start))
        self._home_offset = to_root + to_start - self.distance

    def _begin_map(self) -> Maneuver[Node]:
        """Finds a seam, and puts the first node on it.

        The robot faces the way with less room first, so as not to come back for it.
        """
        navigator = self.navigator
        if not (yield from search.find_seam(navigator, self._off_seam_speed)):
            raise SurveyAbortedError(EndCause.NO_SEAM_NEARBY)
        abreast, direction = navigator.path.abreast_of(navigator.place)
        room_ahead = planner.distance_to_fence(self._site, abreast, direction)
        room_behind = planner.distance_to_fence(self._site, abreast, -direction)
        place = navigator.path.last_settled(navigator.place).place  # if none shows the other way
        if RUN_IN < room_behind < room_ahead - RUN_IN:
            yield from navigator.drive_to(abreast, -direction)
            yield from navigator.acquire_seam()
        if navigator.follower:
            yield from navigator.await_inspector()
            place, direction = navigator.path.last_settled(navigator.place)
        self._graph.root_uncertainty = self._localizer.uncertainty
        node = self._graph.add_node(place)
        node.add_branch(direction, DECISION_DISTANCE)
        node.add_branch(-direction, DECISION_DISTANCE)
        return node

    def _rejoin_map(self) -> Maneuver[Node]:
        """Drives to the nearest seam of the map, finds it on the wall, and puts a node there."""
        navigator = self.navigator
        graph = self._graph
        radius = self.initial_tolerance + MATCH_RADIUS + 2 * self._localizer.uncertainty
        graph.reopen()

        def is_mapped(seam: PathPoint) -> bool:
            return graph.nearest_seam(seam.place, seam.direction, radius) is not None

        nearest = graph.nearest_seam(navigator.place, None, MAX_RESUME_DISTANCE)
        if not nearest:
            raise SurveyAbortedError(EndCause.MAP_MISMATCH)
        goal = navigator.place + nearest.offset
        yield from navigator.drive_to(goal, _towards_longer_part(nearest), self._off_seam_speed)
        if not (yield from search.find_seam(navigator, self._off_seam_speed, is_mapped)):
            raise SurveyAbortedError(EndCause.MAP_MISMATCH)
        place, direction = navigator.path.abreast_of(navigator.place)
        match = graph.nearest_seam(place, direction, radius) or nearest
        across = 1j * direction * (match.offset / direction).imag
        navigator.close_loop(across, navigator.now, self._localizer.uncertainty)
        for branch in graph.open_branches():
            if not branch.node.is_junction:
                branch.run_up = RUN_IN
        return graph.split_edge(match.branch, match.along)

    def _relocalize(self, explorer: Explorer) -> Maneuver[None]:
        """Drives slowly to mapped junctions, the nearest first, until one is recognised."""
        graph = self._graph
        builder = explorer.builder
        distances = {
            node: planner.shortest_route(graph, builder.node, node).length
            for node in graph.nodes
            if node.is_junction
        }
        # One that is too near is already out of the camera's view.
        too_near = {
            node
            for node, distance in distances.items()
            if distance < RUN_IN + self.initial_tolerance
        }
        ranked = sorted(distances, key=lambda node: (node in too_near, distances[node]))
        builder.extra_tolerance = self.initial_tolerance
        top_speed = self.navigator.top_speed
        self.navigator.top_speed = min(top_speed, self._off_seam_speed)
        for junction in ranked[:RELOCALIZATION_ATTEMPTS]:
            while builder.extra_tolerance:
                branch = planner.shortest_route(graph, builder.node, junction).first_branch
                if not branch:
                    break
                yield from explorer.traverse(branch)
        if builder.extra_tolerance and any(node not in too_near for node in ranked):
            raise SurveyAbortedError(EndCause.MAP_MISMATCH)
        builder.extra_tolerance = 0.0
        self.navigator.top_speed = top_speed

    def _return_home(self, explorer: Explorer) -> Maneuver[Ending]:
        """Retraces the shortest route to the first node, and drives from there to the start."""
        navigator = self.navigator
        graph = self._graph
        builder = explorer.builder
        self._returning = True
        while branch := planner.shortest_route(graph, builder.node, graph.root).first_branch:
            yield from explorer.traverse(branch)
        yield from navigator.stop_at(navigator.unwrapped(builder.node.place))
        if builder.node is not graph.root:
            return EndCause.NO_WAY_HOME.ending()
        start = navigator.unwrapped(self._site.start)
        yield from navigator.drive_to(start, speed=self._off_seam_speed)
        if planner.next_branch(graph, self._site, builder.node):
            assert self.return_cause
            return self.return_cause.ending(arrival=self._describe_arrival())
        summary = self._summary()
        return summary._replace(reason=f"{summary.reason}; {self._describe_arrival()}")

    def _describe_arrival(self) -> str:
        start = self.navigator.unwrapped(self._site.start)
        distance = abs(start - self.navigator.place)
        if distance <= HOME_TOLERANCE:
            return "returned to the start"
        why = (
            " (as near as the fence allows)" if self.navigator.within_fence(start) != start else ""
        )
        return f"came back to {distance:.2f} m from the start{why}"

    def _summary(self) -> Ending:
        """The ending of a survey that can reach no more seam."""
        graph = self._graph
        if any(branch.is_frontier for branch in graph.open_branches()):
            return EndCause.NO_WAY_ON.ending()
        driven = (edge for edge in graph.edges if edge.kind in (EdgeKind.SEAM, EdgeKind.BLOCKED))
        length = sum(edge.length for edge in driven)
        count = weld_map.count_left_out(graph)
        noun = "stretch" if count == 1 else "stretches"
        left_out = f", and left out {count} {noun}" if count else ""
        return EndCause.COVERED.ending(length=length, left_out=left_out)


def _towards_longer_part(match: SeamMatch) -> complex:
    """The direction from a point of a mapped seam in which the camera would see more of it."""
    offsets = match.branch.offsets
    here = polylines.point_at(offsets, match.along)
    onward = polylines.point_at(offsets, match.along + RUN_IN) - here
    backward = polylines.point_at(offsets, match.along - RUN_IN) - here
    return polylines.unit(max(onward, backward, key=abs))
