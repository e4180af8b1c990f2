"""OpenAI's Responses API."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire import common, content
from ppe_eval.wire.common import CLOSING, OPENING, Json, has_text, is_safe
from ppe_eval.wire.content import answer_key, is_call, is_output
from ppe_eval.wire.media import stand_in, text_part, write_block
from ppe_eval.wire.originals import blank_output, revise, revised
from ppe_eval.wire.rendering import SentCall, Written, arrange_for_openai, given_result, history_of, system_parts
from ppe_eval.wire.tools import render_tools, tool_faults, tool_name

FORMAT = common.RESPONSES
SHORT_LIFETIME, LONG_LIFETIME = 1800, 43_200  # seconds: the two values of `prompt_cache_options.ttl`
_HAS_CACHE_OPTIONS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_PHASE = "phase"  # in stores of format 1, an assistant message's `phase` is a block of this type
_PLAIN_CALLS = ("function_call", "custom_tool_call")
_OUTPUT_OF_CALL = {"local_shell_call": "function_call_output", "tool_search_call": "tool_search_output"}
_OUTPUT_PARTS = ("output_text", "refusal")


def render(prompt: Prompt, model: str | None, copy: bool) -> Json:
    toolset = render_tools(prompt.tools, FORMAT, _tool)
    history = history_of(prompt, FORMAT, _write, arrange_for_openai, toolset.free_text)
    items: list[Json] = []
    instructions = []
    for part in system_parts(prompt, FORMAT):
        if not isinstance(part, str):
            items += common.plain(part) if copy else part
        elif has_text(part):
            instructions.append(part)
    if history.lacks_opening(prompt):
        items.append(_message("user", OPENING))
    items += history.to_json(copy)
    if history.lacks_closing:
        items.append(_message("user", CLOSING))
    request: Json = {"input": items}
    if instructions:
        request["instructions"] = "\n\n".join(instructions)
    if toolset.definitions:
        request["tools"] = toolset.copy() if copy else [*toolset.definitions]
    if asks_for_long(prompt) and _HAS_CACHE_OPTIONS.search(model or _last_model(prompt)):
        request["prompt_cache_options"] = {"ttl": "12h"}
    return request


def asks_for_long(prompt: Prompt) -> bool:
    return (prompt.cache_lifetime or 0) > SHORT_LIFETIME


def _last_model(prompt: Prompt) -> str:
    return next((message.event.model for message in reversed(prompt.messages) if message.event.model), "")


def _tool(named: Json, schema: Json) -> Json:
    return {"type": "function", **named, "parameters": schema, "strict": False}


def _message(role: str, said: str | list[Json]) -> Json:
    return {"type": "message", "role": role, "content": said}


def _write(event: Event, call: SentCall | None, free_text: frozenset[str]) -> Written:
    if event.role == "tool":
        return _write_result(event, call or SentCall(common.call_id(event.call_id), "function_call", False))
    given = revised(event, FORMAT)
    if given is not None and not any(_misplaced_parts(item) for item in given):
        return Written(given, True)
    if event.role == "assistant":
        return Written(_reply_items(event, free_text), False)
    parts = _input_parts(event)
    return Written([_message("user", parts or event.text)] if parts or has_text(event.text) else [], False)


def _write_result(event: Event, call: SentCall) -> Written:
    """An output's type follows from its call's. One that can hold no text is followed by a message that does."""
    kind = _OUTPUT_OF_CALL.get(call.type, f"{call.type}_output")
    items = given_result(event, FORMAT, call)
    is_given = bool(items and (items[0]["type"] == kind or call.type not in _PLAIN_CALLS))
    if not is_given:
        output: Json = {"type": kind, "call_id": call.id}
        if kind.removesuffix("_output") in _PLAIN_CALLS:
            return Written([output | {"output": _input_parts(event) or event.text}], False)
        if kind == "apply_patch_call_output":
            output["status"] = "failed" if event.is_error else "completed"
        items = revise(replace(event, blocks=()), [output | blank_output(kind)], FORMAT)
    outputs = [item for item in items or () if item["type"] != "message"]
    return Written(outputs, is_given, held=tuple(item for item in items or () if item["type"] == "message"))


def _input_parts(event: Event) -> list[Json]:
    parts = [write_block(block, FORMAT) for block in event.blocks if block.kind != "thinking"]
    parts = [text_part("[content left out]", FORMAT) if is_output(part) else part for part in parts]
    return [*parts, text_part(event.text, FORMAT)] if parts and has_text(event.text) else parts


def _reply_items(event: Event, free_text: frozenset[str]) -> list[Json]:
    own = [common.plain(block.data) for block in event.blocks if block.format == FORMAT and block.kind != "media"]
    items = [item for item in own if item["type"] != _PHASE]
    media = [stand_in(block, FORMAT)["text"] for block in event.blocks if block.kind == "media"]
    if has_text(text := "\n".join([*media, event.text])):
        items.append(_message("assistant", text))
        items[-1].update((_PHASE, item[_PHASE]) for item in own if item["type"] == _PHASE)
    items += [_call(call, free_text) for call in event.calls]
    while items and items[-1]["type"] == "reasoning":  # refused without the item that it led to
        items.pop()
    return items


def _call(call: ToolCall, free_text: frozenset[str]) -> Json:
    named = {"call_id": common.call_id(call.id), "name": tool_name(call.name)}
    if named["name"] in free_text:
        return {"type": "custom_tool_call", **named, "input": common.free_text(call.arguments_text)}
    return {"type": "function_call", **named, "arguments": call.arguments_text}


def _misplaced_parts(item: Json) -> list[str]:
    if not (item.get("type", "message") == "message" or is_output(item)) or not (key := content.content_key(item)):
        return []
    misplaced = []
    for part in content.parts_of(item, key):
        formats, is_reply = content.formats_of_part(part), item.get("role") == "assistant"
        if FORMAT not in formats or (formats != common.FORMATS and is_reply != (part["type"] in _OUTPUT_PARTS)):
            misplaced.append(part["type"])
    return misplaced


def faults(request: Json) -> Iterator[str]:
    yield from tool_faults(request.get("tools", []), FORMAT)
    if not request["input"]:
        yield "input: is empty"
    seen: set[str] = set()
    waiting: dict[str, str] = {}  # the types of the open calls, by id
    previous = None
    for index, item in enumerate([] if isinstance(request["input"], str) else request["input"]):
        place, kind = f"input[{index}]", item.get("type", "message")
        yield from _item_faults(item, kind, place)
        if previous == "reasoning" and (is_output(item) or item.get("role", "assistant") != "assistant"):
            yield f"{place}: the reasoning before it leads to nothing"
        if is_call(item):
            if item["call_id"] in seen:
                yield f"{place}: a call id is used twice"
            seen.add(item["call_id"])
            waiting[item["call_id"]] = kind
        elif is_output(item) and (item.get(answer_key(item)) or not item.get("name")):
            call = waiting.pop(item[answer_key(item)], None)
            if call is None:
                yield f"{place}: answers no open call"
            elif kind not in (f"{call}_output", _OUTPUT_OF_CALL.get(call)):
                yield f"{place}: {kind} cannot answer a {call}"
        previous = kind
    if previous == "reasoning":
        yield "input: the last reasoning leads to nothing"
    if waiting:
        yield f"the calls {sorted(waiting)} have no output"


def _item_faults(item: Json, kind: str, place: str) -> Iterator[str]:
    if kind in _PLAIN_CALLS:
        if not 0 < len(item["call_id"]) <= common.NAME_LENGTH or not is_safe(item["name"], common.NAME_LENGTH):
            yield f"{place}: the call id {item['call_id']!r} or the name {item['name']!r} is not allowed"
        if not isinstance(item.get("arguments", item.get("input")), str):
            yield f"{place}: a call's arguments must be a string"
    elif kind == "message":
        yield from content.foreign_fields(item, FORMAT, place)
        if item["role"] not in ("user", "assistant", "system", "developer") or item["content"] == []:
            yield f"{place}: unknown role, or no content"
    for misplaced in _misplaced_parts(item):
        yield f"{place}: {misplaced} is not allowed under the role {item.get('role', 'user')}"
