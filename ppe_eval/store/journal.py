"""A session's journal: its events, and between them the operations that shaped its requests."""

import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from ppe_eval.store.passages import PassageIndex
from ppe_eval.trace.events import Event


class Operation(NamedTuple):
    """Something done to a session between two events, such as a pin or a request."""

    after: int  # how many events came before it
    kind: str
    detail: Any = None  # JSON data


class Journal:
    """A journal in memory. Given a `base`, it continues from where that one stands now, without changing it."""

    def __init__(self, base: "Journal | None" = None) -> None:
        self._base = base
        self._start = 0 if base is None else len(base)
        self._base_operations = 0 if base is None else base.operation_count
        self._events: list[Event] = []
        self._operations: list[tuple[int, str, Any]] = []
        self._index: PassageIndex | None = None
        self.operation_count: int = self._base_operations
        self.is_replaying = False
        self.lock = threading.RLock()  # forks may search from other threads while this journal goes on

    def __len__(self) -> int:
        return self._start + len(self._events)

    def __getitem__(self, ref: int, /) -> Event:
        if ref < 0:
            ref = range(len(self))[ref]
        if ref < self._start and self._base is not None:
            return self._base[ref]
        return self._events[ref - self._start]

    def append(self, event: Event, /) -> None:
        self._events.append(event)

    def record(self, kind: str, detail: Any = None) -> None:
        self._operations.append((self._start + len(self._events), kind, detail))
        self.operation_count += 1

    def operations(self) -> Iterator[Operation]:
        if self._base is not None:
            yield from (old for _, old in zip(range(self._base_operations), self._base.operations(), strict=False))
        yield from map(Operation._make, self._operations)

    def latest(self, kind: str) -> Any:
        """The detail of the newest operation of a kind, if there is one."""
        return next((one.detail for one in reversed(list(self.operations())) if one.kind == kind), None)

    def indexes(self) -> list[tuple[PassageIndex, int]]:
        """The full-text indexes that cover the journal, brought up to date, each with the ref at which it ends."""
        with self.lock:
            self._index = self._index or PassageIndex(first_ref=self._start)
            self._index.catch_up(len(self), self.__getitem__)
        inherited = [] if self._base is None else self._base.indexes()
        return [*((index, min(end, self._start)) for index, end in inherited), (self._index, self._index.end)]

    def close(self) -> None:
        """Release what the journal holds outside memory."""
