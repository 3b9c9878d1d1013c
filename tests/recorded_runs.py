"""Fixtures that record generated drives, and report on them."""

import json
from contextlib import ExitStack

import pytest

from drives import Defect, Drive, line
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.report import write_report

JOB = {"item": "Tank 1", "datum": {"u": 0, "v": 0}}


@pytest.fixture
def drive(tmp_path):
    """Makes runs on one vertical weld, V1, from v = 0.2 to 1 m."""
    made = []

    def make(defects=(), name="run", welds=None, job=JOB, **changes):
        welds = [line(1 + 0.2j, 1 + 1j)] if welds is None else welds
        made.append(Drive(tmp_path / name, welds, defects, job, **changes))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def run(drive):
    """A finished one, with a pore at 0.5 m."""
    return drive([Defect(1 + 0.5j)]).go(1, 1 + 0.8j).end()


class Session(ReviewSession):
    def do(self, action, reviewer="A", **fields):
        return self.submit(action=action, reviewer=reviewer, **fields)


@pytest.fixture
def reviewing():
    """Opens runs for review."""
    with ExitStack() as stack:
        yield lambda folder: Session(stack.enter_context(RunRecord(folder)))


@pytest.fixture
def reported():
    def report(folder, since=None):
        write_report(folder, since)
        return json.loads((folder / "report.json").read_text())

    return report
