import numpy as np
import pytest

from rig import Rig, line
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command, Frame
from weldcrawler.mission.goal import Goal

UP = line(0.8 + 0.1j, 0.8 + 1.1j)


def follow(seams, **options):
    rig = Rig(seams, **options).begin()
    return rig, rig.finish()


def test_closes_in_on_the_seam_and_stops_at_its_end():
    rig, result = follow([UP], start=0.82 + 0.2j, heading=80)
    assert (result.outcome, result.reason) == ("completed", "reached the end of the bead")
    assert abs(rig.pose.place - UP[-1]) < 0.02
    assert rig.worst_error(UP) < 2
    assert result.distance == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("degrees", [-30, 20])
def test_takes_a_kink(degrees):
    seam = line(0.8 + 0.1j, 0.8 + 0.7j, 0.8 + 0.7j + 0.5j * np.exp(1j * np.radians(degrees)))
    rig, result = follow([seam])
    assert result.outcome == "completed"
    assert abs(rig.pose.place - seam[-1]) < 0.02
    assert rig.worst_error(seam) < 7


def test_laps_a_ring_and_slows_for_its_tight_curve():
    ring = 0.8 + 0.8j + 0.26 * np.exp(1j * np.linspace(0, 2 * np.pi, 200))
    rig, result = follow([ring], start=1.06 + 0.8j, heading=105)
    assert result.reason == "made one lap of a closed seam"
    assert abs(rig.pose.place - ring[0]) < 0.04
    assert np.median(list(rig.speeds.values())) < 0.19


def test_bridges_a_gap_without_hopping_to_the_bead_beside_it():
    pieces = [line(0.8 + 0.1j, 0.8 + 0.6j), line(0.8 + 0.65j, 0.8 + 1.1j)]
    rig, result = follow([*pieces, line(0.83 + 0.5j, 0.83 + 1.4j)])
    assert result.outcome == "completed"
    assert abs(rig.pose.place - UP[-1]) < 0.02
    assert rig.worst_error(UP) < 2


@pytest.mark.parametrize("degrees", [90, 45, -30])
def test_drives_straight_through_a_crossing(degrees):
    across = 0.4j * np.exp(1j * np.radians(degrees))
    rig, result = follow([UP, 0.8 + 0.7j + line(-across, across)])
    assert result.outcome == "completed"
    assert abs(rig.pose.place - UP[-1]) < 0.02
    assert rig.worst_error(UP) < 3


def test_ends_at_a_tee():
    rig, result = follow([UP, line(0.3 + 1.1j, 1.3 + 1.1j)])
    assert result.outcome == "completed"
    assert abs(rig.pose.place - UP[-1]) < 0.03


def test_learns_sideways_creep_that_the_wheels_cannot_feel():
    girth = line(0.1 + 0.8j, 1.4 + 0.8j)
    rig, _ = follow([girth], start=0.2 + 0.8j, heading=0, slip=0.006)
    assert np.abs(np.array(rig.trail[125:]).imag - 0.8).max() < 0.002  # 5 mm if it did not


def test_bad_frames_move_nothing():
    def jolt(rig, frame):
        return np.roll(frame, 12 if rig.frames % 16 else 60, 1) if rig.frames % 8 == 0 else frame

    rig, result = follow([UP], tamper=jolt)
    assert result.outcome == "completed"
    assert rig.worst_error(UP) < 1.5


def test_stops_at_the_edge_of_the_work_area():
    rig, result = follow([UP], v_max=0.7)
    assert result.reason == "reached the edge of the work area"
    assert rig.pose.place.imag == pytest.approx(0.7 - 0.02 * 0.5, abs=0.005)


@pytest.mark.parametrize("seams", [[], [line(0.2 + 0.4j, 1.4 + 0.4j)]], ids=["bare", "crosswise"])
def test_holds_still_with_no_seam_ahead(seams):
    rig, result = follow(seams)
    assert result.outcome == "seam_lost"
    assert max(rig.speeds.values()) == 0


def test_darkness_is_not_the_end_of_the_bead():
    rig, result = follow([UP], tamper=lambda rig, frame: frame if rig.now < 2.5 else frame % 3)
    assert result.outcome == "seam_lost"
    assert rig.pose.place.imag < 0.8  # no farther than it had seen


def frozen_from(start, end=np.inf):
    def tamper(rig, frame):
        if not start <= rig.now < end:
            rig.kept = frame
        return rig.kept

    return tamper


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (frozen_from(2.5), "the camera is frozen"),
        (lambda rig, frame: frame if rig.now < 2.5 else None, "no camera frames"),
    ],
)
def test_brakes_when_the_camera_fails(tamper, reason):
    rig, result = follow([UP], tamper=tamper)
    assert (result.outcome, result.reason) == ("fault", reason)
    assert rig.speeds[2.4] > 0.19
    assert max(speed for now, speed in rig.speeds.items() if now > 2.7) == 0


def test_goes_on_after_a_short_freeze():
    rig, result = follow([UP], tamper=frozen_from(2.5, 3.0))
    assert result.outcome == "completed"
    assert rig.worst_error(UP) < 2


@pytest.mark.parametrize(
    ("event", "outcome"),
    [
        (lambda rig: rig.runner.call("estop", now=rig.now), "estop"),
        (lambda rig: rig.runner.call("arm", False, now=rig.now), "interrupted"),
        (
            lambda rig: rig.runner.publish("cmd_vel", Command(rig.now, Twist()), rig.now),
            "interrupted",
        ),
    ],
)
def test_a_run_that_was_overridden_does_not_resume(event, outcome):
    rig = Rig([UP]).begin()
    for _ in range(50):
        rig.step()
    event(rig)
    stopped = rig.now
    rig.runner.call("reset", now=rig.now)
    rig.runner.call("arm", True, now=rig.now)
    for _ in range(50):
        rig.step()
    assert rig.runner.progress.outcome == outcome
    assert max(speed for now, speed in rig.speeds.items() if now > stopped + 0.025) == 0


@pytest.mark.parametrize(
    ("changes", "armed", "speed", "why"),
    [
        ({}, False, 0, "disarmed"),
        ({}, True, 5, "speed"),
        ({}, True, np.nan, "speed"),
        ({"u_max": 0}, True, 0, "not set"),
        ({"v_min": 0.5}, True, 0, "outside"),
    ],
)
def test_refuses_a_goal(changes, armed, speed, why):
    (rig := Rig([], **changes)).step()
    rig.runner.call("arm", armed, now=rig.now)
    accepted, message = rig.runner.start("follow_seam", Goal(speed), rig.now)
    assert not accepted
    assert why in message


def test_backs_out_of_a_weak_patch_to_the_last_good_place():
    rig = Rig([UP])
    rig.grip = lambda place: 366 * np.interp(place.imag, [0.6, 0.75], [1, 0])
    assert rig.begin().finish().outcome == "low_adhesion"
    assert rig.grip(max(rig.trail, key=np.imag)) > 140
    assert rig.pose.place == pytest.approx(0.8 + 0.6j, abs=0.015)


def test_does_not_set_off_on_weak_steel_or_with_no_sensor():
    rig = Rig([UP])
    rig.runner.call("arm", True, now=rig.now)
    assert rig.runner.start("follow_seam", Goal(), rig.now) == (False, "no working adhesion sensor")
    rig.grip = lambda place: 120
    assert rig.begin().finish().outcome == "low_adhesion"
    assert max(rig.speeds.values()) == 0


def test_a_stretch_that_looked_like_the_end_is_forgotten():
    def tamper(rig, frame):
        if 1.8 < rig.now < 2.1:  # the far part of the view is hidden, then the light fails
            frame[: round(20 + 300 * (rig.now - 1.8))] = 90
        return frame if rig.now < 3.2 else frame % 3

    assert follow([UP], tamper=tamper)[1].outcome == "seam_lost"


def test_answers_a_frame_that_is_older_than_its_first_odometry():
    rig = Rig([UP]).begin()
    rig.step()
    rig.runner.publish("camera/image_raw", Frame(0.9, rig.picture(0.9, rig.pose)), rig.now)
    assert rig.runner.latest["cmd_vel_auto"].stamp == 0.9
