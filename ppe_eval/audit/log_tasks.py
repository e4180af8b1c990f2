"""What a worker does with one log. Most are read once; forks and the sessions to simulate are read again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ppe_eval import importers
from ppe_eval.audit.results import SkippedLog, WhatIf
from ppe_eval.audit.session import SessionAudit, audit_session
from ppe_eval.audit.typed import redacted
from ppe_eval.audit.what_if import what_if
from ppe_eval.base.errors import InputError
from ppe_eval.trace.session import Trace


@dataclass(frozen=True)
class LogTask:
    """A log, and what to do with it."""

    path: Path
    query: str | None = None
    traces_use: bool = True  # what each action used of its window, which takes as long as all the rest


@dataclass
class ReadSession:
    """One session of a log, with its audit."""

    log: LogTask
    number: int  # within the log
    fingerprint: importers.Fingerprint
    ended: float
    audited: SessionAudit  # at first as if it had inherited nothing
    inherited: set[int] = field(default_factory=set)


def read(log: LogTask) -> list[ReadSession] | SkippedLog:
    try:
        return [
            ReadSession(log, number, importers.fingerprint(trace), _ended(trace, log.path), _audit(trace, log, set()))
            for number, trace in enumerate(importers.stream(log.path))
        ]
    except InputError as error:
        (report := importers.ReadReport()).fail(log.path, error)
        return SkippedLog(
            source=str(log.path), reason="unreadable" if report.unread_logs else "not a log", detail=str(error)
        )


def audit_forks(entries: list[ReadSession]) -> list[SessionAudit]:
    return [_audit(trace, entry.log, entry.inherited) for entry, trace in _read_again(entries)]


def simulate(entries: list[ReadSession]) -> list[WhatIf | None]:
    return [what_if(redacted(trace)) for _, trace in _read_again(entries)]


def _audit(trace: Trace, log: LogTask, inherited: set[int]) -> SessionAudit:
    return audit_session(trace, inherited, log.query, log.traces_use)


def _ended(trace: Trace, path: Path) -> float:
    return max((event.at for event in trace.events if event.at), default=None) or importers.modified_at(path)


def _read_again(entries: list[ReadSession]) -> Iterator[tuple[ReadSession, Trace]]:
    """`entries` are of one log, in its order."""
    wanted = {entry.number: entry for entry in entries}
    for number, trace in enumerate(importers.stream(entries[0].log.path)):
        if number in wanted:
            yield wanted[number], trace
