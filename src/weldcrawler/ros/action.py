"""The action servers through which users start and cancel the mission's runs."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Reply, RunProgress
from weldcrawler.core.states import Outcome
from weldcrawler.mission.goal import Goal
from weldcrawler.ros.common import message_class
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.goals import read_goal, run_folder

FEEDBACK_STEP = 0.01  # m


class RunServer:
    """Starts a run for each goal, and answers when it ends. The stage's inputs drive the run."""

    def __init__(
        self,
        node: Node,
        actions: dict[str, str],
        parameters: Parameters,
        start: Callable[[str, Goal | InputError], Reply],
        cancel: Callable[[], None],
    ) -> None:
        """`start` takes the action's name, and its goal or why that could not be read."""
        self._node = node
        self._parameters = parameters
        self._start_run = start
        self._cancel_run = cancel
        self._goal_handle: Any = None
        self._action_type: Any = None  # of that goal
        self._ending = Future()  # of the run under way, or else of the next
        self._feedback_distance = 0.0
        self._reader = ThreadPoolExecutor(1)
        self._servers = [
            ActionServer(
                node,
                message_class(action_type),
                name,
                self._await_result,
                callback_group=ReentrantCallbackGroup(),  # others run while a goal is being read
                goal_callback=partial(self._on_goal, name, message_class(action_type)),
                handle_accepted_callback=self._on_accepted,
                cancel_callback=self._on_cancel,
            )
            for name, action_type in actions.items()
        ]

    def report(self, progress: RunProgress) -> None:
        if progress.ending:
            ending = self._ending
            self._goal_handle = None
            self._ending = Future()
            ending.set_result(progress)
        elif (
            self._goal_handle and abs(progress.distance - self._feedback_distance) >= FEEDBACK_STEP
        ):
            self._feedback_distance = float(progress.distance)
            feedback = self._action_type.Feedback(distance_m=self._feedback_distance)
            self._goal_handle.publish_feedback(feedback)

    def _read(self, request: Any) -> Goal | InputError:
        fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
        try:
            return read_goal(self._parameters, **fields)
        except InputError as error:
            return error

    async def _read_aside(self, request: Any) -> Goal | InputError:
        """Reads on another thread: a record can take seconds, and the gate shares this one."""
        finished = Future()
        reading = self._reader.submit(self._read, request)
        reading.add_done_callback(finished.set_result)
        reading.add_done_callback(lambda _: self._node.executor.wake())
        await finished
        return reading.result()

    async def _on_goal(self, name: str, action_type: Any, request: Any) -> GoalResponse:
        goal = await self._read_aside(request)
        ending = self._ending  # taken first: a driver's thread may end the run as it starts
        reply = self._start_run(name, goal)
        if not reply.success:
            self._node.get_logger().warning(f"{name} refused: {reply.message}")
            return GoalResponse.REJECT
        self._action_type = action_type
        self._execute = partial(self._await_result, action_type, reply.message, ending)
        return GoalResponse.ACCEPT

    def _on_accepted(self, goal_handle: Any) -> None:
        self._goal_handle = goal_handle
        self._feedback_distance = -1.0
        goal_handle.execute(self._execute)

    def _on_cancel(self, goal_handle: Any) -> CancelResponse:
        self._cancel_run()
        return CancelResponse.ACCEPT

    async def _await_result(
        self, action_type: Any, run: str, ending: Future, goal_handle: Any
    ) -> Any:
        progress = await ending
        if goal_handle.is_cancel_requested:
            goal_handle.canceled()
        elif progress.outcome == Outcome.COMPLETED:
            goal_handle.succeed()
        else:
            goal_handle.abort()
        result = action_type.Result(
            outcome=progress.outcome, reason=progress.reason, distance_m=float(progress.distance)
        )
        if hasattr(result, "run"):
            result.run = str(run_folder(self._parameters, run))
        return result
