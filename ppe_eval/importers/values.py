"""Tolerant readings of the values that logs hold: times, token counts, arguments and tagged text."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers.jsontext import parse_json
from ppe_eval.importers.limits import check_nesting
from ppe_eval.trace.events import ToolCall, Usage

Record = dict[str, Any]

BAD_USAGE = Usage()  # told by identity: the call was billed, but its counts cannot be believed

_DIGITS = re.compile(r"\d{1,15}(\.0*)?")
_LARGEST_COUNT = 1e15
_YEAR_5000 = 1e11  # in seconds: a larger number is in a finer unit


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None


def _count(value: Any) -> int | None:
    """A count, also as tables spell one: 12.0 or "12"."""
    if isinstance(value, str) and _DIGITS.fullmatch(value):
        value = float(value)
    return int(value) if type(value) in (int, float) and 0 <= value < _LARGEST_COUNT else None


def number(value: Any) -> int:
    """A count that nothing is billed by, and which is 0 unless the log gives it."""
    return _count(value) or 0


def timestamp(value: Any) -> float | None:
    """Seconds since the epoch, from ISO text (UTC unless it says) or from seconds down to nanoseconds."""
    if isinstance(value, str):
        try:
            if not value.isdigit():
                moment = datetime.fromisoformat(value)
                return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            value = int(value)
        except ValueError:
            return None
    if not isinstance(value, int | float) or not 0 < value < _YEAR_5000 * 1e9:
        return None
    return next(value / unit for unit in (1, 10**3, 10**6, 10**9) if value < _YEAR_5000 * unit)


def usage(
    input: Any, output: Any, read: Any = 0, write: Any = 0, long: Any = 0, thought: Any = 0, *, inclusive: bool = False
) -> Usage | None:
    """One call's counts: None if it has none, and `BAD_USAGE` if any is null, negative or no number.

    `inclusive` says that `input` has the cached tokens in it. `thought` is reasoning that `output` leaves out.
    """
    logged = (input, output, read, write, long, thought)
    counts = [count for value in logged if (count := _count(value)) is not None]
    if len(counts) < len(logged):
        return BAD_USAGE if any(logged) else None
    input, output, read, write, long, thought = counts
    fresh = max(input - read - write, 0) if inclusive else input
    return Usage(fresh, read, write, output + thought, long) if any(counts) else None


def anthropic_usage(counts: Any) -> Usage | None:
    if not isinstance(counts, dict):
        return BAD_USAGE if counts else None
    read, write = (counts.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
    long = dig(counts, "cache_creation", "ephemeral_1h_input_tokens") or 0
    return usage(counts.get("input_tokens"), counts.get("output_tokens"), read, write, long)


def provider_usage(counts: Any) -> Usage | None:
    """Usage as any of the three APIs reports it. There, a null cache count stands for none."""
    if not isinstance(counts, dict):
        return BAD_USAGE if counts else None
    if "prompt_tokens" not in counts and "input_tokens_details" not in counts:
        return anthropic_usage({name: count for name, count in counts.items() if count is not None})
    sent, written = ("prompt", "completion") if "prompt_tokens" in counts else ("input", "output")
    paths = (["cached_tokens"], ["cache_write_tokens"], ["cache_write_tokens_details", "ttl_12h_tokens"])
    cached = (dig(counts, f"{sent}_tokens_details", *path) or 0 for path in paths)
    return usage(counts.get(f"{sent}_tokens"), counts.get(f"{written}_tokens"), *cached, inclusive=True)


def objects(value: Any) -> list[Record]:
    """The objects in a list; none if `value` is no list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parts_of(content: Any) -> list[Record]:
    """A message's content as a list of parts, which a log may give as one string."""
    parts = content if isinstance(content, list) else [content or ""]
    return [part if isinstance(part, dict) else {"type": "text", "text": as_text(part)} for part in parts]


def tool_call(id: Any, name: Any, arguments: Any) -> ToolCall:
    """A call whose arguments are an object, JSON text that holds one, or free text."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        arguments = decoded(arguments)
    check_nesting(arguments)
    if not isinstance(arguments, dict | str):
        arguments = {} if arguments is None else as_text(arguments)
    return ToolCall(string(id) or "", string(name) or "unknown", arguments)


def decoded(value: Any) -> Any:
    """What a string of JSON holds. Any other value is returned as it is."""
    try:
        return parse_json(value) if isinstance(value, str) else value
    except InputError:
        raise
    except ValueError:
        return value


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def between(text: str, opening: str, closing: str) -> str:
    """The text after the first `opening`, up to the last `closing`; empty without `opening`."""
    inner = text.partition(opening)[2]
    return (inner.rpartition(closing)[0] if closing in inner else inner).strip()


def cut_elements(text: str, openings: re.Pattern[str]) -> tuple[str, str]:
    """Part `text` into what is outside and inside complete elements. The pattern's group is the tag's name."""
    outside, inside, unclosed, position = [], [], set(), 0
    for match in openings.finditer(text):
        if match.start() < position or match[1] in unclosed:
            continue
        end = text.find(closing := f"</{match[1]}>", match.end())
        if end < 0:
            unclosed.add(match[1])
            continue
        outside.append(text[position : match.start()])
        position = end + len(closing)
        inside.append(text[match.start() : position])
    return "".join([*outside, text[position:]]).strip(), "\n".join(inside)
