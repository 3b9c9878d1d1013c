"""Prints docs/reference.md from the wiring table and the parameter schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from weldcrawler.messages.topics import TOPICS
from weldcrawler.settings.parameters import Parameters, listed, load_parameters
from weldcrawler.stack.wiring import NODES, PARTS, STAGES, members


def table(*rows: tuple[Any, ...]) -> Iterator[str]:
    for row in (rows[0], ("---",) * len(rows[0]), *rows[1:]):
        yield "| " + " | ".join(map(str, row)) + " |"


def limits(name: str) -> str:
    section, field = name.split(".")
    schema = Parameters.model_json_schema()["$defs"][section.title()]["properties"][field]
    if "minimum" in schema:
        return f"{schema['minimum']:g} to {schema['maximum']:g}"
    return ", ".join(schema.get("enum", []))


def page() -> Iterator[str]:
    yield "# Reference\n\nMade by `./run python tools/reference.py > docs/reference.md`.\n"
    yield "## Nodes\n\n`crawler node NAME` runs one, or any single stage."
    yield "Each publishes `/diagnostics` once a second.\n"
    nodes = [(f"`{node}`", *map(", ".join, members(node))) for node in NODES]
    yield from table(("Node", "Stages", "Drivers"), *nodes)
    yield "\n## Topics\n\nNames are relative, so a namespace works. Outputs are built only while"
    yield "something subscribes. Publishers are reliable and subscribers best-effort, except for"
    yield "those whose names end in `state`, which are latched.\n"
    topics = []
    rows: dict[str, Any] = {**STAGES, **PARTS}
    for name, topic in TOPICS.items():
        source = ", ".join(node for node, stage in rows.items() if name in stage.outputs)
        readers = ", ".join(node for node, stage in rows.items() if name in stage.inputs)
        topics.append((f"`{name}`", f"`{topic.message}`", source, readers, topic.help))
    yield from table(("Topic", "Type", "From", "To", "Holds"), *topics)
    yield "\n## Services and actions\n"
    calls = []
    for node, stage in STAGES.items():
        calls += [
            (f"`{name}`", f"`std_srvs/srv/{kind}`", node) for name, kind in stage.services.items()
        ]
        calls += [
            (f"`{name}`", f"`crawler/action/{kind}`", node) for name, kind in stage.actions.items()
        ]
    yield from table(("Name", "Type", "Stage"), *calls)
    yield "\n## Parameters\n\nEvery node declares them all, and they are read-only.\n"
    values = [
        (f"`{p.name}`", f"`{p.value!r}`", limits(p.name), p.unit, p.help)
        for p in listed(load_parameters())
    ]
    yield from table(("Name", "Default", "Range", "Unit", "Meaning"), *values)


if __name__ == "__main__":
    print("\n".join(page()))
