"""Any stage of the wiring table as an rclpy node."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from crawler.action import FollowSeam
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from weldcrawler.ros.common import blank, declare_parameters, message_class, qos
from weldcrawler.signals import Progress
from weldcrawler.stack import messages
from weldcrawler.stack.wiring import STAGES, TICK, TOPICS


class StageNode(Node):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._wiring = wiring = STAGES[name]
        self._stage = wiring.build(declare_parameters(self))
        self._outlets = {
            topic: self.create_publisher(
                message_class(TOPICS[topic].message), topic, qos(topic, True)
            )
            for topic in wiring.outputs
        }
        for topic in wiring.inputs:
            kind = message_class(TOPICS[topic].message)
            self.create_subscription(kind, topic, partial(self._receive, topic), qos(topic, False))
        for service, kind in wiring.services.items():
            self.create_service(
                message_class(f"std_srvs/srv/{kind}"), service, partial(self._serve, service)
            )
        if hasattr(self._stage, "on_tick"):
            self.create_timer(TICK, self._tick)
        if wiring.action:
            self._goal: Any = None
            self._ending: Future
            self._server = ActionServer(
                self,
                FollowSeam,
                wiring.action,
                self._conclude,
                goal_callback=self._consider,
                handle_accepted_callback=self._accept,
                cancel_callback=self._cancel,
            )

    def feed(self, topic: str, signal: Any, stamp: Any = None) -> None:
        """Hand over an input. A camera in the same process passes its frames here, uncopied."""
        handler = getattr(self._stage, self._wiring.inputs[topic])
        self._send(handler(signal, self._now()), stamp)

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def _tick(self) -> None:
        self._send(self._stage.on_tick(self._now()))

    def _receive(self, topic: str, message: Any) -> None:
        try:
            signal = messages.read(TOPICS[topic].message, message)
        except ValueError as error:  # dropped, so the timeouts downstream brake
            self.get_logger().error(f"{topic}: {error}", throttle_duration_sec=2)
            return
        self.feed(topic, signal, message.header.stamp)

    def _send(self, signals: Iterable[Any], cause: Any = None) -> None:
        for signal in signals:
            if isinstance(signal, Progress):
                self._report(signal)
            for topic in self._wiring.topics_for(signal):
                outlet = self._outlets[topic]
                if TOPICS[topic].delivery != "latched" and not outlet.get_subscription_count():
                    continue
                message = messages.write(TOPICS[topic].message, signal, blank)
                # A float cannot hold today's time to the nanosecond, and synchronisers need that.
                if cause and hasattr(message, "header") and signal.stamp == messages.seconds(cause):
                    message.header.stamp = cause
                outlet.publish(message)

    def _serve(self, service: str, request: Any, response: Any) -> Any:
        arguments = [request.data] if hasattr(request, "data") else []
        response.success, response.message = getattr(self._stage, service)(*arguments)
        self._tick()  # an e-stop does not wait for the timer
        return response

    def _consider(self, goal: Any) -> GoalResponse:
        accepted, why = self._stage.start(goal.speed, self._now())
        if not accepted:
            self.get_logger().warning(f"{self._wiring.action} refused: {why}")
        return GoalResponse.ACCEPT if accepted else GoalResponse.REJECT

    def _accept(self, goal: Any) -> None:
        self._goal, self._ending = goal, Future(executor=self.executor)
        goal.execute()

    def _cancel(self, goal: Any) -> CancelResponse:
        self._send(self._stage.cancel(self._now()))
        return CancelResponse.ACCEPT

    def _report(self, progress: Progress) -> None:
        if progress.outcome:
            self._ending.set_result(progress)
        else:
            self._goal.publish_feedback(FollowSeam.Feedback(distance_m=float(progress.distance)))

    async def _conclude(self, goal: Any) -> Any:
        """The run is driven by the stage's inputs; this only waits for it to end."""
        result = await self._ending
        distance, outcome, reason = result.distance, result.outcome, result.reason
        if goal.is_cancel_requested:
            goal.canceled()
        elif outcome == "completed":
            goal.succeed()
        else:
            goal.abort()
        return FollowSeam.Result(outcome=outcome, reason=reason, distance_m=float(distance))
