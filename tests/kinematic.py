"""The real stages, stepped without ROS, on a robot with no physics and a rendered camera."""

import cmath
import math

import cv2
import numpy as np

from walls import draw_wall
from weldcrawler.motion.drive import Drive
from weldcrawler.motion.kinematics import Mecanum, advance
from weldcrawler.mount import ideal_lens
from weldcrawler.parameters import load_parameters
from weldcrawler.robot import load_robot
from weldcrawler.seam.projection import Projector
from weldcrawler.signals import Frame, Inertial, Pose, Pull, WheelAngles
from weldcrawler.stack.runner import Runner
from weldcrawler.survey.stage import Goal

PIXEL, SIDE, STEP = 0.0008, 1.6, 0.01


def line(*corners):
    return np.array(corners, complex)


class Rig:
    """A flat wall 1.6 m square. `tamper(rig, frame)` may change a frame, or drop it with None."""

    def __init__(self, seams, start=0.8 + 0.2j, heading=90, creep=0.0, tamper=None, **changes):
        site = {
            "u_max": SIDE,
            "v_max": SIDE,
            "start_u": start.real,
            "start_v": start.imag,
            "start_heading_deg": heading,
        }
        parameters = load_parameters(changes={f"site.{k}": v for k, v in (site | changes).items()})
        robot = load_robot()
        self.runner, self.drive = Runner(parameters), Drive(robot.wheels, parameters.gate.timeout)
        self.kinematics, self.project = Mecanum(robot.wheels), Projector(robot, 0)
        self.lens = ideal_lens(robot.camera, robot.camera.pixels)
        self.wall = draw_wall(
            (round(SIDE / PIXEL),) * 2, [(s / PIXEL, 0.014 / PIXEL) for s in seams]
        )[0]
        self.pose, self.angles, self.steps = Pose(start, math.radians(heading)), np.zeros(4), 100
        self.creep, self.tamper, self.rng = creep, tamper, np.random.default_rng(0)
        self.trail, self.speeds, self.pull = [], {}, lambda place: robot.magnets.pull
        self.runner.publish("camera/camera_info", self.lens, self.now)

    @property
    def now(self):
        return self.steps * STEP

    def render(self):
        corners = np.array([[0, 0], [319, 0], [319, 239], [0, 239]], np.float32)
        places = self.project(corners, self.lens, self.pose) / PIXEL
        warp = cv2.getPerspectiveTransform(
            np.c_[places.real, places.imag].astype(np.float32), corners
        )
        image = cv2.warpPerspective(self.wall, warp, self.lens.size, borderMode=cv2.BORDER_WRAP)
        return cv2.add(image, self.rng.integers(0, 3, image.shape, np.uint8))

    def step(self):
        speeds = self.drive.wheel_speeds(self.now, self.now)
        twist = self.kinematics.twist(speeds)
        place, heading = advance(self.pose, twist, STEP)
        self.pose = Pose(place - 1j * self.creep * abs(twist.linear) * STEP, heading)
        self.angles = self.angles + speeds * STEP
        self.steps += 1
        now, publish = self.now, self.runner.publish
        self.trail.append(self.pose.place)
        self.speeds[now] = abs(twist.linear)
        publish("adhesion/pull", Pull(now, self.rng.normal(self.pull(place), 1)), now)
        publish("imu", Inertial(now, twist.turn, 9.81j / cmath.rect(1, heading)), now)
        publish("joint_states", WheelAngles(now, self.angles), now)
        if self.steps % 5 == 0:
            image = self.tamper(self, self.render()) if self.tamper else self.render()
            if image is not None:
                publish("camera/image_raw", Frame(now, image), now)
            self.runner.tick(now)
        if command := self.runner.latest.pop("cmd_vel_safe", None):
            self.drive.obey(command, now)

    def begin(self):
        self.step()
        self.runner.call("arm", True, now=self.now)
        assert self.runner.start("follow_seam", Goal(), self.now).success
        return self

    def finish(self):
        while not self.runner.progress.outcome:
            assert self.now < 40
            self.step()
        return self.runner.progress

    def worst_error(self, seam):
        """In mm, after the first 0.2 m."""
        trail, distance = np.array(self.trail), np.r_[0, np.abs(np.diff(seam)).cumsum()]
        dense = np.interp(np.arange(0, distance[-1], 0.0005), distance, seam)
        counted = trail[1:][np.abs(np.diff(trail)).cumsum() > 0.2]
        return np.abs(counted[:-40, None] - dense).min(1).max() * 1000
