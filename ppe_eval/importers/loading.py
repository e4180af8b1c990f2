"""From a path or a dataset's name to traces."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import limits, tables
from ppe_eval.importers.conversations import LIST_KEYS, find_conversations, is_message, unwrap
from ppe_eval.importers.damage import Damage
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import (
    Log,
    LogFormat,
    RecordFormat,
    database_of,
    format_named,
    message_list_formats,
    record_formats,
)
from ppe_eval.importers.records import EmptyLog, NotALog, read_records
from ppe_eval.importers.values import decoded
from ppe_eval.trace.session import Trace

_RECORDS_TRIED = 1000
_UNREAD_MESSAGES = ("malformed record", "message of ", "item of ")


def load(path: Path | str, format: str | None = None) -> list[Trace]:
    """Every session in one raw log or native trace. An InputError names the file."""
    return list(stream(path, format))


def stream(
    source: Path | str, format: str | None = None, split: str | None = None, column: str | None = None
) -> Iterator[Trace]:
    """Like `load`, one session at a time. `split` is a Hub dataset's, and `column` holds each row's conversation."""
    chosen = format_named(format) if format is not None else None
    damage, on_hub = Damage(), str(source).startswith(tables.HUB)
    try:
        records = tables.hub_rows(str(source), split) if on_hub else _records(Path(source), damage)
        traces = _sessions(Log(_in_column(records, column) if column else records, Path(source)), chosen, damage)
        for trace in _with_damage(traces, damage, format):
            if format is None:
                _refuse_lookalike(trace)
            yield replace(trace, source=trace.source or str(source))
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error
    except RecursionError:
        raise InputError(f"{source}: {limits.too_deep()}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error


def _records(path: Path, damage: Damage) -> Iterator[Any]:
    if not (found := database_of(path)):
        return read_records(path, damage)
    database, file, session = found
    return database.records(file, session)


def _sessions(log: Log, format: LogFormat | None, damage: Damage) -> Iterator[Trace]:
    if format is None:
        format, log = _recognise(log)
    if isinstance(format, RecordFormat):
        for session in format.read(log):
            yield from session.traces(format.name) if isinstance(session, Draft) else [session]
        return
    for conversation in find_conversations(log.records, damage):
        dialect = format or next(one for one in message_list_formats() if one.recognises(conversation))
        yield from dialect.read(conversation).traces(dialect.name)


def _recognise(log: Log) -> tuple[RecordFormat | None, Log]:
    """The format of the first record that shows one. None stands for message lists, which are told apart later."""
    head = []
    for record in islice(log.records, _RECORDS_TRIED):
        head.append(record)
        sample = next(iter(record), None) if isinstance(record, list) else record
        if isinstance(sample, dict):
            format = next((one for one in record_formats() if one.recognises(sample)), None)
            if format or is_message(record) or unwrap(record):
                return format, replace(log, records=chain(head, log.records))
    raise NotALog(
        "not a log in any known format (for a table, try `import --column`)"
        if head
        else "not a log: it holds no JSON records"
    )


def _refuse_lookalike(trace: Trace) -> None:
    """Harnesses borrow each other's outer shape. One whose messages then make no sense is another harness."""
    unread = sum(count for kind, count in trace.skipped.items() if kind.startswith(_UNREAD_MESSAGES))
    if unread > len(trace.events):
        raise NotALog(f"not a log in any known format: it resembles {trace.format}, but most messages do not")


def _with_damage(traces: Iterator[Trace], damage: Damage, format: str | None) -> Iterator[Trace]:
    """Leave out empty sessions. Each session waits for the next, so that the last can report the file's end."""
    held = None
    for trace in traces:
        if not trace.events:
            damage.absorb(trace.skipped or {"empty session": 1})
            continue
        if held:
            yield damage.report(held)
        held = trace
    if held is None:
        raise InputError(f"no messages in the {format} format") if format else EmptyLog("it holds no messages")
    yield damage.report(held)


def _in_column(rows: Iterator[Any], column: str) -> Iterator[Any]:
    """Each row as a run whose messages are in `column`, or as the document there."""
    for number, row in enumerate(rows):
        fields = row if isinstance(row, dict) else {}
        if not number and column not in fields:
            raise InputError(f"no column {column!r}: the first row has {', '.join(islice(fields, 30)) or 'none'}")
        value = decoded(fields.get(column))
        others = {key: item for key, item in fields.items() if key not in LIST_KEYS}
        yield {**others, "messages": value} if isinstance(value, list) else value
