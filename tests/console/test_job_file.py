import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.console.job_file import JobFile
from weldcrawler.core.errors import InputError
from weldcrawler.settings.calibration import config_folder
from weldcrawler.settings.job import MAX_WELDS, load_job
from weldcrawler.settings.parameters import load_parameters

FENCE = {"site.u_max": 2.0, "site.v_max": 2.0}
TRICKY = st.sampled_from(["no", "1e3", "012", "~", "2027-01-02", "a: b", "*x", "\x85", " a\n"])


@pytest.fixture
def job():
    return JobFile(load_parameters(changes=FENCE), lambda area: None)


def save(job, **fields):
    job.save(fields, job.read()["revision"])


def test_any_text_comes_back_as_it_was_typed(job):
    @given(st.text(max_size=200) | TRICKY)
    def check(text):
        save(job, item=text, welds=[{"name": text, "u": 1e-7, "v": 1}])
        saved = load_job(config_folder() / "job.yaml")
        assert (saved.item, saved.welds[0].name, saved.welds[0].u) == (text, text, 1e-7)

    check()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"level": "A"}, "level"),
        ({"item": "x" * 201}, "item"),
        ({"thickness_mm": 0}, "thickness_mm"),
        ({"work_area": {"u": [1, 0]}}, "the smaller"),
        ({"work_area": {"v": [2, 3]}}, "outside the robot's own"),
        ({"welds": [{"name": "a", "u": 0, "v": 0}] * (MAX_WELDS + 1)}, "limit"),
        ({"welds": [{"name": "\x7f\U0001f529" * 100, "u": 0, "v": 0}] * 800}, "1 MB"),
    ],
)
def test_a_bad_job_is_refused_and_the_file_stays(job, fields, cause):
    save(job, item="Tank 7")
    with pytest.raises(InputError, match=cause):
        save(job, **fields)
    assert load_job(job.path).item == "Tank 7"
    assert {file.name for file in job.path.parent.iterdir()} == {"job.yaml", "last-start.yaml"}


def test_a_file_that_changed_or_cannot_be_read_is_not_overwritten(job):
    revision = job.read()["revision"]
    save(job, item="Tank 7")
    for content, cause in ("item: Tank 8", "somebody else"), ("version: 99", "newer"):
        job.path.write_text(content)
        with pytest.raises(InputError, match=cause):
            job.save({}, revision)
        assert job.path.read_text() == content


def test_saving_the_same_again_is_no_conflict(job):
    revision = job.read()["revision"]
    for _ in range(2):
        job.save({"item": "Tank 7"}, revision)
    assert load_job(job.path).item == "Tank 7"


def test_the_named_file_is_the_one_that_is_edited(tmp_path):
    file = tmp_path / "tank.yaml"
    job = JobFile(load_parameters(changes={"files.job": str(file)}), lambda area: None)
    save(job, level="b")
    assert load_job(file).level == "B"
