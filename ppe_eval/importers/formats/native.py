"""ppe-eval's own traces."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import table_row
from ppe_eval.importers.damage import Damage
from ppe_eval.importers.limits import check_nesting
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record
from ppe_eval.trace import native
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace


def recognises(record: Record) -> bool:
    return native.VERSION_KEY in record


def read(log: Log) -> Iterator[Trace]:
    lines: list[Any] = []
    for record in log.records:
        if lines and isinstance(record, dict) and recognises(record):
            yield _trace(lines)
            lines = []
        lines += table_row.from_row(record) if table_row.is_row(record) else [record]
    if lines:
        yield _trace(lines)


def _trace(records: list[Any]) -> Trace:
    header, damage = records[0], Damage()
    try:
        trace = native.from_header(header)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError("the trace's header is missing or faulty") from error
    check_nesting(list(trace.tools))
    events: list[Event] = []
    for record in records[1:]:
        with damage:
            events.append(native.from_event(record))
    check_nesting([call.arguments for event in events for call in event.calls])
    if (length := header.get("length", len(events))) != len(events):
        trace = replace(trace, warnings=(*trace.warnings, f"{len(events)} events read of the {length} written"))
    compactions = tuple(replace(item, index=min(max(item.index, 0), len(events))) for item in trace.compactions)
    return damage.report(replace(trace, events=tuple(events), compactions=compactions))


FORMAT = RecordFormat("native", recognises, read)
