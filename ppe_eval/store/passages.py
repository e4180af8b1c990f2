"""The full-text index of a session. It holds positions only; the text stays in the journal."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ppe_eval.store.fulltext import TOKENIZER, in_memory, searchable
from ppe_eval.trace.events import Event

PASSAGE_CHARACTERS = 700
INDEX_VERSION = 1  # raise it when `searchable` changes: a saved index of another version is made anew
_OFFSET_BITS = 32  # a row's id is its event's ref, then its offset in that event


class Place(NamedTuple):
    """Where a passage starts: an event, and an offset in its text."""

    ref: int
    start: int


def passage_end(text: str, start: int) -> int:
    """Where the passage that begins at `start` ends: at a line's end if it can, else a sentence's, else a word's."""
    limit = start + PASSAGE_CHARACTERS
    if limit >= len(text):
        return len(text)
    for mark in ("\n", ". ", "。", " ", ","):
        if (found := text.rfind(mark, start + PASSAGE_CHARACTERS // 4, limit)) >= 0:
            return found + len(mark)
    return limit


def is_prose(event: Event, offset: int) -> bool:
    """Whether a person or the model wrote this part of an event for a reader."""
    return event.is_human or (event.role == "assistant" and offset < len(event.text))


class PassageIndex:
    end: int  # the first ref not indexed yet
    size: int  # in passages

    def __init__(self, database: sqlite3.Connection | None = None, first_ref: int = 0) -> None:
        self._database = database or in_memory()
        self._owns_database = database is None
        self._database.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(prose, other, content='', tokenize='{TOKENIZER}')"
        )
        self._database.execute("CREATE TABLE IF NOT EXISTS indexed (id INTEGER PRIMARY KEY, events, passages)")
        saved = self._database.execute("SELECT id, events, passages FROM indexed").fetchall()
        is_current = [row[0] for row in saved] == [INDEX_VERSION]
        self.end, self.size = saved[0][1:] if is_current else (first_ref, 0)

    def catch_up(self, end: int, event_at: Callable[[int], Event]) -> None:
        """Index the events before `end` that are not indexed yet."""
        if self.end < end:
            with self._database:
                self._database.execute("BEGIN")
                if not self.size:
                    self._database.execute("INSERT INTO passages (passages) VALUES ('delete-all')")
                self._database.execute("DELETE FROM indexed")
                rows = (row for ref in range(self.end, end) for row in _rows(ref, event_at(ref)))
                added = self._database.executemany("INSERT INTO passages (rowid, prose, other) VALUES (?, ?, ?)", rows)
                size = self.size + added.rowcount
                self._database.execute("INSERT INTO indexed VALUES (?, ?, ?)", [INDEX_VERSION, end, size])
            self.end, self.size = end, size

    def count(self, expression: str, end: int) -> int:
        query = "SELECT count(*) FROM passages(?) WHERE rowid < ?"
        return int(self._database.execute(query, [expression, end << _OFFSET_BITS]).fetchone()[0])

    def find(self, expression: str, end: int, limit: int, newest: bool = False) -> list[Place]:
        """The best or the newest passages that match, among the events before `end`."""
        query = f"SELECT rowid FROM passages(?) WHERE rowid < ? ORDER BY {'' if newest else 'rank,'} rowid DESC LIMIT ?"
        rows = self._database.execute(query, [expression, end << _OFFSET_BITS, limit])
        return [Place(*divmod(row, 1 << _OFFSET_BITS)) for (row,) in rows]

    def __del__(self) -> None:
        if self._owns_database:
            self._database.close()


def _rows(ref: int, event: Event) -> Iterator[tuple[int, str, str]]:
    text, start = event.plain_text, 0
    while start < len(text):
        end = passage_end(text, start)
        words = searchable(text[start:end])
        yield (ref << _OFFSET_BITS | start, *((words, "") if is_prose(event, start) else ("", words)))
        start = end
