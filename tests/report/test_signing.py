"""A signature holds for the run as it was signed, and that revision is kept."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from drives import Defect
from weldcrawler.core.errors import InputError
from weldcrawler.report import signing

JOB = {"inspector": "Shift A", "qualification": "VT level 2"}


@pytest.fixture
def run(drive, crawler):
    folder = drive([Defect(1 + 0.5j)], job=JOB).go(1, 1 + 0.8j).end()
    crawler("review", folder, 1, "dismiss")
    return folder


def test_a_change_begins_a_new_revision_and_the_signed_one_is_kept(run, crawler, reported):
    status, (said,), _ = crawler("sign", run, "--by", "shift a")
    assert (status, said["revision"], said["qualification"]) == (0, 1, "VT level 2")
    kept = run / "signed/revision-1"
    assert hashlib.sha256((kept / "signed.json").read_bytes()).hexdigest() == said["sha256"]
    for folder in (run, kept):
        assert json.loads((folder / "report.json").read_text())["status"] == "signed"
    assert crawler("sign", run, "--by", "shift a", "--pdf")[1] == [said]
    assert (kept / "report.pdf").read_bytes() == (run / "report.pdf").read_bytes()
    assert crawler("sign", run, "--by", "Owner")[1][0]["qualification"] == ""
    files = {file: file.read_bytes() for file in kept.iterdir()}
    copy = shutil.copytree(run, run.with_name("copy"))
    assert [each["revision"] for each in reported(copy)["signatures"]] == [1, 1]
    assert reported(copy)["status"] == "signed"

    crawler("review", run, 1, "comment", "looked again")
    assert [reported(run)[key] for key in ("status", "revision")] == ["reviewed", 2]
    assert crawler("sign", run, "--by", "Shift A")[1][0]["revision"] == 2
    assert {file: file.read_bytes() for file in kept.iterdir()} == files
    assert not list(run.glob(".*"))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE findings SET length = 0.004",
        "UPDATE reviews SET reviewer = 'Shift B'",
        "UPDATE pictures SET jpeg = (SELECT jpeg FROM pictures LIMIT 1)",
        "DELETE FROM looks WHERE rowid = 3",
        "INSERT INTO jobs (job) VALUES ('{}')",
    ],
)
def test_any_change_of_the_record_ends_the_signature(run, reported, change):
    signing.sign_report(run, "Shift A")
    with closing(sqlite3.connect(run / "record.sqlite")) as database, database:
        database.execute(change)
    assert [reported(run)[key] for key in ("status", "revision")] == ["reviewed", 2]


def test_what_is_undecided_or_not_inspected_is_not_signed(drive, crawler):
    undecided = drive([Defect(1 + 0.5j)], name="a").go(1, 1 + 0.8j).end()
    blind = drive(name="b").end()
    for folder, cause in (undecided, "1 of its 1 findings"), (blind, "nothing to sign"):
        status, (said,), _ = crawler("sign", folder, "--by", "A")
        assert (status, cause in said["error"]) == (2, True)
        assert not (folder / "signed").exists()


def test_nothing_is_signed_that_the_signer_has_not_seen(run, reviewing, reported, monkeypatch):
    with pytest.raises(InputError, match="just been changed"):
        signing.sign_report(run, "Shift A", seen=0)

    def write_while_another_decides(*arguments, write=signing.write_files):
        reviewing(run).do("confirm", "B", finding=1)
        write(*arguments)

    monkeypatch.setattr(signing, "write_files", write_while_another_decides)
    with pytest.raises(InputError, match="while it was being signed"):
        signing.sign_report(run, "Shift A")
    assert (reported(run)["signatures"], (run / "signed").exists()) == ([], False)
