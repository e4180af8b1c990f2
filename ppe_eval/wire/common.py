"""What the three formats share: safe ids, filler, fast copies and the reading of fields."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import ToolCall
from ppe_eval.trace.tokens import well_formed

Json = dict[str, Any]
Copier = Callable[[], Any]
T = TypeVar("T")

ANTHROPIC, CHAT, RESPONSES = "anthropic", "openai-chat", "openai-responses"
FORMATS: tuple[str, ...] = (ANTHROPIC, CHAT, RESPONSES)
OPENING, CLOSING = "[Earlier messages are left out.]", "[Continue.]"
NAME_LENGTH = 64
CALL_ID_LENGTH = 40  # the strictest provider's limit
_UNSAFE = re.compile(r"[^a-zA-Z0-9_-]")
_DIGEST_LENGTH = 8
_SDK_FIELDS = ("parsed", "parsed_output", "parsed_arguments")  # the SDKs' helpers add these, and no API takes them
_REPLY_LEVELS = ("choices", "message", "tool_calls", "function", "output", "content")
read_json = json.JSONDecoder(parse_constant=str).decode  # NaN and Infinity become text: no provider takes them


def is_safe(name: Any, length: int) -> bool:
    return isinstance(name, str) and 0 < len(name) <= length and not _UNSAFE.search(name)


def safe(name: str, length: int) -> str:
    """`name` as every provider accepts it. A changed name ends in a digest, so that different names stay different."""
    if is_safe(name, length):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
    return f"{_UNSAFE.sub('_', name)[: length - _DIGEST_LENGTH - 1]}_{digest}"


def call_id(given: str | None) -> str:
    return safe(given or "", CALL_ID_LENGTH)


def has_text(text: Any) -> bool:
    return isinstance(text, str) and bool(text) and not text.isspace()


def copier(value: Any) -> Copier:
    """A function that returns a fresh deep copy of a dict or list, many times faster than `deepcopy`."""
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    nested = [(key, copier(inner)) for key, inner in pairs if isinstance(inner, (dict, list))]
    shallow: Copier = value.copy
    if not nested:
        return shallow
    if len(nested) == 1:  # the usual shapes, written out, as they are copied for every request
        [(only, copy_only)] = nested
        if isinstance(value, dict):
            return lambda: {**value, only: copy_only()}
        if len(value) == 1:
            return lambda: [copy_only()]

    def copy() -> Any:
        fresh = shallow()
        for key, inner in nested:
            fresh[key] = inner()
        return fresh

    return copy


def plain(value: Any) -> Any:
    """A private copy of `value` as JSON data, with SDK objects turned into dicts."""
    if isinstance(value, dict):
        copy = {}
        for key, inner in value.items():  # most keys and values are ASCII, and a call for each is most of the cost
            name = key if type(key) is str and key.isascii() else well_formed(str(key))
            copy[name] = inner if type(inner) is str and inner.isascii() else plain(inner)
        return copy
    if isinstance(value, (list, tuple)):
        return [plain(inner) for inner in value]
    if isinstance(value, str):
        return well_formed(value)
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, Mapping):
        return plain(dict(value))
    if hasattr(value, "model_dump"):
        data = value.model_dump(by_alias=True, exclude_none=True, warnings=False)
        _remove_sdk_fields(data)
        return plain(data)
    raise InputError(f"a value of type {type(value).__name__} cannot be sent to a model: use JSON data or SDK objects")


def _remove_sdk_fields(data: Any) -> None:
    if isinstance(data, list):
        for record in data:
            _remove_sdk_fields(record)
    elif isinstance(data, dict):
        for key in _SDK_FIELDS:
            data.pop(key, None)
        for key in _REPLY_LEVELS:
            _remove_sdk_fields(data.get(key))


def field(record: Json, key: str, kind: type[T], default: T | None = None) -> T:
    """`record[key]`, which must be a `kind`. It may be missing only if there is a default."""
    value = record.get(key)
    if value is None:
        value = default
    if not isinstance(value, kind):
        what = record.get("type") or record.get("role") or "message"
        found = "is missing" if value is None else f"is of type {type(value).__name__}, not {kind.__name__}"
        raise InputError(f"bad message: `{key}` of {str(what)[:40]!r} {found}")
    return value


def records(record: Json, key: str) -> list[Json]:
    if record.get(key) is None:
        return []
    values: list[Json] = field(record, key, list)
    for value in values:
        if not isinstance(value, dict):
            raise InputError(f"bad message: each entry of `{key}` must be an object")
    return values


def function_call(id: str, name: str, arguments: Any) -> ToolCall:
    """A call whose arguments came as JSON text. Text that is no JSON object is kept as it is."""
    if not isinstance(arguments, str):
        return ToolCall(id, name, arguments if isinstance(arguments, dict) else json.dumps(arguments))
    try:
        parsed = read_json(arguments or "{}")
    except (ValueError, RecursionError):
        parsed = None
    return ToolCall(id, name, parsed if isinstance(parsed, dict) else arguments)


def free_text(arguments: str) -> str:
    """The text of a call to a free-text tool, from the JSON that `ToolCall.arguments_text` wrapped it in."""
    text = json.loads(arguments).get("input")
    return text if isinstance(text, str) else arguments
