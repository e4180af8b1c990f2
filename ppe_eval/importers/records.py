"""Any source of logs as a stream of JSON records."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import tables, unpacking
from ppe_eval.importers.damage import Damage
from ppe_eval.importers.jsontext import parse_json, read_values

_EVENT_FILE = re.compile(r"event-(\d+)-.+\.json|(\d+)\.json")


class NotALog(InputError):
    """The file holds no conversation in any known format."""


class EmptyLog(NotALog):
    """A log of a session in which nothing was said."""


def read_records(path: Path, damage: Damage) -> Iterator[Any]:
    """Yield the JSON values in a file or a folder of event files. A file that is one array yields its items."""
    if path.is_dir():
        yield from _folder_records(path, damage)
        return
    with unpacking.open_file(path) as file:
        start = file.peek(8)
        if start.startswith(b"PK\x03\x04"):
            yield from _each_parsed(unpacking.members(file, _is_sample, damage), damage)
        elif start.startswith(tables.SIGNATURES):
            yield from tables.file_rows(path, start)
        else:
            values = read_values(unpacking.lines(file, damage), damage)
            first = list(islice(values, 2))
            yield from first[0] if len(first) == 1 and isinstance(first[0], list) else chain(first, values)


def records_holding(path: Path, word: str) -> Iterator[dict[str, Any]]:
    """The records on those lines of a file that hold `word`. The other lines are not parsed, nor is damage noted."""
    with unpacking.open_file(path) as file:
        lines = (line for line in unpacking.lines(file, Damage()) if word in line[1])
        yield from (record for record in read_values(lines, Damage()) if isinstance(record, dict))


def _is_sample(member: str) -> bool:
    """Whether a member of an Inspect archive holds a sample or the header."""
    return member == "header.json" or (member.startswith("samples/") and member.endswith(".json"))


def _each_parsed(texts: Iterator[str], damage: Damage) -> Iterator[Any]:
    for text in texts:
        try:
            yield parse_json(text)
        except InputError:
            raise
        except ValueError:
            damage.skip("unreadable archive member")


def event_files(folder: Path) -> list[Path]:
    """The files of a folder in which OpenHands keeps one session, an event a file, in order."""
    matches = (match for file in folder.iterdir() if (match := _EVENT_FILE.fullmatch(file.name)))
    numbered = [(int(match[1] or match[2]), match[0]) for match in matches if match[1] or folder.name == "events"]
    return [folder / name for _, name in sorted(numbered)]


def _folder_records(folder: Path, damage: Damage) -> Iterator[Any]:
    files = event_files(folder)
    if not files:
        raise InputError("this is a folder: name one log in it")
    for file in files:
        try:
            yield from read_records(file, Damage())
        except InputError:
            damage.skip("unreadable event file")
