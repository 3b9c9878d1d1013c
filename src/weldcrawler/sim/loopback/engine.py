"""The loopback engine: the wiring table on a simulated robot with no physics, in one process."""

from __future__ import annotations

import cmath
import math
import random
from collections import deque
from collections.abc import Collection
from pathlib import Path

import numpy as np

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.geometry import Pose, Twist, advance
from weldcrawler.core.signals import (
    Command,
    DetailFrame,
    Frame,
    ImuReading,
    PullReading,
    WheelState,
)
from weldcrawler.messages.topics import DETAIL_FRAMES
from weldcrawler.safety.magnets import MagnetFootprint
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY
from weldcrawler.sim.camera_effects import CameraEffects
from weldcrawler.sim.detail_picker import DetailPicker
from weldcrawler.sim.grip_sensor import GripSensor
from weldcrawler.sim.loopback.camera import CameraRenderer
from weldcrawler.sim.loopback.canvas import WallCanvas
from weldcrawler.sim.loopback.slow_inspector import SlowInspector
from weldcrawler.sim.timing import SENSOR_RATE
from weldcrawler.sim.world import World
from weldcrawler.stack.runner import Runner
from weldcrawler.stack.wiring import NODES, STAGES

STEP = 1 / SENSOR_RATE
TICK_STEPS = 3  # between calls of the stages' timers
CAMERA_INFO_STEPS = 25
GYRO_NOISE = 0.002  # rad/s
FORCE_NOISE = 0.02  # m/s²


class Loopback:
    """A kinematic robot on a world's wall. Its sensors feed the stages, and the gate drives it."""

    def __init__(
        self,
        world: World,
        parameters: Parameters,
        seed: int = 0,
        faults: dict[str, float] | None = None,
        photos: Path = Path(),
        background: Collection[str] = (),
    ) -> None:
        """`background` names the further nodes to run, such as `recorder` and `surface`."""
        robot = robot_of(parameters)
        self.world = world
        self.robot = robot
        slowed = {}
        if "surface" in background:
            slowed["surface"] = SlowInspector(STAGES["surface"].build(parameters))
        self.runner = Runner(parameters, [*NODES, *background], slowed)
        self.runner.listeners.append(self._obey)
        self.footprint = MagnetFootprint(robot)
        self._drive = Drive(robot.wheels, parameters.gate.timeout)
        self._kinematics = MecanumKinematics(robot.wheels)
        canvas = WallCanvas(world, photos, seed)
        self._camera = CameraRenderer(robot, world, canvas)
        self._optics = CameraEffects(robot.camera, world.conditions, faults or {}, seed)
        self._picker = DetailPicker(world)
        self._detail: tuple[CameraRenderer, CameraEffects] | None = None
        detail_size = parameters.camera.detail_size(robot.camera.pixels)
        if slowed and detail_size:
            fine = robot.with_camera_pixels(detail_size)
            optics = CameraEffects(fine.camera, world.conditions, faults or {}, seed)
            self._detail = CameraRenderer(fine, world, canvas), optics
        self._grip_sensor = GripSensor(faults or {}, seed)
        self._random = random.Random(seed)
        self._frame_delay = world.conditions.delay + parameters.follower.latency
        self._steps = 0
        self._frames = 1
        self._angles = np.zeros(4)
        self._wheel_speeds: FloatArray = np.zeros(4)
        self._captured: deque[Frame] = deque()  # and not yet delivered
        self.pose = world.start.pose
        self.twist = Twist()
        self._velocity = 0j  # on the wall

    @property
    def now(self) -> float:
        return self._steps * STEP

    def pull(self) -> float:
        return float(self.world.pulls(self.footprint, self.pose).sum())

    def picture(self, stamp: float, pose: Pose) -> ImageBGR | None:
        return self._optics(self._camera(pose), stamp, self.twist)

    def step(self) -> None:
        """Advance from one reading of the sensors to the next."""
        time = self.now
        last_heading = self.pose.heading
        self._steps += 1
        end = self.now
        while True:  # a frame's capture and its delivery fall between readings
            capture = self._frames / self.robot.camera.rate
            delivery = self._captured[0].stamp + self._frame_delay if self._captured else math.inf
            until = min(capture, delivery, end)
            self._roll(time, until - time)
            time = until
            if until == end:
                break
            if until == delivery:
                self.runner.publish("camera/image_raw", self._captured.popleft(), time)
            else:
                self._frames += 1
                image = self.picture(time, self.pose)
                if image is not None:
                    self._captured.append(Frame(time, image))
                    self._publish_detail(time)
        self._sense(last_heading)
        self.runner.poll(end)

    def close(self) -> None:
        """Finish the run's record."""
        self.runner.close(self.now)

    def _publish_detail(self, stamp: float) -> None:
        """Draws a large frame, if one is due."""
        if self._detail and self._picker.pick(stamp, self.pose):
            camera, optics = self._detail
            image = optics(camera(self.pose), stamp, self.twist)
            if image is not None:
                self.runner.publish(DETAIL_FRAMES, DetailFrame(stamp, image), stamp)

    def _roll(self, now: float, seconds: float) -> None:
        self._wheel_speeds = self._drive.wheel_speeds(now, now)
        self.twist = self._kinematics.twist(self._wheel_speeds)
        self._angles = self._angles + self._wheel_speeds * seconds
        place, heading = advance(self.pose, self.twist, seconds)
        creep = self.world.conditions.slip * seconds if self.twist != Twist() else 0.0
        self.pose = Pose(place - 1j * creep, heading)

    def _sense(self, last_heading: float) -> None:
        """Publish one reading of each sensor."""
        now = self.now
        publish = self.runner.publish
        if self._steps % CAMERA_INFO_STEPS == 1:
            publish("camera/camera_info", self._camera.camera_info, now)
        pull = self._grip_sensor(self.pull(), now)
        if pull is not None:
            publish("adhesion/pull", PullReading(now, pull), now)
        publish("imu", self._imu_reading(last_heading), now)
        count = math.tau / self.robot.wheels.counts_per_turn
        angles = (self._angles / count).round() * count
        publish("joint_states", WheelState(now, angles, self._wheel_speeds), now)
        if self._steps % TICK_STEPS == 0:
            self.runner.tick(now)

    def _imu_reading(self, last_heading: float) -> ImuReading:
        """The mean over the last step, with noise."""
        gauss = self._random.gauss
        heading = self.pose.heading
        last_velocity = self._velocity
        self._velocity = self.twist.linear * cmath.rect(1, heading)
        force = GRAVITY * 1j + (self._velocity - last_velocity) / STEP
        force /= cmath.rect(1, (last_heading + heading) / 2)
        force += complex(gauss(0, FORCE_NOISE), gauss(0, FORCE_NOISE))
        turn_rate = gauss((heading - last_heading) / STEP, GYRO_NOISE)
        return ImuReading(self.now, turn_rate, force)

    def _obey(self, topic: str, signal: Command, now: float) -> None:
        if topic == "cmd_vel_safe":
            self._drive.set_command(signal, now)
