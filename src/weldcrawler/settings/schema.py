"""YAML files checked against typed models, with errors that name the file and the field.

Only what pydantic 1.10 (Ubuntu 24.04) and 2 have in common is used.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from weldcrawler.core.errors import InputError, read_bytes

MAX_MB, MAX_DEPTH, MAX_ALIASES = 1, 12, 24
_CASELESS_VALUES = {"shape", "surface", "precision", "kind"}


class Model(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


M = TypeVar("M", bound=Model)


class _Loader(yaml.CSafeLoader):
    """Keys in any letter case, and no key twice: YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            key.value = key.value.lower()
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
            seen.add(key.value)
            if key.value in _CASELESS_VALUES and isinstance(value, yaml.ScalarNode):
                value.value = value.value.lower()
        return super().construct_mapping(node, deep)


class _Literal(_Loader):
    """Every value as it was typed: 007 is no number, and No is no truth value."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    }


def _check_limits(path: Path, content: bytes) -> None:
    depth = aliases = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            raise InputError(
                path, f"past the limit of {MAX_DEPTH} levels and {MAX_ALIASES} aliases"
            )


def _tabbed_line(content: bytes, error: yaml.MarkedYAMLError) -> int | None:
    """The number of the line at the error, if a tab is in its indentation."""
    lines = content.replace(b"\0", b"").splitlines()  # UTF-16 pads each letter with a zero
    for mark in filter(None, (error.problem_mark, error.context_mark)):
        if mark.line < len(lines) and re.match(rb"(\xef\xbb\xbf)?[ -]*\t", lines[mark.line]):
            return mark.line + 1
    return None


def read_yaml(path: Path, literal: bool = False) -> dict[str, Any]:
    content = read_bytes(path, MAX_MB)
    try:
        _check_limits(path, content)
        data = yaml.load(content, _Literal if literal else _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        if tabbed := _tabbed_line(content, error):
            raise InputError(
                path, f"line {tabbed}: it is indented with a tab; YAML allows only spaces"
            ) from None
        raise InputError(path, f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(path, f"not YAML: {str(error).splitlines()[0]}") from None
    except (AttributeError, LookupError, TypeError):  # how PyYAML meets `!!int` before a word
        raise InputError(path, "not YAML: a value does not fit its !!tag") from None
    if not isinstance(data, dict):
        raise InputError(path, "holds no `name: value` fields")
    return data


def validate(model: type[M], data: dict[str, Any], source: str | Path) -> M:
    try:
        return model(**{str(key): value for key, value in data.items()})
    except ValidationError as error:
        # A misspelt field is also a missing one, and its own name says more.
        first = min(error.errors(), key=lambda problem: "extra" not in problem["type"])
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        cause = "no such field" if "extra" in first["type"] else first["msg"]
        if "extra" not in first["type"] and isinstance(
            given := first.get("input"), str | float | int
        ):
            cause += f", not {given!r:.40}"
        raise InputError(source, f"{field}: {cause[0].lower()}{cause[1:]}") from None


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` merged in at every level."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if nested else value
    return merged
