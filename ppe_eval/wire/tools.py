"""Tool definitions, given in any provider's shape or in MCP's."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ppe_eval.base.errors import InputError
from ppe_eval.wire.common import (
    ANTHROPIC,
    CHAT,
    FORMATS,
    NAME_LENGTH,
    RESPONSES,
    Copier,
    Json,
    copier,
    is_safe,
    plain,
    safe,
)

_SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters")
_UNIONS = {"anyOf": "at least one", "oneOf": "exactly one", "allOf": "all"}
_REFUSED_AT_THE_TOP = (*_UNIONS, "not", "enum")
_ANTHROPIC_TYPE = re.compile(r".*(_toolset|_\d{8})|tool_search_tool_.*")
_RESPONSES_TYPE = re.compile(
    r"(web_search|computer).*|file_search|code_interpreter|image_generation|mcp|(local_)?shell|apply_patch|namespace"
    r"|tool_search|programmatic_tool_calling|clock"
)
_FREE_TEXT_SCHEMA = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_REMEMBERED_LISTS = 64
_rendered: dict[tuple[str, int], tuple[tuple[Json, ...], "Toolset"]] = {}


def tool_name(name: str) -> str:
    """The name under which a model sees, and calls, the tool."""
    return safe(name, NAME_LENGTH)


def tool_spec(definition: Any) -> tuple[str, str, Json]:
    """A tool's name, description and JSON schema."""
    if not isinstance(definition, dict):
        definition = plain(definition)
    if not isinstance(definition, dict):
        raise InputError(f"a tool definition must be an object, not {type(definition).__name__}")
    body = tool_body(definition)
    name = body.get("name") or (definition["type"] if _is_built_in(definition) else None)
    if not isinstance(name, str):
        raise InputError(f"a tool definition has no name; its keys are {sorted(map(str, body))}")
    schema = next((body[key] for key in _SCHEMA_KEYS if body.get(key) is not None), None)
    if schema is None:
        schema = plain(_FREE_TEXT_SCHEMA) if is_free_text(definition) else {"type": "object", "properties": {}}
    description = body.get("description") or ""
    if not isinstance(schema, dict) or not isinstance(description, str):
        raise InputError(f"tool {name!r}: the schema must be an object and the description a string")
    return name, description, schema


def tool_body(definition: Json) -> Json:
    """The part of a definition that has its name: Chat nests it."""
    nested = definition.get("function") or definition.get("custom")
    return nested if isinstance(nested, dict) else definition


def is_free_text(definition: Json) -> bool:
    return definition.get("type") == "custom" and "input_schema" not in definition


def _is_built_in(definition: Json) -> bool:
    """Whether the provider itself defines the tool, as it does its web search."""
    return definition.get("type") not in (None, "function", "custom")


def _own_formats(definition: Json) -> tuple[str, ...]:
    """The formats that take the definition as it is. A built-in tool that we do not know may belong to any."""
    if tool_body(definition) is not definition:
        return (CHAT,)
    if _is_built_in(definition):
        kind = str(definition["type"])
        if _ANTHROPIC_TYPE.fullmatch(kind):
            return (ANTHROPIC,)
        return (RESPONSES,) if _RESPONSES_TYPE.fullmatch(kind) else FORMATS
    return (ANTHROPIC,) if "input_schema" in definition else (RESPONSES,) if "type" in definition else ()


class Toolset(NamedTuple):
    """A list of definitions, written in one format."""

    definitions: list[Json]
    copy: Copier
    free_text: frozenset[str]  # the names of those whose input is free text


def render_tools(tools: tuple[Json, ...], format: str, shape: Callable[[Json, Json], Json]) -> Toolset:
    """The definitions in `format`. `shape` takes a tool's name and description, then its schema."""
    key = (format, id(tools))
    entry = _rendered.get(key)
    if entry is None:
        if len(_rendered) >= _REMEMBERED_LISTS:
            _rendered.clear()
        distinct: dict[str, Json] = {}
        for definition in plain(tools):
            if tool := _convert(definition, format, shape):
                distinct.setdefault(tool_body(tool).get("name") or json.dumps(tool), tool)
        definitions = list(distinct.values())
        free_text = frozenset(tool_spec(tool)[0] for tool in definitions if is_free_text(tool))
        entry = _rendered[key] = (tools, Toolset(definitions, copier(definitions), free_text))  # keeps the id taken
    return entry[1]


def _convert(definition: Json, format: str, shape: Callable[[Json, Json], Json]) -> Json | None:
    name, description, schema = tool_spec(definition)
    is_own = format in _own_formats(definition)
    if _is_built_in(definition):
        return definition if is_own else None
    if not is_own:
        named = {"name": tool_name(name)} | ({"description": description} if description else {})
        schema = _as_object(schema)
        return shape(named, schema | {"properties": schema.get("properties", {})})
    body = tool_body(definition)
    body["name"] = tool_name(name)
    for key in _SCHEMA_KEYS:
        if body.get(key) is not None and (body[key] or format == ANTHROPIC):
            body[key] = _as_object(body[key])
    return definition


def _as_object(schema: Json) -> Json:
    """Providers refuse a union at the top of a schema. Its branches' properties move up, and its rule becomes words."""
    flat: Json = {key: value for key, value in schema.items() if key not in _REFUSED_AT_THE_TOP}
    flat["type"] = "object"
    for union, how_many in _UNIONS.items():
        branches = [_as_object(_resolved(branch, schema)) for branch in schema.get(union) or ()]
        if not branches:
            continue
        forms: dict[str, list[Any]] = {}
        for branch in branches:
            for name, form in branch.get("properties", {}).items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
        joint = "allOf" if union == "allOf" else "anyOf"
        merged = {name: each[0] if len(each) == 1 else {joint: each} for name, each in forms.items()}
        flat["properties"] = merged | flat.get("properties", {})
        needs = [branch.get("required", []) for branch in branches]
        always = [name for names in needs for name in names if union == "allOf" or all(name in n for n in needs)]
        if always:
            flat["required"] = list(dict.fromkeys([*flat.get("required", []), *always]))
        if union != "allOf":
            sets = (need or branch.get("properties", ()) for need, branch in zip(needs, branches, strict=True))
            rule = f"Give {how_many} of these sets: " + "; ".join(f"({', '.join(names)})" for names in sets) + "."
            flat["description"] = f"{flat.get('description', '')} {rule}".lstrip()
    return flat


def _resolved(branch: Any, root: Json) -> Json:
    """A branch with its `$ref` into the same schema followed, one step deep."""
    if not isinstance(branch, dict):
        return {}
    target: Any = root
    for step in str(branch.get("$ref")).removeprefix("#/").split("/"):
        target = target.get(step) if isinstance(target, dict) else None
    return target | branch if isinstance(target, dict) else branch


def tool_faults(tools: list[Json], format: str) -> Iterator[str]:
    names = set()
    for index, tool in enumerate(tools):
        if tool.get("defer_loading") and tool.get("cache_control"):
            yield f"tools[{index}]: a tool with defer_loading cannot have a cache mark"
        if format not in _own_formats(tool):
            yield f"tools[{index}]: not in the shape that {format} takes"
        elif not _is_built_in(tool):
            body = tool_body(tool)
            if not is_safe(body.get("name"), NAME_LENGTH) or body["name"] in names:
                yield f"tools[{index}]: the name {body.get('name')!r} is not allowed, or is used twice"
            names.add(body.get("name"))
            schema: Any = body.get("input_schema", body.get("parameters") or {"type": "object"})
            if schema.get("type") != "object" or schema.keys() & _REFUSED_AT_THE_TOP:
                yield f"tools[{index}]: the schema must be a plain object at the top"
