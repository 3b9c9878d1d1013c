import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.core.geometry import Pose, Twist, advance
from weldcrawler.core.signals import Command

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
    assert MecanumKinematics(robot.wheels).wheel_speeds(twist) == pytest.approx(speeds)


@given(twists)
def test_wheel_speeds_give_back_the_twist_or_a_slower_one_of_the_same_shape(robot, twist):
    kinematics = MecanumKinematics(robot.wheels)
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
    drive.set_command(Command(1.0, Twist(0.1)), 50)
    assert drive.wheel_speeds(1.19, 50.1).all()
    assert not drive.wheel_speeds(1.21, 50.1).any()
    assert not drive.wheel_speeds(1.0, 50.15).any()  # the stamps' clock has stopped
    assert not drive.wheel_speeds(0.5, 50.1).any()  # or stepped back
