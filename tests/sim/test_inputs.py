"""Bad worlds, parameters and options are refused before anything is started or written."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.world import find_world, load_world

WORLD = find_world("vertical").read_text()
BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
)


def refused(crawler, tmp_path, *words):
    status, records, err = crawler("sim", *words)
    assert (status, records, err.count("\n")) == (2, [], 1)
    assert not (tmp_path / "runs").exists()
    return err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("\0\1\2", "not YAML"),
        ("- a list", "no `name: value` fields"),
        ("wall: {shape: [", "line "),
        (WORLD.replace("diameter: 4.0", "diameter: -4"), "wall.diameter: "),
        (WORLD.replace("diameter: 4.0", "diameter: .nan"), "wall.diameter: "),
        (WORLD.replace("cylinder", "flat"), "wall.width: "),
        (WORLD.replace("rusty", "wooden"), "surface: "),
        (WORLD.replace("start:", "strat:"), "strat: no such field"),
        (WORLD + "surface: bare\n", "surface is given twice"),
        (WORLD.replace("width: 0.014", "width: 14"), "seams[0].width: "),
        (WORLD.replace("[1.0, 2.4]", "[1.0, 9]"), "seams[0].points: [1.0, 9.0] is off the wall"),
        (WORLD.replace(", [1.0, 2.4]", ""), "seams[0].points: needs two"),
        (WORLD.replace("id: V1", "gaps: [[0.9, 0.8]]"), "seams[0].gaps: "),
        (WORLD.replace("v: 0.4", "v: 2.7"), "start.v: outside the work area"),
        (WORLD + "work_area: {v: [0, 5]}\n", "work_area: "),
        pytest.param("a: " + "[" * 50 + "]" * 50, "limit", id="deep"),
        pytest.param(BOMB, "limit", id="aliases"),
        pytest.param("#" * 2_000_000, "limit", id="large"),
    ],
)
def test_a_bad_world(crawler, tmp_path, text, cause):
    (tmp_path / "w.yaml").write_text(text)
    started = time.process_time()
    err = refused(crawler, tmp_path, "--world", "w.yaml")
    assert err.startswith("crawler: w.yaml: ")
    assert cause in err
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--params", "follower: {sped: 0.1}", "f.yaml: follower.sped: no such field"),
        ("--params", "gate.timeout: 9", "f.yaml: gate.timeout: "),
        ("--params", "/**: {ros__parameters: }", "f.yaml: ros__parameters: "),
        ("--params", "files: {model: lost.onnx}", "lost.onnx: no such file"),
        ("--robot", "wheels: {radius: 30}", "f.yaml: wheels.radius: "),
        (
            "--world",
            WORLD.replace("id: V1", "photo: {file: p.png, width: 0.1}"),
            "p.png: no such file",
        ),
    ],
)
def test_another_bad_file(crawler, tmp_path, option, text, cause):
    (tmp_path / "f.yaml").write_text(text)
    assert cause in refused(crawler, tmp_path, option, "f.yaml")


@pytest.mark.parametrize(
    "option",
    ["--speed=0", "--speed=nan", "--speed=0.4", "--payload=5", "--fault=rain@1", "--world=moon"],
)
def test_a_bad_option(crawler, tmp_path, option):
    assert option.partition("=")[2].partition("@")[0] in refused(crawler, tmp_path, option)


def test_an_earlier_run_is_never_overwritten(crawler, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/result.json").write_text("kept")
    assert "already holds" in refused(crawler, tmp_path, "--out", "old")
    assert [file.read_text() for file in (tmp_path / "old").iterdir()] == ["kept"]


def test_a_file_in_the_way_of_the_run_folder_is_named(crawler, tmp_path):
    (tmp_path / "runs").touch()
    status, _, err = crawler("sim")
    assert (status, err.count("\n")) == (2, 1)
    assert "Not a directory" in err


def test_a_world_as_people_type_it(tmp_path):
    typed = WORLD.replace("rusty", "Rusty").replace("wall:", "WALL:").replace("0.014", "14e-3")
    (tmp_path / "w.yaml").write_bytes(b"\xef\xbb\xbf" + typed.replace("\n", "\r\n\r\n").encode())
    assert load_world(tmp_path / "w.yaml") == load_world(find_world("vertical"))


def test_every_shipped_world_loads():
    assert all(load_world(file).seams for file in resource("sim/worlds").iterdir())


def test_parameters_in_any_of_the_three_spellings(tmp_path):
    for text in (
        "follower.speed: 0.1",
        "follower: {speed: 0.1}",
        "/**: {ros__parameters: {follower: {speed: 0.1}}}",
    ):
        (tmp_path / "p.yaml").write_text(text)
        assert load_parameters(tmp_path / "p.yaml").follower.speed == 0.1


@given(st.integers(0, len(WORLD)), st.integers(0, 8), st.text("[]{},:-.&*!?e019 \nxé", max_size=4))
def test_a_mangled_world_loads_or_is_refused(tmp_path_factory, at, cut, text):
    path = tmp_path_factory.getbasetemp() / "mangled.yaml"
    path.write_text(WORLD[:at] + text + WORLD[at + cut :])
    try:
        outcome = load_world(path).wall.shape
    except InputError as error:
        outcome = error.source
    assert outcome in ("cylinder", str(path))
