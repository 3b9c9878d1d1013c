"""RViz as a node to launch, and the namespace in which a replay is shown."""

from __future__ import annotations

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.stack.processes import RosNode, is_installed

REPLAY = "/replay"


def rviz(*remappings: str) -> RosNode:
    if not is_installed("rviz2"):
        raise InputError("rviz2", "not installed; it comes with ROS 2 as ros-jazzy-rviz2")
    arguments = ["-d", str(resource("config/crawler.rviz")), "--ros-args"]
    arguments += [word for remapping in remappings for word in ("-r", remapping)]
    return RosNode("rviz", "rviz2", "rviz2", arguments, {})
