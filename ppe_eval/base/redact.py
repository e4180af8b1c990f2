"""The one place where secrets are taken out of a user's text."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import accumulate
from typing import Any

from ppe_eval.base.secret_search import Span, find_secrets, looks_random, mixes_letters_and_digits

MARK = "[REDACTED]"
_BETWEEN_TEXTS = b"\n\n;;;;\n\n"  # no rule reads across it
_SHORTEST_VALUE = 8  # anything shorter is a placeholder or a setting, and may well be a word in the text
_LONGEST_NAME = 80
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|key|credential|auth|salt|cookie", re.IGNORECASE)

Labelled = tuple[str, str]  # what stands before a text where it is written out, such as `password: "`, and the text


def redact(text: str) -> str:
    """Replace each secret. Redact before cutting a text short: half a key is not recognised."""
    return redact_all([text])[0]


def redact_all(texts: list[str], quick: bool = False) -> list[str]:
    """Redact many texts in one scan. A secret found in one is removed from all, unless it could be a word.

    `quick` never loads the catalogue of key formats, and removes every random-looking string instead.
    """
    changed = _redacted({("", text): None for text in texts}, quick)
    return [changed.get(("", text), text) for text in texts]


def redact_data(data: Any) -> Any:
    """Redact every string, keys too, in JSON-like data and dataclasses. Parts without a secret are not copied."""
    texts: dict[Labelled, None] = {}
    _map_strings(data, "", lambda labelled: texts.setdefault(labelled) or labelled[1])
    changed = _redacted(texts, quick=False)
    return _map_strings(data, "", lambda labelled: changed.get(labelled, labelled[1])) if changed else data


def without_values(text: str, values: Iterable[str]) -> str:
    """Replace values that are known to be secret, such as a key from the environment, whatever they look like."""
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_VALUE:
            text = text.replace(value, MARK)
    return text


def redact_with_values(texts: list[str], values: Collection[str]) -> list[str]:
    """`redact_all`, after the known values have gone: a rule may take only a part of one, and leave the rest."""
    return redact_all([without_values(text, values) for text in texts])


def cause_of(error: BaseException) -> str:
    """An unexpected error's type and message, which can quote a log."""
    return redact(f"{type(error).__name__}: {error}")


def _redacted(texts: Iterable[Labelled], quick: bool) -> dict[Labelled, str]:
    """The texts that hold a secret, each without it."""
    labelled = [(label, text) for label, text in texts if text]
    if not labelled:
        return {}
    parts = [(label + text).encode(errors="replace") for label, text in labelled]
    data = _BETWEEN_TEXTS.join([b"", *parts, b""])
    starts = list(accumulate((len(part) + len(_BETWEEN_TEXTS) for part in parts), initial=len(_BETWEEN_TEXTS)))
    spans = set(find_secrets(data, quick))
    for secret in {data[start:end] for start, end in spans}:
        spans.update(_repeats(secret, data))
    spans_by_text: defaultdict[int, list[Span]] = defaultdict(list)
    for start, end in sorted(spans):
        for index in range(max(bisect_right(starts, start) - 1, 0), min(bisect_right(starts, end), len(parts))):
            spans_by_text[index].append((start, end))
    changed = {}
    for index, found in spans_by_text.items():
        label = labelled[index][0].encode(errors="replace")
        changed[labelled[index]] = _without(data, starts[index] + len(label), starts[index] + len(parts[index]), found)
    return changed


def _repeats(secret: bytes, data: bytes) -> Iterator[Span]:
    """Every place that holds `secret`, unless it could be an ordinary word there."""
    text = secret.decode(errors="ignore")
    is_random = looks_random(text)
    if len(secret) < _SHORTEST_VALUE or not (is_random or mixes_letters_and_digits(text)):
        return
    end = 0
    while (start := data.find(secret, end)) >= 0:
        end = start + len(secret)
        stands_alone = data[start - 2 : start] == b"\\n" or not data[start - 1 : start].isalnum()
        if is_random or (stands_alone and not data[end : end + 1].isalnum()):
            yield start, end


def _without(data: bytes, start: int, end: int, spans: list[Span]) -> str:
    """`data[start:end]` with a mark for each of the sorted spans. Spans that overlap share one."""
    kept: list[bytes] = []
    for first, last in spans:
        if last > start and first < end:
            if first > start or not kept:
                kept.append(data[start:first])
            start = last
    return MARK.encode().join([*kept, data[start:end]]).decode(errors="ignore")


def _map_strings(data: Any, name: Any, change: Callable[[Labelled], str]) -> Any:
    """`name` is what the data is called: its key, the option before it, or the `name` beside a `value`."""
    if isinstance(data, str):
        is_telling = isinstance(name, str) and len(name) <= _LONGEST_NAME and _SECRET_NAME.search(name)
        return change((f'{name}: "' if is_telling else "", data))
    if isinstance(data, dict):
        return _map_dict(data, change)
    if isinstance(data, list | tuple):
        items = []
        for index, item in enumerate(data):
            is_after_option = index and isinstance(data[index - 1], str) and data[index - 1].startswith("--")
            items.append(_map_strings(item, data[index - 1] if is_after_option else name, change))
        if all(new is old for new, old in zip(items, data, strict=True)):
            return data
        return tuple(items) if isinstance(data, tuple) else items
    edits = {}
    for field in _field_names(type(data)):  # type: ignore[arg-type]
        if (old := getattr(data, field)) and (new := _map_strings(old, "", change)) is not old:
            edits[field] = new
    return replace(data, **edits) if edits else data


def _map_dict(data: dict[Any, Any], change: Callable[[Labelled], str]) -> dict[Any, Any]:
    mapped: dict[Any, Any] = {}
    is_changed = False
    for key, value in data.items():
        new_key = change(("", key)) if isinstance(key, str) else key
        new_value = _map_strings(value, data.get("name") or data.get("key") if key == "value" else key, change)
        is_changed = is_changed or new_key is not key or new_value is not value
        mapped[f"{new_key} {len(mapped)}" if new_key in mapped else new_key] = new_value
    return mapped if is_changed else data


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.init) if is_dataclass(kind) else ()
