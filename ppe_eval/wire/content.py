"""The shapes of messages and items: whose format one is in, and where its text, calls and cache marks are."""

from collections.abc import Iterable, Iterator
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import ToolCall
from ppe_eval.wire.common import ANTHROPIC, CHAT, FORMATS, RESPONSES, Json, field, function_call, records
from ppe_eval.wire.media import FORMAT_OF_MEDIA

Slot = tuple[Json, str]  # a record, and the key under which it holds text
SHORT_LIFETIME, LONG_LIFETIME = 300, 3600  # seconds, for Anthropic's two kinds of cache mark
TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
THINKING = ("thinking", "redacted_thinking")
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")  # of Chat servers other than OpenAI's
_ITEM_FIELDS = ("type", "id", "call_id", "status")

# Only what is known to belong to some formats is listed. Anything else may belong to any.
_FORMAT_OF_FIELD = {
    **dict.fromkeys(("output_config", "clear_at"), ANTHROPIC),
    **dict.fromkeys(("name", "tool_calls", "tool_call_id", "refusal", "audio", "annotations"), CHAT),
    **dict.fromkeys(("function_call", "extra_content", *REASONING_FIELDS), CHAT),
    **dict.fromkeys(("type", "id", "status", "phase"), RESPONSES),
}
_FORMATS_OF_ROLE = {"tool": (CHAT,), "developer": (CHAT, RESPONSES)}
_FORMATS_OF_PART: dict[str, tuple[str, ...]] = {
    **{kind: (format,) for kind, format in FORMAT_OF_MEDIA.items()},
    **dict.fromkeys(("tool_use", "tool_result", "server_tool_use", "mcp_tool_use", *THINKING), (ANTHROPIC,)),
    **dict.fromkeys(("search_result", "container_upload", "compaction", "tool_addition"), (ANTHROPIC,)),
    **dict.fromkeys(("input_text", "output_text"), (RESPONSES,)),
    **dict.fromkeys(("refusal", "input_audio"), (CHAT, RESPONSES)),
    "text": (ANTHROPIC, CHAT),
}


def formats_of(message: Json) -> tuple[str, ...]:
    """The formats that the message may be written in."""
    formats = _FORMATS_OF_ROLE.get(message["role"], FORMATS)
    limits: list[tuple[str, ...]] = [(_FORMAT_OF_FIELD[key],) for key in message if key in _FORMAT_OF_FIELD]
    for part in parts_of(message, "content"):
        limits.append((ANTHROPIC,) if "citations" in part else formats_of_part(part))
    if message.get("content") is None and "output_config" not in message:
        limits.append((CHAT,))
    for limit in limits:
        if limit != formats:
            formats = tuple([format for format in formats if format in limit])
    return formats


def formats_of_part(part: Json) -> tuple[str, ...]:
    return _FORMATS_OF_PART.get(field(part, "type", str), FORMATS)


def foreign_fields(message: Json, format: str, place: str) -> Iterator[str]:
    """Faults for the fields that belong to another API. Those that we do not know may be newer than we are."""
    for key in message:
        if _FORMAT_OF_FIELD.get(key, format) != format or key == "is_error":
            yield f"{place}: unknown field {key!r}"


def parts_of(record: Json, key: str) -> list[Json]:
    """The typed parts under `key`. There are none if it holds a string."""
    content = record.get(key)
    if content is None or isinstance(content, str):
        return []
    if not isinstance(content, list):
        kind = type(content).__name__
        raise InputError(
            f"bad message: `{key}` must be a string or a list of parts, not {kind}; send data as JSON text"
        )
    return records(record, key)


def is_message(item: Json) -> bool:
    return item.get("type", "message") in ("message", "agent_message")


def is_call(item: Json) -> bool:
    """Whether a Responses item is a call that the client answers."""
    kind = item.get("type", "")
    is_built_in = kind.endswith("_call") and item.get("call_id") and item.get("execution") != "server"
    return kind in ("function_call", "custom_tool_call") or bool(is_built_in)


def is_output(item: Json) -> bool:
    """Whether a Responses item is the client's answer to a call."""
    if item.get("type") == "tool_search_output":
        return bool(item.get("call_id")) and item.get("execution") != "server"
    return str(item.get("type")).endswith("_call_output")


def answer_key(record: Json) -> str:
    """The key under which a result names its call."""
    if record.get("type") == "local_shell_call_output" and "call_id" not in record:
        return "id"
    return "tool_use_id" if record.get("type") == "tool_result" else "tool_call_id" if "role" in record else "call_id"


def content_key(record: Json) -> str | None:
    """The key of a message's or a result's text and parts. None for an output with a structure of its own."""
    if not is_output(record):
        return "content"
    if record["type"] in ("function_call_output", "custom_tool_call_output"):
        return "output"
    return "output" if record["type"] != "tool_search_output" and isinstance(record.get("output"), str | None) else None


def text_slots(record: Json) -> list[Slot]:
    """Where the text of a message or a result is."""
    if record.get("type") == "shell_call_output":
        return [(run, key) for run in records(record, "output") for key in ("stdout", "stderr") if run.get(key)]
    key = content_key(record)
    if key is None:
        return []
    if record.get("refusal") and not record.get(key):
        return [(record, "refusal")]
    if isinstance(record.get(key), str):
        return [(record, key)]
    slots: list[Slot] = []
    for part in parts_of(record, key):
        kind = field(part, "type", str)
        if kind in TEXT_KEYS:
            slots.append((part, TEXT_KEYS[kind]))
        elif kind == "tool_result":
            slots += text_slots(part)
    return slots


def text_of(record: Json) -> str:
    if (text := record.get("content")) and isinstance(text, str):
        return text
    return "\n".join(filter(None, [field(holder, key, str) for holder, key in text_slots(record)]))


def reasoning_of(message: Json) -> Json:
    return {key: message[key] for key in REASONING_FIELDS if message.get(key)}


def structured_output(item: Json) -> Json:
    """The block that stands for an output which holds no text: a screenshot, or else the item itself."""
    output = item.get("output")
    if isinstance(output, dict) and "image_url" in output:
        return {"type": "input_image", "image_url": output["image_url"], "detail": "auto"}
    return item


def read_call(record: Json) -> ToolCall:
    """The call in a `tool_use` block, an entry of `tool_calls`, or a Responses item."""
    kind = record.get("type")
    if kind == "tool_use":
        return function_call(field(record, "id", str), field(record, "name", str), record.get("input", {}))
    if not str(kind).endswith("_call"):
        id, body = field(record, "id", str, ""), field(record, "custom" if kind == "custom" else "function", dict)
    else:
        id, body = field(record, "call_id", str), record
        if kind not in ("function_call", "custom_tool_call"):
            arguments = {key: value for key, value in record.items() if key not in _ITEM_FIELDS}
            return ToolCall(id, str(kind).removesuffix("_call"), arguments)
    if kind in ("custom", "custom_tool_call"):
        return ToolCall(id, field(body, "name", str), field(body, "input", str))
    return function_call(id, field(body, "name", str), body.get("arguments") or "")


def marks_in(records: Iterable[Any]) -> Iterator[Json]:
    """The cache marks on messages, parts or tools, and on the parts within them."""
    for record in records:
        if isinstance(record, dict):
            if isinstance(record.get("cache_control"), dict):
                yield record["cache_control"]
            if isinstance(record.get("content"), list):
                yield from marks_in(record["content"])


def lifetime_of(mark: Json) -> int:
    return LONG_LIFETIME if mark.get("ttl") == "1h" else SHORT_LIFETIME


def marked_lifetime(records: Iterable[Any]) -> int | None:
    """The longest lifetime, in seconds, that any cache mark asks for."""
    return max(map(lifetime_of, marks_in(records)), default=None)


def without_marks(value: Any) -> Any:
    """A message, part or tool, or a list of them, without cache marks. What it holds besides is shared, not copied."""
    if isinstance(value, list):
        return [without_marks(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    bare = {key: inner for key, inner in value.items() if key != "cache_control"}
    if isinstance(bare.get("content"), list):
        bare["content"] = without_marks(bare["content"])
    return bare
