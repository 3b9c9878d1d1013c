"""Rows of the wiring table as an rclpy node."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from weldcrawler import messages
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import GateState, LogMessage, Reply, RunProgress
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.drivers import build_driver, is_driven
from weldcrawler.messages.topics import TOPICS, carrying
from weldcrawler.ros.common import (
    advertise,
    blank,
    declare_parameters,
    exit_on_error,
    message_class,
    subscribe,
)
from weldcrawler.ros.diagnostics import Diagnostics
from weldcrawler.ros.parts import PartThread
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.gate_requests import STATUS_TOPICS, GateRequests
from weldcrawler.stack.gate_server import GateServer
from weldcrawler.stack.gate_socket import GateAddress, Source
from weldcrawler.stack.wiring import PARTS, STAGES, members

IDLE_TICK = 0.25  # s


def _pace_timer(timer: Any, period: float, state: GateState) -> None:
    wanted = round((period if state.mode.may_move else IDLE_TICK) * 1e9)
    if timer.timer_period_ns != wanted:
        timer.timer_period_ns = wanted
        timer.reset()


class StageNode(Node):
    """Stages and drivers that share a process. They hand each other signals, not messages."""

    def __init__(
        self, name: str, board: Callable[[Parameters], Board] = lambda _: Board(), **options: Any
    ) -> None:
        super().__init__(name, **options)
        parameters, (stages, parts) = declare_parameters(self), members(name)
        parts = [part for part in parts if is_driven(part, parameters)]
        self._simulated, self._latest = self.get_parameter("use_sim_time").value, 0.0
        if self._simulated and parts:
            raise InputError("use_sim_time", "hardware runs on the real clock")
        if not (parameters.adhesion.monitor or self._simulated):
            raise InputError("adhesion.monitor", "it can be off in simulation only")
        self._stages = {stage: STAGES[stage].build(parameters) for stage in stages}
        self._locks = {stage: threading.RLock() for stage in stages}
        self._readers: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self._threads: list[PartThread] = []
        self._cause: Any = None  # the stamp of the latest message
        self._diagnostics = Diagnostics(self, parameters)
        rows: list[Any] = [*(STAGES[stage] for stage in stages), *(PARTS[part] for part in parts)]
        outputs = {topic for row in rows for topic in row.outputs}
        self._outlets = {topic: advertise(self, topic) for topic in outputs}
        for stage in stages:
            self._add_stage(stage, parameters)
        if parts:
            self._add_parts(parts, parameters, board(parameters))
        self._gate_server = self._add_gate_server(parameters) if "gate" in stages else None
        for topic in self._readers:
            if topic not in outputs:
                subscribe(
                    self, topic, partial(self._receive, topic, self._diagnostics.expect(topic))
                )
        for thread in self._threads:
            thread.start()
        if self._gate_server:
            self._gate_server.start()

    def destroy_node(self) -> None:
        if self._gate_server:
            self._gate_server.close()
        for thread in self._threads:
            thread.stop()
        super().destroy_node()

    def feed(self, topic: str, signal: Any) -> None:
        for reader in self._readers.get(topic, ()):
            reader(signal)

    def _add_stage(self, name: str, parameters: Parameters) -> None:
        wiring, stage = STAGES[name], self._stages[name]
        for topic, handler in wiring.inputs.items():
            self._readers[topic].append(partial(self._step, name, handler))
        for service, kind in wiring.services.items():
            serve = partial(self._serve, name, service)
            self.create_service(message_class(f"std_srvs/srv/{kind}"), service, serve)
        if hasattr(stage, "health"):
            self._diagnostics.add(name, lambda: stage.health(self._now()))
        if wiring.tick:  # a ROS timer stalls when its clock is set back
            steady = None if self._simulated else Clock(clock_type=ClockType.STEADY_TIME)
            timer = self.create_timer(
                wiring.tick, partial(self._step, name, "on_tick"), clock=steady
            )
            self._readers["gate/state"].append(partial(_pace_timer, timer, wiring.tick))
        if wiring.actions:
            from weldcrawler.ros.action import RunServer

            cancel = partial(self._step, name, "cancel")
            self._runs = RunServer(
                self, wiring.actions, parameters, partial(self._start, name), cancel
            )

    def _add_gate_server(self, parameters: Parameters) -> GateServer:
        hardware: Source = "mock" if parameters.files.mock else "robot"
        source: Source = "simulation" if self._simulated else hardware
        requests = GateRequests(partial(self._call, "gate"))
        for topic in STATUS_TOPICS:
            self._readers[topic].append(partial(requests.take, topic))
        address = GateAddress.new(source, self.context.get_domain_id(), self.get_namespace())
        return GateServer(address, exit_on_error(self)(requests.answer))

    def _start(self, name: str, action: str, goal: Any) -> Any:
        """A goal that could not be read is its reason."""
        stage = self._stages[name]
        with self._locks[name]:
            if isinstance(goal, str):
                reply = stage.refuse(goal)
            else:
                reply = getattr(stage, action)(goal, self._now())
            self._step(name, "on_tick")
        return reply

    def _add_parts(self, parts: list[str], parameters: Parameters, board: Board) -> None:
        for part in parts:
            driver, wiring = build_driver(part, parameters, board), PARTS[part]
            deliver = partial(self._deliver, wiring.outputs)
            self._threads.append(thread := PartThread(self, part, driver, deliver, self._watched))
            self._diagnostics.add(part, thread.health)
            for topic, handler in wiring.inputs.items():
                self._readers[topic].append(getattr(driver, handler))
        self._readers["gate/state"].append(self._set_pace)

    def _now(self) -> float:
        if not self._simulated:
            return time.time()
        last = self._latest  # read before the clock, since the gate's socket has its own thread
        now = self._latest = self.get_clock().now().nanoseconds / 1e9
        for stage in self._stages.values() if now < last else ():  # a bag has looped
            if hasattr(stage, "rewind"):
                stage.rewind()
        return float(now)

    def _receive(self, topic: str, heard: Callable[[], None], message: Any) -> None:
        try:
            signal = messages.read(topic, message)
        except ValueError as error:  # dropped, so the timeouts downstream brake
            self.get_logger().error(f"{topic}: {error}", throttle_duration_sec=2)
            return
        heard()
        self._cause = message.header.stamp
        self.feed(topic, signal)

    def _step(self, name: str, handler: str, *inputs: Any) -> None:
        with self._locks[name]:
            for signal in getattr(self._stages[name], handler)(*inputs, self._now()):
                if isinstance(signal, RunProgress):
                    self._runs.report(signal)
                elif isinstance(signal, LogMessage):
                    self.get_logger().info(signal.text)
                self._deliver(STAGES[name].outputs, signal)

    def _serve(self, name: str, service: str, request: Any, response: Any) -> Any:
        arguments = [request.data] if hasattr(request, "data") else []
        response.success, response.message = self._call(name, service, *arguments)
        return response

    def _call(self, name: str, service: str, *arguments: Any) -> Reply:
        with self._locks[name]:
            reply = getattr(self._stages[name], service)(*arguments)
            if STAGES[name].tick:  # an e-stop does not wait for the timer
                self._step(name, "on_tick")
        return reply

    def _set_pace(self, state: GateState) -> None:
        for thread in self._threads:
            thread.pace.live = state.mode.may_move

    def _watched(self) -> bool:
        pictures = (topic for topic in self._outlets if topic.startswith(("camera/", "seam/")))
        return any(self._outlets[topic].get_subscription_count() for topic in pictures)

    def _deliver(self, outputs: tuple[str, ...], signal: Any) -> None:
        """The readers in this process come first, since steering waits for them."""
        for topic in (topics := carrying(signal, outputs)):
            self.feed(topic, signal)
        self._publish(topics, signal)

    def _publish(self, topics: Iterable[str], signal: Any) -> None:
        for topic in topics:
            outlet, cause = self._outlets[topic], self._cause
            if TOPICS[topic].delivery != "latched" and not outlet.get_subscription_count():
                continue
            message = messages.write(topic, signal, blank)
            # A float cannot hold today's time to the nanosecond, and synchronisers need that.
            if cause and hasattr(message, "header") and signal.stamp == messages.seconds(cause):
                message.header.stamp = cause
            outlet.publish(message)
