"""OpenAI's Chat Completions API, which most local servers speak too."""

from collections.abc import Iterator

from ppe_eval.trace.events import Event, ToolCall, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire import common, content
from ppe_eval.wire.common import CLOSING, OPENING, Json, field, has_text, is_safe
from ppe_eval.wire.media import stand_in, text_part, write_block
from ppe_eval.wire.originals import revised
from ppe_eval.wire.rendering import SentCall, Written, arrange_for_openai, given_result, history_of, system_parts
from ppe_eval.wire.tools import render_tools, tool_faults, tool_name

FORMAT = common.CHAT
_ROLES = ("system", "developer", "user", "assistant", "tool")
_USER_PARTS = ("image_url", "input_audio", "file")


def parse_usage(usage: Json, input: str, output: str) -> Usage:
    """OpenAI's two APIs name their counts differently. Both include cache reads and writes in the input."""
    details = field(usage, f"{input}_tokens_details", dict, {})
    read, written = field(details, "cached_tokens", int, 0), field(details, "cache_write_tokens", int, 0)
    long = field(field(details, "cache_write_tokens_details", dict, {}), "ttl_12h_tokens", int, 0)
    fresh = max(field(usage, f"{input}_tokens", int, 0) - read - written, 0)
    return Usage(fresh, read, written, field(usage, f"{output}_tokens", int, 0), long)


def render(prompt: Prompt, model: str | None, copy: bool) -> Json:
    toolset = render_tools(prompt.tools, FORMAT, _tool)
    history = history_of(prompt, FORMAT, _write, arrange_for_openai, toolset.free_text)
    messages: list[Json] = []
    for part in system_parts(prompt, FORMAT):
        if not isinstance(part, str):
            items = common.plain(part)
            messages += items if _takes_marks(prompt) else content.without_marks(items)
        elif has_text(part):
            messages.append({"role": "system", "content": part})
    if history.lacks_opening(prompt):
        messages.append({"role": "user", "content": OPENING})
    messages += history.to_json(copy)
    if history.lacks_closing:
        messages.append({"role": "user", "content": CLOSING})
    elif _takes_marks(prompt) and isinstance(parts := messages[-1].get("content"), list) and parts:
        messages[-1] = messages[-1] | {"content": [*parts[:-1], parts[-1] | {"cache_control": _mark(prompt)}]}
    if not toolset.definitions:
        return {"messages": messages}
    return {"messages": messages, "tools": toolset.copy() if copy else [*toolset.definitions]}


def _takes_marks(prompt: Prompt) -> bool:
    """Gateways to Claude take its cache marks in Chat, and OpenAI does not. A caller's own marks show which this is."""
    original = prompt.messages[-1].event.original if prompt.caller_lifetime and prompt.messages else None
    return original is not None and original.formats == (FORMAT,)


def _mark(prompt: Prompt) -> Json:
    return {"type": "ephemeral"} | ({"ttl": "1h"} if prompt.caller_lifetime == content.LONG_LIFETIME else {})


def _tool(named: Json, schema: Json) -> Json:
    return {"type": "function", "function": {**named, "parameters": schema}}


def _write(event: Event, call: SentCall | None, free_text: frozenset[str]) -> Written:
    given = given_result(event, FORMAT, call) if event.role == "tool" else revised(event, FORMAT)
    if given is not None and not any(_misplaced_parts(message) for message in given):
        return Written(given, True)
    if event.role == "assistant":
        return Written(_reply(event, free_text), False)
    if event.role != "tool":
        return Written(_user(event, event.text), False)
    result = {"role": "tool", "tool_call_id": call.id if call else common.call_id(event.call_id), "content": event.text}
    return Written([result], False, held=tuple(_user(event, "")))  # only a user message can hold media


def _user(event: Event, text: str) -> list[Json]:
    parts = [write_block(block, FORMAT) for block in event.blocks if block.kind != "thinking"]
    if parts and has_text(text):
        parts.append(text_part(text, FORMAT))
    return [{"role": "user", "content": parts or text}] if parts or has_text(text) else []


def _reply(event: Event, free_text: frozenset[str]) -> list[Json]:
    media = [stand_in(block, FORMAT)["text"] for block in event.blocks if block.kind == "media"]
    text = "\n".join([*media, event.text])
    reply: Json = {"role": "assistant", "content": text if has_text(text) else None}
    if event.calls:
        reply["tool_calls"] = [_call(call, free_text) for call in event.calls]
    return [reply] if event.calls or reply["content"] else []


def _call(call: ToolCall, free_text: frozenset[str]) -> Json:
    id, name = common.call_id(call.id), tool_name(call.name)
    if name in free_text:
        return {"id": id, "type": "custom", "custom": {"name": name, "input": common.free_text(call.arguments_text)}}
    return {"id": id, "type": "function", "function": {"name": name, "arguments": call.arguments_text}}


def _misplaced_parts(message: Json) -> list[str]:
    kinds = [part["type"] for part in content.parts_of(message, "content")]
    return [kind for kind in kinds if kind in _USER_PARTS and message["role"] != "user"]


def faults(request: Json) -> Iterator[str]:
    messages = request["messages"]
    yield from tool_faults(request.get("tools", []), FORMAT)
    if not messages or request.get("tools") == []:
        yield "neither messages nor tools may be an empty list"
    seen: set[str] = set()
    waiting: set[str] = set()
    for index, message in enumerate(messages):
        place = f"messages[{index}]"
        yield from _message_faults(message, place)
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield f"{place}: answers no open call"
            waiting.discard(message["tool_call_id"])
            continue
        if waiting:
            yield f"{place}: comes before the results of {sorted(waiting)}"
        ids = [call["id"] for call in message.get("tool_calls") or ()]
        waiting = set(ids)
        if len(waiting - seen) < len(ids):
            yield f"{place}: a call id is used twice"
        seen |= waiting
    if waiting:
        yield f"the calls {sorted(waiting)} have no result"


def _message_faults(message: Json, place: str) -> Iterator[str]:
    role = message["role"]
    if role not in _ROLES:
        yield f"{place}: unknown role {role!r}"
    yield from content.foreign_fields(message, FORMAT, place)
    says_more = any(message.get(key) for key in ("tool_calls", "refusal", "audio"))
    if message.get("tool_calls") == [] or (message.get("content") in (None, []) and not says_more):
        yield f"{place}: has no content, or an empty list of calls"
    parts = content.parts_of(message, "content")
    for kind in [part["type"] for part in parts if FORMAT not in content.formats_of_part(part)]:
        yield f"{place}: {kind} is a part of another API"
    for kind in _misplaced_parts(message):
        yield f"{place}: {kind} is not allowed under the role {role}"
    for call in message.get("tool_calls") or ():
        body = call[call["type"]]
        if not 0 < len(call["id"]) <= common.CALL_ID_LENGTH or not is_safe(body["name"], common.NAME_LENGTH):
            yield f"{place}: the call id {call['id']!r} or the name {body['name']!r} is not allowed"
        if not isinstance(body.get("arguments", body.get("input")), str):
            yield f"{place}: a call's arguments must be a string"
