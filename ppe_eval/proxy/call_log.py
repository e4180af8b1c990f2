"""What the proxy must remember across a restart. It holds digests and counts, and none of a conversation's text."""

import json
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import PpeError
from ppe_eval.base.files import make_private_folder
from ppe_eval.trace.events import Usage

FILE_NAME = "calls-1.db"  # the number is the format's version
KEPT_SECONDS = 30 * 24 * 3600
KEPT_IN_MEMORY = 10_000  # calls, when there is no file or it cannot be written
_SET_UP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS calls (digest BLOB PRIMARY KEY, at REAL, facts TEXT) WITHOUT ROWID;
"""


@dataclass(frozen=True)
class LoggedCall:
    """What the conversation's next request needs to know of this one."""

    view: str = ""  # names the fold that the request grew from; empty for the client's own history
    thinking_from: int = 0  # the first item whose signed thinking is valid in that view
    given_up: str = ""  # the strategy and budget under which the conversation could not be rewritten
    tokens: int = 0  # in the client's request
    at: float = 0.0
    first_at: float | None = None  # the time that the engine was told, which a retry does not change
    model: str = ""
    usage: Usage | None = None


class CallLog:
    """The calls that were sent, by their history's digest. Several proxies can share its file."""

    def __init__(self, folder: Path | None, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._lock = threading.Lock()
        self._unsaved: OrderedDict[bytes, LoggedCall] = OrderedDict()
        self._database: sqlite3.Connection | None = None
        self._path = folder and folder / FILE_NAME
        if self._path:
            try:
                self._database = _open(self._path)
            except (sqlite3.Error, OSError, PpeError) as error:
                self._report(error)

    def get(self, digest: bytes | None) -> LoggedCall | None:
        with self._lock:
            if digest and digest in self._unsaved:
                return self._unsaved[digest]
            rows = self._run("SELECT facts FROM calls WHERE digest = ?", digest)
        if not rows:
            return None
        facts = json.loads(rows[0][0])
        return LoggedCall(**facts | {"usage": facts["usage"] and Usage(**facts["usage"])})

    def put(self, digest: bytes, call: LoggedCall) -> None:
        with self._lock:
            self._unsaved.pop(digest, None)
            if self._run("REPLACE INTO calls VALUES (?, ?, ?)", digest, call.at, json.dumps(asdict(call))) is None:
                self._unsaved[digest] = call
                if len(self._unsaved) > KEPT_IN_MEMORY:
                    self._unsaved.popitem(last=False)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _run(self, statement: str, *values: Any) -> list[Any] | None:
        try:
            return self._database.execute(statement, values).fetchall() if self._database else None
        except sqlite3.Error as error:
            self._report(error)
            return None

    def _report(self, error: Exception) -> None:
        self._notify(f"cannot use {self._path} ({error}). Requests go on, but a restart can lose the prompt cache once")


def _open(path: Path) -> sqlite3.Connection:
    make_private_folder(path.parent)
    path.touch(mode=0o600)
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    database.executescript(_SET_UP)
    database.execute("DELETE FROM calls WHERE at < ?", [time.time() - KEPT_SECONDS])
    return database
