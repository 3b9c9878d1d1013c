"""The robot's place after a restart: checked before it drives, and never taken on trust."""

import numpy as np
import pytest

from weldcrawler.core.area import Area
from weldcrawler.core.endings import EndCause
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.record.checkpoint import load_checkpoint
from weldcrawler.settings.job import job_file
from weldcrawler.stack.goals import read_goal

TEE = [[1 + 0.3j, 1 + 0.9j], [0.55 + 0.9j, 1.45 + 0.9j]]
LONG = [1 + 0.1j, 1 + 2.3j]
START = Pose(1 + 0.32j, np.pi / 2)


def hazard(rig):
    return rig.runner.latest["gate/state"].hazard


def cut_short(survey, seams=(LONG,)):
    rig = survey(seams, START.place, 90).begin()
    rig.until(lambda: abs(rig.pose.place - START.place) > 0.62)
    return rig


@pytest.mark.parametrize("moved", [0.25j, -0.4j, 0.5 + 0.5j], ids=["on", "back", "off the seam"])
def test_a_robot_that_was_moved_while_off_does_not_drive(survey, moved):
    rig = cut_short(survey).rebooted(moved)
    stood = rig.pose.place
    for _ in range(2):  # a failed try leaves nothing in the record to be trusted by the next
        assert rig.resume().success
        ended = rig.until_end()
        assert ended.ending.cause is EndCause.PLACE_NOT_RECOGNISED
    assert not rig.ask().success
    rig.push(Twist(0.2), 0.5)
    assert (rig.pose.place, hazard(rig)) == (stood, "unlocated")


def test_a_robot_that_slid_a_little_finds_its_true_place(survey):
    rig = cut_short(survey).rebooted(0.03 - 0.08j)
    assert rig.resume().success
    rig.until(lambda: rig.runner.latest["run/state"].phase != "locating")
    assert rig.error < 0.01


def test_a_survey_that_was_not_recognised_goes_on_from_the_start(survey):
    rig = cut_short(survey, TEE).rebooted(0.4j)
    assert rig.resume().success
    assert rig.until_end().outcome == "seam_lost"
    rig.carry(START)
    assert rig.resume(lifted=True).success
    assert rig.finish().outcome == "completed"
    assert rig.error < 0.01


def test_a_failed_search_for_the_map_leaves_no_place_behind(survey):
    rig = cut_short(survey, [*TEE, [1.6 + 1.3j, 1.6 + 2.2j]])
    rig = rig.restarted(Pose(1.6 + 1.4j, np.pi / 2))
    assert rig.finish().reason == "the seams here do not match the survey's map"
    rig.wait(0.2)
    assert hazard(rig) == "unlocated"
    assert load_checkpoint(rig.folder).view is None


def test_the_start_is_not_set_where_the_robot_knows_that_it_is_not(survey):
    rig = cut_short(survey)
    rig.runner.cancel(rig.now)
    rig.wait(1)
    for reply in (rig.call("set_start"), rig.resume(lifted=True)):
        assert reply.message.endswith("m from the start, and has not been lifted")
    rig.carry(START)
    assert hazard(rig) == "lifted"
    assert rig.call("set_start").success
    rig.wait(0.2)
    assert (hazard(rig), rig.error) == ("", pytest.approx(0, abs=0.005))


def test_the_last_starts_area_is_not_taken_on_trust(survey):
    rig = survey([LONG], START.place, 90).rebooted()
    assert "set_start" in rig.ask().message
    assert rig.call("set_start").success
    assert rig.ask().success


def test_the_last_starts_job_is_not_used_unasked(survey, tmp_path):
    job = job_file("")
    job.parent.mkdir(parents=True)
    job.write_text("item: Tank 7\nwork_area: {v: [0.2, 1.0]}")
    (other := tmp_path / "other.yaml").write_text("item: Tank 8")
    rig = survey([LONG], START.place, 90)
    assert read_goal(rig.parameters).job.item == "Tank 7"
    parameters = rig.rebooted().parameters
    for file in ("", str(other)):
        with pytest.raises(InputError, match="left from an earlier start"):
            read_goal(parameters, job=file)
    assert read_goal(parameters, job=str(job)).job.item == "Tank 7"
    job.write_text("item: Tank 8")
    goal = read_goal(parameters)
    assert (goal.job.item, goal.job_area) == ("Tank 8", Area())
