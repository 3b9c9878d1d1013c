"""A weld is accepted only by an inspector, and only as they saw it."""

import pytest

from drives import Defect, line
from weldcrawler.core.errors import InputError
from weldcrawler.findings.run_results import RunResults

SPATTER = {
    "label": "spatter",
    "weld": "V1",
    "box": {"along": 0.004, "across": 0.004, "distance": 0.7},
}


def verdict(session, weld="V1"):
    return RunResults(session.store).verdicts[weld][:2]


def test_a_welds_verdict_follows_its_findings_and_the_inspector(run, reviewing):
    session = reviewing(run)
    assert verdict(session) == ("review", "finding 1 is undecided")
    with pytest.raises(InputError, match="cannot be accepted: finding 1 is undecided"):
        session.do("accept", weld="V1")
    session.do("dismiss", finding=1)
    assert verdict(session)[0] == "not assessed"
    session.do("confirm", finding=1)
    assert verdict(session)[0] == "review"
    session.do("accept", "B", weld="V1", comment="within limits")
    assert verdict(session)[0] == "accept"
    assert verdict(session)[1].startswith("accepted by B")

    session.do("add", **SPATTER)
    assert verdict(session) == ("review", "B accepted it, but finding 2 is new or changed since")
    session.do("relabel", finding=2, label="Crack")
    assert verdict(session) == (
        "reject",
        "finding 2 is confirmed as cracked by A, and not repaired",
    )
    with pytest.raises(InputError, match="cannot be accepted"):
        session.do("accept", weld="V1")
    session.do("reject", "B", weld="V1")
    session.do("repaired", finding=2)
    assert verdict(session) == ("reject", "rejected by B")
    session.do("undo", "B")
    assert verdict(session)[0] == "accept"


def test_what_was_not_inspected_is_not_accepted_in_silence(drive, reviewing):
    welds = [line(1 + 0.2j, 1 + 1j), line(2 + 0.2j, 2 + 1j)]
    session = reviewing(drive(welds=welds).go(1, 1 + 0.3j).end())
    session.do("accept", weld="V1")
    assert verdict(session)[0] == "review"
    assert "no comment says how the rest was judged" in verdict(session)[1]
    for weld in ("V1", "V2"):
        session.do("accept", weld=weld, comment="the rest by eye")
    assert verdict(session)[0] == "accept"
    assert "% inspected: the rest by eye" in verdict(session)[1]
    assert verdict(session, "V2") == ("not assessed", "A accepted it, but none of it was inspected")


def test_a_decision_stays_with_its_weld_but_does_not_cover_more_of_it(drive, reviewing):
    run = drive().go(1, 1 + 0.8j)
    run.commit()
    session = reviewing(run.folder)
    session.do("accept", weld="V1")
    run.chart([line(0.2j, 1j), line(1 + 0.2j, 1 + 1j)])
    run.commit()
    assert [verdict(session, name)[0] for name in ("V1", "V2")] == ["not assessed", "accept"]
    run.chart([line(1 + 0.2j, 1 + 1.05j)])
    run.end()
    assert verdict(session) == ("review", "A accepted it, but more of it has been mapped since")


def test_an_acceptance_never_hides_what_another_reviewer_has_just_decided(drive, reviewing):
    session = reviewing(drive([Defect(1 + 0.5j)]).go(1, 1 + 0.8j).end())
    session.do("confirm", "B", finding=1)
    with pytest.raises(InputError, match="B has just reviewed finding 1"):
        session.do("accept", weld="V1", seen=0)
    session.do("reject", "B", weld="V1", seen=1)
    session.do("accept", weld="V1", seen=1)
    assert verdict(session) == ("review", "A accepted it, but B rejected it at the same time")


def test_welds_are_decided_on_the_command_line(run, crawler, reported):
    assert crawler("review", run, "--by", "A", 1, "REPAIRED")[0] == 0
    status, (done, refused), _ = crawler("review", run, "V1,V7", "reject", "rough", "--by", "A")
    assert (status, done["id"], "no weld 'V7'" in refused["error"]) == (2, "V1", True)
    (weld,) = reported(run)["welds"]
    assert (weld["verdict"], weld["reason"]) == ("reject", "rejected by A: rough")
