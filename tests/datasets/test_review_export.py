"""`crawler dataset` turns reviews into labels."""

import json

import numpy as np
import pytest

from drives import Defect, line
from weldcrawler.cli import main
from weldcrawler.core import media
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.record.store import RunRecord

MISSED = Defect(1 + 1.7j, 0.002 + 0.012j, "crack")


@pytest.fixture
def reviewed(drive):
    """Three pores: confirmed, dismissed and undecided. The model missed a crack."""
    pores = [Defect(1 + v * 1j) for v in (0.5, 0.9, 1.3)]
    run = drive([*pores, MISSED], welds=[line(1 + 0.2j, 1 + 2j)])
    run.score = lambda defect: 0.8 * (defect != MISSED)
    folder = str(run.go(1, 1 + 1.8j).end())
    assert main(["review", folder, "1", "confirm"]) == main(["review", folder, "2", "dismiss"]) == 0
    new = [
        "new",
        "confirm",
        "seen",
        "--label",
        "crack",
        "--weld",
        "V1",
        "--at",
        "1.702",
        "--size",
        "11",
    ]
    assert main(["review", folder, *new]) == 0
    return run.folder


def test_an_added_finding_is_reported_with_its_iso_name(reviewed, reported):
    added = reported(reviewed)["findings"][-1]
    shown = [added[key] for key in ("added", "state", "name", "iso_6520", "length_mm")]
    assert shown == [True, "confirmed", "crack", "100", 11]
    assert added["distance_m"] == pytest.approx(1.702, abs=0.001)
    page = (reviewed / "report.html").read_text()
    assert all(words in page for words in ("added by a reviewer", "Surface pore", "no. 2017"))


def test_confirmed_and_added_flaws_get_boxes_and_undecided_ones_stay_out(
    reviewed, tmp_path, capsys
):
    capsys.readouterr()
    assert main(["dataset", str(reviewed), "--out", str(tmp_path / "set"), "--json"]) == 0
    counts = json.loads(capsys.readouterr().out)
    assert min(counts["left_out"], counts["dismissed"]) >= 1
    data = read_boxes(tmp_path / "set", media.IMAGE_SUFFIXES)
    assert (len(data.samples), data.classes[0]) == (counts["strips"], "good_weld")
    sizes = {"porosity": [], "crack": []}
    unboxed = 0
    for sample in data.samples:
        image = media.read_image(sample.image)
        is_flaw = np.abs(image - np.array([30, 30, 35])).max(2) < 12
        boxes = data.boxes(sample, image.shape[:2], data.classes)
        unboxed += is_flaw.sum() > 150 and not len(boxes)
        for *box, x, y, label in boxes:
            assert is_flaw[int(y), int(x)]
            sizes[data.classes[int(label)]].append((box[2] - box[0] - 5) / 5)
    assert sizes["porosity"] == pytest.approx([5] * counts["boxes"]["porosity"], abs=0.3)
    assert sizes["crack"] == pytest.approx([12] * counts["boxes"]["crack"], abs=1.5)
    assert 1 <= unboxed <= counts["dismissed"]


def test_bad_input_writes_nothing(reviewed, tmp_path, capsys):
    out = tmp_path / "set"
    assert main(["dataset", str(reviewed), str(tmp_path), "--out", str(out)]) == 2
    assert "not a run folder" in capsys.readouterr().err
    assert main(["dataset", str(reviewed), "--out", str(reviewed)]) == 2
    assert "exists already" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("new confirm --label crack", "--weld"),
        ("new dismiss --label crack --weld V1 --at 1 --size 5", "give `confirm`"),
        ("new confirm --label crack --weld V9 --at 1 --size 5", "no weld 'V9'"),
        ("1 confirm --label crack", "only `new`"),
    ],
)
def test_a_new_finding_that_is_incomplete_is_refused(run, words, cause, capsys):
    assert main(["review", str(run), *words.split()]) == 2
    assert cause in capsys.readouterr().err
    with RunRecord(run) as store:
        assert [len(finding.reviews) for finding in store.findings()] == [0]
