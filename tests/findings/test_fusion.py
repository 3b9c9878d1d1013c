"""Many views make one decision: a flaw stays at its place, and a glint does not."""

import itertools
import math
from dataclasses import replace

import pytest

from drives import Defect
from weldcrawler.core.geometry import Pose
from weldcrawler.inspection.surface.fusion import Calibration
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord


def findings(folder):
    with RunRecord(folder) as store:
        return store.findings()


def scored(drive, scores, **options):
    """A run past one spot, whose views give it these scores in turn and then nothing."""
    run = drive([Defect(1 + 0.5j)], **options)
    run.period = 0.18
    each = itertools.chain(scores, itertools.repeat(0))
    run.score = lambda _: next(each)
    return run


@pytest.mark.parametrize(
    ("scores", "listed"),
    [
        ([0.5] * 5, True),
        ([0.9, 0, 0.9, 0], True),
        ([0.95], False),
        ([0, 0, 0, 0.95], False),
        ([0.2] * 5, False),
    ],
)
def test_a_finding_needs_the_views_to_agree(drive, scores, listed):
    assert len(findings(scored(drive, scores).go(1, 1 + 0.6j).end())) == listed


def test_a_likely_flaw_is_on_the_disk_at_once_and_withdrawn_if_it_was_a_glint(drive):
    run = scored(drive, [0.95]).go(1, 1 + 0.26j)
    run.commit()
    assert len(findings(run.folder)) == 1
    assert not findings(run.go(1 + 0.29j, 1 + 0.6j).end())


def test_a_reviewed_finding_is_never_withdrawn(drive):
    run = scored(drive, [0.95]).go(1, 1 + 0.26j)
    run.commit()
    with RunRecord(run.folder) as store:
        ReviewSession(store).submit(finding=1, action="confirm", reviewer="A")
    assert [each.state for each in findings(run.go(1 + 0.29j, 1 + 0.6j).end())] == ["confirmed"]


def test_standing_in_front_of_a_glint_does_not_make_it_a_flaw(drive):
    run = scored(drive, [0] + [0.9] * 12).go(1, 1 + 0.26j)
    for _ in range(12):
        run.step(Pose(1 + 0.29j, math.pi / 2))
    assert not findings(run.go(1 + 0.32j, 1 + 0.6j).end())


def test_views_that_could_not_show_a_flaw_do_not_count_against_it(drive):
    run = scored(drive, [0.9])
    run.tamper = lambda pose, image: image if pose.place.imag < 0.27 else image | 255
    assert len(findings(run.go(1, 1 + 0.6j).end())) == 1


def test_a_calibration_maps_scores_to_rising_probabilities():
    assert Calibration(0.3).probability(0.4) == pytest.approx(0.4)
    steep = Calibration(0.3, 2, math.log(9))
    assert [steep.probability(score) for score in (0, 0.25, 0.5, 1)] == pytest.approx(
        [0, 0.5, 0.9, 1], abs=1e-6
    )


@pytest.mark.parametrize(
    "details",
    [
        {"sightings": 3},
        {"sightings": [[5, "crack", 0.9, [1, 1, 9, 9], 0.002, 0.001]], "fusion": {"crack": [0.3]}},
        {"sightings": [[0, "crack", math.nan, [1, 1, 9, 9], 1, 1]], "fusion": {"crack": [0.3]}},
        {"sightings": [[0, "crack", 0.9, [1, 1, 9, 9], 0.002, 0.001]], "fusion": {}},
    ],
)
def test_a_result_that_makes_no_sense_does_not_count_as_inspected(drive, reported, details):
    run = drive()
    sound = run.result
    run.result = lambda *given: replace(sound(*given), details=details)
    report = reported(run.go(1, 1 + 0.3j).end())
    assert (report["status"], report["findings"]) == ("not inspected", [])
