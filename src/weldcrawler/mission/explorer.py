"""Drives one branch of the seam graph at a time, and writes what it finds into the graph."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.core.endings import EndCause
from weldcrawler.core.states import Phase
from weldcrawler.localization.seam_graph import Branch, EdgeKind, Node, SeamGraph, StopCause
from weldcrawler.mission import search
from weldcrawler.mission.graph_builder import GraphBuilder
from weldcrawler.mission.junctions import DECISION_DISTANCE
from weldcrawler.mission.navigator import Maneuver, Navigator, WeakGripError
from weldcrawler.mission.planner import distance_to_fence

# A turn right on a junction would put all four wheels on beads at once.
TURN_OFFSET = 0.06  # m from a junction, at which the robot turns instead
MIN_ROOM = 0.02  # m to the fence, for a branch to be explored
MAX_BRANCH_OFFSET = 0.03  # m from a node to an acquired seam, for that to be its branch
MIN_ACQUIRE_LENGTH = 0.22  # m of seam that the camera needs in order to acquire it
LOST_SEARCH_DISTANCE = 0.5  # m driven past the place where a seam went out of sight
END_SEARCH_DISTANCE = search.PROBE_STEP  # m driven past a bead's end
BLIND_STEP = 0.12  # m driven at a time along a mapped seam that does not show
MAX_BLIND_STEPS = 4
MAX_WEAK_SPAN = 2.5  # m across weak steel, between two ends of one seam


class SurveyAbortedError(Exception):
    """Raised by a maneuver to end the whole survey."""

    def __init__(self, cause: EndCause) -> None:
        self.cause = cause


class Explorer:
    """Takes the robot from one node to the next, and recovers from a lost seam or weak steel."""

    def __init__(
        self,
        navigator: Navigator,
        graph: SeamGraph,
        start: Node,
        off_seam_speed: float,
        should_stop: Callable[[], bool],
    ) -> None:
        """The robot stops part of the way along a seam when `should_stop` says so."""
        self._navigator = navigator
        self._graph = graph
        self._off_seam_speed = off_seam_speed
        self._should_stop = should_stop
        self.builder = GraphBuilder(navigator, graph, start)
        self.phase = Phase.FOLLOWING
        self.camera_suspect = False  # a seam was lost, and none has been seen since

    def traverse(self, branch: Branch) -> Maneuver[None]:
        """Drives a branch of the current node. Afterwards `builder.node` is where the robot is."""
        if branch.is_frontier:
            yield from self._explore(branch)
        elif not branch.edge:
            yield from self._find_detour(branch)
        elif branch.edge.kind is EdgeKind.SEAM:
            yield from self._retrace(branch)
        else:
            yield from self._drive_blind(branch)

    def _is_straight_ahead(self, branch: Branch) -> bool:
        """Whether the seam that is being followed runs on into this branch."""
        navigator = self._navigator
        if not navigator.follower or navigator.follower.ending:
            return False
        at_node = navigator.path.abreast_of(navigator.unwrapped(branch.node.place))
        return polylines.aligned(at_node.direction, branch.direction, 0.92)

    # A seam that is not yet mapped.

    def _explore(self, branch: Branch) -> Maneuver[None]:
        """Follows and maps a frontier branch, as far as the next node."""
        navigator = self._navigator
        start = navigator.unwrapped(branch.node.place)
        if distance_to_fence(navigator.site, start, branch.direction) < MIN_ROOM:
            branch.stop_cause = StopCause.FENCE
            return
        open_end = branch
        try:
            if not self._is_straight_ahead(branch) and not (yield from self._turn_onto(branch)):
                navigator.follower = None
                branch.stop_cause = StopCause.LOST
                yield from self._check_camera(branch.node)
                return
            self.phase = Phase.FOLLOWING
            self.camera_suspect = False
            open_end = self.builder.begin_edge(branch)
            yield from self._map_edge(open_end)
        except WeakGripError:
            self.builder.end_edge_at_robot()
            navigator.follower = None
            if open_end.run_up:  # it was still backing off for a better view, and can do without
                open_end.run_up = 0
            else:
                open_end.stop_cause = StopCause.WEAK
                self._bridge(open_end, MAX_WEAK_SPAN, EdgeKind.WEAK)

    def _turn_onto(self, branch: Branch) -> Maneuver[bool]:
        """Comes up to the node, and faces the branch from its run-up. Returns whether it shows."""
        navigator = self._navigator
        node_place = navigator.unwrapped(branch.node.place)
        yield from navigator.stop_at(node_place)
        self.phase = Phase.TURNING
        run_up = branch.run_up * branch.direction
        yield from navigator.drive_to(node_place - run_up, branch.direction)
        acquired = yield from navigator.acquire_seam()
        yield from navigator.await_inspector()
        return acquired and abs(navigator.distance_left(branch.node.place)) <= MAX_BRANCH_OFFSET

    def _map_edge(self, tip: Branch) -> Maneuver[None]:
        """Follows the seam while the edge grows. `tip` is the open branch at its front."""
        builder = self.builder
        follower = self._navigator.follower
        assert follower
        while not (follower.ending or self._should_stop()):
            twist, junction = self._navigator.follow_step(paced=True)
            builder.extend_edge()
            at_node = builder.end_edge_at_node(junction)
            yield twist
            if at_node:
                return
        if follower.end_cause is EndCause.FENCE:
            builder.end_edge_at_fence()
        elif follower.ending and not builder.end_edge_with_bead():
            end_seen = follower.end_cause is EndCause.BEAD_END
            tip.stop_cause = StopCause.END if end_seen else StopCause.LOST
            yield from self._search_beyond(tip)

    def _search_beyond(self, tip: Branch) -> Maneuver[None]:
        """Looks for more bead past an end, and maps the break if there is any."""
        navigator = self._navigator
        speed = self._off_seam_speed
        self.phase = Phase.SEEKING
        end = navigator.unwrapped(tip.node.place)
        lost = tip.stop_cause is StopCause.LOST
        distance = LOST_SEARCH_DISTANCE if lost else END_SEARCH_DISTANCE
        if (yield from search.find_continuation(navigator, end, tip.direction, distance, speed)):
            place, direction = navigator.bead_start()
            if not self._bridge(tip, abs(place - end) + 0.05, EdgeKind.BREAK):
                node = self._graph.add_node(place)
                back = node.add_branch(-direction)
                self._graph.add_edge(tip, back, np.array([end, place]), EdgeKind.BREAK)
                node.add_branch(direction)
            self.builder.arrive(tip.far_end.node)
            return
        yield from navigator.drive_to(end, speed=speed)
        if lost:
            yield from self._check_camera(tip.node)

    def _bridge(self, branch: Branch, distance: float, kind: EdgeKind) -> bool:
        """Joins a branch to an open one that faces it across a gap. Returns whether one does."""
        other = self.builder.facing_branch(branch, distance, stopped_only=kind is EdgeKind.WEAK)
        if not other:
            return False
        gap = self._navigator.site.wrap_offset(other.node.place - branch.node.place)
        self._graph.add_edge(branch, other, branch.node.place + np.array([0, gap]), kind)
        return True

    def _check_camera(self, node: Node) -> Maneuver[None]:
        """Tests the camera on a mapped seam, since one that does not show may mean that none would.

        If the node has no such seam, the camera is suspect.
        """
        mapped = [
            branch
            for branch in node.branches
            if branch.edge
            and branch.edge.kind is EdgeKind.SEAM
            and branch.edge.length > MIN_ACQUIRE_LENGTH
        ]
        self.camera_suspect = not mapped
        if mapped:
            yield from self._reacquire(mapped[0], TURN_OFFSET if node.is_junction else 0)

    # A seam that is mapped already.

    def _retrace(self, branch: Branch) -> Maneuver[None]:
        """Follows a mapped seam as far as the next node."""
        navigator = self._navigator
        builder = self.builder
        edge = branch.edge
        assert edge
        builder.depart()
        try:
            if not self._is_straight_ahead(branch):
                yield from navigator.stop_at(builder.origin)
                self.phase = Phase.TURNING
                along = max(builder.progress(branch), TURN_OFFSET if branch.node.is_junction else 0)
                if edge.length - along < MIN_ACQUIRE_LENGTH:
                    goal = polylines.point_at(branch.offsets, max(along, edge.length - TURN_OFFSET))
                    yield from navigator.drive_to(builder.origin + goal)
                    builder.arrive(branch.far_end.node)
                    return
                yield from self._reacquire(branch, along)
            while not (yield from self._follow_mapped(branch)):
                yield from self._reacquire(branch, builder.progress(branch) + BLIND_STEP)
        except WeakGripError:
            self._block_rest(branch)

    def _reacquire(self, branch: Branch, along: float) -> Maneuver[None]:
        """Acquires a mapped seam that far along it, or after a few blind steps. Aborts if not."""
        offsets = branch.offsets
        for step in range(MAX_BLIND_STEPS):
            distance = along + step * BLIND_STEP
            offset = polylines.point_at(offsets, distance)
            onward = polylines.point_at(offsets, distance + MIN_ACQUIRE_LENGTH) - offset
            if abs(onward) < MIN_ACQUIRE_LENGTH / 2:
                break
            yield from self._navigator.drive_to(
                self.builder.origin + offset, polylines.unit(onward)
            )
            if (yield from self._navigator.acquire_seam()):
                return
        raise SurveyAbortedError(EndCause.KNOWN_SEAM_LOST)

    def _follow_mapped(self, branch: Branch) -> Maneuver[bool]:
        """Follows an acquired seam to a node. Returns False if the seam was lost on the way."""
        navigator = self._navigator
        builder = self.builder
        follower = navigator.follower
        assert follower
        self.phase = Phase.RETRACING
        goal = branch.far_end.node
        length = polylines.arc_lengths(branch.offsets)[-1]
        leads_to_frontier = any(other.is_frontier for other in goal.branches)
        while not follower.ending:
            remaining = length - builder.progress(branch)
            # Only seam that has not been inspected is worth waiting for.
            paced = leads_to_frontier and remaining < 3 * DECISION_DISTANCE
            twist, junction = navigator.follow_step(paced)
            at_node = builder.reach_node(branch, junction, remaining)
            yield twist
            if at_node:
                return True
            if self._should_stop():
                builder.arrive(self._graph.split_edge(branch, builder.progress(branch)))
                return True
        if length - builder.progress(branch) < MIN_ACQUIRE_LENGTH + BLIND_STEP:
            navigator.follower = None
            builder.arrive(goal)
            return True
        if follower.end_cause is EndCause.FENCE:
            self._block_rest(branch)
            return True
        return False

    def _block_rest(self, branch: Branch) -> None:
        """Puts a node where the robot is, and marks the rest of the branch's edge as blocked."""
        self._navigator.follower = None
        node = self._graph.split_edge(branch, self.builder.progress(branch))
        self.builder.arrive(node)
        _, onward = node.branches
        assert onward.edge
        onward.edge.kind = EdgeKind.BLOCKED

    # Off the seams.

    def _drive_blind(self, branch: Branch) -> Maneuver[None]:
        """Drives a mapped break or detour by odometry, since it has no bead to follow."""
        navigator = self._navigator
        builder = self.builder
        builder.depart()
        yield from navigator.stop_at(builder.origin)
        self.phase = Phase.DETOUR
        for waypoint in builder.origin + branch.offsets:
            yield from navigator.drive_to(waypoint, speed=self._off_seam_speed)
        builder.arrive(branch.far_end.node)

    def _find_detour(self, branch: Branch) -> Maneuver[None]:
        """Tries once to get around the weak steel that stopped a branch, and maps the way."""
        navigator = self._navigator
        speed = self._off_seam_speed
        start = navigator.unwrapped(branch.node.place)
        yield from navigator.stop_at(start)
        self.phase = Phase.DETOUR
        branch.stop_cause = StopCause.IMPASSABLE  # until the far side is joined to it
        if distance_to_fence(navigator.site, start, branch.direction) < search.DETOUR_LENGTH / 2:
            return
        yield from navigator.drive_to(start, branch.direction, speed)
        uncertainty_before = navigator.localizer.uncertainty
        waypoints = yield from search.find_detour(navigator, branch.direction, speed)
        if not waypoints:
            return
        place, direction = navigator.path.last_settled(navigator.place)
        node = self._node_on_seam(place, direction, self.builder.match_radius(branch.node))
        points = np.array([start, *waypoints[1:], place])
        aside = polylines.unit(points[1] - points[0])
        self._graph.add_edge(
            branch.node.add_branch(aside),
            node.add_branch(aside),
            points,
            EdgeKind.DETOUR,
            uncertainty=max(navigator.localizer.uncertainty - uncertainty_before, 0),
        )
        self.builder.arrive(node)

    def _node_on_seam(self, place: complex, direction: complex, radius: float) -> Node:
        """A new node in the middle of a seam: on its edge, if that is mapped within `radius`."""
        mapped = self._graph.nearest_seam(place, direction, radius)
        if mapped:
            return self._graph.split_edge(mapped.branch, mapped.along)
        node = self._graph.add_node(place)
        node.add_branch(-direction, DECISION_DISTANCE)
        node.add_branch(direction)
        return node
