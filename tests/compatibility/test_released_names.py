"""Each name in the first release's manual still works, or has an upgrade step in the changelog."""

import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import yaml

from weldcrawler.cli import parse
from weldcrawler.core.resources import resource
from weldcrawler.inspection import inspector_class
from weldcrawler.messages.topics import TOPICS
from weldcrawler.settings.job import load_job
from weldcrawler.settings.parameters import list_parameters, load_parameters
from weldcrawler.sim.world import load_world
from weldcrawler.stack.wiring import STAGES, drivers_of, stages_of

RELEASED = yaml.safe_load(Path(__file__).with_name("released_names.yaml").read_text())


def assert_upgrade_steps(changed_names):
    """Each of these names must be in the changelog's steps for users of the first release."""
    changelog = resource("CHANGELOG.md").read_text()
    steps = changelog.split("### Upgrading from 0.1.0\n")[1].split("\n### ")[0]
    assert [name for name in changed_names if f"`{name}`" not in steps] == []


def changed(then, now):
    return [name for name, value in then.items() if now.get(name) != value]


def test_commands_parse():
    for line in RELEASED["commands"]:
        assert parse(shlex.split(line)).command, line


@pytest.mark.parametrize(("command", "options"), RELEASED["options"].items())
def test_options_exist(command, options, capsys):
    with pytest.raises(SystemExit):
        parse([command, "--help"])
    # An option's own entry starts a line of the help, and its other spellings follow a comma.
    entries = re.findall(r"^  (--.*?)(?:  |$)", capsys.readouterr().out, re.M)
    assert set(options) - set(re.findall(r"--([\w-]+)", " ".join(entries))) == set()


@pytest.mark.parametrize(("name", "arguments"), RELEASED["launch_arguments"].items())
def test_launch_arguments_exist(name, arguments):
    """Launch files need the `launch` package, so they are read and not imported."""
    source = resource(f"launch/{name}.launch.py").read_text()
    if f"description({name}.add_arguments" in source:
        declared = vars(parse([name]))
    else:
        declared = re.findall(r'\("--(\w+)"', source)
    assert set(arguments) - set(declared) == set()


def test_nodes_and_stages_can_be_run():
    missing = [name for name in RELEASED["nodes"] if not (stages_of(name) or drivers_of(name))]
    assert_upgrade_steps(f"crawler node {name}" for name in missing)


def test_topics_keep_their_types():
    types = {name: topic.message for name, topic in TOPICS.items()}
    assert_upgrade_steps(changed(RELEASED["topics"], types))


def test_rviz_topics_exist():
    markers = pytest.importorskip("weldcrawler.ros.markers", reason="needs ROS")
    assert set(RELEASED["rviz_topics"]) - set(markers.SOURCES) == set()


def test_services_and_actions_keep_their_types():
    types = {}
    for stage in STAGES.values():
        types |= stage.services | stage.actions
    assert changed(RELEASED["services_and_actions"], types) == []


@pytest.mark.parametrize(("file", "fields"), RELEASED["interface_fields"].items())
def test_interface_fields_exist(file, fields):
    declared = re.findall(r"^\w\S* (\w+)", resource(f"interfaces/{file}").read_text(), re.M)
    assert set(fields) - set(declared) == set()


def test_parameters_keep_their_defaults():
    defaults = {parameter.name: parameter.value for parameter in list_parameters(load_parameters())}
    assert_upgrade_steps(changed(RELEASED["parameters"], defaults))


def test_a_file_with_every_released_parameter_loads(tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text(yaml.safe_dump(RELEASED["parameters"]))
    assert load_parameters(file) == load_parameters()


@pytest.mark.parametrize(("module", "names"), RELEASED["python_names"].items())
def test_python_names_exist(module, names):
    for name in names:
        owner, _, member = name.partition(".")
        found = pkgutil.resolve_name(f"{module}:{owner}")
        if member:
            assert hasattr(found, member) or member in inspect.get_annotations(found), name


@pytest.mark.parametrize(("kind", "options"), RELEASED["inspector_options"].items())
def test_inspectors_take_their_options(kind, options):
    assert set(options) - set(inspect.signature(inspector_class(kind)).parameters) == set()


def test_the_example_files_load(tmp_path):
    for name, text in RELEASED["files"].items():
        (tmp_path / name).write_text(text)
    assert load_job(tmp_path / "job").item == "Tank T-104, shell"
    assert load_world(tmp_path / "world").weak_patches[0].edge == 0.15
    assert load_parameters(tmp_path / "parameters").motors.free_speed == 14.7
