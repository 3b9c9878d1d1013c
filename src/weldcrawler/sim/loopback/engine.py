"""A robot that goes where its wheels say, with the stages stepped beside it."""

from __future__ import annotations

import cmath
import math
import random
from collections import deque
from pathlib import Path

import numpy as np

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import Mecanum
from weldcrawler.core.arrays import Image
from weldcrawler.core.geometry import Pose, Twist, advance
from weldcrawler.core.signals import Command, Frame, ImuReading, PullReading, WheelState
from weldcrawler.hardware.description import SENSOR_RATE
from weldcrawler.safety.magnets import MagnetFootprint
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY
from weldcrawler.sim.grip_sensor import GripSensor
from weldcrawler.sim.loopback.camera import Camera
from weldcrawler.sim.loopback.canvas import Canvas
from weldcrawler.sim.optics import Optics
from weldcrawler.sim.world import World
from weldcrawler.stack.runner import Runner

STEP = 1 / SENSOR_RATE
TICK, LENS_PERIOD = 3, 25  # steps
GYRO_NOISE, FORCE_NOISE = 0.002, 0.02  # rad/s, m/s²


class Loopback:
    def __init__(
        self,
        world: World,
        parameters: Parameters,
        seed: int = 0,
        faults: dict[str, float] | None = None,
        photos: Path = Path(),
    ) -> None:
        self.world, self.robot = world, (robot := robot_of(parameters))
        self.runner = Runner(parameters)
        self.footprint = MagnetFootprint(robot)
        self._drive, self._kinematics = (
            Drive(robot.wheels, parameters.gate.timeout),
            Mecanum(robot.wheels),
        )
        self._camera = Camera(robot, world, Canvas(world, photos, seed))
        self._optics = Optics(robot.camera, world.conditions, faults or {}, seed)
        self._grip, self._random = GripSensor(faults or {}, seed), random.Random(seed)
        self._lag = world.conditions.delay + parameters.follower.latency
        self._steps, self._frames, self._angles = 0, 1, np.zeros(4)
        self._captured: deque[Frame] = deque()  # and not yet delivered
        self.pose = Pose(
            complex(world.start.u, world.start.v), math.radians(world.start.heading_deg)
        )
        self.twist, self._velocity = Twist(), 0j
        self.runner.listeners.append(self._hear)

    @property
    def now(self) -> float:
        return self._steps * STEP

    def pull(self) -> float:
        return float(self.world.pulls(self.footprint, self.pose).sum())

    def picture(self, stamp: float, pose: Pose) -> Image | None:
        return self._optics(self._camera(pose), stamp, self.twist)

    def step(self) -> None:
        """From one reading of the sensors to the next."""
        time, before = self.now, self.pose.heading
        self._steps += 1
        end = self.now
        while True:  # a frame's capture and its delivery fall between readings
            capture = self._frames / self.robot.camera.rate
            delivery = self._captured[0].stamp + self._lag if self._captured else math.inf
            until = min(capture, delivery, end)
            self._roll(time, until - time)
            time = until
            if until == end:
                break
            if until == delivery:
                self.runner.publish("camera/image_raw", self._captured.popleft(), time)
            else:
                self._frames += 1
                if (image := self.picture(time, self.pose)) is not None:
                    self._captured.append(Frame(time, image))
        self._sense(before)

    def _roll(self, now: float, seconds: float) -> None:
        speeds = self._drive.wheel_speeds(now, now)
        self.twist, self._angles = self._kinematics.twist(speeds), self._angles + speeds * seconds
        place, heading = advance(self.pose, self.twist, seconds)
        creep = self.world.conditions.slip * seconds * (self.twist != Twist())
        self.pose = Pose(place - 1j * creep, heading)

    def _sense(self, before: float) -> None:
        """The IMU gives its mean since the heading was `before`."""
        now, publish, gauss = self.now, self.runner.publish, self._random.gauss
        if self._steps % LENS_PERIOD == 1:
            publish("camera/camera_info", self._camera.lens, now)
        if (pull := self._grip(self.pull(), now)) is not None:
            publish("adhesion/pull", PullReading(now, pull), now)
        heading, velocity = self.pose.heading, self._velocity
        self._velocity, turn_rate = (
            self.twist.linear * cmath.rect(1, heading),
            (heading - before) / STEP,
        )
        force = (GRAVITY * 1j + (self._velocity - velocity) / STEP) / cmath.rect(
            1, (before + heading) / 2
        )
        force += complex(gauss(0, FORCE_NOISE), gauss(0, FORCE_NOISE))
        publish("imu", ImuReading(now, gauss(turn_rate, GYRO_NOISE), force), now)
        count = math.tau / self.robot.wheels.counts_per_turn
        publish("joint_states", WheelState(now, (self._angles / count).round() * count), now)
        if self._steps % TICK == 0:
            self.runner.tick(now)

    def _hear(self, topic: str, signal: Command, now: float) -> None:
        if topic == "cmd_vel_safe":
            self._drive.obey(signal, now)
