"""A run's output folder, and the record in it that lets a killed run resume."""

import gzip
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Literal

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder, make_private_folder
from ppe_eval.results.json_file import RESULTS_FILE, read_document

PROBES_FILE = "probes.jsonl.gz"
STEPS_FILE = "steps.jsonl.gz"
QUESTIONS_FILE = "written-questions.jsonl"
PROGRESS_FILE = "progress.db"
_OUTPUTS = (RESULTS_FILE, PROBES_FILE, STEPS_FILE, QUESTIONS_FILE, "report.md", "report.html")
_SCHEMA = """
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS run (id TEXT);
CREATE TABLE IF NOT EXISTS tasks (number INTEGER PRIMARY KEY, is_final INTEGER, record BLOB, probes BLOB, steps BLOB);
COMMIT;
"""


class Progress:
    """The tasks that have been done, by number."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def finished(self) -> set[int]:
        return {number for (number,) in self._database.execute("SELECT number FROM tasks WHERE is_final")}

    def save(self, number: int, record: bytes, probes: bytes = b"", steps: bytes = b"", is_final: bool = True) -> None:
        """A task that is not final is done again if the run resumes."""
        with self._database:
            values = (number, is_final, gzip.compress(record, compresslevel=1), probes, steps)
            self._database.execute("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)", values)

    def records(self) -> Iterator[bytes]:
        for (record,) in self._database.execute("SELECT record FROM tasks ORDER BY number"):
            yield gzip.decompress(record)

    def write_rows(self, kind: Literal["probes", "steps"], file: IO[bytes]) -> None:
        for (rows,) in self._database.execute(f"SELECT {kind} FROM tasks ORDER BY number"):
            file.write(rows)  # gzip members in a row are one gzip file


def new_run_folder() -> Path:
    """A new private folder under reports/runs."""
    runs = Path("reports", "runs")
    if not runs.is_dir():  # one that exists may be the project's own, with its own .gitignore
        make_private_folder(runs)
    return make_private_folder(runs / Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-", dir=runs)).name)


@contextmanager
def open_progress(folder: Path, run_id: str) -> Iterator[Progress]:
    """Hold `folder` for this run. The record is removed once the block has ended well, or nothing is left to resume."""
    path = make_folder(folder) / PROGRESS_FILE
    if not path.exists():
        require_free_or_same(folder, run_id)
    database = _claim(path, run_id)
    try:
        yield Progress(database)
        path.unlink()
    except Exception:
        if not Progress(database).finished():
            path.unlink()
        raise
    finally:
        database.close()


def require_free_or_same(folder: Path, run_id: str) -> None:
    """Raise if writing this run's files would replace any others."""
    if (folder / RESULTS_FILE).exists():
        if read_document(folder).get("run_id") != run_id:
            raise _another_run(folder)
    elif taken := [name for name in _OUTPUTS if (folder / name).exists()]:
        raise InputError(f"{folder} already holds a {taken[0]} that this run did not write: choose another --out")


def _claim(path: Path, run_id: str) -> sqlite3.Connection:
    try:
        path.touch(0o600)
        database = sqlite3.connect(path, timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write in {path.parent}: {error}") from error
    try:
        database.executescript(f"PRAGMA locking_mode = EXCLUSIVE; {_SCHEMA}")
        with database:
            database.execute("INSERT INTO run SELECT ? WHERE NOT EXISTS (SELECT 1 FROM run)", (run_id,))
        if database.execute("SELECT id FROM run").fetchone() == (run_id,):
            return database
        problem = _another_run(path.parent)
    except sqlite3.Error as error:
        is_busy = error.sqlite_errorname == "SQLITE_BUSY"
        problem = InputError(f"another run is writing to {path.parent}" if is_busy else f"{path}: {error}")
    database.close()
    raise problem


def _another_run(folder: Path) -> InputError:
    return InputError(f"{folder} holds another run, with other settings, suites or sessions: choose another --out")
