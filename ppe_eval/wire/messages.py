"""Reads messages, items and whole replies of any format into events, each of which keeps its original."""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import Block, Event, Origin, Original, Role
from ppe_eval.wire import anthropic, content, openai_chat
from ppe_eval.wire.common import ANTHROPIC, CHAT, FORMATS, RESPONSES, Json, field, has_text, plain, records
from ppe_eval.wire.content import TEXT_KEYS, THINKING, parts_of, read_call, text_of, without_marks
from ppe_eval.wire.media import FORMAT_OF_MEDIA, other_block, read_block, thinking_block

OriginOf = Callable[[str], Origin]
_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
}
_HOST_ITEMS = (  # Responses items that the model did not write
    *("agent_message", "compaction", "compaction_summary", "compaction_trigger", "mcp_approval_response"),
    *("configuration_update", "current_time_reminder", "reasoning_deadline"),
)


def parse(message: Any, format: str | None = None, origin_of: OriginOf | None = None) -> list[Event]:
    """The events in a message, a Responses item, a whole reply, or a list of these: as dicts or SDK objects.

    Without a `format`, each one's shape tells it. `origin_of` tells from a text who wrote that part of a user message.
    """
    if format is not None:
        check_format(format)
    if isinstance(message, Event):
        return [message]
    if isinstance(message, (list, tuple)):
        return [event for item in message for event in parse(item, format, origin_of)]
    try:
        data = plain(message)
    except RecursionError:
        raise InputError("bad message: it is nested too deeply, or holds itself") from None
    if not isinstance(data, dict):
        example = '{"role": "user", "content": "..."}'
        raise InputError(f"bad message: expected a dict such as {example}, not {type(message).__name__}")
    if data.get("role") == "assistant" and (isinstance(data.get("usage"), dict) or "stop_reason" in data):
        return [_anthropic_reply(data)]
    if "role" in data and data.get("type") in (None, "message"):
        return _message(data, format, origin_of)
    if "choices" in data:
        return [_chat_reply(data)]
    if "type" not in data and "output" in data:
        return [_responses_reply(data)]
    if _is_item(data):
        return [_item(data)]
    raise InputError(f"bad message: it has no `role`, and is no reply or Responses item; its keys are {sorted(data)}")


def parse_system(system: str | list[Json]) -> Event:
    """The system prompt that a request holds outside its messages: a string, or Anthropic's blocks."""
    return Event("system", system) if isinstance(system, str) else parse({"role": "system", "content": system})[0]


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"unknown request format {format!r}: use one of {', '.join(FORMATS)}")


def _is_item(data: Json) -> bool:
    """Any typed record is an item, unless it is known as a part of a message or as an event of a stream."""
    kind = field(data, "type", str, "")
    if not kind or "." in kind or kind.startswith(("message_", "content_block_")) or kind in ("error", "function"):
        return False
    return kind in _HOST_ITEMS or content.formats_of_part(data) == FORMATS


def _anthropic_reply(reply: Json) -> Event:
    [event] = _message({"role": "assistant", "content": reply.get("content") or []}, ANTHROPIC)
    if reply.get("stop_reason") == "pause_turn" and event.original:
        event = replace(event, original=replace(event.original, may_end_request=True))
    usage = anthropic.parse_usage(field(reply, "usage", dict)) if reply.get("usage") is not None else None
    return replace(event, usage=usage, model=reply.get("model"), id=reply.get("id"))


def _chat_reply(reply: Json) -> Event:
    choices = records(reply, "choices")
    if not choices:
        raise InputError("bad message: the reply has no choices")
    if "delta" in choices[0]:
        raise InputError("bad message: it is one chunk of a stream; add the whole reply once the stream has ended")
    usage = openai_chat.parse_usage(field(reply, "usage", dict), "prompt", "completion") if reply.get("usage") else None
    [event] = _message(field(choices[0], "message", dict) | {"role": "assistant"}, CHAT)
    return replace(event, usage=usage, model=reply.get("model"), id=reply.get("id"))


def _responses_reply(reply: Json) -> Event:
    items = records(reply, "output")
    answered = {item.get("call_id") for item in items if content.is_output(item)}  # the server ran these itself
    pieces = [_opaque(item) if item.get("call_id", "") in answered else _item(item) for item in items]
    return Event(
        "assistant",
        "\n\n".join(piece.text for piece in pieces if piece.text),
        tuple(call for piece in pieces for call in piece.calls),
        blocks=tuple(block for piece in pieces for block in piece.blocks),
        usage=openai_chat.parse_usage(field(reply, "usage", dict), "input", "output") if reply.get("usage") else None,
        model=reply.get("model"),
        id=reply.get("id"),
        original=Original((RESPONSES,), tuple(items), may_end_request=True),
    )


def _message(message: Json, format: str | None, origin_of: OriginOf | None = None) -> list[Event]:
    """A user message gives an event for each tool result in it, and for each run of typed or of injected parts."""
    given = field(message, "role", str)
    if given not in _ROLES:
        raise InputError(f"bad message: unknown role {given[:40]!r}; use user, assistant, system, developer or tool")
    role, parts = _ROLES[given], parts_of(message, "content")
    if message.get("content") is None and role in ("user", "system") and "output_config" not in message:
        raise InputError(f"bad message: a {given} message needs `content`")
    if message.get("function_call"):
        raise InputError("bad message: `function_call` is the retired form of `tool_calls`, and is not supported")
    for part in parts:
        if anthropic.is_misplaced(field(part, "type", str), role) and part["type"] != "image":
            raise InputError(f"bad message: {part['type']} is not allowed under the role {role}")
    formats = (format,) if format else content.formats_of(message)
    if role != "user":
        return [_event(role, message, formats)]
    if not parts:
        return [_event(role, message, formats, origin_of(text_of(message)) if origin_of else "human")]
    events = [
        _event("tool", message | {"content": run}, formats, continues=n > 0) for n, run in enumerate(_results(parts))
    ]
    for origin, run in _runs_by_origin(parts, origin_of):
        events.append(_event(role, message | {"content": run}, formats, origin, continues=bool(events)))
    return events


def _results(parts: list[Json]) -> list[list[Json]]:
    """Takes each tool result out of `parts`, with any blocks of unknown type that stand before it."""
    results, others = [], []
    unknown: list[Json] = []
    for part in parts:
        if part["type"] == "tool_result":
            results.append([*unknown, part])
            unknown = []
        elif content.formats_of_part(part) == FORMATS:
            unknown.append(part)
        else:
            others += [*unknown, part]
            unknown = []
    if results:
        parts[:] = others + unknown
    return results


def _runs_by_origin(parts: list[Json], origin_of: OriginOf | None) -> list[tuple[Origin, list[Json]]]:
    def origin(part: Json) -> Origin:
        found = origin_of(text_of({"content": [part]})) if origin_of else "human"
        if found not in ("human", "injected"):
            raise InputError(f"origin must give 'human' or 'injected', not {found!r}")
        return found

    runs: list[tuple[Origin, list[Json]]] = []
    for who, run in ((who, list(run)) for who, run in groupby(parts, origin)):
        is_blank = all(part["type"] in TEXT_KEYS and not has_text(part.get("text")) for part in run)
        if runs and (is_blank or runs[-1][0] == who):
            runs[-1][1].extend(run)
        else:
            runs.append((who, run))
    return runs


def _event(
    role: Role, message: Json, formats: tuple[str, ...], origin: Origin = "human", continues: bool = False
) -> Event:
    parts = parts_of(message, "content")
    calls = [part for part in parts if part["type"] == "tool_use"] + records(message, "tool_calls")
    blocks = _blocks(parts, formats[0] if formats else ANTHROPIC)
    if reasoning := content.reasoning_of(message):
        blocks += (_chat_reasoning(reasoning),)
    result = parts[-1] if role == "tool" and message["role"] == "user" else message
    may_end = role == "assistant" and (formats == (RESPONSES,) or anthropic.is_paused(parts))
    return Event(
        role,
        text_of(message),
        tuple(map(read_call, calls)),
        call_id=field(result, content.answer_key(result), str) if role == "tool" else None,
        is_error=role == "tool" and bool(result.get("is_error")),
        origin=origin,
        thinking=field(message, "reasoning_content", str, ""),
        blocks=blocks,
        original=Original(formats, (message,), continues, may_end, content.marked_lifetime([message])),
    )


def _blocks(parts: list[Json], format: str) -> tuple[Block, ...]:
    blocks: list[Block] = []
    for part in parts:
        kind = field(part, "type", str)
        if kind == "tool_result":
            blocks += _blocks(parts_of(part, "content"), format)
        elif kind in THINKING and format == ANTHROPIC:
            sealed = field(part, "signature", str, "") or field(part, "data", str, "")
            blocks.append(thinking_block(format, without_marks(part), field(part, "thinking", str, ""), sealed))
        elif kind not in TEXT_KEYS and kind != "tool_use":
            blocks.append(read_block(without_marks(part), format))
    return tuple(blocks)


def _chat_reasoning(fields: Json) -> Block:
    """Some servers give the same reasoning under two names, so the longest tells its size."""
    texts = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in fields.values()]
    return thinking_block(CHAT, fields, max(texts, key=len), "")


def _item(item: Json) -> Event:
    kind = field(item, "type", str)
    original = Original((RESPONSES,), (item,), may_end_request=True)
    if kind == "message":
        return _event("assistant", item | {"role": "assistant"}, (RESPONSES,))
    if kind == "agent_message":
        blocks = _blocks(parts_of(item, "content"), RESPONSES)
        return Event("user", text_of(item), origin="injected", blocks=blocks, original=original)
    if kind == "reasoning":
        texts = [field(part, "text", str, "") for key in ("summary", "content") for part in records(item, key)]
        block = thinking_block(RESPONSES, item, "\n".join(texts), field(item, "encrypted_content", str, ""))
        return Event("assistant", blocks=(block,), original=original)
    if content.is_call(item):
        return Event("assistant", calls=(read_call(item),), original=original)
    if content.is_output(item) and (item.get(content.answer_key(item)) is not None or not item.get("name")):
        id, failed = field(item, content.answer_key(item), str), item.get("status") == "failed"
        return Event("tool", text_of(item), call_id=id, is_error=failed, blocks=_output_blocks(item), original=original)
    role: Role = "user" if kind in _HOST_ITEMS or content.is_output(item) else "assistant"
    return _opaque(item, _ROLES.get(str(item.get("role")), role))


def _output_blocks(item: Json) -> tuple[Block, ...]:
    if content.content_key(item):
        return _blocks(parts_of(item, "output"), RESPONSES)
    if item["type"] == "shell_call_output":
        return ()
    data = content.structured_output(item)
    return (read_block(data, RESPONSES) if data["type"] in FORMAT_OF_MEDIA else other_block(RESPONSES, data),)


def _opaque(item: Json, role: Role = "assistant") -> Event:
    """An item that is carried, and not read."""
    origin: Origin = "injected" if role == "user" else "human"
    original = Original((RESPONSES,), (item,), may_end_request=True)
    return Event(role, origin=origin, blocks=(other_block(RESPONSES, item),), original=original)
