import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.parameters import load_parameters
from weldcrawler.safety.gate import Gate
from weldcrawler.signals import Command, Twist

LIMITS = load_parameters().gate
AUTO, HAND = Twist(0.2), Twist(0.1j)


def twists(outputs):
    return [signal.twist for signal in outputs if isinstance(signal, Command)]


def armed():
    (gate := Gate(LIMITS)).arm(True)
    return gate


def test_every_order_of_events():
    """Against the rules as written: what may move the robot, and when."""
    events = "arm", "disarm", "estop", "reset", "auto", "hand", "wait"
    for story in itertools.product(events, repeat=5):
        gate, now = Gate(LIMITS), 0.0
        live = latched = by_hand = False
        for event in story:
            now += 1 if event == "wait" else 0.01
            if event == "auto":
                expected = [] if live and by_hand else [AUTO if live else Twist()]
                assert twists(gate.on_follower(Command(now, AUTO), now)) == expected, story
            elif event == "hand":
                assert twists(gate.on_operator(Command(now, HAND), now)) == [
                    HAND if live else Twist()
                ]
                by_hand = live
            else:
                if event in ("estop", "reset"):
                    getattr(gate, event)()
                    live, latched = False, event == "estop"
                elif event != "wait":
                    assert gate.arm(event == "arm").success != (event == "arm" and latched)
                    live = event == "arm" and not latched
                braked = twists(gate.on_tick(now))
                if event == "wait" or not live:
                    assert braked == [Twist()], story
                    by_hand = False


@given(st.floats(), st.floats(), st.floats(), st.floats() | st.floats(9, 11))
def test_nothing_wild_gets_through(forward, left, turn, stamp):
    (twist,) = twists(armed().on_operator(Command(stamp, Twist(complex(forward, left), turn)), 10))
    assert abs(twist.linear) <= LIMITS.max_speed + 1e-12
    assert abs(twist.turn) <= LIMITS.max_turn_rate + 1e-12
    if not 9.79 <= stamp <= 10.11:
        assert twist == Twist()


def test_a_fast_command_keeps_its_curve():
    (twist,) = twists(armed().on_follower(Command(0, Twist(1, 2)), 0))
    assert twist == pytest.approx((0.25, 0.5))


@pytest.mark.parametrize(
    "now", [10.21, 5.0, math.nan], ids=["stale", "clock stepped back", "no clock"]
)
def test_the_watchdog_brakes(now):
    gate = armed()
    assert twists(gate.on_follower(Command(10, AUTO), 10)) == [AUTO]
    assert twists(gate.on_tick(10.19)) == []
    assert twists(gate.on_tick(now)) == [Twist()]
