import cmath
import math

import numpy as np
import pytest

from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import ImuReading, WheelState
from weldcrawler.localization.odometry import Odometry
from weldcrawler.settings.parameters import load_parameters


def odometry(robot, **changes):
    parameters = load_parameters(changes=changes)
    return Odometry(
        MecanumKinematics(robot.wheels).twist,
        robot.wheels.lever_arm,
        parameters.site,
        parameters.odometry,
    )


def test_odometry_from_the_wheels_alone(robot):
    stage = odometry(robot, **{"odometry.use_imu": False})
    speeds = MecanumKinematics(robot.wheels).wheel_speeds(Twist(0.1, 0.2))
    *_, last = (
        m for t in np.linspace(0, 2, 101) for m in stage.on_wheels(WheelState(t, speeds * t), t)
    )
    assert last.pose.place == pytest.approx(0.5 * (cmath.rect(1, 0.4) - 1))


def test_gravity_corrects_a_wrong_heading(robot):
    stage = odometry(robot, **{"odometry.gravity_time": 1.0})
    for t in np.arange(0, 6, 0.02):
        assert not list(stage.on_wheels(WheelState(t, np.zeros(4)), t))  # it waits for the IMU
        *_, motion = stage.on_imu(ImuReading(t, 0, 9.81j / cmath.rect(1, math.radians(75))), t)
    assert math.degrees(motion.pose.heading) == pytest.approx(75, abs=0.1)


def test_a_second_of_rest_gives_the_gyros_bias_and_the_heading(robot):
    stage, up = odometry(robot), 9.81j / cmath.rect(1, math.radians(-30))
    speeds = MecanumKinematics(robot.wheels).wheel_speeds(Twist(0.1))
    for t in np.arange(0, 6.5, 0.02):
        list(stage.on_wheels(WheelState(t, speeds * max(t - 1.5, 0)), t))
        *_, motion = stage.on_imu(ImuReading(t, 0.05, up), t)
    assert motion.pose.place == pytest.approx(cmath.rect(0.5, math.radians(-30)), abs=0.004)
    assert (motion.uncertainty, motion.slip) == pytest.approx((0.01, 0), abs=2e-4)


def test_wheels_that_disagree_with_the_gyro_are_slipping(robot):
    stage, speeds = odometry(robot), MecanumKinematics(robot.wheels).wheel_speeds(Twist(0.1))
    for t in np.arange(0, 1, 0.02):
        list(stage.on_wheels(WheelState(t, speeds * t), t))
        *_, motion = stage.on_imu(ImuReading(t, 0.6, 9.81 + 0j), t)
    assert motion.slip > 0.5
