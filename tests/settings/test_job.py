import pytest

from weldcrawler.core.errors import InputError
from weldcrawler.settings.job import load_job


def test_a_job_as_people_type_it(tmp_path):
    (file := tmp_path / "job.yaml").write_text(
        "Item: 4711\nLevel: c\nprocedure:\ninspector: No\nwelds: [{name: 007, u: 1, v: 2}]"
    )
    job = load_job(file)
    assert (job.item, job.level, job.procedure, job.inspector) == ("4711", "C", "", "No")
    assert job.welds[0].name == "007"


def test_units_have_their_usual_spellings(tmp_path):
    file = tmp_path / "job.yaml"
    spellings = {"inches": "Inches,inch,IN.,imperial", "metric": "mm,SI,Millimetres,meters,"}
    for units, words in spellings.items():
        for word in words.split(","):
            file.write_text(f"units: {word}")
            assert load_job(file).units == units
    file.write_text("units: feet")
    with pytest.raises(InputError, match=r"units: .*'inches'"):
        load_job(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("level: A", "level"), ("work_area: {v: [2, 1]}", "work_area.v"), ("version: 2", "newer")],
)
def test_a_bad_job_names_its_field(tmp_path, text, cause):
    (file := tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_job(file)
