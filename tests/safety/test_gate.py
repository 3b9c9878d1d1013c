import cmath
import copy
import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import (
    Adhesion,
    BatteryVoltage,
    Command,
    DriveState,
    GateState,
    LogMessage,
    MapCorrection,
    MotionEstimate,
)
from weldcrawler.core.states import BrakeCause
from weldcrawler.safety.gate import Gate
from weldcrawler.settings.parameters import load_parameters

LEVER, STEP = 0.17, 0.02
AUTO, HAND = Twist(0.04), Twist(0.03j)
AREA = {"site.u_min": -1, "site.u_max": 1, "site.v_min": -1, "site.v_max": 1}
PARTS = {"grip.kind": "topic", "encoders.kind": "kernel", "battery.kind": "topic"}
FITTED = load_parameters(changes=AREA | PARTS)


class Wall:
    """A gate, and a robot that does as it says. `margin` is a function of the place."""

    def __init__(self, parameters=FITTED, heading=0.0):
        self.gate = Gate(parameters, LEVER, Area(), 0.16)
        self.now, self.pose = 10.0, Pose(0j, heading)
        self.twist, self.state, self.notes = Twist(), None, []
        self.margin, self.volts, self.uncertainty, self.slip = lambda place: 2.0, 12.0, 0.0, 0.0
        self.obeying, self.silent = True, set()

    def take(self, outputs):
        for signal in outputs:
            if isinstance(signal, Command):
                self.twist = signal.twist
            elif isinstance(signal, GateState):
                self.state = signal
            elif isinstance(signal, LogMessage):
                self.notes.append(signal.text)

    def run(self, seconds, hand=None, auto=None):
        for _ in range(round(seconds / STEP)):
            self.now = now = self.now + STEP
            (place, heading), gate = self.pose, self.gate
            twist = self.twist if self.obeying else Twist()
            place += twist.linear * cmath.rect(STEP, heading)
            self.pose, margin = Pose(place, heading + twist.turn * STEP), self.margin(place)
            readings = {
                gate.on_adhesion: Adhesion(now, True, 0, 0, margin, 0, (margin - 1) * 0.2, 0.06),
                gate.on_motion: MotionEstimate(now, self.pose, twist, self.uncertainty, self.slip),
                gate.on_voltage: BatteryVoltage(now, self.volts),
                gate.on_operator: hand and Command(now, hand),
                gate.on_mission: auto and Command(now, auto),
            }
            for handler, reading in readings.items():
                if reading and handler.__name__ not in self.silent:
                    self.take(handler(reading, now))
            self.take(gate.on_tick(now))
        return self

    def armed(self):
        assert self.gate.arm(True).success
        return self.run(STEP)


def test_every_state_and_event():
    """Every story of up to five events, against the rules as the manual gives them."""
    events = "arm", "disarm", "estop", "button", "reset", "recover", "fail", "auto", "hand", "wait"
    seen = set()

    def explore(wall, state, by_hand, story):
        for event in events:
            key = state, by_hand, event, story[-2:]
            if key in seen:
                continue
            seen.add(key)
            here, after, hand = copy.deepcopy(wall), state, False
            gate, now = here.gate, here.now
            if event in ("arm", "disarm"):
                reply = gate.arm(event == "arm")
                assert reply.success == (event == "disarm" or state in ("disarmed", "armed"))
                if state in ("disarmed", "armed"):
                    after = "armed" if event == "arm" else "disarmed"
                elif (state, event) == ("recovery", "disarm"):
                    after = "fault"
            elif event == "recover":
                assert gate.recover(True).success == (state != "estop")
                after = "estop" if state == "estop" else "recovery"
            elif event == "button":
                here.take(gate.on_drive(DriveState(now, True), now))
                assert not gate.reset().success
                here.take(gate.on_drive(DriveState(now, False), now))
                after = "estop"
            elif event == "fail":
                for fault in ("broken", ""):
                    here.take(gate.on_drive(DriveState(now, False, fault), now))
                after = "fault" if state == "armed" else state
            elif event in ("estop", "reset"):
                assert getattr(gate, event)().success
                after = "estop" if event == "estop" else "disarmed"
            expected = here.twist if after == state else Twist()
            if event == "hand":
                hand, expected = (
                    state == "armed",
                    HAND if state in ("armed", "recovery") else Twist(),
                )
            elif event == "wait":
                expected = Twist()
            else:
                hand = by_hand and after == state
                if event == "auto" and state == "armed" and not by_hand:
                    expected = AUTO
            here.run(
                0.3 if event == "wait" else STEP,
                *(t if event == e else None for t, e in ((HAND, "hand"), (AUTO, "auto"))),
            )
            assert (here.twist, here.state.mode) == (expected, "manual" if hand else after), (
                *story,
                event,
            )
            queue.append((here, after, hand, (*story, event)))

    queue = [(Wall().run(STEP), "disarmed", False, ())]
    for entry in queue:
        if len(entry[3]) < 5:
            explore(*entry)
    states = "disarmed", "armed", "fault", "recovery", "estop"
    assert {(key[0], key[2]) for key in seen} == set(itertools.product(states, events))


@given(st.lists(st.tuples(*[st.floats() | st.floats(-1, 1)] * 4), max_size=12))
def test_nothing_wild_gets_through(commands):
    wall = Wall().armed()
    for forward, left, turn, ahead in commands:
        before = wall.run(STEP).twist.speed(LEVER)
        wall.take(
            wall.gate.on_operator(
                Command(wall.now + ahead, Twist(complex(forward, left), turn)), wall.now
            )
        )
        assert abs(wall.twist.linear) <= 0.25 + 1e-9
        assert abs(wall.twist.turn) <= 1 + 1e-9
        assert wall.twist.speed(LEVER) <= before + 0.1 + 1e-9
        if not -0.21 <= ahead <= 0.11:
            assert wall.twist == Twist()


def test_a_fast_command_is_ramped_and_keeps_its_curve_and_a_stop_is_at_once():
    wall = Wall().armed()
    speeds = [wall.run(STEP, Twist(1, 2)).twist.speed(LEVER) for _ in range(10)]
    assert max(b - a for a, b in itertools.pairwise(speeds)) <= 2 * STEP + 1e-9
    assert wall.twist == pytest.approx((0.25, 0.5))
    assert wall.run(STEP, Twist()).twist == Twist()


@pytest.mark.parametrize("by", ["hand", "auto"])
@pytest.mark.parametrize(
    ("silent", "seconds", "hazard"),
    [
        ("on_adhesion", 0.16, "no_adhesion"),
        ("on_motion", 0.16, "no_odometry"),
        ("on_voltage", 3.04, "no_battery"),
    ],
)
def test_a_silent_input_brakes_until_it_is_back(by, silent, seconds, hazard):
    wall = Wall().armed().run(0.1, **{by: AUTO})
    wall.silent = {silent}
    assert (wall.run(seconds, **{by: AUTO}).twist, wall.state.hazard) == (Twist(), hazard)
    wall.silent = set()
    assert wall.run(0.1, **{by: AUTO}).twist == AUTO


def test_with_no_sensors_it_is_driven_by_hand_and_never_by_itself():
    wall = Wall(load_parameters(changes=AREA))
    wall.silent = {"on_adhesion", "on_motion", "on_voltage"}
    assert wall.armed().run(0.1, auto=AUTO).twist == Twist()
    assert wall.state.reason == "no working adhesion sensor"
    assert wall.run(0.1, HAND).twist == HAND


def test_with_no_work_area_it_never_drives_itself():
    wall = Wall(load_parameters()).armed()
    assert (wall.run(0.1, auto=AUTO).twist, wall.state.reason) == (
        Twist(),
        "the work area is not set",
    )


@pytest.mark.parametrize(
    ("hazard", "change"),
    [
        ("stall", {"obeying": False}),
        ("slip", {"slip": 0.5}),
        ("low_battery", {"volts": 10}),
        ("clock", {"now": 5}),
    ],
)
def test_a_fault_latches_and_recovery_crawls_and_is_logged(hazard, change):
    wall = Wall().armed().run(0.2, auto=AUTO)
    healthy = {name: getattr(wall, name) for name in change if name != "now"}
    vars(wall).update(change)
    assert (wall.run(2.1, auto=AUTO).state.mode, wall.state.hazard) == ("fault", hazard)
    assert wall.gate.recover(True).success
    assert wall.run(1, Twist(-0.2), AUTO).twist == pytest.approx((-0.05, 0))
    assert any(note.startswith("recovery: -0.0") for note in wall.notes)
    vars(wall).update(healthy)
    wall.gate.recover(False)
    assert wall.run(0.2, HAND).twist == Twist()
    wall.gate.reset()
    assert wall.armed().run(0.1, auto=AUTO).twist == AUTO


def test_a_short_sag_or_snag_is_no_fault():
    wall = Wall().armed()
    for _ in range(5):
        wall.volts, wall.obeying = 9, False
        wall.run(0.4, auto=AUTO)
        wall.volts, wall.obeying = 12, True
        assert wall.run(0.1, auto=AUTO).state.mode == "armed"


@given(st.floats(-4, 4), st.floats(-4, 4), st.floats(0, 0.7))
def test_no_way_of_driving_crosses_the_fence_and_the_way_back_is_open(
    heading, direction, uncertainty
):
    wall, twist = Wall(heading=heading), Twist(cmath.rect(0.25, direction))
    wall.uncertainty = uncertainty
    place = wall.armed().run(6.5, twist).pose.place
    assert max(abs(place.real), abs(place.imag)) == pytest.approx(
        1 - uncertainty - 0.001, abs=0.001
    )
    assert abs(wall.run(0.3, twist.scaled(-1)).twist.linear) == pytest.approx(0.25)


@given(st.floats(-4, 4), st.floats(-4, 4), st.booleans())
def test_a_weak_patch_lets_the_operator_only_back_out(direction, other, recovering):
    wall, way = Wall(), cmath.rect(1, direction)
    wall.margin = lambda place: 2 * min(1 - ((place / way).real - 0.3) / 0.15, 1)
    assert 1.15 < wall.margin(wall.armed().run(2.5, Twist(0.25 * way)).pose.place) < 1.25
    assert (wall.twist, wall.state.hazard) == (Twist(), "low_adhesion")
    if recovering:
        wall.gate.recover(True)
    back = wall.run(0.1, Twist(cmath.rect(0.25, other), 0.5)).twist
    assert (back.turn, (back.linear / way).imag) == pytest.approx((0, 0))
    assert -0.05 - 1e-9 <= (back.linear / way).real <= 1e-9
    while wall.run(STEP, Twist(-0.25 * way)).state.hazard:
        assert abs(wall.twist.linear) <= 0.05 + 1e-9
    assert wall.margin(wall.pose.place) > 1.8


def test_the_speed_lets_the_delay_and_the_braking_fit_the_margin():
    wall = Wall()
    wall.margin = lambda place: 1.26
    speed = wall.armed().run(0.5, Twist(0.25)).twist.linear.real
    assert speed * (0.06 + 0.1) + speed**2 / 4 == pytest.approx(0.26 * 0.2)


def test_put_down_on_weak_steel_it_moves_only_in_recovery():
    wall = Wall()
    wall.margin = lambda place: 1.1
    assert wall.armed().run(0.1, HAND).twist == Twist()
    wall.gate.recover(True)
    assert wall.run(0.1, HAND).twist == HAND


def test_a_lifted_robot_no_longer_knows_its_fence():
    wall = Wall().armed()
    wall.uncertainty, wall.margin = 0.02, lambda place: 0
    wall.run(0.1).margin = lambda place: 2
    assert (wall.run(0.1, auto=AUTO).twist, wall.state.hazard) == (Twist(), "lifted")
    assert wall.gate.set_start().success
    wall.uncertainty = 0
    assert wall.run(0.1, auto=AUTO).twist == AUTO


@pytest.mark.parametrize("now", [10.3, 5.0, math.nan], ids=["stale", "stepped back", "no clock"])
def test_the_watchdog_brakes(now):
    wall = Wall().armed().run(STEP, auto=AUTO)
    assert wall.twist == AUTO
    wall.take(wall.gate.on_tick(now))
    assert wall.twist == Twist()


def test_one_bad_reading_and_then_silence_brakes_but_latches_nothing():
    wall = Wall().armed().run(0.2, auto=AUTO)
    wall.obeying = False
    wall.run(STEP, auto=AUTO)
    wall.obeying, wall.silent = True, {"on_motion"}
    assert (wall.run(1, auto=AUTO).twist, wall.state.hazard) == (Twist(), "no_odometry")
    wall.silent = set()
    assert wall.run(0.2, auto=AUTO).twist == AUTO


def test_the_fence_goes_by_the_map_until_the_odometry_begins_anew():
    wall = Wall().armed()
    wall.uncertainty = 0.5
    wall.take(wall.gate.on_correction(MapCorrection(wall.now, 0.3, 0.1, 0.5), wall.now))
    wall.take(
        wall.gate.on_correction(MapCorrection(wall.now, 0, -1, 0.5), wall.now)
    )  # nonsense, and ignored
    assert wall.run(5, Twist(0.2)).pose.place.real == pytest.approx(0.6, abs=0.005)
    wall.margin = lambda place: 0
    wall.run(0.1).margin = lambda place: 2
    assert wall.run(0.1).gate.set_start().success
    wall.pose, wall.uncertainty = Pose(0j, 0), 0
    assert wall.run(6, Twist(0.2)).pose.place.real == pytest.approx(1, abs=0.005)


def test_a_robot_that_creeps_along_the_fence_is_steered_back_in():
    wall = Wall().armed()
    wall.pose = Pose(-0.9 + 1j * FITTED.site.v_min, 0)
    for _ in range(80):
        wall.run(0.1, Twist(0.1 - 0.1j))
        wall.pose = Pose(wall.pose.place - 0.0003j, 0)
    assert wall.pose.place.real > -0.2
    assert wall.pose.place.imag > FITTED.site.v_min - 0.002


def test_odometry_that_begins_anew_unasked_loses_the_place():
    wall = Wall().armed()
    wall.uncertainty = 0.02
    wall.run(0.1, auto=AUTO).uncertainty = 0
    assert (wall.run(0.1, Twist(0.2)).twist, wall.state.hazard) == (Twist(), "unlocated")


def test_a_very_slow_command_is_not_taken_for_the_fence():
    assert Wall().armed().run(0.2, auto=Twist(0.0005)).state.reason == ""


def test_a_push_almost_square_at_the_fence_stops_there():
    wall = Wall(heading=0.01).armed().run(6, Twist(0.25))
    assert (wall.twist, wall.state.reason) == (Twist(), BrakeCause.FENCE.text)
    assert wall.pose.place.real == pytest.approx(1, abs=0.002)
