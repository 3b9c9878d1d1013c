import cmath
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import Mecanum
from weldcrawler.core.geometry import Pose, Twist, advance
from weldcrawler.core.signals import Command, ImuReading, WheelState
from weldcrawler.localization.odometry import Odometry
from weldcrawler.settings.parameters import load_parameters

twists = st.builds(Twist, st.complex_numbers(max_magnitude=2), st.floats(-5, 5))


@pytest.mark.parametrize(
    ("twist", "speeds"),
    [
        (Twist(0.03), [1, 1, 1, 1]),
        (Twist(0.03j), [-1, 1, 1, -1]),
        (Twist(0, 0.03 / 0.17), [-1, 1, -1, 1]),
    ],
)
def test_wheel_speeds_worked_by_hand(robot, twist, speeds):
    assert Mecanum(robot.wheels).wheel_speeds(twist) == pytest.approx(speeds)


@given(twists)
def test_wheel_speeds_give_back_the_twist_or_a_slower_one_of_the_same_shape(robot, twist):
    kinematics = Mecanum(robot.wheels)
    speeds = kinematics.wheel_speeds(twist)
    asked, got = (
        np.array([t.linear.real, t.linear.imag, t.turn]) for t in (twist, kinematics.twist(speeds))
    )
    assert np.abs(speeds).max() <= robot.wheels.max_speed + 1e-9
    assert np.cross(asked, got) == pytest.approx(np.zeros(3), abs=1e-9)
    if np.abs(speeds).max() < robot.wheels.max_speed - 1e-6:
        assert got == pytest.approx(asked, abs=1e-9)


def test_a_steady_twist_draws_a_circle():
    place, heading = advance(Pose(0j, 0), Twist(1, 1), math.pi / 2)
    assert (place, heading) == (pytest.approx(1 + 1j), pytest.approx(math.pi / 2))


def test_the_drive_brakes_by_itself_when_commands_stop(robot):
    drive = Drive(robot.wheels, timeout=0.2)
    assert not drive.wheel_speeds(0, 0).any()
    drive.obey(Command(1.0, Twist(0.1)), 50)
    assert drive.wheel_speeds(1.19, 50.1).all()
    assert not drive.wheel_speeds(1.21, 50.1).any()
    assert not drive.wheel_speeds(1.0, 50.15).any()  # the stamps' clock has stopped
    assert not drive.wheel_speeds(0.5, 50.1).any()  # or stepped back


def odometry(robot, **changes):
    parameters = load_parameters(changes=changes)
    return Odometry(
        Mecanum(robot.wheels).twist, robot.wheels.lever, parameters.site, parameters.odometry
    )


def test_odometry_from_the_wheels_alone(robot):
    stage = odometry(robot, **{"odometry.use_imu": False})
    speeds = Mecanum(robot.wheels).wheel_speeds(Twist(0.1, 0.2))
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
    speeds = Mecanum(robot.wheels).wheel_speeds(Twist(0.1))
    for t in np.arange(0, 6.5, 0.02):
        list(stage.on_wheels(WheelState(t, speeds * max(t - 1.5, 0)), t))
        *_, motion = stage.on_imu(ImuReading(t, 0.05, up), t)
    assert motion.pose.place == pytest.approx(cmath.rect(0.5, math.radians(-30)), abs=0.004)
    assert (motion.uncertainty, motion.slip) == pytest.approx((0.01, 0), abs=2e-4)


def test_wheels_that_disagree_with_the_gyro_are_slipping(robot):
    stage, speeds = odometry(robot), Mecanum(robot.wheels).wheel_speeds(Twist(0.1))
    for t in np.arange(0, 1, 0.02):
        list(stage.on_wheels(WheelState(t, speeds * t), t))
        *_, motion = stage.on_imu(ImuReading(t, 0.6, 9.81 + 0j), t)
    assert motion.slip > 0.5
