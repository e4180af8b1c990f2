"""OpenTelemetry GenAI spans. Each model span repeats the history, and each thread of them is a session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers.chat import ChatReader
from ppe_eval.importers.conversations import RESPONSE, LoggedConversation, RequestThread, join
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, as_text, decoded, dig, number, objects, string, timestamp

_INDEXED = re.compile(r"(\d{1,6})\.(.+)")
_COUNTS = {
    "prompt_tokens": ("input_tokens", "prompt_tokens"),
    "completion_tokens": ("output_tokens", "completion_tokens"),
    "cached_tokens": ("cache_read.input_tokens", "cache_read_input_tokens"),
    "cache_write_tokens": ("cache_creation.input_tokens", "cache_creation_input_tokens"),
}
_CONTAINERS = ("data", "batches", "resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans")


@dataclass(frozen=True)
class Span:
    trace: str | None
    start: float
    end: float
    attributes: Record


def find_spans(record: Any) -> Iterator[Span]:
    groups = [group for key in _CONTAINERS for group in objects(dig(record, key))]
    for group in groups:
        yield from find_spans(group)
    if not groups and (attributes := dig(record, "attributes") or dig(record, "tags")):
        facts = {**record, **(record["context"] if isinstance(record.get("context"), dict) else {})}
        start = timestamp(_first(facts, "start_time", "startTimeUnixNano", "startTime"))
        end = timestamp(_first(facts, "end_time", "endTimeUnixNano"))
        yield Span(
            trace=string(_first(facts, "trace_id", "traceId", "traceID")),
            start=start or 0,
            end=end or (start or 0) + number(record.get("duration")) / 1e6,
            attributes=attributes if isinstance(attributes, dict) else _pairs(attributes),
        )


def _first(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key)), None)


def _pairs(attributes: Any) -> Record:
    return {str(pair.get("key")): _untyped(pair.get("value")) for pair in objects(attributes)}


def _untyped(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type, and writes integers as strings."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind == "kvlistValue":
        return _pairs(dig(inner, "values"))
    if kind == "arrayValue":
        return [_untyped(item) for item in objects(dig(inner, "values"))]
    return decoded(inner) if kind == "intValue" else inner


def recognises(record: Record) -> bool:
    return any(key.startswith("gen_ai.") for span in find_spans(record) for key in span.attributes)


def read(log: Log) -> Iterator[Draft]:
    found = [list(find_spans(record)) for record in log.records]
    callers = _join_threads(sorted((span for spans in found for span in spans), key=lambda span: span.start))
    if not callers:
        raise InputError("the spans hold no message content, so there is nothing to replay: turn on content capture")
    drafts = {thread: ChatReader.read(thread.conversation) for thread in callers}
    for _ in range(found.count([])):
        drafts[next(iter(callers))].damage.skip("record without spans")
    for thread, caller in callers.items():
        if caller:
            drafts[caller].children.append(drafts[thread])
    yield from (drafts[thread] for thread, caller in callers.items() if not caller)


def _join_threads(spans: list[Span]) -> dict[RequestThread, RequestThread | None]:
    """Each thread, with the one whose tool call was running when it began."""
    threads: dict[int, list[RequestThread]] = {}  # by how they open
    callers: dict[RequestThread, RequestThread | None] = {}
    latest: dict[str | None, RequestThread] = {}  # by trace
    running: dict[str | None, list[tuple[float, RequestThread]]] = {}  # by trace: when each tool ends, and its caller
    seen = set()
    for span in spans:
        tools = running[span.trace] = [tool for tool in running.get(span.trace, []) if tool[0] > span.start]
        if span.attributes.get("gen_ai.operation.name") == "execute_tool" and span.trace in latest:
            tools.append((span.end, latest[span.trace]))
        elif (exchange := _exchange(span)) and (key := _identity(span, exchange)) not in seen:
            seen.add(key)
            opening = next((message for message in exchange.messages if message["role"] != "system"), None)
            thread = latest[span.trace] = join(threads.setdefault(hash(as_text(opening)), []), exchange)
            callers.setdefault(thread, tools[-1][1] if tools else None)
    return callers


def _identity(span: Span, exchange: LoggedConversation) -> int:
    """The same for the spans in which stacked instrumentation records one call."""
    replies = [reply.get("content") for reply in exchange.replies or []]
    return hash(as_text([span.trace, span.attributes.get("gen_ai.response.id"), exchange.messages, replies]))


def _exchange(span: Span) -> LoggedConversation | None:
    attributes = span.attributes
    if attributes.get("gen_ai.operation.name") in ("invoke_agent", "invoke_workflow", "execute_tool"):
        return None
    sent = _messages(attributes, "gen_ai.input.messages", "gen_ai.prompt.")
    if not sent:
        return None
    replies = _messages(attributes, "gen_ai.output.messages", "gen_ai.completion.")[:1]
    functions = _indexed(attributes, "llm.request.functions.")
    tools = attributes.get("gen_ai.tool.definitions") or [{k: decoded(v) for k, v in f.items()} for f in functions]
    system = decoded(attributes.get("gen_ai.system_instructions"))
    wrapper = {"tools": tools, "system": [_part(part) for part in objects(system)] or system}
    return LoggedConversation(
        sent, wrapper, [{**reply, "role": "assistant", RESPONSE: _response(span)} for reply in replies]
    )


def _response(span: Span) -> Record:
    get = span.attributes.get
    logged = {name.removeprefix("gen_ai.usage."): value for name, value in span.attributes.items()}
    counts = {
        ours: _first(logged, *names) or logged.get(names[0], logged.get(names[1])) for ours, names in _COUNTS.items()
    }
    model = get("gen_ai.response.model") or get("gen_ai.request.model")
    usage = {**counts, "prompt_tokens_details": counts}
    return {"id": get("gen_ai.response.id"), "model": model, "created": span.start, "usage": usage}


def _messages(attributes: Record, key: str, older_prefix: str) -> list[Record]:
    """The span's messages in Anthropic's or OpenAI's shape, from either layout of attributes."""
    if messages := objects(decoded(attributes.get(key))):
        roles = ("user" if message.get("role") == "tool" else message.get("role") for message in messages)
        contents = ([_part(part) for part in objects(message.get("parts"))] for message in messages)
        return [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]
    return [
        {
            "role": message.get("role"),
            "content": _older_content(message.get("content")),
            "tool_call_id": message.get("tool_call_id"),
            "tool_calls": [{"id": call.get("id"), "function": call} for call in _indexed(message, "tool_calls.")],
        }
        for message in _indexed(attributes, older_prefix)
    ]


def _older_content(content: Any) -> Any:
    parts = decoded(content) if as_text(content).startswith("[{") else None
    return parts if parts and all("type" in part for part in objects(parts)) and objects(parts) else content


def _part(part: Record) -> Record:
    kind = as_text(part.get("type"))
    if kind.endswith("tool_call"):
        return {
            "type": "tool_use",
            "id": part.get("id"),
            "name": part.get("name"),
            "input": part.get("arguments") or {},
        }
    if kind.endswith("tool_call_response"):
        output = as_text(part.get("response", part.get("result")))
        return {"type": "tool_result", "tool_use_id": as_text(part.get("id")), "content": output}
    if kind in ("blob", "uri"):
        return {"type": part.get("modality") or "file"}
    return {**part, {"text": "text", "reasoning": "reasoning"}.get(kind, "content"): part.get("content")}


def _indexed(attributes: Record, prefix: str) -> list[Record]:
    """The objects that attributes named PREFIX.N.FIELD spell out, in the order of N."""
    items: dict[int, Record] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := _INDEXED.fullmatch(key, len(prefix))):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]


FORMAT = RecordFormat("otel", recognises, read)
