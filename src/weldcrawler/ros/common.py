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
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from weldcrawler.messages.topics import TOPICS
from weldcrawler.settings.parameters import Parameters, listed, load_parameters


@cache
def message_class(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), kind)


def blank(name: str) -> Any:
    return message_class(name)()


def qos(topic: str, publishing: bool) -> QoSProfile:
    """Publishers are reliable and subscribers best-effort, which matches any other node."""
    delivery = TOPICS[topic].delivery if topic in TOPICS else "latest"
    if delivery == "latched":
        return QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    reliability = ReliabilityPolicy.RELIABLE if publishing else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=100 if delivery == "every" else 1, reliability=reliability)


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
    """Declare them all, read-only, and check the values that the node was started with."""
    values = {}
    for name, default, unit, text in listed(load_parameters()):
        descriptor = ParameterDescriptor(
            description=f"{text} [{unit}]" if unit else text, read_only=True, dynamic_typing=True
        )
        values[name] = node.declare_parameter(name, default, descriptor).value
    # rclpy drops an override that nothing declares, so a misspelt name would go unnoticed.
    given = {name: p.value for name, p in node._parameter_overrides.items() if "." in name}
    ours = {name: value for name, value in given.items() if not name.startswith("qos_overrides")}
    return load_parameters(changes=ours | values)


@contextlib.contextmanager
def exit_on_error(node: Node) -> Iterator[None]:
    """End the process if a thread's work fails: a node with a dead thread must not look alive."""
    try:
        yield
    except Exception:
        if node.context.ok():  # otherwise a signal took the context away
            traceback.print_exc()
            os._exit(1)


def spin(make: Callable[[], Node], ros_args: list[str]) -> None:
    rclpy.init(args=ros_args)
    node = None
    try:
        with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
            node = make()
            gc.freeze()  # or a full collection now and then holds up a frame
            rclpy.spin(node)
    except Exception:
        if rclpy.ok():  # otherwise a signal took the context away in the middle of a callback
            raise
    finally:
        if node:
            node.destroy_node()
        rclpy.try_shutdown()
