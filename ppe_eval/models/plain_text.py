"""A whole request as one text, and a reply from one, for whoever takes nothing but text."""

import hashlib
import json
import re

from ppe_eval.models.client import Reply, Request, with_defined_names
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.wire.common import Json, function_call

_CALL = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.DOTALL)
_HOW_TO_CALL = (
    'To call one of these tools, write <tool_call>{"name": "NAME", "arguments": {...}}</tool_call> and end your '
    "message. Its result will follow. These are your only tools."
)
_CALL_ID_BYTES = 8


def flatten(request: Json) -> str:
    """`request` is in the Chat Completions format."""
    # No text can hold its own digest, and so pose as a speaker.
    mark = f"=== {hashlib.sha256(json.dumps(request['messages']).encode()).hexdigest()[:6]}"
    parts = [f"You are the assistant in the conversation below. Each message starts with a line `{mark} SPEAKER`."]
    if tools := request.get("tools"):
        definitions = (json.dumps(tool.get(tool["type"], tool), ensure_ascii=False) for tool in tools)
        parts.append("\n".join([f"{mark} tools", *definitions, _HOW_TO_CALL]))
    for message in request["messages"]:
        speaker = f"result of {message['tool_call_id']}" if message["role"] == "tool" else message["role"]
        lines = [f"{mark} {speaker}", _text(message.get("content")), *map(_call, message.get("tool_calls") or ())]
        parts.append("\n".join(filter(None, lines)))
    parts.append(f"{mark} end\nWrite the assistant's next message, and nothing else.")
    return "\n\n".join(parts) + "\n"


def reply_from_text(text: str, request: Request) -> Reply:
    text = text.replace("\r\n", "\n").strip()
    calls: list[ToolCall] = []

    def take_call(written: re.Match[str]) -> str:
        try:
            call = json.loads(written[1])
            id = f"call_{request.key[:_CALL_ID_BYTES].hex()}_{len(calls)}"  # the same in every run
            calls.append(function_call(id, str(call["name"]), call.get("arguments", {})))
        except (ValueError, LookupError, TypeError, RecursionError):
            return written[0]
        return ""

    if request.prompt.tools:
        text = _CALL.sub(take_call, text).strip()
    return Reply(with_defined_names(Event("assistant", text, tuple(calls)), request.prompt))


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "[an attachment is left out]") for part in content)
    return content or ""


def _call(call: Json) -> str:
    body = call[call.get("type", "function")]
    arguments = body.get("arguments") or json.dumps(body.get("input", {}), ensure_ascii=False)
    return f'<tool_call>{{"name": "{body["name"]}", "arguments": {arguments}, "id": "{call["id"]}"}}</tool_call>'
