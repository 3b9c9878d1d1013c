"""Rows of the wiring table as an rclpy node."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from weldcrawler import messages
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import GateState, LogMessage, Reply, RunProgress
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.drivers import build_driver, needs_driver
from weldcrawler.messages.topics import IN_PROCESS_TOPICS, TOPICS, Delivery, carrying
from weldcrawler.ros.common import (
    NODE_OPTIONS,
    advertise,
    blank,
    declare_parameters,
    exit_on_error,
    log,
    log_unreadable,
    message_class,
    subscribe,
)
from weldcrawler.ros.diagnostics import Diagnostics
from weldcrawler.ros.driver_thread import DriverThread
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.gate_requests import STATUS_TOPICS, GateRequests
from weldcrawler.stack.gate_server import GateServer
from weldcrawler.stack.gate_socket import GateAddress, Source
from weldcrawler.stack.wiring import DRIVERS, STAGES, drivers_of, stages_of

IDLE_TICK = 0.25  # s


def _pace_timer(timer: Any, period: float, state: GateState) -> None:
    """Slow a stage's timer down while the robot may not move."""
    wanted = round((period if state.mode.may_move else IDLE_TICK) * 1e9)
    if timer.timer_period_ns != wanted:
        timer.timer_period_ns = wanted
        timer.reset()


class StageNode(Node):
    """Stages and drivers that share a process. They hand each other signals, not messages."""

    def __init__(
        self, name: str, board: Callable[[Parameters], Board] = lambda _: Board(), **options: Any
    ) -> None:
        super().__init__(name, **options, **NODE_OPTIONS)
        parameters = declare_parameters(self)
        stages = stages_of(name)
        drivers = [driver for driver in drivers_of(name) if needs_driver(driver, parameters)]
        self._simulated = self.get_parameter("use_sim_time").value
        if self._simulated and drivers:
            raise InputError("use_sim_time", "hardware runs on the real clock")
        if not (parameters.adhesion.monitor or self._simulated):
            raise InputError("adhesion.monitor", "it can be off in simulation only")
        self._stages = {stage: STAGES[stage].build(parameters) for stage in stages}
        # The stages of a group call each other, so two locks would deadlock two threads.
        locks: dict[str, threading.RLock] = defaultdict(threading.RLock)
        self._locks = {stage: locks[STAGES[stage].group or stage] for stage in stages}
        self._readers: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self._threads: list[DriverThread] = []
        self._last_time = 0.0
        self._input_stamp: Any = None  # of the latest message
        self._diagnostics = Diagnostics(self, parameters)
        outputs = {topic for stage in stages for topic in STAGES[stage].outputs}
        outputs |= {topic for driver in drivers for topic in DRIVERS[driver].outputs}
        published = outputs - IN_PROCESS_TOPICS.keys()
        self._outlets = {topic: advertise(self, topic) for topic in published}
        for stage in stages:
            self._add_stage(stage, parameters)
        if drivers:
            self._add_drivers(drivers, parameters, board(parameters))
        self._gate_server = self._add_gate_server(parameters) if "gate" in stages else None
        for topic in self._readers:
            if topic not in outputs:
                note_heard = self._diagnostics.expect(topic)
                subscribe(self, topic, partial(self._receive, topic, note_heard))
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
        """Give a signal to everything in this process that takes its topic."""
        for reader in self._readers.get(topic, ()):
            reader(signal)

    def _add_stage(self, name: str, parameters: Parameters) -> None:
        row = STAGES[name]
        stage = self._stages[name]
        for topic, handler in row.inputs.items():
            self._readers[topic].append(partial(self._step, name, handler))
        for service, kind in row.services.items():
            serve = partial(self._serve, name, service)
            self.create_service(message_class(kind), service, serve)
        if hasattr(stage, "health"):
            self._diagnostics.add(name, lambda: stage.health(self._now()))
        if row.tick:  # a ROS timer stalls when its clock is set back
            steady = None if self._simulated else Clock(clock_type=ClockType.STEADY_TIME)
            timer = self.create_timer(row.tick, partial(self._step, name, "on_tick"), clock=steady)
            self._readers["gate/state"].append(partial(_pace_timer, timer, row.tick))
        if row.actions:
            from weldcrawler.ros.action import RunServer

            cancel = partial(self._step, name, "cancel")
            self._runs = RunServer(
                self, row.actions, parameters, partial(self._start, name), cancel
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
        """`goal` is an error if it could not be read."""
        stage = self._stages[name]
        with self._locks[name]:
            if isinstance(goal, InputError):
                reply = stage.refuse(str(goal))
            else:
                reply = getattr(stage, action)(goal, self._now())
            self._step(name, "on_tick")
        return reply

    def _add_drivers(self, names: list[str], parameters: Parameters, board: Board) -> None:
        for name in names:
            row = DRIVERS[name]
            driver = build_driver(name, parameters, board)
            deliver = partial(self._deliver, row.outputs)
            thread = DriverThread(self, name, driver, deliver, self._watched)
            self._threads.append(thread)
            self._diagnostics.add(name, thread.health)
            for topic, handler in row.inputs.items():
                self._readers[topic].append(getattr(driver, handler))
        self._readers["gate/state"].append(self._set_pace)

    def _now(self) -> float:
        if not self._simulated:
            return time.time()
        last = self._last_time  # read before the clock, since the gate's socket has its own thread
        now = self.get_clock().now().nanoseconds / 1e9
        self._last_time = now
        if now < last:  # a bag has looped
            for stage in self._stages.values():
                if hasattr(stage, "reset_to_start"):
                    stage.reset_to_start()
        return float(now)

    def _receive(self, topic: str, note_heard: Callable[[], None], message: Any) -> None:
        try:
            signal = messages.read(topic, message)
        except ValueError as error:  # dropped, so the timeouts downstream brake
            log_unreadable(self, topic, error)
            return
        note_heard()
        self._input_stamp = message.header.stamp
        self.feed(topic, signal)

    def _step(self, name: str, handler: str, *inputs: Any) -> None:
        with self._locks[name]:
            for signal in getattr(self._stages[name], handler)(*inputs, self._now()):
                if isinstance(signal, RunProgress):
                    self._runs.report(signal)
                elif isinstance(signal, LogMessage):
                    log(self, signal)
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
            thread.pace.may_move = state.mode.may_move

    def _watched(self) -> bool:
        """Whether anything subscribes to the camera's frames, or to what is made of them."""
        pictures = (topic for topic in self._outlets if topic.startswith(("camera/", "seam/")))
        return any(self._outlets[topic].get_subscription_count() for topic in pictures)

    def _deliver(self, outputs: tuple[str, ...], signal: Any) -> None:
        """The readers in this process come first, since steering waits for them."""
        topics = carrying(signal, outputs)
        for topic in topics:
            self.feed(topic, signal)
        for topic in topics:
            if topic in self._outlets:
                self._publish(topic, signal)

    def _publish(self, topic: str, signal: Any) -> None:
        outlet = self._outlets[topic]
        if TOPICS[topic].delivery is not Delivery.LATCHED and not outlet.get_subscription_count():
            return
        message = messages.write(topic, signal, blank)
        # A float cannot hold today's time to the nanosecond, and synchronisers need that.
        stamp = self._input_stamp
        if stamp and hasattr(message, "header") and signal.stamp == messages.seconds(stamp):
            message.header.stamp = stamp
        outlet.publish(message)
