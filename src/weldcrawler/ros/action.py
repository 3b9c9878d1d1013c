"""The action servers for a stage's runs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Reply, RunProgress
from weldcrawler.core.states import Outcome
from weldcrawler.mission.stage import Goal
from weldcrawler.ros.common import message_class
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.goals import read_goal, run_folder

FEEDBACK_STEP = 0.01  # m


class RunServer:
    """A run is driven by the stage's inputs. This starts it, and waits for it to end."""

    def __init__(
        self,
        node: Node,
        actions: dict[str, str],
        parameters: Parameters,
        start: Callable[[str, Goal | str], Reply],
        cancel: Callable[[], None],
    ) -> None:
        self._node, self._parameters, self._start, self._stop = node, parameters, start, cancel
        self._goal: Any = None
        self._kind: Any = None  # of that goal's action
        self._ending = Future()  # of the run under way, or else of the next
        self._told = 0.0
        kinds = {name: message_class(f"crawler/action/{kind}") for name, kind in actions.items()}
        self._servers = [
            ActionServer(
                node,
                kind,
                name,
                self._conclude,
                goal_callback=partial(self._consider, name, kind),
                handle_accepted_callback=self._accept,
                cancel_callback=self._cancel,
            )
            for name, kind in kinds.items()
        ]

    def report(self, progress: RunProgress) -> None:
        if progress.outcome:
            self._goal, ending, self._ending = None, self._ending, Future()
            ending.set_result(progress)
        elif self._goal and abs(progress.distance - self._told) >= FEEDBACK_STEP:
            self._told = float(progress.distance)
            self._goal.publish_feedback(self._kind.Feedback(distance_m=self._told))

    def _read(self, request: Any) -> Goal | str:
        """The goal, or why it cannot be read."""
        fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
        try:
            return read_goal(self._parameters, **fields)
        except InputError as error:
            return str(error)

    def _consider(self, name: str, kind: Any, request: Any) -> GoalResponse:
        awaited = self._ending  # a driver's thread may end the run as soon as it starts
        accepted, text = self._start(name, self._read(request))
        if not accepted:
            self._node.get_logger().warning(f"{name} refused: {text}")
            return GoalResponse.REJECT
        self._kind, self._conclusion = kind, partial(self._conclude, kind, text, awaited)
        return GoalResponse.ACCEPT

    def _accept(self, goal: Any) -> None:
        self._goal, self._told = goal, -1.0
        goal.execute(self._conclusion)

    def _cancel(self, goal: Any) -> CancelResponse:
        self._stop()
        return CancelResponse.ACCEPT

    async def _conclude(self, kind: Any, run: str, ending: Future, goal: Any) -> Any:
        result = await ending
        distance, outcome, reason = result.distance, result.outcome, result.reason
        if goal.is_cancel_requested:
            goal.canceled()
        elif outcome == Outcome.COMPLETED:
            goal.succeed()
        else:
            goal.abort()
        answer = kind.Result(outcome=outcome, reason=reason, distance_m=float(distance))
        if hasattr(answer, "run"):
            answer.run = str(run_folder(self._parameters, run))
        return answer
