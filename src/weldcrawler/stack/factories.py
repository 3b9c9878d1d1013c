"""Makes the stages whose classes take more particular arguments than the parameters.

Each function imports its own stage, so that a process loads only what it runs.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import saved_area
from weldcrawler.settings.parameters import Parameters


def perception(parameters: Parameters) -> Any:
    import cv2

    from weldcrawler.perception.detector import SeamDetector
    from weldcrawler.perception.stage import Perception

    settings = parameters.perception
    model = Path(parameters.files.model) if parameters.files.model else None
    cv2.setNumThreads(settings.threads)
    return Perception(SeamDetector(model, settings.threads, settings.precision))


def odometry(parameters: Parameters) -> Any:
    from weldcrawler.control.kinematics import MecanumKinematics
    from weldcrawler.localization.odometry import Odometry

    wheels = robot_of(parameters).wheels
    return Odometry(
        MecanumKinematics(wheels).twist, wheels.lever_arm, parameters.site, parameters.odometry
    )


def visual_odometry(parameters: Parameters) -> Any:
    from weldcrawler.localization.visual_odometry import VisualOdometry

    enabled = parameters.odometry.use_camera
    return VisualOdometry(robot_of(parameters), parameters.site.diameter, enabled)


def adhesion(parameters: Parameters) -> Any:
    from weldcrawler.safety.adhesion_monitor import AdhesionMonitor

    return AdhesionMonitor(robot_of(parameters), parameters)


def gate(parameters: Parameters) -> Any:
    from weldcrawler.safety.gate import Gate

    robot = robot_of(parameters)
    return Gate(
        parameters, robot.wheels.lever_arm, saved_area(parameters.files.job), robot.bounding_radius
    )
