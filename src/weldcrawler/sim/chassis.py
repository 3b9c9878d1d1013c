"""The robot's body inside Gazebo: magnets, motors, encoders, and its true pose."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Pose
from weldcrawler.hardware.description import AXLE_JOINT
from weldcrawler.safety.magnets import MagnetFootprint
from weldcrawler.settings.robot import BASE_FRAME, WHEEL_JOINTS, WHEELS, Robot
from weldcrawler.sim import gazebo
from weldcrawler.sim.endings import SimEndCause
from weldcrawler.sim.robot_sdf import MODEL_NAME
from weldcrawler.sim.timing import SENSOR_RATE
from weldcrawler.sim.world import World

MAX_GAP = 0.05  # m from the magnets to the wall, beyond which the robot has fallen
MAX_SLIDE = 0.1  # m down the wall within SLIDE_WINDOW; slower creep is only wheel slip
SLIDE_WINDOW = 3  # s
CUSHION_DEPTH = 2e-5  # m above the wall within which a wheel is cushioned
CUSHION_SHARE = 0.9  # of the wheel's load


class JointState(NamedTuple):
    """One joint's encoder reading."""

    position: float  # rad, in whole encoder counts
    velocity: float  # rad/s


class _Height(NamedTuple):
    """How far up the wall the robot is, in m."""

    true: float
    undriven: float  # the same, less what its wheels have driven


class Chassis:
    """Applies forces to the robot's model and reads its state.

    `ecm` is Gazebo's entity-component manager, which holds the state of the simulation.
    """

    def __init__(self, ecm: Any, robot: Robot, world: World) -> None:
        self._robot = robot
        self._world = world
        self._plate = world.wall.plate
        self._kinematics = MecanumKinematics(robot.wheels)
        self._vector = gazebo.module("math").Vector3d

        sim = gazebo.module("sim")
        model = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, MODEL_NAME))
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

        self._footprint = MagnetFootprint(robot)
        cells = self._footprint.places
        face_z = robot.magnets.clearance - robot.wheels.radius
        self._magnet_cells = np.column_stack([cells.real, cells.imag, np.full(len(cells), face_z)])
        self._heights: deque[_Height] = deque(maxlen=SLIDE_WINDOW * SENSOR_RATE)
        self._driven_up = 0.0
        self.pose = world.start.pose
        self.gap = robot.magnets.clearance
        self.total_pull = robot.magnets.pull
        # With a level axle at a slant on a shell, the magnets would ram a wheel into the steel.
        axle_angle = -2 * robot.wheels.roll(self._plate.curvature, self.pose.heading)
        self._joints[AXLE_JOINT].reset_position(ecm, [axle_angle])

    def apply_magnet_forces(self, ecm: Any) -> None:
        """Pulls each cell of the magnets towards the wall, by its own gap and the steel there."""
        pose = self._base.world_pose(ecm)
        rotation = pose.rot()
        axes = rotation.x_axis(), rotation.y_axis(), rotation.z_axis()
        arms = self._magnet_cells @ np.array([(axis.x(), axis.y(), axis.z()) for axis in axes])
        origin = np.array([pose.x(), pose.y(), pose.z()])
        places, gaps, normals = self._world.wall.from_xyz_rows(arms + origin)
        pulls = self._footprint.pulls(gaps, self._plate)
        pulls *= self._world.strength(places, self._footprint.cell_size)
        forces = -pulls[:, None] * normals
        moments = arms.T @ forces
        torque = (moments - moments.T)[(1, 2, 0), (2, 0, 1)]  # the sum of arm x force
        self._base.add_world_wrench(
            ecm, self._vector(*forces.sum(0)), self._vector(*torque), self._vector.ZERO
        )
        self.gap = float(gaps.mean())
        self.total_pull = float(pulls.sum())
        self._cushion_wheels(ecm, self.total_pull / len(self._wheels))

    def _cushion_wheels(self, ecm: Any, load: float) -> None:
        """Lets a wheel that has just lost contact come back gently.

        Rolling over a convex shell lifts a wheel by nanometres. The solver then sees no contact
        for a whole step, in which the magnets would ram the wheel 0.9 mm into the steel.
        """
        for wheel in self._wheels:
            hub = wheel.world_pose(ecm)
            _, height, (normal_x, normal_y) = self._world.wall.from_xyz(hub.x(), hub.y(), hub.z())
            if 0 < height - self._robot.wheels.radius < CUSHION_DEPTH:
                push = self._vector(normal_x, normal_y, 0) * (CUSHION_SHARE * load)
                wheel.add_world_wrench(ecm, push, self._vector.ZERO)

    def set_wheel_speeds(self, ecm: Any, speeds: FloatArray) -> None:
        """Sets the speeds in rad/s, which Gazebo holds as far as each motor's torque allows."""
        for name, speed in zip(WHEEL_JOINTS, speeds.tolist(), strict=True):
            self._joints[name].set_velocity(ecm, [speed])

    def read_joints(self, ecm: Any) -> dict[str, JointState]:
        """Returns the state of each wheel's joint and of the rear axle's."""
        count_angle = math.tau / self._robot.wheels.counts_per_turn
        states = {}
        for name, joint in self._joints.items():
            # Gazebo has no values before the first physics step.
            position = (joint.position(ecm) or [0.0])[0]
            velocity = (joint.velocity(ecm) or [0.0])[0]
            states[name] = JointState(round(position / count_angle) * count_angle, velocity)
        return states

    def update_pose(self, ecm: Any, joints: dict[str, JointState]) -> None:
        """Updates `pose`, and the history that shows a slide. Call it at the sensor rate."""
        wall = self._world.wall
        base = self._base.world_pose(ecm)
        place, _, (normal_x, normal_y) = wall.from_xyz(base.x(), base.y(), base.z())
        ahead = base.rot().rotate_vector(self._vector.UNIT_X)
        heading = math.atan2(ahead.z(), ahead.y() * normal_x - ahead.x() * normal_y)
        self.pose = Pose(self.pose.place + wall.shortest_offset(place - self.pose.place), heading)
        twist = self._kinematics.twist(np.array([joints[name].velocity for name in WHEEL_JOINTS]))
        self._driven_up += (twist.linear * cmath.rect(1, heading)).imag / SENSOR_RATE
        self._heights.append(_Height(place.imag, place.imag - self._driven_up))

    def fall_cause(self) -> SimEndCause | None:
        """Returns how the robot has fallen, or None if it has not."""
        if self.gap > MAX_GAP:
            return SimEndCause.DETACHED
        oldest = self._heights[0]
        newest = self._heights[-1]
        # It slid if it came down, and its wheels do not account for that.
        slide = min(oldest.true - newest.true, oldest.undriven - newest.undriven)
        return SimEndCause.SLID_DOWN if slide > MAX_SLIDE else None
