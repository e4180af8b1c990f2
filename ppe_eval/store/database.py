"""Opens a store's SQLite file: private, versioned, and held by one writer."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder

FORMAT = 2  # format 1 is the same with fewer kinds of record, so it only needs the new number
APPLICATION_ID = int.from_bytes(b"PPEs")
_SMALLEST_PAGE = 512  # bytes: the size of any SQLite file is a multiple
_SCHEMA = f"""
BEGIN;
CREATE TABLE events (ref INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE operations (id INTEGER PRIMARY KEY, after INTEGER NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def open_database(path: Path) -> sqlite3.Connection:
    """Open or create the store. A file that is anything else is left as it is."""
    make_folder(path.parent, 0o700)
    try:
        # Only a new file is opened here: closing any descriptor of a file in use would release SQLite's lock on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if not path.is_file():
            raise InputError(f"{path} is not a file, so it cannot be a store")
        database = sqlite3.connect(path.resolve(), timeout=0, isolation_level=None, check_same_thread=False)
        try:
            _prepare(database, path.resolve())
        except BaseException:
            database.close()
            raise
    except OSError as error:
        raise InputError(f"cannot open the store {path}: {error.strerror}") from error
    except sqlite3.Error as error:
        reasons = {
            "SQLITE_BUSY": "another engine has it open; close that one, or branch it",
            "SQLITE_NOTADB": "it is not a ppe-eval store",
        }
        raise InputError(f"cannot open the store {path}: {reasons.get(error.sqlite_errorname, error)}") from error
    return database


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # the lock ends with the process, however that ends
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    is_new = not (application or version or tables) and path.stat().st_size % _SMALLEST_PAGE == 0
    if not is_new and application != APPLICATION_ID:
        raise InputError(f"cannot open the store {path}: it is not a ppe-eval store")
    if version > FORMAT:
        raise InputError(f"the store {path} has format {version}, and this ppe-eval reads {FORMAT}: upgrade it")
    for file in (path, Path(f"{path}-wal")):  # side files made from now on take the main file's mode
        with suppress(FileNotFoundError):
            file.chmod(0o600)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
    database.executescript(_SCHEMA if is_new else f"BEGIN EXCLUSIVE; PRAGMA user_version = {FORMAT}; COMMIT")
