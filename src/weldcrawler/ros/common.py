"""What every node needs: message classes by name, QoS, parameters and a clean exit."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import Executor, ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from weldcrawler.core.signals import LogMessage
from weldcrawler.messages.topics import TOPICS, Delivery
from weldcrawler.settings.parameters import Parameters, list_parameters, load_parameters

# rclpy would drop a value that nothing declares, so a misspelt name would go unnoticed.
NODE_OPTIONS = {"automatically_declare_parameters_from_overrides": True}
STREAM_DEPTH = 1000
QUEUE_DEPTHS = {
    Delivery.LATEST: 1,
    Delivery.EVERY: 100,
    Delivery.STREAM: STREAM_DEPTH,
    Delivery.LATCHED: 10,
}


@cache
def message_class(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), kind)


def blank(name: str) -> Any:
    """An empty message of a named type."""
    return message_class(name)()


def qos(topic: str, publishing: bool) -> QoSProfile:
    """Publishers are reliable and subscribers best-effort, which matches any other node."""
    delivery = TOPICS[topic].delivery if topic in TOPICS else Delivery.LATEST
    depth = QUEUE_DEPTHS[delivery]
    if delivery is Delivery.LATCHED:
        return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    reliability = ReliabilityPolicy.RELIABLE if publishing else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability)


# rclpy's default handlers of QoS events would be polled on every spin, for every topic.
def advertise(node: Node, topic: str, kind: Any = None) -> Any:
    return node.create_publisher(
        kind or message_class(TOPICS[topic].message),
        topic,
        qos(topic, True),
        event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
    )


def subscribe(node: Node, topic: str, handler: Callable[[Any], None]) -> Any:
    return node.create_subscription(
        message_class(TOPICS[topic].message),
        topic,
        handler,
        qos(topic, False),
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
    )


def declare_parameters(node: Node) -> Parameters:
    """Declare all parameters as read-only, and check them. The node needs `NODE_OPTIONS`."""
    values = {
        name: given.value
        for name, given in node.get_parameters_by_prefix("").items()
        if "." in name and not name.startswith("qos_overrides")
    }
    for name, default, unit, text in list_parameters(load_parameters()):
        if name in values:
            node.undeclare_parameter(name)
        descriptor = ParameterDescriptor(
            description=f"{text} [{unit}]" if unit else text, read_only=True, dynamic_typing=True
        )
        values[name] = node.declare_parameter(name, default, descriptor).value
    return load_parameters(changes=values)


def log(node: Node, message: LogMessage) -> None:
    """Errors come with each bad message, so they are logged only every two seconds."""
    if message.is_error:
        node.get_logger().error(message.text, throttle_duration_sec=2)
    else:
        node.get_logger().info(message.text)


def log_unreadable(node: Node, topic: str, error: ValueError) -> None:
    """Log a message that makes no sense, and is therefore dropped."""
    log(node, LogMessage(f"{topic}: {error}", is_error=True))


@contextlib.contextmanager
def exit_on_error(node: Node) -> Iterator[None]:
    """End the process if a thread's work fails: a node with a dead thread must not look alive."""
    try:
        yield
    except Exception:
        if node.context.ok():  # otherwise a signal took the context away
            traceback.print_exc()
            os._exit(1)


def spin(
    make: Callable[[], Node],
    ros_args: list[str],
    run: Callable[[Any, Executor], None] = lambda node, executor: executor.spin(),
) -> None:
    """Make a node, and run it until the process is interrupted."""
    rclpy.init(args=ros_args)
    node = None
    try:
        with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
            node = make()
            gc.freeze()  # or a full collection now and then holds up a frame
            executor = rclpy.get_global_executor()
            executor.add_node(node)
            run(node, executor)
    except Exception:
        if rclpy.ok():  # otherwise a signal took the context away in the middle of a callback
            raise
    finally:
        if node:
            node.destroy_node()
        rclpy.try_shutdown()
