"""A close-up is upright and to scale, and has the flaw inside its mark."""

import cv2
import numpy as np
import pytest

from drives import Defect, line
from weldcrawler.record.store import RunRecord
from weldcrawler.report.closeups import SIDE, Closeups
from weldcrawler.report.units import BEAD_WIDTHS, INCHES


def measured(folder, units=None, bar_mm=10):
    """For each finding: its mark and the dark spots, as left, top, right, bottom in mm."""
    with RunRecord(folder) as store:
        closeups = Closeups(store, store.layout(), units)
        jpegs = [closeups.upright(finding) for finding in store.findings()]
    for jpeg in jpegs:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        wall = image[:SIDE]
        bar = image[(SIDE + len(image)) // 2, :, 0] < 128
        mm = bar_mm / bar[bar.argmax() :].argmin()
        rows, columns = np.nonzero(cv2.inRange(wall, (0, 170, 200), (90, 255, 255)))
        mark = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
        dark = cv2.inRange(wall, (18, 18, 22), (42, 42, 47))
        dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        spots = cv2.connectedComponentsWithStats(dark)[2][1:, :4]
        spots[:, 2:] += spots[:, :2]
        yield (mark - SIDE / 2) * mm, (spots - SIDE / 2) * mm


@pytest.mark.parametrize(("start", "end"), [(1 + 0.2j, 1 + 0.4j), (1 + 0.8j, 1 + 0.6j)])
def test_up_is_up_whichever_way_the_robot_drove(drive, start, end):
    run = drive([Defect(1 + 0.5j, 0.004 + 0.01j), Defect(1.01 + 0.512j, label="spatter")])
    run.score = lambda defect: 0.8 * (defect.label == "porosity")
    folder = run.go(start, end).end()
    for units, bar_mm in ((None, 10), (INCHES, 12.7), (BEAD_WIDTHS, 12.5)):
        ((mark, spots),) = measured(folder, units, bar_mm)
        assert spots == pytest.approx(np.array([(7.5, -14.5, 12.5, -9.5), (-2, -5, 2, 5)]), abs=1)
        assert mark == pytest.approx([-4, -7, 4, 7], abs=0.7)


def test_the_flaw_is_inside_the_mark_though_passes_disagree(drive, reviewing):
    run = drive([Defect(1 + 0.5j)]).go(1 + 0.2j, 1 + 0.4j)
    run.now += 10
    run.error = 0.006 + 0.01j
    folder = run.go(1 + 0.8j, 1 + 0.6j).end()
    ((mark, (spot,)),) = measured(folder)
    assert spot == pytest.approx([-2.5, -2.5, 2.5, 2.5], abs=0.8)
    assert mark == pytest.approx([-4.5, -4.5, 4.5, 4.5], abs=0.7)
    reviewing(folder).do("resize", finding=1, box={"along": 0.012, "across": 0.008})
    ((mark, (spot,)),) = measured(folder)
    assert spot == pytest.approx([-2.5, -2.5, 2.5, 2.5], abs=0.8)
    assert mark == pytest.approx([-6, -8, 6, 8], abs=0.7)


def test_an_added_or_moved_finding_is_shown_where_it_is_now(drive, reviewing):
    run = drive(
        [Defect(0.5 + 1.002j, 0.006 + 0.006j), Defect(0.6 + 1j, 0.008 + 0.008j)],
        welds=[line(1j, 1 + 1j)],
    )
    run.score = lambda defect: 0.8 * (defect.place.imag > 1)
    session = reviewing(folder := run.go(0.2 + 1j, 0.6 + 1j).end())
    session.do("resize", finding=1, box={"along": 0.01, "across": 0.01, "distance": 0.6})
    box = {"along": 0.12, "across": 0.01, "distance": 0.55}
    session.do("add", weld="H1", label="undercut", box=box)
    mark, (spot,) = next(measured(folder))
    assert spot == pytest.approx([-4, -4, 4, 4], abs=1)
    _, (mark, spots) = measured(folder, bar_mm=50)
    assert mark == pytest.approx([-62, -7, 62, 7], abs=1.5)
    middles = (spots[:, :2] + spots[:, 2:]) / 2
    assert middles == pytest.approx(np.array([(-50, -2), (50, 0)]), abs=1.5)


def test_with_no_strip_the_stored_picture_is_given_and_marked_as_not_to_scale(drive, reported):
    folder = drive([Defect(1 + 0.3j)]).go(1, 1 + 0.2j).end()
    with RunRecord(folder) as store:
        with store.transaction() as connection:
            connection.execute("DELETE FROM strips")
        (finding,) = store.findings()
        assert Closeups(store, store.layout()).jpeg(finding) == store.picture(finding.picture)
    reported(folder)
    assert "not upright or to scale" in (folder / "report.html").read_text()
