"""Adds the seam that the robot follows to the graph, and closes loops at the nodes that it knows.

While the robot explores, an edge grows behind it. That edge ends in the tip: a node that moves on
with the camera, with one branch back and one ahead. At a new junction the tip stays where it is.
At a known node it is dropped, the edge is joined to that node, and the robot's place is corrected.
"""

from __future__ import annotations

import numpy as np

from weldcrawler.core import polylines
from weldcrawler.localization.seam_graph import Branch, Edge, Node, SeamGraph, StopCause
from weldcrawler.mission.junctions import DECISION_DISTANCE, EXPIRY_DISTANCE, JunctionDetection
from weldcrawler.mission.navigator import Navigator
from weldcrawler.mission.planner import distance_to_fence

MATCH_RADIUS = 0.03  # m between two observations of one place, before any uncertainty is added
BRANCH_RUN_UP = 0.068  # m of a branch that a view from the junction, or from beside it, leaves out
DETECTION_ERROR = 0.004  # m by which the camera may misplace a square junction
SKEW_ERROR = 0.02  # m more, times the cosine of the angle between its seams
BLUNT_END = 0.01  # m at the end of a bead, where its edges are not parallel and no chord fits
ARRIVAL_DISTANCE = 0.11  # m ahead, at which a node that is no junction counts as reached
MIN_LOOP_LENGTH = 0.5  # m of an edge that comes back to its own start


class GraphBuilder:
    """Tracks which node the robot is at, grows the graph, and associates junctions with nodes."""

    def __init__(self, navigator: Navigator, graph: SeamGraph, node: Node) -> None:
        self._navigator = navigator
        self._graph = graph
        self._growing: Edge | None = None
        self.extra_tolerance = 0.0  # m that a resumed robot may be off, until it knows a junction
        self.arrive(node)

    def arrive(self, node: Node) -> None:
        """Makes a node the current one, and ends any growing edge."""
        self.node = node  # the last that was reached, or the tip of the growing edge
        self._growing = None
        self._node_uncertainties = self._graph.uncertainties_from(node)
        self.depart()

    def depart(self) -> None:
        """Notes that the robot leaves the current node now. Its drift is counted from here."""
        navigator = self._navigator
        self.origin = navigator.unwrapped(self.node.place)  # where it left
        self._departure_time = navigator.now
        self._departure_uncertainty = navigator.localizer.uncertainty

    def progress(self, branch: Branch) -> float:
        """How far the robot has come along the mapped branch that it left by."""
        return polylines.project(self.origin + branch.offsets, self._navigator.place).along

    def match_radius(self, node: Node) -> float:
        """How far from its mapped place a node may now appear to be."""
        on_map = self._node_uncertainties.get(node, self._departure_uncertainty)
        return MATCH_RADIUS + self.extra_tolerance + 2 * (self._added_uncertainty() + on_map)

    def facing_branch(self, branch: Branch, distance: float, stopped_only: bool) -> Branch | None:
        """The nearest open branch that points back at this one, from up to `distance` ahead."""
        distances = {}
        for other in self._graph.open_branches():
            if other.node is branch.node or (stopped_only and not other.stop_cause):
                continue
            if polylines.aligned(other.direction, -branch.direction):
                offset = self._navigator.site.wrap_offset(other.node.place - branch.node.place)
                offset /= branch.direction
                tolerance = self.match_radius(other.node) + 0.1 * max(offset.real, 0)
                if -tolerance < offset.real < distance and abs(offset.imag) < tolerance:
                    distances[other] = offset.real
        return min(distances, key=lambda other: distances[other], default=None)

    # Exploring: a new edge grows.

    def begin_edge(self, branch: Branch) -> Branch:
        """Starts an edge from an open branch of the current node. Gives the tip's branch ahead."""
        self.depart()
        self.node = self._graph.add_node(self.origin)
        back = self.node.add_branch(-branch.direction)
        self._growing = self._graph.add_edge(branch, back, np.array([self.origin, self.origin]))
        return self.node.add_branch(branch.direction)

    def extend_edge(self) -> None:
        """Moves the tip on to the farthest settled point of the path."""
        place, direction = self._navigator.path.last_settled(self._navigator.place)
        if ((place - self.node.place) / direction).real > 0:
            self._edge.points = polylines.extended(self._edge.points, place)
            self._move_tip(place, direction)

    def end_edge_at_node(self, junction: JunctionDetection | None) -> bool:
        """Ends the edge if it has come to a junction or a known node. Returns whether it has."""
        if junction and self._is_inside_fence(junction):
            return self._end_edge_at_junction(junction)
        other = self.facing_branch(self._tip_ahead, 0, stopped_only=False)
        if not other:
            return False
        if other.node is self._edge.start.node and self._edge.length < MIN_LOOP_LENGTH:
            return False
        reached_at = DECISION_DISTANCE
        if other.node.is_junction:  # the detector has its chance first
            reached_at = EXPIRY_DISTANCE - self.match_radius(other.node) / 2
        if self._navigator.distance_ahead(other.node.place) > reached_at:
            return False
        self._join_abreast(other)
        return True

    def end_edge_with_bead(self) -> bool:
        """Ends the edge where the bead does. Returns whether that is at a known node.

        If it is, the camera only missed the junction.
        """
        other = self.facing_branch(self._tip_ahead, 2 * MATCH_RADIUS, stopped_only=False)
        if other and other.node is not self._edge.start.node:
            self._join_abreast(other)
            return True
        direction = self._tip_ahead.direction
        self._cut_edge(self.node.place + BLUNT_END * direction, direction)
        self.arrive(self.node)
        return False

    def end_edge_at_fence(self) -> None:
        """Ends the edge where it leaves the work area."""
        navigator = self._navigator
        place, direction = navigator.path.abreast_of(navigator.place)
        to_tip = ((self.node.place - place) / direction).real
        to_fence = distance_to_fence(navigator.site, place, direction)
        self._cut_edge(place + direction * min(to_fence, to_tip), direction)
        self._tip_ahead.stop_cause = StopCause.FENCE
        self.arrive(self.node)

    def end_edge_at_robot(self) -> None:
        """Cuts any growing edge back to where the robot is, as after backing out."""
        edge = self._growing
        if edge:
            robot = self._navigator.place
            start = edge.start
            along, place, direction = polylines.project(edge.points, robot)
            is_only_edge = sum(bool(branch.edge) for branch in start.node.branches) == 1
            if not along and is_only_edge:
                # It never got as far as the map's first node, which lies ahead of the start.
                place = robot
                start.node.place = robot
                edge.points = np.array([robot])
            self._cut_edge(place, direction if edge.length else start.direction)
        self.arrive(self.node)

    # Retracing: the robot follows an edge that is mapped already.

    def reach_node(
        self, branch: Branch, junction: JunctionDetection | None, remaining: float
    ) -> bool:
        """Arrives at a node of a mapped branch, if the robot has come to one. Returns whether so.

        `remaining` is the distance to the branch's far end.
        """
        navigator = self._navigator
        node = branch.far_end.node
        radius = MATCH_RADIUS + self.extra_tolerance + 2 * self._added_uncertainty()
        if junction and self._is_inside_fence(junction):
            if not self._recognise(node, junction, radius):
                missed = self._insert_missed_junction(branch, junction, remaining)
                if not missed:
                    return False
                node = missed
            _add_branches(node, junction)
        elif not node.is_junction and remaining < ARRIVAL_DISTANCE:
            # With no junction to see, only the distance across the seam can be corrected.
            across = 1j * branch.far_end.direction
            shift = -navigator.distance_left(node.place) * across
            navigator.close_loop(shift, self._departure_time, navigator.localizer.uncertainty)
        else:
            # A junction that is not detected counts as reached once it is too late to detect it.
            too_late_at = EXPIRY_DISTANCE - radius / 2
            may_show = remaining > 0 and navigator.distance_ahead(node.place) > too_late_at
            if may_show or remaining > DECISION_DISTANCE:
                return False
        self.arrive(node)
        return True

    def _recognise(self, node: Node, junction: JunctionDetection, radius: float) -> bool:
        """Corrects the robot's place if the junction is this node. Returns whether it is."""
        shift = self._navigator.site.wrap_offset(node.place - junction.place)
        if not (node.is_junction and abs(shift) < radius and _shares_a_branch(node, junction)):
            return False
        # After a short way, the robot knows its place better than a junction can show it.
        # So the two are weighed by their variances.
        skew = max(abs((side / junction.direction).real) for side in junction.side_directions)
        own_error = (radius - MATCH_RADIUS) / 4
        detection_error = DETECTION_ERROR + SKEW_ERROR * skew
        self._close_loop(node, shift * own_error**2 / (own_error**2 + detection_error**2))
        self.extra_tolerance = 0.0
        return True

    def _insert_missed_junction(
        self, branch: Branch, junction: JunctionDetection, remaining: float
    ) -> Node | None:
        """Adds a node for a junction that was missed when the edge was mapped, if it is one."""
        near_far_end = remaining < DECISION_DISTANCE + MATCH_RADIUS
        before_start = remaining > polylines.arc_lengths(branch.offsets)[-1]
        if self.extra_tolerance or near_far_end or before_start:
            return None
        along = polylines.project(self.origin + branch.offsets, junction.place).along
        return None if along < MATCH_RADIUS else self._graph.split_edge(branch, along)

    # The growing edge.

    @property
    def _edge(self) -> Edge:
        assert self._growing
        return self._growing

    @property
    def _tip_ahead(self) -> Branch:
        _, ahead = self.node.branches
        return ahead

    def _end_edge_at_junction(self, junction: JunctionDetection) -> bool:
        """Ends the edge at a detected junction, unless that is the one that it began at."""
        start = self._edge.start.node
        matches = self._matching_nodes(junction)
        from_start = ((junction.place - self.origin) / junction.direction).real
        if self._edge.length < 0.2 and from_start < MATCH_RADIUS:
            if any(abs(shift) < 2 * MATCH_RADIUS for shift in matches.values()):
                return False  # it was seen again while the robot lined up
            self._discard_edge()
            self.node = start  # which was not known to be a junction
        else:
            self._cut_edge(junction.place, junction.direction)
            joined = self._join_known_junction(junction, matches) or self._join_known_seam(junction)
            if not joined and not junction.continues:
                self.node.branches.remove(self._tip_ahead)
        _add_branches(self.node, junction)
        self.arrive(self.node)
        return True

    def _matching_nodes(self, junction: JunctionDetection) -> dict[Node, complex]:
        """The known junctions that a detection may be, each with the shift from it to them."""
        matches = {}
        for node in self._graph.nodes:
            if node.is_junction and _shares_a_branch(node, junction):
                shift = complex(self._navigator.site.wrap_offset(node.place - junction.place))
                if abs(shift) < self.match_radius(node):
                    matches[node] = shift
        return matches

    def _join_known_junction(
        self, junction: JunctionDetection, matches: dict[Node, complex]
    ) -> bool:
        """Ends the edge at the nearest of the matches that can take it, if any can."""
        start = self._edge.start
        back = -junction.direction
        for node in sorted(matches, key=lambda node: abs(matches[node])):
            branch = node.branch_towards(back) or node.add_branch(back)
            if not branch.edge:
                self._join(branch, matches[node])
                return True
            if abs(matches[node]) < 2 * MATCH_RADIUS and node is not start.node:
                self._discard_edge()  # this seam is mapped already
                self.node = node
                start.stop_cause = StopCause.END
                return True
        return False

    def _join_known_seam(self, junction: JunctionDetection) -> bool:
        """Ends the edge on a mapped seam, if the junction is on one and was missed from there."""
        radius = self.match_radius(self._edge.start.node)
        side = junction.side_directions[0]
        seam = self._graph.nearest_seam(junction.place, side, radius, ignore=self._edge)
        if not seam:
            return False
        node = self._graph.split_edge(seam.branch, seam.along)
        self._join(node.add_branch(-junction.direction), seam.offset)
        return True

    def _join_abreast(self, branch: Branch) -> None:
        """Ends the edge at a node that does not show, which corrects only across the seam."""
        navigator = self._navigator
        index, left = navigator.path.locate(navigator.unwrapped(branch.node.place))
        place, direction = navigator.path.at(index)
        self._cut_edge(place, direction)
        self._join(branch, 1j * direction * left)
        self.arrive(branch.node)

    def _join(self, branch: Branch, shift: complex) -> None:
        """Ends the edge at an open branch `shift` from its tip, and spreads that error along it."""
        edge = self._edge
        points = edge.points + shift * polylines.arc_lengths(edge.points) / (edge.length or 1)
        self._discard_edge()
        self._graph.add_edge(
            edge.start, branch, polylines.simplified(points), uncertainty=edge.uncertainty
        )
        self.node = branch.node
        self._close_loop(branch.node, shift)

    def _discard_edge(self) -> None:
        """Takes the growing edge and its tip out of the graph."""
        self._graph.remove_edge(self._edge)
        self._graph.nodes.remove(self.node)

    def _cut_edge(self, place: complex, direction: complex) -> None:
        """Moves the tip to a place, and drops any points of the edge that lie beyond it."""
        points = self._edge.points
        while len(points) > 1 and ((place - points[-1]) / direction).real < 0.005:
            points = points[:-1]
        self._edge.points = polylines.simplified(np.r_[points, place])
        self._move_tip(place, direction)

    def _move_tip(self, place: complex, direction: complex) -> None:
        back, ahead = self.node.branches
        self.node.place = place
        back.direction = -direction
        ahead.direction = direction
        self._edge.uncertainty = self._added_uncertainty()

    # Both.

    def _close_loop(self, node: Node, shift: complex) -> None:
        """Corrects the robot's place by a known node, whose uncertainty it then shares."""
        graph = self._graph
        from_root = graph.uncertainties_from(graph.root).get(node, self._departure_uncertainty)
        uncertainty = graph.root_uncertainty + from_root + DETECTION_ERROR / 2
        self._navigator.close_loop(shift, self._departure_time, uncertainty)

    def _added_uncertainty(self) -> float:
        """By how much the robot's uncertainty has grown since it left the last node."""
        return max(self._navigator.localizer.uncertainty - self._departure_uncertainty, 0)

    def _is_inside_fence(self, junction: JunctionDetection) -> bool:
        return bool(self._navigator.site.distance_inside(junction.place) > -MATCH_RADIUS / 3)


def _shares_a_branch(node: Node, junction: JunctionDetection) -> bool:
    return any(node.branch_towards(direction) for direction in junction.side_directions)


def _add_branches(node: Node, junction: JunctionDetection) -> None:
    """Makes a node a junction, with a branch for each seam that was seen to leave it."""
    node.is_junction = True
    directions = list(junction.side_directions)
    if junction.continues:
        directions.append(junction.direction)
    for direction in directions:
        branch = node.branch_towards(direction)
        if not branch:
            node.add_branch(direction, BRANCH_RUN_UP)
        elif not branch.edge:
            branch.run_up = BRANCH_RUN_UP
