"""Finds the abandoned branches of a log whose records name their parents."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ppe_eval.importers.draft import Draft, DraftEntry
from ppe_eval.importers.values import dig, string

_LOOKAHEAD = 32


@dataclass(slots=True)
class _Node:
    parent: int  # always an earlier node, or -1
    start: int  # the first of its entries in the draft
    is_choice: bool = False


def parents_first(records: Iterable[Any], id_key: str, parent_key: str) -> Iterator[Any]:
    """File order, except that a parent written just after its child moves ahead of it."""
    window: dict[Hashable, Any] = {}
    for record in records:
        id = string(dig(record, id_key))
        window[id if id and id not in window else object()] = record
        if len(window) > _LOOKAHEAD:
            yield from _take_line(window, parent_key)
    while window:
        yield from _take_line(window, parent_key)


def _take_line(window: dict[Hashable, Any], parent_key: str) -> list[Any]:
    line = [window.pop(next(iter(window)))]
    while (parent := string(dig(line[-1], parent_key))) in window:
        line.append(window.pop(parent))
    return line[::-1]


class RecordTree:
    """Records in file order. One whose parent is missing or comes later hangs under the record before it."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._nodes: list[_Node] = []
        self._places: dict[Hashable, int] = {}
        self._gaps = 0

    def __contains__(self, id: Hashable) -> bool:
        return id in self._places

    def add(self, id: Hashable, parent: Hashable, may_lack_parent: bool = False, is_root: bool = False) -> None:
        """Call before the record's entries are added to the draft."""
        self._gaps += parent is not None and parent not in self._places and not may_lack_parent and bool(self._nodes)
        above = -1 if is_root else self._places.get(parent, len(self._nodes) - 1)
        self._nodes.append(_Node(above, len(self._draft.entries)))
        if id is not None:
            self._places[id] = len(self._nodes) - 1

    def mark_choice(self) -> None:
        """The latest record competes with any marked sibling: only one of them leads to the live branch."""
        self._nodes[-1].is_choice = True

    def entries(self, first: Hashable, last: Hashable) -> range:
        """The draft's entries from one record through another; to the end if `last` is unknown."""
        if first not in self._places:
            return range(0)
        return range(self._nodes[self._places[first]].start, self._end(self._places.get(last, len(self._nodes))))

    def entries_of(self, ids: Iterable[Hashable]) -> list[DraftEntry]:
        return self._draft.entries_at(place for id in ids for place in self.entries(id, id))

    def _end(self, place: int) -> int:
        return self._nodes[place + 1].start if place + 1 < len(self._nodes) else len(self._draft.entries)

    def prune(self) -> None:
        """Among competing siblings, keep the one whose descendants were written last."""
        nodes = self._nodes
        latest = list(range(len(nodes)))
        for place in reversed(range(len(nodes))):
            if (parent := nodes[place].parent) >= 0:
                latest[parent] = max(latest[parent], latest[place])
        choices = sorted((place for place, node in enumerate(nodes) if node.is_choice), key=latest.__getitem__)
        chosen = {nodes[place].parent: place for place in choices}
        dead = set()
        for place, node in enumerate(nodes):
            if node.parent in dead or (node.is_choice and chosen[node.parent] != place):
                dead.add(place)
                self._draft.abandoned.update(range(node.start, self._end(place)))
        if self._gaps:
            self._draft.warnings.append(f"a missing or circular parent in {self._gaps} record(s): read in file order")
