"""The robot's body inside Gazebo: magnets, motors, encoders, and where it truly is."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import Any

import numpy as np

from weldcrawler.control.kinematics import Mecanum
from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.hardware.description import AXLE_JOINT, SENSOR_RATE
from weldcrawler.safety.magnets import MagnetFootprint
from weldcrawler.settings.robot import BASE_FRAME, WHEEL_JOINTS, WHEELS, Robot
from weldcrawler.sim import gazebo
from weldcrawler.sim.world import World

FALLEN_GAP, FALLEN_SLIDE = 0.05, 0.1
CUSHION_DEPTH, CUSHION_SHARE = 2e-5, 0.9
SLIDE_SECONDS = 3  # slower creep than FALLEN_SLIDE in this time is wheel slip


class Chassis:
    def __init__(self, ecm: Any, robot: Robot, world: World) -> None:
        sim, self._vector = gazebo.module("sim"), gazebo.module("math").Vector3d
        model = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, "crawler"))
        self._base = sim.Link(model.link_by_name(ecm, BASE_FRAME))
        self._wheels = [sim.Link(model.link_by_name(ecm, f"{name}_wheel")) for name in WHEELS]
        for link in (self._base, *self._wheels):
            link.enable_velocity_checks(ecm, True)  # which also keeps its world pose up to date
        self._joints = {
            name: sim.Joint(model.joint_by_name(ecm, name)) for name in (*WHEEL_JOINTS, AXLE_JOINT)
        }
        for joint in self._joints.values():
            joint.enable_position_check(ecm, True)
            joint.enable_velocity_check(ecm, True)
        self._robot, self._world, self._kinematics = robot, world, Mecanum(robot.wheels)
        face = robot.magnets.clearance - robot.wheels.radius
        self._footprint, self._plate = MagnetFootprint(robot), world.wall.plate
        places = self._footprint.places
        self._cells = np.column_stack([places.real, places.imag, np.full(len(places), face)])
        self._slides: deque[tuple[float, float]] = deque(maxlen=SLIDE_SECONDS * SENSOR_RATE)
        self._driven_up = 0.0
        self.pose = Pose(
            complex(world.start.u, world.start.v), math.radians(world.start.heading_deg)
        )
        self.gap, self.total_pull = robot.magnets.clearance, robot.magnets.pull
        # Or, at a slant on a shell, the magnets would ram a rear wheel into the steel.
        pivot = -2 * robot.wheels.roll(self._plate.curvature, self.pose.heading)
        self._joints[AXLE_JOINT].reset_position(ecm, [pivot])

    def pull(self, ecm: Any) -> None:
        """Each cell of the magnets pulls towards the wall, by its own gap and the steel there."""
        pose, footprint = self._base.world_pose(ecm), self._footprint
        turn = pose.rot()
        axes = turn.x_axis(), turn.y_axis(), turn.z_axis()
        arms = self._cells @ np.array([(axis.x(), axis.y(), axis.z()) for axis in axes])
        origin = np.array([pose.x(), pose.y(), pose.z()])
        places, gaps, normals = self._world.wall.unroll(arms + origin)
        pulls = footprint.pulls(gaps, self._plate)
        pulls *= self._world.strength(places, footprint.cell_size)
        forces = -pulls[:, None] * normals
        moments = arms.T @ forces
        torque = (moments - moments.T)[(1, 2, 0), (2, 0, 1)]  # the sum of arm x force
        self._base.add_world_wrench(
            ecm, self._vector(*forces.sum(0)), self._vector(*torque), self._vector.ZERO
        )
        total = float(pulls.sum())
        self.gap, self.total_pull = float(gaps.mean()), total
        self._cushion(ecm, total / len(self._wheels))

    def _cushion(self, ecm: Any, load: float) -> None:
        """Let a wheel that has just lost touch come back gently.

        Rolling over a convex shell lifts a wheel by nanometres. The solver then sees no contact
        for a whole step, in which the magnets would ram the wheel 0.9 mm into the steel.
        """
        for wheel in self._wheels:
            at = wheel.world_pose(ecm)
            _, height, (x, y) = self._world.wall.from_space(at.x(), at.y(), at.z())
            if 0 < height - self._robot.wheels.radius < CUSHION_DEPTH:
                push = self._vector(x, y, 0) * (CUSHION_SHARE * load)
                wheel.add_world_wrench(ecm, push, self._vector.ZERO)

    def turn_wheels(self, ecm: Any, speeds: Floats) -> None:
        """The physics engine holds these speeds as far as each motor's torque allows."""
        for name, speed in zip(WHEEL_JOINTS, speeds.tolist(), strict=True):
            self._joints[name].set_velocity(ecm, [speed])

    def sense(self, ecm: Any) -> dict[str, tuple[float, float]]:
        """Call at the sensor rate. Updates `pose`; gives each joint's counted angle and speed."""
        count = math.tau / self._robot.wheels.counts_per_turn
        states = {
            name: (
                round((joint.position(ecm) or [0])[0] / count) * count,
                (joint.velocity(ecm) or [0.0])[0],
            )
            for name, joint in self._joints.items()
        }
        pose, wall = self._base.world_pose(ecm), self._world.wall
        place, _, (x, y) = wall.from_space(pose.x(), pose.y(), pose.z())
        ahead = pose.rot().rotate_vector(self._vector.UNIT_X)
        heading = math.atan2(ahead.z(), ahead.y() * x - ahead.x() * y)
        self.pose = Pose(self.pose.place + wall.nearest(place - self.pose.place), heading)
        twist = self._kinematics.twist(np.array([states[name][1] for name in WHEEL_JOINTS]))
        self._driven_up += (twist.linear * cmath.rect(1, heading)).imag / SENSOR_RATE
        self._slides.append((place.imag, place.imag - self._driven_up))
        return states

    def fall(self) -> str:
        """How the robot has fallen; empty if it has not."""
        if self.gap > FALLEN_GAP:
            return "the magnets left the wall"
        # It came down, and its wheels do not account for that.
        slide = min(then - now for then, now in zip(self._slides[0], self._slides[-1], strict=True))
        return "the robot slid down the wall" if slide > FALLEN_SLIDE else ""
