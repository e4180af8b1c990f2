"""OpenCode's SQLite store, which is only read, as the documents that an export would give."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import limits
from ppe_eval.importers.project import Project
from ppe_eval.importers.records import NotALog
from ppe_eval.importers.values import Record, as_text, decoded, timestamp

if TYPE_CHECKING:
    from sqlite3 import Connection

FILE_NAMES = "opencode*.db"
_SESSION_TABLES = ("session", "session_v2")  # a session that version 2 took over is in both


@contextmanager
def _opened(file: Path) -> Iterator["Connection"]:
    import sqlite3

    # Without a write-ahead log nobody is writing, and `immutable` keeps SQLite from making one beside the store.
    file = file.resolve()
    mode = "mode=ro" if file.with_name(f"{file.name}-wal").exists() else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True)) as store:
            store.row_factory = sqlite3.Row
            store.text_factory = lambda data: data.decode(errors="replace")
            store.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MAX_RECORD_BYTES)
            yield store
    except sqlite3.Error as error:
        raise InputError(f"cannot read the database: {error}") from error


def _tables(store: "Connection") -> set[str]:
    return {row["name"] for row in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _sessions(store: "Connection", id: str | None = None) -> list[Record]:
    tables = _tables(store)
    if tables.isdisjoint(_SESSION_TABLES) or tables.isdisjoint(("part", "session_message")):
        raise NotALog("not a log: it is a database, but not OpenCode's")
    only, values = ("WHERE id = ?", [id]) if id else ("", [])
    queries = (f"SELECT *, '{name}' AS home FROM {name} {only}" for name in _SESSION_TABLES if name in tables)
    return list({row["id"]: dict(row) for query in queries for row in store.execute(query, values)}.values())


def documents(file: Path, session: str | None) -> Iterator[Record]:
    """A session comes with those of its sub-agents only when the whole store is read."""
    with _opened(file) as store:
        sessions, tables = _sessions(store, session), _tables(store)
        if session and not sessions:
            raise InputError("the store has no such session")
        for row in sessions:
            messages = (
                _version_1(store, row["id"]) if row["home"] == "session" and {"message", "part"} <= tables else []
            )
            if not messages and "session_message" in tables:
                messages = _version_2(store, row["id"])
            info = {key: row.get(key) for key in ("id", "directory", "version")}
            info |= {"parentID": row.get("parent_id"), "fork": {"sessionID": row.get("fork_session_id")}}
            yield {"info": info, "messages": messages}


def _version_1(store: "Connection", session: str) -> list[Any]:
    parts: dict[str, list[Any]] = {}
    for row in store.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", [session]):
        parts.setdefault(row["message_id"], []).append(_with(row["data"]) or {"type": "unreadable"})
    rows = store.execute("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", [session])
    return [{"info": _with(row["data"], id=row["id"]), "parts": parts.get(row["id"])} for row in rows]


def _version_2(store: "Connection", session: str) -> list[Any]:
    rows = store.execute("SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq", [session])
    return [_with(row["data"], id=row["id"], type=row["type"]) for row in rows]


def _with(data: Any, **columns: Any) -> Record | None:
    """A row's JSON, with what its other columns hold. None if it is damaged."""
    fields = decoded(data)
    return {**fields, **columns} if isinstance(fields, dict) else None


def changed_at(file: Path, session: str) -> float | None:
    with _opened(file) as store:
        return next((timestamp(row.get("time_updated")) for row in _sessions(store, session)), None)


def project_sessions(folder: Path, project: Project) -> Iterator[Path]:
    for file in folder.glob(FILE_NAMES):
        try:
            with _opened(file) as store:
                sessions = _sessions(store)
        except InputError:
            yield file  # so that reading it names the cause
        else:
            yield from (file / as_text(row["id"]) for row in sessions if project.holds(row.get("directory")))
