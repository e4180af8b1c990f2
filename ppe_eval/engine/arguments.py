"""Checks what a host passes to the engine, so that a mistake is named where it is made."""

from os import PathLike
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.context.protocols import Strategy
from ppe_eval.wire.common import plain

_COUNT = (int, "a whole number")
_TEXT = (str, "a string")
_RULES: dict[str, tuple[Any, str]] = {
    "strategy": (str | Strategy, "a name or a Strategy"),
    "budget": (int, "a whole number of tokens, such as 32_000"),
    "system": (str | list | None, "a string, or a list of text blocks"),
    "tools": (list | tuple | None, "a list of definitions"),
    "store": (str | PathLike | None, "the path of a file"),
    "keep_tools": (list | tuple | set | frozenset, "a list of names"),
    "embeddings": (bool | str | PathLike, "True, False, a model's name or a folder"),
    "after": (str | PathLike | None, "an engine or the path of a store"),
    "path": (str | PathLike, "the path of a file"),
    "query": _TEXT,
    "pattern": _TEXT,
    "k": _COUNT,
    "page": _COUNT,
    "max_tokens": (int | None, "a whole number"),
}


def check(**arguments: Any) -> None:
    for name, value in arguments.items():
        kind, rule = _RULES[name]
        if not isinstance(value, kind):
            raise InputError(f"{name} must be {rule}, not {type(value).__name__}")


def checked_system(system: str | list[Any] | None) -> str | list[Any] | None:
    """The system prompt as JSON data. Anthropic's users often hold it as blocks."""
    data: str | list[Any] | None = plain(system)
    if isinstance(data, list) and not all(isinstance(block, dict) and "type" in block for block in data):
        raise InputError(f"system must be {_RULES['system'][1]}")
    return data
