"""Anthropic's Messages API."""

import hashlib
import json
from collections.abc import Iterator

from ppe_eval.trace.events import Block, Event, ToolCall, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire import common, content
from ppe_eval.wire.common import CLOSING, OPENING, Json, field, has_text, is_safe
from ppe_eval.wire.content import THINKING, lifetime_of, marks_in, without_marks
from ppe_eval.wire.media import stand_in, text_part, write_block
from ppe_eval.wire.originals import calls_in, revised
from ppe_eval.wire.rendering import Item, Rendering, SentCall, Written, given_result, history_of, system_parts
from ppe_eval.wire.tools import render_tools, tool_faults, tool_name

FORMAT = common.ANTHROPIC
SHORT_LIFETIME, LONG_LIFETIME = content.SHORT_LIFETIME, content.LONG_LIFETIME
MAX_BREAKPOINTS = 4
_NO_OUTPUT = "(no output)"
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def parse_usage(usage: Json) -> Usage:
    return Usage(
        input=field(usage, "input_tokens", int, 0),
        cache_read=field(usage, "cache_read_input_tokens", int, 0),
        cache_write=field(usage, "cache_creation_input_tokens", int, 0),
        output=field(usage, "output_tokens", int, 0),
        cache_write_long=field(field(usage, "cache_creation", dict, {}), "ephemeral_1h_input_tokens", int, 0),
    )


def is_misplaced(kind: object, role: str) -> bool:
    return (
        role != "assistant" if kind in ("tool_use", *THINKING) else role != "user" and kind in ("tool_result", "image")
    )


def is_paused(parts: list[Json]) -> bool:
    """Whether a reply stops in the midst of the server's own work, and so goes back with nothing after it."""
    kind = parts[-1]["type"] if parts else ""
    return kind in (*_SERVER_CALLS, "compaction") or kind.endswith("_tool_result")


def is_bound_to_prefix(block: Block) -> bool:
    """Whether the provider refuses the block once anything before it has changed. Only Anthropic's does."""
    return block.kind == "thinking" and block.format == FORMAT


def render(prompt: Prompt, model: str | None, copy: bool) -> Json:
    history = history_of(prompt, FORMAT, _write, _arrange, frozenset())
    messages = history.to_json(copy)
    ends = [history.ends[index] for index in prompt.breakpoints[1 - MAX_BREAKPOINTS :] if index < len(history.ends)]
    for count, parts in ends:
        if count:
            messages[count - 1] = _marked(messages[count - 1], parts, prompt.asked_lifetime)
    if messages and messages[0]["role"] == "assistant":
        messages.insert(0, _user(OPENING))
    if history.lacks_closing or not messages:
        messages.append(_user(CLOSING))
    return {**_prefix(prompt, MAX_BREAKPOINTS - len(ends), copy), "messages": messages}


def _arrange(done: list[Rendering]) -> tuple[list[Item], list[tuple[int, int]]]:
    runs: list[list[Item]] = []  # each becomes one message
    ends = []
    earlier, parts = None, 0
    for index, rendering in enumerate(done):
        items = rendering.items
        if items and items[0].data["role"] == "system" and not _is_in_place(done, index, runs):
            as_user = _user_parts(rendering.event)
            items = [Item({"role": "user", "content": as_user})] if as_user else []
        for item in items:
            if (
                earlier
                and item is items[0]
                and item.data["role"] == runs[-1][0].data["role"]
                and _joins(rendering, earlier)
            ):
                runs[-1].append(item)
            else:
                runs.append([item])
                parts = 0
            parts += len(_as_parts(item.data.get("content", [])))
            earlier = rendering
        ends.append((len(runs), parts))
    return [run[0] if len(run) == 1 else _one_message(run) for run in runs], ends


def _one_message(run: list[Item]) -> Item:
    return Item(run[0].data | {"content": [part for item in run for part in _as_parts(item.data["content"])]})


def _joins(rendering: Rendering, earlier: Rendering) -> bool:
    """A message that was given stays one of its own, but a step's results belong in one."""
    if rendering.event.role == earlier.event.role == "tool":
        return True
    return rendering.follows(earlier) or not (rendering.is_given or earlier.is_given)


def _is_in_place(done: list[Rendering], index: int, before: list[list[Item]]) -> bool:
    """A system message with content must follow a user message, and come last or before a reply."""
    if not done[index].items[0].data.get("content"):
        return True
    earlier = (run[0].data["role"] for run in reversed(before) if run[0].data["role"] != "system")
    later = (done[n].items[0].data["role"] for n in range(index + 1, len(done)) if done[n].items)
    return next(earlier, "") == "user" and next((role for role in later if role != "system"), "") != "user"


def _user(text: str) -> Json:
    return {"role": "user", "content": [text_part(text, FORMAT)]}


def _marked(message: Json, count: int, lifetime: float) -> Json:
    parts = [*_as_parts(message.get("content", []))]
    index = next((n for n in reversed(range(count)) if parts[n]["type"] not in THINKING), None)
    if index is None or message.get("clear_at") == "next_user_message":
        return message
    parts[index] = parts[index] | {"cache_control": _mark({}, lifetime)}
    return message | {"content": parts}


def _mark(given: Json, lifetime: float) -> Json:
    return {"type": "ephemeral", **given, **({"ttl": "1h"} if lifetime > SHORT_LIFETIME else {})}


def _prefix(prompt: Prompt, marks: int, copy: bool) -> Json:
    """The tools and the system prompt. Their end gets a cache mark; the caller's own stay while `marks` last."""
    toolset = render_tools(prompt.tools, FORMAT, _tool)
    tools = toolset.copy() if copy else [*toolset.definitions]
    system: list[Json] = []
    for part in system_parts(prompt, FORMAT):
        given = part if isinstance(part, str) else common.plain(part[0].get("content", []))
        system += [block for block in _as_parts(given) if not _is_blank(block)]
    lifetime, is_end = prompt.asked_lifetime, bool(prompt.breakpoints)
    for records in (system, tools):
        for index in reversed(range(len(records))):
            record = records[index]
            if not (is_end or "cache_control" in record):
                continue
            if marks and not record.get("defer_loading"):
                mark = _mark(record.get("cache_control") or {}, lifetime)
                records[index] = record | {"cache_control": mark}
                lifetime, marks, is_end = lifetime_of(mark), marks - 1, False  # a long mark may not follow a short one
            else:
                records[index] = without_marks(record)
    return {key: records for key, records in (("tools", tools), ("system", system)) if records}


def _tool(named: Json, schema: Json) -> Json:
    return {**named, "input_schema": schema}


def _write(event: Event, call: SentCall | None, free_text: frozenset[str]) -> Written:
    given = given_result(event, FORMAT, call) if event.role == "tool" else revised(event, FORMAT)
    if given is not None:
        return Written([message for message in given if _mend(message)], True)
    role, parts = (
        ("assistant", _reply_parts(event)) if event.role == "assistant" else ("user", _user_parts(event, call))
    )
    message = {"role": role, "content": parts}
    return Written([message] if _mend(message) else [], False)


def _mend(message: Json) -> bool:
    """Takes out what the API refuses even of its own replies. False if nothing is left to send."""
    if isinstance(message.get("content"), list):
        parts = message["content"] = [
            part for part in message["content"] if not (_is_blank(part) or _is_unsigned(part))
        ]
        while parts and parts[-1]["type"] in THINKING:
            parts.pop()
        for index, part in enumerate(parts):
            if part["type"] == "image" and message["role"] == "assistant":
                parts[index] = text_part("[media left out]", FORMAT)
            elif part["type"] == "tool_result":
                if isinstance(part.get("content"), list):
                    part["content"] = [inner for inner in part["content"] if not _is_blank(inner)]
                if part.get("is_error") and not part.get("content"):
                    part["content"] = _NO_OUTPUT
        for call in calls_in(message):
            call["id"] = call["id"] if is_safe(call["id"], len(call["id"])) else common.call_id(call["id"])
    said = message.get("content")
    return has_text(said) or (isinstance(said, list) and bool(said)) or "output_config" in message


def _is_blank(part: Json) -> bool:
    return part["type"] == "text" and not has_text(part["text"])


def _is_unsigned(part: Json) -> bool:
    return part.get("type") == "thinking" and not part.get("signature")


def _text_parts(event: Event) -> list[Json]:
    return [text_part(event.text, FORMAT)] if has_text(event.text) else []


def _user_parts(event: Event, call: SentCall | None = None) -> list[Json]:
    media = [write_block(block, FORMAT) for block in event.blocks if block.kind != "thinking"]
    if event.role != "tool":
        return media + _text_parts(event)
    result: Json = {"type": "tool_result", "tool_use_id": call.id if call else common.call_id(event.call_id)}
    result["content"] = _text_parts(event) + media if media else event.text if has_text(event.text) else _NO_OUTPUT
    if event.is_error:
        result["is_error"] = True
    return [result]


def _reply_parts(event: Event) -> list[Json]:
    parts = [
        stand_in(block, FORMAT) if block.kind == "media" else common.plain(block.data)
        for block in event.blocks
        if block.kind == "media" or block.format == FORMAT
    ]
    return parts + _text_parts(event) + [_tool_use(call) for call in event.calls]


def _tool_use(call: ToolCall) -> Json:
    arguments = common.read_json(call.arguments_text)
    return {"type": "tool_use", "id": common.call_id(call.id), "name": tool_name(call.name), "input": arguments}


def _as_parts(content: str | list[Json]) -> list[Json]:
    return [text_part(content, FORMAT)] if isinstance(content, str) else content


def faults(request: Json) -> Iterator[str]:
    messages, tools = request["messages"], request.get("tools", [])
    yield from tool_faults(tools, FORMAT)
    system = _as_parts(request.get("system") or [])
    for part in system:
        yield from _part_faults(part, "system", "system")
    for index, message in enumerate(messages):
        yield from _message_faults(message, f"messages[{index}]")
    yield from _turn_faults(_turns(messages))
    lifetimes = [lifetime_of(mark) for mark in marks_in([*tools, *system, *messages, request])]
    if len(lifetimes) > MAX_BREAKPOINTS:
        yield f"{len(lifetimes)} cache breakpoints, where at most {MAX_BREAKPOINTS} are allowed"
    if LONG_LIFETIME in lifetimes and lifetimes != sorted(lifetimes, reverse=True):
        yield "a one-hour cache mark comes after a five-minute one"


def _turns(messages: list[Json]) -> list[tuple[str, str, list[Json]]]:
    """The place, role and parts of each turn. The API joins neighbouring messages of one role."""
    turns: list[tuple[str, str, list[Json]]] = []
    for index, message in enumerate(messages):
        parts = _as_parts(message.get("content", []))
        if turns and turns[-1][1] == message["role"]:
            turns[-1][2].extend(parts)
        elif parts or message["role"] != "system":
            turns.append((f"messages[{index}]", message["role"], [*parts]))
    return turns


def _turn_faults(turns: list[tuple[str, str, list[Json]]]) -> Iterator[str]:
    roles = [role for _, role, _ in turns]
    is_prefill = roles[-1:] == ["assistant"] and not any(is_paused([part]) for part in turns[-1][2])
    if roles[:1] != ["user"] or is_prefill:
        yield "messages: must start and end with a user message, unless the last reply was paused"
    seen: set[str] = set()
    waiting: list[str] = []
    for index, (place, role, parts) in enumerate(turns):
        if role == "system" and (roles[index - 1 : index] != ["user"] or roles[index + 1 : index + 2] == ["user"]):
            yield f"{place}: a system message must follow a user message, and come last or before a reply"
        answers = [part["tool_use_id"] for part in parts if part["type"] == "tool_result"]
        if sorted(answers) != sorted(waiting):
            yield f"{place}: answers the calls {answers}, but the message before it made {waiting}"
        known = [part["type"] for part in parts if content.formats_of_part(part) != common.FORMATS]
        if any(kind != "tool_result" for kind in known[: len(answers)]):
            yield f"{place}: tool results must come before other content"
        waiting = [part["id"] for part in parts if part["type"] == "tool_use"]
        if len(set(waiting) - seen) < len(waiting):
            yield f"{place}: a call id is used twice"
        seen.update(waiting, (part["id"] for part in parts if part["type"] in _SERVER_CALLS))
        for part in parts:
            if part["type"].endswith("_tool_result") and part["tool_use_id"] not in seen:
                yield f"{place}: {part['type']} answers no call of the server's"
    if waiting:
        yield f"the calls {waiting} have no result"


def _message_faults(message: Json, place: str) -> Iterator[str]:
    role, parts = message["role"], _as_parts(message.get("content", []))
    yield from content.foreign_fields(message, FORMAT, place)
    if role not in ("user", "assistant", "system"):
        yield f"{place}: unknown role {role!r}"
    if parts[-1]["type"] in THINKING if parts else "output_config" not in message:
        yield f"{place}: needs content that does not end in thinking"
    for part in parts:
        yield from _part_faults(part, role, place)


def _part_faults(part: Json, role: str, place: str) -> Iterator[str]:
    kind = part["type"]
    if _is_blank(part):
        yield f"{place}: a text block is blank"
    elif FORMAT not in content.formats_of_part(part) or kind == "reasoning":
        yield f"{place}: {kind} is a block of another API"
    elif is_misplaced(kind, role):
        yield f"{place}: {kind} is not allowed under the role {role}"
    elif _is_unsigned(part):
        yield f"{place}: a thinking block has no signature"
    elif kind in THINKING and part.get("cache_control"):
        yield f"{place}: a thinking block cannot have a cache mark"
    elif kind == "tool_use":
        if not (is_safe(part["id"], len(part["id"])) and is_safe(part["name"], common.NAME_LENGTH)):
            yield f"{place}: the call id {part['id']!r} or the name {part['name']!r} is not allowed"
        if not isinstance(part["input"], dict):
            yield f"{place}: a call's input must be an object"
    elif kind == "tool_result":
        if part.get("is_error") and not part.get("content"):
            yield f"{place}: an error result is empty"
        for inner in content.parts_of(part, "content"):
            yield from _part_faults(inner, role, place)


def signatures(request: Json) -> Iterator[tuple[str, str, str]]:
    """For each thinking block: its place, its signature, and a digest of all before it but thinking and cache marks."""
    tools = [tool for tool in request.get("tools", []) if not tool.get("defer_loading")]
    prefix = without_marks([*tools, *_as_parts(request.get("system") or [])])
    digest = hashlib.sha256(json.dumps(prefix, sort_keys=True).encode())
    for place, role, parts in _turns(request["messages"]):
        for part in parts:
            if part["type"] in THINKING:
                yield place, part.get("signature") or part.get("data", ""), digest.hexdigest()
            else:
                digest.update(json.dumps([role, without_marks(part)], sort_keys=True).encode())
