"""Prints docs/reference.md from the wiring table and the parameter schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from weldcrawler.messages.topics import TOPICS, Delivery
from weldcrawler.settings.parameters import Parameters, list_parameters, load_parameters
from weldcrawler.stack.wiring import DRIVERS, NODES, STAGES, Driver, Stage, drivers_of, stages_of


def table(*rows: tuple[Any, ...]) -> Iterator[str]:
    for row in (rows[0], ("---",) * len(rows[0]), *rows[1:]):
        yield "| " + " | ".join(map(str, row)) + " |"


def limits(name: str) -> str:
    section, field = name.split(".")
    schema = Parameters.model_json_schema()["$defs"][section.title()]["properties"][field]
    if "minimum" in schema:
        return f"{schema['minimum']:g} to {schema['maximum']:g}"
    return ", ".join(schema.get("enum", []))


def nodes() -> Iterator[str]:
    yield "## Nodes\n\n`crawler node NAME` runs a node, or any single stage with its group."
    yield "The first four always run, and publish `/diagnostics` once a second.\n"

    def named(stage: str) -> str:
        group = STAGES[stage].group
        return f"{stage} (group `{group}`)" if group else stage

    names = dict.fromkeys([*NODES, *(row.node for row in STAGES.values())])
    rows = [
        (f"`{name}`", ", ".join(map(named, stages_of(name))), ", ".join(drivers_of(name)))
        for name in names
    ]
    yield from table(("Node", "Stages", "Drivers"), *rows)


def topics() -> Iterator[str]:
    yield "\n## Topics\n\nNames are relative, so a namespace works. Outputs are built only while"
    yield "something subscribes. Publishers are reliable and subscribers best-effort, except on"
    yield "latched topics. The recorder also takes every topic above `xray/image_raw`, apart from"
    yield "`seam/mask`. An empty From is the operator, the operator's page or your own node.\n"
    wiring: dict[str, Stage | Driver] = {**STAGES, **DRIVERS}
    rows = []
    for name, topic in TOPICS.items():
        kind = f"`{topic.message}`" if topic.message else "within a group"
        latched = ", latched" if topic.delivery is Delivery.LATCHED else ""
        source = ", ".join(stage for stage, row in wiring.items() if name in row.outputs)
        readers = ", ".join(stage for stage, row in wiring.items() if name in row.inputs)
        rows.append((f"`{name}`", kind + latched, source, readers, topic.help))
    yield from table(("Topic", "Type", "From", "To", "Holds"), *rows)


def services() -> Iterator[str]:
    yield "\n## Services and actions\n"
    rows = [
        (f"`{name}`", f"`{kind}`", stage)
        for stage, row in STAGES.items()
        for name, kind in (row.services | row.actions).items()
    ]
    yield from table(("Name", "Type", "Stage"), *rows)


def page() -> Iterator[str]:
    yield "# Reference\n\nMade by `./run python tools/reference.py > docs/reference.md`.\n"
    yield from nodes()
    yield from topics()
    yield from services()
    yield "\n## Parameters\n\nEvery node declares them all, and they are read-only.\n"
    values = [
        (f"`{p.name}`", f"`{p.value!r}`", limits(p.name), p.unit, p.help)
        for p in list_parameters(load_parameters())
    ]
    yield from table(("Name", "Default", "Range", "Unit", "Meaning"), *values)


if __name__ == "__main__":
    print("\n".join(page()))
