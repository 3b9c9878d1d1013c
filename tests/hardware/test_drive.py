"""The real control loop and gpiozero devices, on mock pins, against a motor model."""

import cmath
import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command, GateState, Gravity
from weldcrawler.core.states import Mode
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.checks import check_wiring_and_calibration
from weldcrawler.hardware.drive import PERIOD, MotorDriver
from weldcrawler.hardware.mock.pins import make_pin_factory
from weldcrawler.hardware.motors import HBridge

THREE_PINS = {
    "motors__kind": "pwm_dir",
    "motors__front_left": [5, 6, 7],
    "motors__front_right": [12, 13, 8],
    "motors__rear_left": [16, 19, 14],
    "motors__rear_right": [20, 21, 15],
}
CALLBACKS = {"encoders__kind": "gpiozero", "robot": "wheels: {counts_per_turn: 720}"}
BUILDS = pytest.mark.parametrize(
    "build", [{}, THREE_PINS, CALLBACKS], ids=["two_pwm", "pwm_dir", "callbacks"]
)


class Stand:
    def __init__(self, parameters, board, clock):
        self.driver, self.clock, self.bench = MotorDriver(parameters, board), clock, board.bench
        self.model, self.pins = board.drivetrain, board.pin_factory
        self.inputs = [
            self.pins.pin(pin) for pins in parameters.motors.pins.values() for pin in pins
        ]
        self.gate("armed")

    def gate(self, mode):
        self.driver.on_gate(GateState(0, Mode(mode), ""))

    def run(self, seconds, twist=None, ahead=0, alive=True):
        """Gives the robot's displacement, with forward as real."""
        start = self.place
        for _ in range(round(seconds / PERIOD)):
            self.clock.now += PERIOD
            if twist is not None:
                self.driver.obey(Command(self.clock.now + ahead, twist), self.clock.now)
            if alive:
                self.driver.step(self.clock.now, self.clock.now, PERIOD)
            self.model.catch_up()
        return (self.place - start) / 1j

    @property
    def place(self):
        return complex(self.bench.u, self.bench.v)

    def shorted(self):
        return all(pin.level == 1 for pin in self.inputs)


@pytest.fixture
def stand(mocked, clock):
    return lambda **changes: Stand(*mocked(clock, **changes), clock)


@BUILDS
@pytest.mark.parametrize("velocity", [0.2, -0.2, 0.2j, 0.14 - 0.14j, 0.01, -0.01j])
def test_top_speed_and_a_crawl_are_right_with_the_payload(stand, build, velocity):
    rig = stand(**build)
    rig.model.mass += 1.96
    rig.run(1.5, Twist(velocity))
    assert rig.run(3, Twist(velocity)) / 3 == pytest.approx(velocity, rel=0.04)
    assert rig.driver.health().level == "ok"


@pytest.mark.parametrize("build", [{}, CALLBACKS], ids=["kernel", "callbacks"])
def test_long_counts_neither_clamp_nor_wrap(stand, build):
    rig = stand(**build)
    rig.run(40 if not build else 3, Twist(-0.25))
    true = [wheel.angle for wheel in rig.model.wheels]
    assert rig.driver.report_wheels(rig.clock.now, rig.clock.now).angles == pytest.approx(
        true, abs=0.1
    )
    assert abs(rig.model.wheels[0].count) > (65536 if not build else 2000)


@pytest.mark.parametrize("build", [{}, CALLBACKS], ids=["kernel", "callbacks"])
def test_each_wheels_speed_is_reported_with_its_sign(stand, build):
    rig = stand(**build)

    def speeds_over(seconds, twist):
        rig.driver.report_wheels(rig.clock.now, rig.clock.now)
        rig.run(seconds, twist)
        return rig.driver.report_wheels(rig.clock.now, rig.clock.now).speeds

    assert not rig.driver.report_wheels(rig.clock.now, rig.clock.now).speeds.any()
    rig.run(1, Twist(0.15j))  # 5 rad/s on wheels of 30 mm radius
    assert speeds_over(0.2, Twist(0.15j)) == pytest.approx([-5, 5, 5, -5], abs=0.3)
    rig.run(2, Twist())
    assert speeds_over(0.2, Twist()) == pytest.approx([0] * 4, abs=0.3)


@BUILDS
def test_stop_is_a_hold_where_shorted_motors_creep(stand, build):
    rig = stand(**build)
    rig.model.mass += 1.96
    rig.run(0.5, Twist(-0.2))
    assert abs(rig.run(0.3, Twist())) < 0.008
    assert abs(rig.run(5, Twist())) < 0.002
    rig.gate("estop")
    assert rig.shorted()
    assert -0.2 < rig.run(5).real < -0.02
    rig.model.self_locking = True
    rig.run(0.2)
    assert rig.run(5) == 0


def test_gravity_is_fed_forward(stand):
    errors = []
    for told in (False, True):
        rig = stand()
        rig.run(0.1)
        if told:
            rig.driver.on_gravity(Gravity(0, -9.81 + 0j))
        rig.run(0.3, Twist(0.05))
        errors.append(np.mean([wheel.angle for wheel in rig.model.wheels]) * 0.03 - 0.015)
    assert errors[0] < errors[1] - 0.0005 < 0


def test_a_saturated_loop_does_not_wind_up(stand):
    rig = stand()
    rig.model.mass = 22  # too heavy to climb at this speed
    assert rig.run(3, Twist(0.25)).real < 0.6
    rig.model.mass = 1.7
    assert rig.run(1, Twist(0.1)).real < 0.125


@BUILDS
def test_a_dead_process_means_brake_although_its_pins_stay_driven(stand, build):
    rig = stand(**build)
    rig.model.self_locking = True
    rig.run(0.5, Twist(0.2))
    rig.run(0.2, alive=False)
    assert not rig.shorted()
    assert max(map(abs, rig.bench.speeds)) < 0.3


@pytest.mark.parametrize("broken", range(8))
def test_all_wheels_stop_even_when_one_write_raises(stand, broken):
    rig = stand()
    rig.model.self_locking = True
    rig.run(0.5, Twist(0.1 + 0.05j))

    def fail(pin, level):
        raise OSError("bad pin")

    rig.inputs[broken].on_write = fail
    rig.gate("estop")
    assert all(pin.level == 1 for pin in rig.inputs if pin is not rig.inputs[broken])
    rig.run(0.25)
    assert not any(rig.bench.speeds)
    assert "bad pin" in rig.driver.health().text


@pytest.mark.parametrize("pins", [[5, 6], [5, 6, 7]])
def test_a_bridge_never_coasts_and_its_mean_is_finer_than_the_pwm(pins):
    factory = make_pin_factory()
    bridge, (one, other, *pwm) = HBridge(pins, 1000, factory), [factory.pin(pin) for pin in pins]

    def never_both_low(pin, level):
        assert max(level, (other if pin is one else one).level) == 1

    one.on_write = other.on_write = never_both_low
    for power in (0.004, -0.293, 1, -1, 0.29, 0):
        volts = []
        for _ in range(100):
            bridge.drive(power)
            volts.append((one.level - other.level) * (pwm[0].level if pwm else 1))
        assert np.mean(volts) == pytest.approx(power, abs=2e-4)


@pytest.mark.parametrize(("counting", "cause"), [(0, "dead"), (-1, "against")])
@pytest.mark.parametrize("speed", [0.2, 0.03])
def test_a_frozen_or_reversed_encoder_latches_a_fault(stand, counting, cause, speed):
    rig = stand()
    rig.model.self_locking = True
    rig.run(0.5, Twist(speed))
    wheel = rig.model.wheels[2]
    wheel.encoder_gain, start = counting, wheel.angle
    rig.run(1.5, Twist(speed))
    assert rig.shorted()
    assert "rear left" in (text := rig.driver.health().text)
    assert cause in text
    assert abs(wheel.angle - start) * 0.03 < 0.1
    rig.gate("fault")
    assert rig.run(0.5, Twist(speed)) == 0
    rig.gate("recovery")  # with no encoders
    assert rig.run(1, Twist(-0.05)).real < -0.02
    wheel.encoder_gain = 1
    rig.gate("disarmed")
    rig.gate("armed")
    assert rig.run(1, Twist(0.1)).real == pytest.approx(0.1, abs=0.01)


def test_reversing_at_top_speed_is_no_fault(stand):
    rig = stand()
    for velocity in (0.25, -0.25, 0.25j, -0.25j, 0):
        rig.run(0.4, Twist(velocity))
    assert rig.driver.health().level == "ok"


@pytest.mark.parametrize(
    ("twist", "ahead"),
    [
        (Twist(math.nan), 0),
        (Twist(0.1, math.inf), 0),
        (Twist(1e300), 0),
        (Twist(0.1), 5),
        (Twist(0.1), -5),
    ],
)
def test_a_wild_command_never_reaches_a_motor(stand, twist, ahead):
    rig = stand()
    rig.model.self_locking = True
    assert rig.run(0.3, twist, ahead) == 0
    assert rig.shorted()


def test_the_button_or_its_cut_wire_brakes_in_one_cycle(stand):
    rig = stand()
    rig.run(0.5, Twist(0.2))
    rig.bench.button = True
    rig.run(PERIOD, Twist(0.2))
    assert rig.shorted()


def test_it_is_driven_by_hand_with_no_encoders(stand):
    rig = stand(encoders__kind="none")
    rig.model.self_locking = True
    moved = rig.run(1, Twist(0.15))
    assert abs(moved) > 0.1
    assert abs(cmath.phase(moved)) < 0.2
    rig.run(0.2)
    assert rig.shorted()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoders__kind": "gpiozero"}, "4482 edges a second.*use kind: kernel"),
        ({"robot": "wheels: {counts_per_turn: 40000}"}, "coarser"),
        ({"motors__heartbeat": 5}, "GPIO 5 is already used by motors.front_left"),
        ({"grip__data": 3}, "already used by the I²C bus"),
        ({"motors__kind": "pwm_dir"}, "takes 3 pins"),
        ({"motors__rear_left": [16, 40]}, "40 is not a GPIO"),
        ({"battery__address": 0x40}, "0x40 is already used"),
        ({"adhesion__monitor": False}, "simulation only"),
    ],
)
def test_a_wiring_that_cannot_work_is_refused(mocked, changes, cause):
    with pytest.raises(InputError, match=cause):
        check_wiring_and_calibration(mocked(**changes)[0])


@pytest.mark.parametrize("header", [0, 4, 15])
def test_the_header_is_found_wherever_the_kernel_numbers_it(tmp_path, monkeypatch, header):
    for chip in {0, 4, 10, header}:
        (tmp_path / f"gpiochip{chip}").touch()
    lgpio = SimpleNamespace(
        error=OSError,
        gpiochip_open=lambda chip: chip,
        gpiochip_close=lambda handle: None,
        gpio_get_chip_info=lambda h: [0, 54, "", "pinctrl-rp1" if h == header else "gpio-brcmstb"],
    )
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", pins := SimpleNamespace())
    pins.LGPIOFactory = SimpleNamespace
    assert Board(tmp_path).pin_factory.chip == header
    pins.LGPIOFactory = lambda chip: SimpleNamespace(chip=10)
    with pytest.raises(InputError, match="upgrade gpiozero"):
        _ = Board(tmp_path).pin_factory
