"""The engine as LangChain middleware: `create_agent(model, tools, middleware=[EngineMiddleware(engine)])`."""

import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.engine.adapters.mirror import Mirror
from ppe_eval.engine.engine import Engine
from ppe_eval.trace.events import Block, Event, ToolCall
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import ANTHROPIC, CLOSING, OPENING, Json, plain
from ppe_eval.wire.content import REASONING_FIELDS, read_call
from ppe_eval.wire.media import read_block
from ppe_eval.wire.originals import revise

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}
_CALL_PARTS = ("tool_use", "tool_call", "function_call", "custom_tool_call")  # these repeat a reply's `tool_calls`
_POSITION = "position"  # under this key, an event's original says which message of the history it was read from


class EngineMiddleware(AgentMiddleware[Any, Any]):
    """Gives each thread an engine. The agent's own state keeps the whole history.

    `engine` is a function from a thread's id to its engine. Or it is an engine, which serves the first thread; each
    other thread then gets one like it, in memory.
    """

    def __init__(self, engine: Engine | Callable[[str | None], Engine]) -> None:
        self._source = engine
        self._blank = engine.fork() if isinstance(engine, Engine) and not len(engine.context.log) else None
        self._is_taken = False
        self._threads: dict[str | None, _Thread] = {}
        self._lock = threading.Lock()

    def engine_of(self, thread_id: str | None) -> Engine:
        """The engine of a thread that has called the model."""
        return self._threads[thread_id].mirror.engine

    def forget(self, thread_id: str | None) -> None:
        """Let go of a thread that has ended. Its engine is not closed."""
        with self._lock:
            self._threads.pop(thread_id, None)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse[Any]]) -> Any:
        thread = self._thread(request.messages)
        return thread.noted(handler(thread.within_budget(request)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]) -> Any:
        thread = self._thread(request.messages)
        return thread.noted(await handler(thread.within_budget(request)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return self._thread(request.state["messages"]).answer(request) or handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return self._thread(request.state["messages"]).answer(request) or await handler(request)

    def _thread(self, history: Sequence[BaseMessage]) -> "_Thread":
        given = get_config().get("configurable", {}).get("thread_id")
        thread_id = None if given is None else str(given)
        with self._lock:
            if thread_id not in self._threads:
                self._threads[thread_id] = self._new_thread(thread_id, history)
            return self._threads[thread_id]

    def _new_thread(self, thread_id: str | None, history: Sequence[BaseMessage]) -> "_Thread":
        if not isinstance(self._source, Engine):
            return _Thread(self._source(thread_id))
        first = _Thread(self._source)
        if not self._is_taken and (thread_id is None or first.mirror.is_continued_by(history)):
            self._is_taken = True
            return first
        if self._blank is None:
            raise InputError(
                f"the engine holds another conversation than that of the thread {thread_id!r}: "
                "give EngineMiddleware a function that opens the store of each thread"
            )
        return _Thread(self._blank.fork())


class _Thread:
    """One conversation and its engine."""

    def __init__(self, engine: Engine) -> None:
        self.mirror = Mirror(engine, _events_of)
        self._given: list[Any] | None = None
        self._by_name: dict[str, Any] = {}

    def within_budget(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        engine, system = self.mirror.engine, request.system_message
        definitions = None
        if request.tools != self._given:
            definitions = [tool if _is_definition(tool) else convert_to_openai_tool(tool) for tool in request.tools]
            pairs = zip(definitions, request.tools, strict=True)
            self._given = list(request.tools)
            self._by_name = {wire.tool_spec(ours)[0]: theirs for ours, theirs in pairs if ours is not theirs}
        engine.configure(system=str(system.text) if system else None, tools=definitions)
        prompt = self.mirror.prompt(request.messages)
        messages = list(_messages(prompt, request.messages))
        return request.override(messages=messages, tools=[self._tool(tool) for tool in prompt.tools])  # type: ignore[arg-type]

    def _tool(self, definition: Json) -> Any:
        name, description, schema = wire.tool_spec(definition)
        if "type" in definition:
            return self._by_name[name] if name in self._by_name else plain(definition)
        return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}

    def noted(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        if response.result and (usage := getattr(response.result[0], "usage_metadata", None)):
            self.mirror.learn(usage["input_tokens"])
        return response

    def answer(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        result = self.mirror.answer(ToolCall(call["id"] or "", call["name"], call["args"]))
        if result is None:
            return None
        status = "error" if result.is_error else "success"
        return ToolMessage(result.text, tool_call_id=call["id"], name=call["name"], status=status)


def _is_definition(tool: Any) -> TypeGuard[Json]:
    """Whether the tool is in a provider's own shape already, as its built-in tools are."""
    return isinstance(tool, dict) and tool.get("type") not in (None, "object")


def _record(message: BaseMessage, position: int) -> Json:
    """What a model reads of the message, in a shape that the wire layer can read and revise."""
    record: Json = {"role": _ROLES.get(message.type, getattr(message, "role", "user")), "content": message.content}
    if isinstance(message.content, list):
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in message.content]
        record["content"] = [{"type": "unknown", **part} for part in parts if part.get("type") not in _CALL_PARTS]
    if isinstance(message, ToolMessage):
        record["tool_call_id"] = message.tool_call_id
    if isinstance(message, AIMessage):
        record |= {key: message.additional_kwargs[key] for key in REASONING_FIELDS if key in message.additional_kwargs}
        calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
        if calls:
            named = ((call["id"], ToolCall("", call["name"] or "", call["args"] or {})) for call in calls)
            record["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_text}}
                for id, call in named
            ]
    copy: Json = plain(record | {_POSITION: position})
    return copy


def _events_of(message: BaseMessage, position: int) -> list[Event]:
    is_error = isinstance(message, ToolMessage) and message.status == "error"
    events = wire.parse(_record(message, position), ANTHROPIC)
    return [replace(event, is_error=is_error, blocks=tuple(map(_measured, event.blocks))) for event in events]


def _measured(block: Block) -> Block:
    """LangChain has its own forms of media and of signed reasoning."""
    kind = block.data.get("type")
    if kind == "reasoning" and "signature" in block.data.get("extras", {}):
        return replace(block, kind="thinking")
    if kind in ("image", "file", "audio") and not block.data.keys() & {"source", "file"}:
        payload = block.data.get("base64") or block.data.get("data")
        url = f"data:{block.data.get('mime_type')};base64,{payload}" if payload else block.data.get("url")
        part = (
            {"type": "input_image", "image_url": url} if kind == "image" else {"type": "input_file", "file_data": url}
        )
        measured = read_block(part, ANTHROPIC)
        return replace(block, kind="media", tokens=measured.tokens, text=measured.text)
    return block


def _messages(prompt: Prompt, history: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    for part in prompt.system_parts:
        if part.ref is not None:
            yield from _own_objects(part.event, history) or [SystemMessage(part.event.text)]
    first = prompt.messages[0] if prompt.messages else None
    if first and first.event.role == "assistant" and first.ref not in range(len(prompt.system_parts) + 1):
        yield HumanMessage(OPENING)
    for message in prompt.messages:
        yield from _own_objects(message.event, history) or [_new_message(message.event)]
    last = prompt.messages[-1].event if prompt.messages else None
    if last is None or (last.role == "assistant" and not (last.original and last.original.may_end_request)):
        yield HumanMessage(CLOSING)


def _own_objects(event: Event, history: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The history's own messages for the event: the same objects, or copies with only the edited fields changed."""
    records = event.derived(_revised_records)
    given = {record.get(_POSITION): record for record in event.original.items} if event.original else {}
    return [
        history[record[_POSITION]]
        if record is given[record[_POSITION]]
        else _edited(history[record[_POSITION]], record)
        for record in records
    ]


def _revised_records(event: Event) -> list[Json]:
    """Those that are unchanged are the original's own."""
    if not event.original or not all(_POSITION in record for record in event.original.items):
        return []
    given = {record[_POSITION]: record for record in event.original.items}
    revised = revise(event, plain(event.original.items), ANTHROPIC) or []
    return [given[record[_POSITION]] if record == given[record[_POSITION]] else record for record in revised]


def _edited(message: BaseMessage, record: Json) -> BaseMessage:
    update: Json = {"content": plain(record["content"]) or ""}
    if isinstance(message, ToolMessage):
        update["tool_call_id"] = record["tool_call_id"]
    if isinstance(message, AIMessage):
        stale = ("tool_calls", "function_call", *REASONING_FIELDS)
        extras = {key: value for key, value in message.additional_kwargs.items() if key not in stale}
        update["additional_kwargs"] = extras | {key: record[key] for key in REASONING_FIELDS if key in record}
        update["tool_calls"] = [_tool_call(read_call(call)) for call in record.get("tool_calls", ())]
        update["invalid_tool_calls"] = []
    return message.model_copy(update=update)


def _new_message(event: Event) -> BaseMessage:
    if event.role == "tool":
        return ToolMessage(event.text, tool_call_id=event.call_id, status="error" if event.is_error else "success")
    if event.role == "assistant":
        return AIMessage(event.text, tool_calls=[_tool_call(call) for call in event.calls])
    return HumanMessage(event.text)


def _tool_call(call: ToolCall) -> Json:
    return {"type": "tool_call", "id": call.id, "name": call.name, "args": plain(call.arguments_object)}
