"""The wiring table agrees with the topics and with the stages that it names."""

import pkgutil

import pytest

from rig import Rig, line
from weldcrawler.core.signals import MapTransform
from weldcrawler.messages.topics import IN_PROCESS_TOPICS, TOPICS
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.stack.wiring import DRIVERS, STAGES, stages_of

ROWS = [*STAGES.values(), *DRIVERS.values()]


def test_the_rows_use_every_topic_and_no_other():
    assert {topic for row in ROWS for topic in (*row.inputs, *row.outputs)} == set(TOPICS)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_has_the_handlers_of_its_row(name):
    row = STAGES[name]
    factory = pkgutil.resolve_name(f"weldcrawler.{row.factory}")
    stage = factory if isinstance(factory, type) else row.build(load_parameters())
    assert [handler for handler in row.inputs.values() if not hasattr(stage, handler)] == []
    assert hasattr(stage, "on_tick") == bool(row.tick)


@pytest.mark.parametrize("topic", IN_PROCESS_TOPICS)
def test_the_two_ends_of_an_in_process_topic_cannot_be_run_apart(topic):
    ends = {name for name, row in STAGES.items() if topic in (*row.inputs, *row.outputs)}
    assert len(ends) == 2
    assert all(ends <= set(stages_of(name)) for name in ends)


def test_a_disarmed_robot_keeps_publishing_the_map_transform():
    rig = Rig([line(0.8 + 0.2j, 0.8 + 1j)], tamper=lambda rig, image: None)  # with no frames
    stamps = []
    rig.runner.listeners.append(
        lambda topic, signal, now: isinstance(signal, MapTransform) and stamps.append(signal.stamp)
    )
    rig.until(lambda: rig.now > 3)
    assert rig.runner.latest["gate/state"].mode == "disarmed"
    assert len(stamps) >= 7
