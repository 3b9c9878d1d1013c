"""A decision covers only what its reviewer was shown."""

import sqlite3
from contextlib import closing

import pytest

from drives import Defect, line
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord

SPATTER = Defect(1 + 0.5j, label="spatter")
CRACK = SPATTER._replace(label="crack")


def passed(run, defect, times=1):
    run.defects = [defect]
    for _ in range(times):
        run.go(1 + 0.15j, 1 + 0.45j).go(1 + 0.9j, 1 + 0.85j)
    run.commit()
    return run


def only(folder):
    with RunRecord(folder) as store:
        (finding,) = store.findings()
    return finding


@pytest.mark.parametrize(
    ("later", "state", "mm"),
    [
        (SPATTER, "dismissed", 5),
        (CRACK, "unreviewed", 5),
        (SPATTER._replace(size=0.012 + 0.012j), "unreviewed", 12),
    ],
)
def test_a_later_sighting_that_differs_is_undecided_again(drive, crawler, later, state, mm):
    run = passed(drive(), SPATTER, times=3)
    crawler("review", run.folder, 1, "dismiss")
    picture = only(run.folder).picture
    finding = only(passed(run, later).end())
    assert (finding.label, finding.state) == (later.label, state)
    assert finding.length * 1000 == pytest.approx(mm, abs=1)
    assert finding.reopened == (state == "unreviewed")
    assert finding.picture != picture or state == "dismissed"

    assert crawler("review", run.folder, 1, "confirm")[0] == 0
    decided = only(run.folder)
    assert (decided.label, decided.picture) == (finding.label, finding.picture)
    assert (decided.state, decided.reopened) == ("confirmed", False)


def test_a_review_stored_without_its_scope_covers_what_had_been_seen_by_then(drive, crawler):
    run = passed(drive(), SPATTER, times=2)
    crawler("review", run.folder, 1, "dismiss")
    with closing(sqlite3.connect(run.folder / "record.sqlite")) as database:
        database.execute("DROP TABLE review_scopes")
    assert only(run.folder).state == "dismissed"
    run.now += 3600
    run.restart()
    with closing(sqlite3.connect(run.folder / "record.sqlite")) as database, database:
        database.execute("UPDATE reviews SET date = (SELECT date FROM sessions)")
    finding = only(passed(run, CRACK).end())
    assert (finding.label, finding.state) == ("crack", "unreviewed")


def test_a_finding_that_changed_after_it_was_shown_is_not_decided(drive, crawler):
    run = passed(drive(), SPATTER)
    crawler("report", run.folder)
    shown = only(run.folder).record()["largest_mm"]
    folder = passed(run, CRACK).end()
    status, (said,), _ = crawler("review", folder, 1, "dismiss")
    assert (status, "now holds crack" in said["error"]) == (2, True)
    with RunRecord(folder) as store, pytest.raises(InputError, match="now holds crack"):
        ReviewSession(store).submit(finding=1, action="dismiss", seen_mm=shown, reviewer="A")
    assert not only(folder).reviews
    crawler("report", folder)
    assert crawler("review", folder, 1, "dismiss")[0] == 0


def test_a_joined_number_is_refused_and_opposite_decisions_cancel(drive, crawler):
    run = passed(drive(), CRACK)
    run.error, since = 0.05j, run.now
    passed(run, CRACK)
    crawler("review", run.folder, 1, "confirm")
    crawler("review", run.folder, 2, "dismiss")
    run.chart([line(1 + 0.2j, 1 + 1j)], closures=[LoopClosure(since, since + 0.1, -0.05j)])
    finding = only(folder := run.end())
    assert (finding.joined, finding.state) == ([2], "unreviewed")

    status, (said,), _ = crawler("review", folder, 2, "dismiss")
    assert (status, "joined into finding 1" in said["error"]) == (2, True)
    assert only(folder) == finding
    crawler("review", folder, 1, "confirm")
    assert only(folder).state == "confirmed"
