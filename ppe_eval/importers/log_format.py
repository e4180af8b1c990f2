"""What a log format is. Each module in `formats/` holds one as `FORMAT`, and is found without being listed."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import formats
from ppe_eval.importers.conversations import LoggedConversation
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.project import Project
from ppe_eval.importers.values import Record
from ppe_eval.trace.session import Trace


@dataclass(frozen=True)
class Log:
    """A log being read. Most formats need only its records."""

    records: Iterator[Any]
    path: Path


@dataclass(frozen=True)
class UsualPlace:
    """Where a harness keeps its logs, for a command that is given no path."""

    folder: Callable[[], Path]
    logs: Callable[[Path, Project], Iterable[Path]]  # those in that folder that are the project's


@dataclass(frozen=True)
class Database:
    """A harness's SQLite file of many sessions. The path `FILE/SESSION` stands for one of them."""

    file_names: str  # a pattern
    records: Callable[[Path, str | None], Iterator[Any]]  # of one session, or of all
    changed_at: Callable[[Path, str], float | None]


@dataclass(frozen=True)
class RecordFormat:
    """A format with records of its own."""

    name: str
    recognises: Callable[[Record], bool]  # asked of a file's records in turn; true of no other harness's
    read: Callable[[Log], Iterable[Draft | Trace]]  # a session each
    usual_place: UsualPlace | None = None
    subagent_logs: Callable[[Path], Iterable[Path]] | None = None  # read along with a log that is named
    database: Database | None = None


@dataclass(frozen=True)
class MessageListFormat:
    """A dialect of the plain list of messages, in whatever that list is wrapped."""

    name: str
    recognises: Callable[[LoggedConversation], bool]
    read: Callable[[LoggedConversation], Draft]
    generality: int = 0  # of those that recognise a list, the least general reads it


LogFormat = RecordFormat | MessageListFormat


@cache
def all_formats() -> dict[str, LogFormat]:
    modules = (import_module(f"{formats.__name__}.{module.name}") for module in pkgutil.iter_modules(formats.__path__))
    return {module.FORMAT.name: module.FORMAT for module in modules}


@cache
def record_formats() -> list[RecordFormat]:
    return [format for format in all_formats().values() if isinstance(format, RecordFormat)]


@cache
def message_list_formats() -> list[MessageListFormat]:
    found = (format for format in all_formats().values() if isinstance(format, MessageListFormat))
    return sorted(found, key=lambda format: format.generality)


def database_of(log: Path) -> tuple[Database, Path, str | None] | None:
    """If a log is a harness's database, or a session in one: that database, its file and the session."""
    for format in record_formats():
        for file, session in ((log, None), (log.parent, log.name)):
            if format.database and fnmatch(file.name, format.database.file_names) and file.is_file():
                return format.database, file, session
    return None


def format_named(name: str) -> LogFormat:
    if name not in all_formats():
        raise InputError(f"unknown format {name!r}: choose from {', '.join(all_formats())}")
    return all_formats()[name]
