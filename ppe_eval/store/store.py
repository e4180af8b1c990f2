"""A journal kept in SQLite. Each write is committed before it returns, and little stays in memory."""

import json
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.files import make_folder
from ppe_eval.store.database import open_database
from ppe_eval.store.journal import Journal, Operation
from ppe_eval.store.passages import PassageIndex
from ppe_eval.trace.events import Event
from ppe_eval.trace.native import from_event, to_event, to_line

CACHED_CHARACTERS = 2_000_000
INDEX_BATCH = 64  # events: FTS5 is many times faster in batches
_OPERATIONS_AT_ONCE = 1000


class Checkpoint(NamedTuple):
    """A session's state after so many events and operations. It is only a cache: the journal is the record."""

    events: int
    operations: int
    state: Any  # JSON data


class Store(Journal):
    """A journal in an SQLite file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._database = open_database(path)
        self._closer = weakref.finalize(self, self._database.close)  # a dropped engine frees its store at once
        self._cache: dict[int, tuple[Event, int]] = {}  # with their sizes, the oldest first
        self._cached_characters = 0
        self._length: int = self._run("SELECT coalesce(max(ref) + 1, 0) FROM events")[0][0]
        self.operation_count = self._run("SELECT coalesce(max(id) + 1, 0) FROM operations")[0][0]
        self._run("CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, key, events, operations, state)")
        self._index = self._passages = PassageIndex(self._database)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, ref: int, /) -> Event:
        ref = range(self._length)[ref]
        cached = self._cache.get(ref)
        return cached[0] if cached else self._read(ref)

    def _read(self, ref: int) -> Event:
        try:
            [(line,)] = self._run("SELECT event FROM events WHERE ref = ?", ref)
            event = from_event(json.loads(line))
        except ValueError as error:
            raise InputError(f"the store {self.path} is damaged: event {ref} cannot be read") from error
        self._remember(ref, event, len(line))
        return event

    def append(self, event: Event, /) -> None:
        if not self.is_replaying:
            try:
                record = to_event(event)
                from_event(record)  # what could not be read back must not be written
                line = to_line(record)
            except (TypeError, ValueError) as error:
                raise InputError(f"the event cannot be stored: {error}") from error
            if self._length - self._passages.end >= INDEX_BATCH:
                self.indexes()
            self._run("INSERT INTO events VALUES (?, ?)", self._length, line)
            self._remember(self._length, event, len(line))
        self._length += 1

    def record(self, kind: str, detail: Any = None) -> None:
        if not self.is_replaying:
            row = (self.operation_count, self._length, kind, to_line(detail))
            self._run("INSERT INTO operations VALUES (?, ?, ?, ?)", *row)
            self.operation_count += 1

    def operations(self, first: int = 0) -> Iterator[Operation]:
        query = "SELECT after, kind, detail FROM operations WHERE id >= ? ORDER BY id LIMIT ?"
        for start in range(first, self.operation_count, _OPERATIONS_AT_ONCE):
            for after, kind, detail in self._run(query, start, _OPERATIONS_AT_ONCE):
                yield Operation(after, kind, self._decode(detail))

    def latest(self, kind: str) -> Any:
        rows = self._run("SELECT detail FROM operations WHERE kind = ? ORDER BY id DESC LIMIT 1", kind)
        return self._decode(rows[0][0]) if rows else None

    def _decode(self, line: str) -> Any:
        try:
            return json.loads(line)
        except ValueError as error:
            raise InputError(f"the store {self.path} is damaged: an operation cannot be read") from error

    def save_checkpoint(self, key: str, state: Any) -> None:
        """Keep `state` as that of this moment, in place of any earlier one. `key` says what it holds good for."""
        row = (key, self._length, self.operation_count, json.dumps(state))
        self._run("REPLACE INTO checkpoint VALUES (0, ?, ?, ?, ?)", *row)

    def checkpoint(self, key: str) -> Checkpoint | None:
        query = "SELECT events, operations, state FROM checkpoint WHERE key = ? AND events <= ? AND operations <= ?"
        for events, operations, state in self._run(query, key, self._length, self.operation_count):
            with suppress(TypeError, ValueError):
                return Checkpoint(events, operations, json.loads(state))
        return None

    @contextmanager
    def rewound(self, to: Checkpoint | None) -> Iterator[Iterator[Event | Operation]]:
        """Go back to a checkpoint or the start, and give what happened since. The caller appends each event again."""
        events, operations = (to.events, to.operations) if to else (0, 0)
        total, self._length, self.is_replaying = self._length, events, True
        entries = _interleaved(range(events, total), self.operations(operations))
        try:
            yield (entry if isinstance(entry, Operation) else self._read(entry) for entry in entries)
        finally:
            self._length, self.is_replaying = total, False

    def indexes(self) -> list[tuple[PassageIndex, int]]:
        try:
            return super().indexes()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _remember(self, ref: int, event: Event, size: int) -> None:
        with self.lock:
            self._cached_characters += size - self._cache.pop(ref, (event, 0))[1]
            self._cache[ref] = (event, size)
            while self._cached_characters > CACHED_CHARACTERS and len(self._cache) > 1:
                self._cached_characters -= self._cache.pop(next(iter(self._cache)))[1]

    def _run(self, statement: str, *values: Any) -> list[Any]:
        try:
            with self.lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.Error) -> PpeError:
        return PpeError(f"the store {self.path} " + (f"failed: {error}" if self._closer.alive else "is closed"))

    def close(self) -> None:
        self._closer()


def _interleaved(refs: range, operations: Iterator[Operation]) -> Iterator[int | Operation]:
    done = refs.start
    for operation in operations:
        yield from range(done, operation.after)
        done = operation.after
        yield operation
    yield from range(done, refs.stop)


def save_copy(journal: Journal, path: Path) -> None:
    """Write a journal as a new store, which appears only once it is whole."""
    if path.exists():
        raise InputError(f"{path} exists, and a snapshot never overwrites")
    with tempfile.TemporaryDirectory(dir=make_folder(path.parent, 0o700), prefix=f".{path.name}.") as folder:
        with closing(Store(Path(folder) / "store")) as copy:
            for entry in _interleaved(range(len(journal)), journal.operations()):
                if isinstance(entry, Operation):
                    copy.record(entry.kind, entry.detail)
                else:
                    copy.append(journal[entry])
        copy.path.rename(path)
