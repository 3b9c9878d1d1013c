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

MAX_MB = 1
MAX_DEPTH = 12
MAX_ALIASES = 24
_CASELESS_VALUES = {"shape", "surface", "precision", "kind"}  # keys whose value is lower-cased too


class Schema(BaseModel, extra="forbid", allow_inf_nan=False):
    """The base of every schema. It refuses unknown fields, and numbers that are not finite."""


M = TypeVar("M", bound=Schema)


class _Loader(yaml.CSafeLoader):
    """Accepts keys in any letter case, and refuses a repeated key, of which YAML keeps the last."""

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


class _TextLoader(_Loader):
    """Reads every value but null as text, so that 007 stays "007" and No stays "No"."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    }


def _check_limits(path: Path, content: bytes) -> None:
    """Refuses nesting and aliases that could exhaust the stack or the memory."""
    depth = aliases = 0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            raise InputError(
                path, f"past the limit of {MAX_DEPTH} levels and {MAX_ALIASES} aliases"
            )


def _tab_indented_line(content: bytes, error: yaml.MarkedYAMLError) -> int | None:
    """The number of the line at the error, if a tab is in its indentation."""
    lines = content.replace(b"\0", b"").splitlines()  # UTF-16 pads each letter with a zero
    for mark in filter(None, (error.problem_mark, error.context_mark)):
        if mark.line < len(lines) and re.match(rb"(\xef\xbb\xbf)?[ -]*\t", lines[mark.line]):
            return mark.line + 1
    return None


def read_yaml(path: Path, literal: bool = False) -> dict[str, Any]:
    """Reads a YAML file of `name: value` fields. With `literal`, every value is text."""
    content = read_bytes(path, MAX_MB)
    try:
        _check_limits(path, content)
        data = yaml.load(content, _TextLoader if literal else _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        tabbed = _tab_indented_line(content, error)
        if tabbed:
            cause = f"line {tabbed}: it is indented with a tab; YAML allows only spaces"
            raise InputError(path, cause) from None
        raise InputError(path, f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(path, f"not YAML: {str(error).splitlines()[0]}") from None
    except (AttributeError, LookupError, TypeError):  # PyYAML raises these for `!!int word`
        raise InputError(path, "not YAML: a value does not fit its !!tag") from None
    if not isinstance(data, dict):
        raise InputError(path, "holds no `name: value` fields")
    return data


def validate(model: type[M], data: dict[str, Any], source: str | Path) -> M:
    """Builds the model from `data`. The InputError for a bad field names `source` and the field."""
    try:
        return model(**{str(key): value for key, value in data.items()})
    except ValidationError as error:
        # A misspelt field is also a missing one, and its own name says more.
        first = min(error.errors(), key=lambda problem: "extra" not in problem["type"])
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        given = first.get("input")
        if "extra" in first["type"]:
            cause = "no such field"
        elif isinstance(given, str | float | int):
            cause = f"{first['msg']}, not {given!r:.40}"
        else:
            cause = first["msg"]
        raise InputError(source, f"{field}: {cause[0].lower()}{cause[1:]}") from None


def deep_merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A copy of `base` with `changes` merged in at every level."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = deep_merge(base[key], value) if nested else value
    return merged
