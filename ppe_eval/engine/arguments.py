"""What a host passes to the engine: checked, so that a mistake is named where it is made, and kept as JSON data."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import ppe_eval
from ppe_eval.base.errors import InputError
from ppe_eval.context.context import Strategy
from ppe_eval.wire.common import plain

_COUNT = (int, "a whole number")
_TEXT = (str, "a string")
_NAMES = (list | tuple | set | frozenset | None, "a list of names")
_RULES: dict[str, tuple[Any, str]] = {
    "strategy": (str | Strategy | None, "a name or a Strategy"),
    "budget": (int | None, "a whole number of tokens, such as 32_000"),
    "system": (str | list | None, "a string, or a list of text blocks"),
    "tools": (list | tuple | None, "a list of definitions"),
    "store": (str | PathLike | None, "the path of a file"),
    "keep_tools": _NAMES,
    "read_tools": _NAMES,
    "write_tools": _NAMES,
    "own_tools": (bool | None, "True or False"),
    "recall_hint": (str | None, "a sentence"),
    "embeddings": (bool | str | PathLike, "True, False, a model's name or a folder"),
    "after": (str | PathLike | None, "an engine or the path of a store"),
    "path": (str | PathLike, "the path of a file"),
    "query": _TEXT,
    "pattern": _TEXT,
    "k": _COUNT,
    "page": _COUNT,
    "max_tokens": (int | None, "a whole number"),
}


@dataclass(frozen=True)
class EngineSettings:
    """The arguments that a store keeps."""

    strategy: str  # "" for one given as an object
    budget: int
    system: str | list[dict[str, Any]] | None
    tools: list[dict[str, Any]] | None
    keep_tools: list[str]
    version: str = ppe_eval.__version__
    read_tools: list[str] | None = None
    write_tools: list[str] | None = None
    own_tools: bool | None = None  # None is True
    recall_hint: str | None = None

    def completed_by(self, saved: "EngineSettings") -> "EngineSettings":
        """With the saved value of each that was left out."""
        left_out = {name: getattr(saved, name) for name, value in vars(self).items() if value is None}
        keep_tools = self.keep_tools or (saved.keep_tools if self.tools is None else [])
        return replace(self, keep_tools=keep_tools, **left_out)

    @property
    def for_whole_history(self) -> dict[str, Any]:
        """Those that a resumed session applies from its first event on."""
        return {name: value for name, value in vars(self).items() if name not in ("system", "tools", "keep_tools")}

    def __deepcopy__(self, memo: dict[int, Any]) -> "EngineSettings":
        return self


def check(**arguments: Any) -> None:
    for name, value in arguments.items():
        kind, rule = _RULES[name]
        if not isinstance(value, kind):
            raise InputError(f"{name} must be {rule}, not {type(value).__name__}")
        if _RULES[name] is _NAMES and not all(isinstance(each, str) for each in value or ()):
            raise InputError(f"{name} must be {rule}, each a string")


def checked_system(system: str | list[Any] | None) -> str | list[Any] | None:
    """The system prompt as JSON data. Anthropic's users often hold it as blocks."""
    data: str | list[Any] | None = plain(system)
    if isinstance(data, list) and not all(isinstance(block, dict) and "type" in block for block in data):
        raise InputError(f"system must be {_RULES['system'][1]}")
    return data
