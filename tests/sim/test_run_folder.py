"""How the processes of a simulated run agree on its ending."""

import pytest

from weldcrawler.core.states import Outcome
from weldcrawler.sim import session
from weldcrawler.sim.endings import SimEndCause
from weldcrawler.sim.settings import Engine, SimSettings


@pytest.fixture
def run(tmp_path):
    return session.prepare(
        "vertical", SimSettings(engine=Engine.LOOPBACK), tmp_path / "r", None, {}
    )


def test_the_first_ending_is_kept(run):
    first = run.finish(*SimEndCause.SLID_DOWN.ending())
    assert (first["outcome"], first["reason"]) == ("fell", "the robot slid down the wall")
    assert run.finish(*SimEndCause.STOPPED.ending()) == first


def test_a_pending_ending_is_read_back_whole_and_does_not_end_the_run(run):
    assert run.read_pending_ending() is None
    run.write_pending_ending(Outcome.FAULT, "two\nlines")
    assert run.read_pending_ending() == (Outcome.FAULT, "two\nlines")
    assert not run.result.exists()


def test_every_cause_has_an_outcome_and_a_reason():
    facts = {"seconds": 1, "claim": "a", "why": "b", "death": "c", "name": "d", "error": "e"}
    for cause in SimEndCause:
        outcome, reason = cause.ending(**facts)
        assert outcome != Outcome.COMPLETED
        assert reason
