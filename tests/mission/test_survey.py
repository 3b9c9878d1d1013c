"""Whole surveys of small walls, on the loopback engine, judged by ground truth."""

import math
import re

import numpy as np
import pytest

from rig import points
from weldcrawler.core import polylines
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import BatteryVoltage, RecordState
from weldcrawler.mission.goal import Goal
from weldcrawler.settings.job import Job

UP = [1 + 0.3j, 1 + 1.3j]
TEE = [[1 + 0.3j, 1 + 0.9j], [0.55 + 0.9j, 1.45 + 0.9j]]
LONG = [1 + 0.1j, 1 + 2.3j]


def kinds(seams):
    return sorted(junction.kind for junction in seams.junctions)


def lengths(seams):
    return sorted(polylines.arc_lengths(weld.points)[-1] for weld in seams.welds)


def test_a_loop_with_a_cross_a_tee_and_corners_is_mapped_once(survey):
    box = [[0.7 + 0.3j, 0.7 + 1.5j], [0.35 + 0.7j, 1.2 + 0.7j], [1.2 + 0.7j, 1.2 + 1.15j]]
    rig = survey([*box, [1.2 + 1.15j, 0.7 + 1.15j]], 0.72 + 0.33j, 80).begin()
    assert rig.finish().outcome == "completed"
    assert kinds(rig.seams) == ["corner"] * 2 + ["cross"] + ["end"] * 3 + ["tee"]
    assert lengths(rig.seams) == pytest.approx([0.45, 0.5, 0.85, 1.2], abs=0.025)
    assert rig.figures["covered"] > 0.99
    assert rig.error < 0.006
    assert not rig.seams.skipped


def test_a_girth_seam_closes_on_itself(survey):
    girth = {"points": points([0.6j, 1.5 + 0.6j, 3 + 0.6j]), "closed": True}
    wall = {"shape": "cylinder", "diameter": 1.0, "height": 1.2}
    unchecked = {"adhesion.monitor": False}  # so that the lap can be this short
    rig = survey([girth], 0.4 + 0.6j, 5, wall, **unchecked).begin()
    assert rig.finish().outcome == "completed"
    assert [weld.closed for weld in rig.seams.welds] == [True]
    assert lengths(rig.seams) == pytest.approx([math.pi], abs=0.003)
    assert rig.figures["covered"] == 1
    assert rig.figures["route_ratio"] < 1.1


def test_a_seam_beside_the_start_is_found(survey):
    rig = survey([[1.2 + 0.6j, 1.2 + 1.1j]], 1 + 0.8j, 90).begin()
    assert rig.finish().outcome == "completed"
    assert rig.figures["covered"] > 0.98


def test_the_jobs_work_area_narrows_the_fence(survey):
    rig = survey([LONG], 1 + 0.6j, 90).begin(job=Job(work_area={"v": (-5, 0.9)}))
    assert rig.finish().outcome == "completed"
    heights = np.imag(rig.trail)
    assert (heights.min(), heights.max()) == pytest.approx((0.205, 0.89), abs=0.01)
    assert ["outside the work area" in stretch.reason for stretch in rig.seams.skipped] == [
        True
    ] * 2


def test_a_long_break_in_the_bead_is_crossed_and_listed(survey):
    rig = survey([{"points": points(UP), "gaps": [[0.4, 0.7]]}], 1 + 0.32j, 90).begin()
    assert rig.finish().reason.endswith("left out 1 stretch")
    [stretch] = rig.seams.skipped
    assert stretch.points == pytest.approx([1 + 0.7j, 1 + 1j], abs=0.025)
    assert lengths(rig.seams) == pytest.approx([1], abs=0.03)


def test_a_camera_that_goes_dark_is_no_completed_survey(survey):
    rig = survey(
        [LONG], 1 + 1.6j, -90, tamper=lambda rig, frame: frame if rig.now < 13 else frame % 3
    )
    assert rig.begin().finish().outcome == "seam_lost"


def test_weak_steel_is_gone_around_slowly_and_listed(survey):
    patch = {"u": 1, "v": 1.2, "radius": 0.15, "strength": 0.05}
    rig = survey([LONG], 1 + 0.3j, 90, weak_patches=[patch]).begin()
    readings = []
    rig.runner.listeners.insert(0, lambda topic, s, now: topic == "adhesion" and readings.append(s))
    assert rig.finish(200).outcome == "completed"
    [stretch] = [stretch for stretch in rig.seams.skipped if "grip" in stretch.reason]
    assert sorted(stretch.points.imag) == pytest.approx([0.82, 1.58], abs=0.08)
    trail, speeds = np.array(rig.trail), np.array([*rig.speeds.values()])
    assert trail.imag.max() > 2.15
    assert 1.1 < min(r.pull for r in readings) / readings[-1].needed < 1.25
    assert speeds[np.abs(trail.real - 1) > 0.1].max() < 0.085
    assert rig.parameters.site.distance_inside(trail).min() > 0


def test_it_pauses_goes_on_and_returns_when_asked(survey):
    rig = survey(TEE, 1 + 0.32j, 90).begin()
    rig.until(lambda: rig.pose.place.imag > 0.7)
    assert rig.runner.call("pause", True, now=rig.now).success
    rig.wait(0.3)
    stood = rig.pose.place
    rig.wait(3)
    assert (rig.pose.place, rig.runner.latest["run/state"].phase) == (stood, "paused")
    rig.runner.call("pause", False, now=rig.now)
    rig.until(lambda: abs(rig.pose.place.real - 1) > 0.2)
    assert rig.runner.call("return_to_start", now=rig.now).success
    assert rig.finish().reason == "returned to the start"
    assert abs(rig.pose.place - (1 + 0.32j)) < 0.015
    assert sum("not come this far" in stretch.reason for stretch in rig.seams.skipped) == 2


def test_it_turns_home_while_the_battery_lasts(survey):
    rig = survey([LONG], 1 + 0.25j, 90).begin()
    while not rig.runner.progress.outcome:
        volts = 11.6 - 0.3 * rig.runner.progress.distance
        rig.runner.publish("battery", BatteryVoltage(rig.now, volts), rig.now)
        rig.wait(0.2)
    assert rig.runner.progress.outcome == "low_battery"
    assert abs(rig.pose.place - (1 + 0.25j)) < 0.015
    assert 10.5 < volts < 11.1


@pytest.mark.parametrize("put_down", [None, Pose(1.06 + 0.42j, 1.3)], ids=["in place", "lifted"])
def test_it_resumes_after_a_power_cut(survey, put_down):
    rig = survey(TEE, 1 + 0.32j, 90).begin()
    rig.until(lambda: abs(rig.pose.place.real - 1) > 0.22)
    rig = rig.restarted(put_down)
    assert rig.finish().outcome == "completed"
    assert kinds(rig.seams) == ["end"] * 3 + ["tee"]
    assert lengths(rig.seams) == pytest.approx([0.6, 0.9], abs=0.03)
    assert rig.figures["covered"] > 0.98
    assert rig.error < 0.008


def test_it_does_not_resume_on_seams_that_are_not_the_maps(survey):
    other = [1.6 + 1.3j, 1.6 + 2.2j]
    rig = survey([*TEE, other], 1 + 0.32j, 90).begin()
    rig.until(lambda: abs(rig.pose.place.real - 1) > 0.22)
    rig = rig.restarted(Pose(1.6 + 1.4j, math.pi / 2))
    assert rig.finish().reason == "the seams here do not match the survey's map"


def test_it_needs_its_recorder_and_stands_without_it(survey):
    rig = survey([LONG], 1 + 0.3j, 90, **{"record.room": 1e6})
    assert rig.ask().message.startswith("cannot record")
    assert rig.runner.latest["run/state"].phase == "refused"
    rig = survey([LONG], 1 + 1.2j, 90, work_area={"v": (0.3, 2.0)}).begin()
    rig.until(lambda: abs(rig.twist.linear) > 0.15)
    rig.close()
    rig.wait(1.2)
    assert (abs(rig.twist.linear), rig.runner.latest["run/state"].phase) == (0, "waiting")
    rig.runner.publish("record/state", RecordState(rig.now, "run", "the disk is full"), rig.now)
    assert rig.finish().reason == "cannot record: the disk is full"


def test_it_does_not_start_outside_the_jobs_work_area(survey):
    rig = survey([LONG], 1 + 0.6j, 90)
    assert rig.ask(job=Job(work_area={"v": (1, 2)})).message == "the robot is outside the work area"


def test_a_start_that_faces_weak_steel_is_no_dead_end(survey):
    patch = {"u": 1, "v": 2.0, "radius": 0.4, "strength": 0}
    rig = survey(
        [[1 + 1j, 1 + 2.3j]], 1 + 1.4j, 90, weak_patches=[patch], work_area={"v": (0.2, 1.85)}
    ).begin()
    assert rig.finish().outcome == "completed"
    assert np.imag(rig.trail).min() < 1.02


def test_resuming_just_past_a_junction_maps_nothing_twice(survey):
    seams = [[1 + 0.3j, 1 + 1.4j], [1 + 0.9j, 1.8 + 0.9j]]
    rig = survey(seams, 1 + 0.32j, 90, work_area={"v": (0.3, 1.3)}).begin()
    rig.until(lambda: rig.pose.place.imag > 0.79)
    rig.runner.cancel(rig.now)
    rig.wait(1.5)
    rig = rig.restarted()
    assert rig.finish().outcome == "completed"
    assert lengths(rig.seams) == pytest.approx([0.8, 1.0], abs=0.03)


@pytest.mark.parametrize("rate", [10, 30])
def test_the_frame_rate_does_not_change_a_survey(survey, rate):
    rig = survey(TEE, 1 + 0.32j, 90, rate=rate).begin()
    assert rig.finish().outcome == "completed"
    assert kinds(rig.seams) == ["end"] * 3 + ["tee"]
    assert lengths(rig.seams) == pytest.approx([0.6, 0.9], abs=0.025)
    speeds = np.array([*rig.speeds.values()])
    gained = speeds[15:] - speeds[:-15]  # in 0.3 s
    assert gained.max() / 0.3 < 1.35 * rig.parameters.follower.acceleration
    assert rig.now == pytest.approx(42, rel=0.05)  # s, as at 20 Hz


def test_the_start_is_one_place_after_driving_by_hand_and_resuming(survey):
    rig = survey(TEE, 1 + 0.32j, 90)
    rig.wait(1.2)
    rig.call("arm", True)
    rig.push(Twist(0.2), 1.2)
    rig.begin().until(lambda: abs(rig.pose.place.real - 1) > 0.22)
    rig = rig.restarted()
    rig.until(lambda: rig.runner.latest["run/state"].phase == "following")
    rig.call("return_to_start")
    assert rig.finish().reason.endswith("returned to the start")
    assert abs(rig.pose.place - (1 + 0.32j)) < 0.03


def test_a_start_outside_the_fence_is_not_said_to_be_reached(survey):
    rig = survey([LONG], 1 + 0.32j, 90)
    rig.wait(1.2)
    rig.call("arm", True)
    rig.push(Twist(0.2), 2.5)
    rig.begin(job=Job(work_area={"v": (0.7, 1.1)})).until_end()
    assert rig.call("return_to_start").success
    rig.wait(0.5)
    reason = rig.finish().reason
    away = abs(rig.pose.place - (1 + 0.32j))
    assert float(re.search(r"came back to (\S+) m", reason)[1]) == pytest.approx(away, abs=0.02)
    assert away > 0.35


def test_stop_on_the_way_home_leaves_a_survey_completed(survey):
    rig = survey([UP], 1 + 0.32j, 90).begin()
    assert rig.until_end().outcome == "completed"
    assert rig.call("return_to_start").success
    rig.until(lambda: rig.pose.place.imag < 1)
    rig.call("estop")
    rig.wait(1)
    rig.close()
    state = rig.runner.latest["run/state"]
    assert state.outcome == "completed"
    assert state.reason.endswith("on the way back, the e-stop was called")


@pytest.mark.parametrize("trouble", ["", "the disk is full"], ids=["dead", "full"])
@pytest.mark.parametrize("height", [0.6, 1.27], ids=["midway", "at the end"])
def test_a_seam_is_not_completed_without_its_record(survey, trouble, height):
    rig = survey([UP], 1 + 0.32j, 90)
    rig.wait(1.2)
    rig.call("arm", True)
    assert rig.runner.start("follow_seam", Goal(), rig.now).success
    rig.until(lambda: rig.pose.place.imag > height)
    rig.close()
    if trouble:
        rig.runner.publish("record/state", RecordState(rig.now, "run", trouble), rig.now)
    ended = rig.finish()
    cause = f"cannot record: {trouble}" if trouble else "the recorder has stopped"
    assert (ended.outcome, ended.reason) == ("fault", cause)
    assert rig.pose.place.imag < height + 0.3
