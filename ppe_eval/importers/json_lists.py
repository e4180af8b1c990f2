"""Lists that a user keeps as JSON, such as tool definitions. Unlike a log, a damaged one is refused."""

from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers.damage import Damage
from ppe_eval.importers.records import read_records
from ppe_eval.trace.session import Trace


def read_json_values(path: Path) -> list[Any]:
    """The values in a file of JSON or JSON Lines, plain or gzipped."""
    damage = Damage()
    try:
        values = list(read_records(path, damage))
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if faults := damage.report(Trace("", "", "", ())).warnings:
        raise InputError(f"{path}: not valid JSON: {faults[0]}")
    return values


def entries_of(values: list[Any], key: str) -> list[Any]:
    """The entries of a bare list, of an object that holds it under `key`, or of a JSON-RPC reply around that."""
    document = values[0] if len(values) == 1 else None
    for name in ("result", key):
        document = document.get(name, document) if isinstance(document, dict) else document
    if isinstance(document, list):
        return document
    entries = []
    for value in values:
        entries += value if isinstance(value, list) else [value]
    return entries
