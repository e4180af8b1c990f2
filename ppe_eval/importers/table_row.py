"""A trace as one row of a table. Every row has the same types, as Parquet and `load_dataset` need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ppe_eval.base.files import open_atomic
from ppe_eval.importers.values import Record, decoded, objects
from ppe_eval.trace.native import VERSION_KEY, to_line, to_records
from ppe_eval.trace.session import COUNT_FIELDS, USAGE_FIELDS, Trace

_NAMES = ("id", "source", "format", "parent")


def _schema() -> Any:
    import pyarrow as pa

    text, flag = pa.string(), pa.bool_()
    usage = pa.struct(dict.fromkeys(USAGE_FIELDS, pa.int64()))
    calls = pa.list_(pa.struct(dict.fromkeys(("id", "name", "arguments"), text)))
    event = dict.fromkeys(("role", "text", "origin", "call_id", "thinking", "model", "id", "blocks", "original"), text)
    event |= {"calls": calls, "is_error": flag, "aside": flag, "at": pa.float64(), "usage": usage}
    counts = pa.struct({**dict.fromkeys(COUNT_FIELDS, pa.int64()), "usage": usage, "subagent_usage": usage})
    columns = {"is_subagent": flag, "counts": counts, "events": pa.list_(pa.struct(event)), "details": text}
    return pa.schema({VERSION_KEY: pa.int64(), **dict.fromkeys(_NAMES, text), **columns})


@contextmanager
def open_table(path: Path) -> Iterator[Callable[[Trace], None]]:
    """Yield a function that appends a trace to a Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = _schema()
    with open_atomic(path) as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        yield lambda trace: writer.write_table(pa.Table.from_pylist([_to_row(trace)], schema))


def _to_row(trace: Trace) -> Record:
    header, *events = to_records(trace)
    row = {key: header[key] for key in (VERSION_KEY, *_NAMES, "is_subagent", "counts") if key in header}
    details = to_line({key: value for key, value in header.items() if key not in row})
    usages = {name: _all_tokens(row["counts"].get(name, {})) for name in ("usage", "subagent_usage")}
    counts = {**dict.fromkeys(COUNT_FIELDS, 0), **row["counts"], **usages}
    return {"is_subagent": False, **row, "counts": counts, "details": details, "events": list(map(_flat, events))}


def _all_tokens(usage: Record) -> Record:
    return {**dict.fromkeys(USAGE_FIELDS, 0), **usage}


def _flat(event: Record) -> Record:
    flat = {"text": "", "origin": "human" if event["role"] == "user" else None, **event}
    flat["calls"] = [{**call, "arguments": to_line(call["arguments"])} for call in event.get("calls", [])]
    flat |= {key: to_line(event[key]) for key in ("blocks", "original") if key in event}
    return {**flat, "usage": _all_tokens(event["usage"]) if "usage" in event else None}


def is_row(record: Any) -> bool:
    return isinstance(record, dict) and VERSION_KEY in record and isinstance(decoded(record.get("details")), dict)


def from_row(row: Record) -> list[Record]:
    """The native records of a row that `open_table` wrote."""
    events = [{key: value for key, value in event.items() if value is not None} for event in objects(row.get("events"))]
    for event in events:
        event["calls"] = [{**call, "arguments": decoded(call.get("arguments"))} for call in objects(event.get("calls"))]
        event["blocks"] = decoded(event.get("blocks", "[]"))
        event["original"] = decoded(event.get("original", "null"))
    return [{**row, **decoded(row["details"])}, *events]
