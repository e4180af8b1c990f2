"""Which tools are in the request, when there are too many to hold them all."""

import copy
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.context.context import definition_tokens
from ppe_eval.store.tool_index import Tool, ToolIndex
from ppe_eval.trace.tokens import count_tokens, head
from ppe_eval.wire.common import plain

CONVERSATION_SHARE = 0.25  # of the budget: a catalogue stays whole while it leaves this much for the conversation
# When it does not, these are shares of what the system prompt leaves.
LOADED_SHARE = 0.25
NAMES_SHARE = 0.4
_SEARCHES_TOOLS = re.compile(r"tools?[_-]?search|(?:search|find|list|discover|load)[_-]?tools?(?![a-z])", re.IGNORECASE)
FOUND_TOOLS = 10
Definition = dict[str, Any]


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name for one of the engine's own tools that none of the host's has."""
    names = set(taken)
    while name in names:
        name = f"context_{name}"
    return name


def _searchable(definition: Definition) -> Tool:
    name, description, _ = wire.tool_spec(definition)
    return Tool(name, description, str(definition.get("server") or name.rpartition("__")[0]))


def _name_list(names: list[str], room: int) -> str:
    """Names that start alike are written `start__{one,two}`."""
    by_server: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        server, joint, rest = name.rpartition("__")
        by_server.setdefault(server + joint, []).append(rest)
    parts = [
        f"{start}{{{','.join(ends)}}}" if start and len(ends) > 1 else " ".join(start + end for end in ends)
        for start, ends in by_server.items()
    ]
    text = " ".join(parts)
    return text if count_tokens(text) <= room else f"{head(text, room)}... and more, which a search finds"


class _Definitions:
    """The host's tools. They never change, so copies of an engine share them and their index."""

    def __init__(self, tools: Sequence[Definition], embeddings: bool | str) -> None:
        self.given = tuple(tools)
        self._tools = [_searchable(tool) for tool in tools]
        self.names = [wire.tool_name(tool.name) for tool in self._tools]  # as a model sees and calls them
        self.known = frozenset(self.names)
        self._index = ToolIndex(self._tools, embeddings) if embeddings else None

    @property
    def index(self) -> ToolIndex:
        self._index = self._index or ToolIndex(self._tools)
        return self._index

    @cached_property
    def tokens(self) -> int:
        return definition_tokens(self.given)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Definitions":
        return self


class Catalogue:
    """Tools are identified by their position, as two servers can use one name."""

    def __init__(self, tools: Sequence[Definition], keep: Sequence[str], embeddings: bool | str) -> None:
        self._tools = _Definitions(tools, embeddings)
        self.names = self._tools.names
        self.is_deferred = False  # whether most tools wait behind the search tool
        self.search_name = free_name("search_tools", self.names)
        self._search_definition: Definition = {}
        self._fitted_to = (0, 0)
        self._room = 0  # for loaded tools
        self._in_use: list[str] = []  # the most recently called first
        if tools and (unknown := [name for name in keep if wire.tool_name(name) not in self._tools.known]):
            raise InputError(f"keep_tools names a tool that is not in tools: {', '.join(unknown)}")
        # Hiding the host's own tool search would hide all that it finds.
        self._kept = [*map(wire.tool_name, keep), *filter(_SEARCHES_TOOLS.search, self.names)] if tools else []
        self._loaded: list[int] = []  # the most recently wanted first

    def fitted(self, budget: int, system_tokens: int) -> "Catalogue":
        """This catalogue: whole if that leaves room for a conversation, and deferred if not."""
        if self._fitted_to == (budget, system_tokens):
            return self
        fitted, free = copy.copy(self), budget - system_tokens
        fitted._fitted_to = budget, system_tokens
        is_crowded = free - self._tools.tokens < budget * CONVERSATION_SHARE
        fitted._room = int(free * LOADED_SHARE)
        fitted.is_deferred = is_crowded and self._tools.tokens > fitted._room
        if fitted.is_deferred:
            fitted._search_definition = self._define_search(int(free * NAMES_SHARE))
            fitted.load([])
        return fitted

    @property
    def resident(self) -> tuple[Definition, ...]:
        if not self.is_deferred:
            return self._tools.given
        return (self._search_definition, *(self._tools.given[row] for row in sorted(self._loaded)))

    def _define_search(self, room: int) -> Definition:
        # Some providers limit the length of a tool's description, and not that of a parameter's.
        query = {"type": "string", "description": f"A task, or some of these names: {_name_list(self.names, room)}"}
        return {
            "name": self.search_name,
            "description": f"Search {len(self.names)} more tools by task or exact name. Those found become callable.",
            "input_schema": {"type": "object", "properties": {"query": query}, "required": ["query"]},
        }

    def find(self, query: str, k: int) -> list[Definition]:
        return [plain(self._tools.given[row]) for row in self._tools.index.search(query, k)]

    def search(self, query: str) -> list[int]:
        """What the model's search finds. Every tool that it names is among them."""
        index = self._tools.index
        return index.search(query, max(FOUND_TOOLS, len(index.named(query))))

    def describe(self, found: list[int]) -> str:
        """The answer to a search, once its tools have been loaded."""
        callable_now = {self.names[row] for row in self._loaded}
        names = list(dict.fromkeys(self.names[row] for row in found))
        lines = [
            f"{heading}: {', '.join(listed)}"
            for heading, listed in (
                ("Now callable", [name for name in names if name in callable_now]),
                (
                    "Also found, but there was no room; search one by name to try it alone",
                    [name for name in names if name not in callable_now],
                ),
            )
            if listed
        ]
        return "\n".join(lines) or "No tool matches. Try other words."

    def load(self, found: list[int]) -> None:
        """Make tools resident. Those in use stay, in up to half of the room; those only found earlier go first."""
        kept, in_use = self._rows(self._kept), self._rows(self._in_use)
        protected = self._fitting(in_use, self._room // 2)
        wanted = [*kept, *in_use[:1], *found[:1], *protected, *found, *in_use, *self._loaded]
        self._loaded = self._fitting(wanted, self._room)

    def use(self, name: str) -> bool:
        """Note a call, and say whether that changed the resident tools."""
        if name not in self._tools.known:
            return False
        self._in_use = list(dict.fromkeys([name, *self._in_use]))
        if self.is_resident(name):
            return False
        self.load([])
        return True

    def checkpoint(self) -> list[list[str]]:
        """The tools in use, and those loaded."""
        return [self._in_use, [self.names[row] for row in self._loaded]]

    def restore(self, data: list[list[str]]) -> None:
        """Keep resident what was so in an earlier catalogue, as far as this one has it."""
        self._in_use, loaded = ([name for name in names if name in self._tools.known] for names in data)
        self._loaded = self._rows(loaded)

    def is_resident(self, name: str) -> bool:
        return not self.is_deferred or any(self.names[row] == name for row in self._loaded)

    def _rows(self, names: list[str]) -> list[int]:
        loaded = {self.names[row]: row for row in self._loaded}
        return [loaded[name] if name in loaded else self.names.index(name) for name in names]

    def _fitting(self, rows: list[int], left: int) -> list[int]:
        chosen: dict[str, int] = {}
        for row in rows:
            size = definition_tokens((self._tools.given[row],))
            if self.names[row] not in chosen and (size <= left or self.names[row] in self._kept):
                chosen[self.names[row]] = row
                left -= size
        return list(chosen.values())
