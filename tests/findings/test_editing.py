"""A reviewer's edits of findings, and undoing them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drives import Defect, line
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord

PORES = [Defect(1 + 0.5j), Defect(1 + 0.56j)]
CRACK = {"label": "crack", "weld": "V1", "box": {"along": 0.02, "across": 0.002, "distance": 0.51}}


@pytest.fixture
def session(drive, reviewing):
    return reviewing(drive(PORES).go(1, 1 + 0.8j).end())


def figures(finding):
    return pytest.approx([finding.distance, finding.box.real, finding.box.imag], abs=1e-3)


def test_an_edit_confirms_a_finding_and_the_models_output_stays(session, reported):
    stored = [*map(tuple, session.store.rows("SELECT * FROM findings"))]
    session.do("relabel", finding=1, label=" crack ")
    box = {"along": 0.012, "across": 0.005, "length": 0.013, "distance": 0.504, "offset": 0.003}
    session.do("resize", "B", finding=1, box=box)
    shown = reported(session.store.folder)["findings"][0]
    assert (shown["label"], shown["model_label"], shown["state"]) == (
        "crack",
        "porosity",
        "confirmed",
    )
    assert [shown[key] for key in ("distance_m", "offset_mm", "length_mm")] == [0.504, 3, 13]
    assert shown["model_length_mm"] == pytest.approx(5, abs=0.5)
    said = [(review["text"], review["reviewer"]) for review in shown["reviews"]]
    assert said == [("Relabelled as crack", "A"), ("Resized", "B")]
    assert [*map(tuple, session.store.rows("SELECT * FROM findings"))] == stored

    session.do("repaired", finding=1)
    finding = session.findings[0]
    assert (finding.label, finding.length, finding.state) == ("crack", 0.013, "repaired")


def test_an_added_flaw_stays_apart_from_a_dismissed_one_beside_it(session):
    session.do("dismiss", finding=1)
    session.do("add", **CRACK | {"box": CRACK["box"] | {"distance": 0.502}})
    states = [(each.label, each.state, each.added) for each in session.findings]
    assert states[::2] == [("porosity", "dismissed", False), ("crack", "confirmed", True)]


def test_joined_findings_span_both_and_a_split_makes_two_again(session):
    session.do("join", finding=2, other=1)
    (whole,) = session.findings
    assert (whole.id, whole.joined, whole.state) == (1, [2], "confirmed")
    assert figures(whole) == [0.53, 0.065, 0.005]
    session.do("split", finding=1, share=0.2)
    first, second = session.findings
    assert figures(first) == [0.504, 0.013, 0.005]
    assert figures(second) == [0.5365, 0.052, 0.005]
    assert second.reviews[0].text == "Split into 1 and 3"


def test_a_join_never_hides_a_crack(session):
    session.do("add", **CRACK)
    session.do("join", finding=1, other=3)
    assert [(each.id, each.label) for each in session.findings] == [(1, "crack"), (2, "porosity")]


def test_an_edited_place_follows_a_correction_of_the_map(drive, reviewing):
    run = drive(PORES[:1]).go(1, 1 + 0.8j)
    run.commit()
    session = reviewing(run.folder)
    session.do("resize", finding=1, box={"along": 0.01, "across": 0.01, "distance": 0.51})
    run.chart([line(1 + 0.2j, 1 + 1j)], closures=[LoopClosure(-1e6, run.now + 0.1, 0.03j)])
    run.end()
    session.refresh()
    (finding,) = session.findings
    assert finding.distance - finding.anchor.imag == pytest.approx(0.01, abs=1e-3)
    assert finding.distance > 0.53


def test_a_reviewers_label_outlasts_growth_but_not_the_decision(drive, reviewing):
    run = drive([PORES[0]]).go(1, 1 + 0.45j).go(1 + 0.9j, 1 + 0.85j)
    run.commit()
    session = reviewing(run.folder)
    session.do("relabel", finding=1, label="crack")
    run.defects = [PORES[0]._replace(size=0.012 + 0.012j)]
    run.go(1 + 0.15j, 1 + 0.45j).end()
    session.refresh()
    assert [(each.label, each.state) for each in session.findings] == [("crack", "unreviewed")]


def test_undo_takes_back_ones_own_step_unless_another_built_on_it(session):
    session.do("confirm", "A", finding=1)
    session.do("dismiss", "B", finding=2)
    session.do("undo", "A")
    assert [each.state for each in session.findings] == ["unreviewed", "dismissed"]
    assert session.findings[0].reviews[0].undone
    with pytest.raises(InputError, match="A has nothing to undo"):
        session.do("undo", "A")
    session.do("relabel", "A", finding=2, label="crack")
    with pytest.raises(InputError, match="A has reviewed the same thing since"):
        session.do("undo", "B")


def test_opposite_decisions_made_at_once_are_both_kept_and_decide_nothing(session):
    session.do("confirm", "A", finding=1, seen=0)
    session.do("dismiss", "B", finding=1, seen=0)
    finding = session.findings[0]
    assert (finding.state, finding.reopened, len(finding.reviews)) == ("unreviewed", True, 2)
    session.do("dismiss", "B", finding=1, seen=session.log.last)
    assert session.findings[0].state == "dismissed"


def test_a_request_that_is_sent_again_is_stored_once(session):
    assert session.do("add", key="k", **CRACK) == session.do("add", key="k", **CRACK)
    assert len(session.findings) == 3


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("relabel", {"finding": 1, "label": " "}, "label"),
        ("relabel", {"finding": 1, "label": "a\nb"}, "label"),
        ("resize", {"finding": 1}, "place and size"),
        ("resize", {"finding": 1, "box": {"along": 0, "across": 0.01}}, "box.along"),
        ("add", CRACK | {"box": CRACK["box"] | {"distance": 5}}, "V1 runs from"),
        ("join", {"finding": 1, "other": 1}, "only two"),
        ("split", {"finding": 1, "share": 0.001}, "too small"),
        ("remove", {"attachment": 1}, "no attachment A1"),
        ("confirm", {"finding": 1, "reviewer": " "}, "who made it"),
    ],
)
def test_a_bad_edit_is_refused_and_stores_nothing(session, action, fields, cause):
    before = session.findings
    with pytest.raises(InputError, match=cause):
        session.do(action, **fields)
    assert (session.store.findings(), session.store.review_log().last) == (before, 0)


def test_any_steps_are_read_back_as_they_were_shown_and_can_all_be_undone(session):
    def visible(findings):
        return [(f.id, f.label, f.state, f.place, f.box, f.joined) for f in findings]

    start = visible(session.findings)
    actions = "confirm", "dismiss", "repaired", "add", "relabel", "resize", "split", "join"
    steps = st.tuples(st.sampled_from(actions), st.integers(0, 9), st.integers(0, 9))

    @settings(max_examples=15)
    @given(st.lists(steps, max_size=6))
    def check(chosen):
        for action, one, other in chosen:
            ids = [finding.id for finding in session.findings]
            pair = {"finding": ids[one % len(ids)], "other": ids[other % len(ids)]}
            if action != "join" or len(set(pair.values())) == 2:
                session.do(action, **pair, **CRACK)
        with RunRecord(session.store.folder) as store:
            assert ReviewSession(store).findings == session.findings
        with pytest.raises(InputError, match="nothing to undo"):  # noqa: PT012
            while True:
                session.do("undo")
        assert visible(session.findings) == start

    check()
