"""The recall tool, served over MCP's streamable HTTP transport without sessions."""

import json
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppe_eval import __version__
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.files import write_atomic
from ppe_eval.engine.recall import show_hits, whole_number
from ppe_eval.proxy.conversations import Conversation
from ppe_eval.wire.common import Json

SERVER_NAME = "ppe"
TOKEN_FILE = "recall-token"
_PROTOCOLS = ("2025-03-26", "2025-06-18", "2025-11-25")
_METHOD_NOT_FOUND = -32601
_TOOL = {
    "name": "recall",
    "description": "Get back earlier text of this conversation that is no longer shown. "
    "Give `query` (words, or a ref like e12) or `pattern` (a regex).",
    "inputSchema": {
        "type": "object",
        "properties": {"query": {"type": "string"}, "pattern": {"type": "string"}, "page": {"type": "integer"}},
    },
    "annotations": {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False},
    "_meta": {"anthropic/alwaysLoad": True},
}


def recall_token(folder: Path | None) -> str:
    """What an MCP client must show, so that other users of the machine cannot read conversations."""
    token = secrets.token_urlsafe()
    if folder:
        with suppress(OSError, PpeError):  # the call log reports a folder that cannot be written
            if (folder / TOKEN_FILE).exists():
                return (folder / TOKEN_FILE).read_text().strip() or token
            write_atomic(folder / TOKEN_FILE, token)
    return token


def answer_message(message: Json, conversations: Callable[[], Iterable[Conversation]]) -> Json:
    """The JSON-RPC response to one request."""
    params = message["params"] if isinstance(message.get("params"), dict) else {}
    envelope = {"jsonrpc": "2.0", "id": message["id"]}
    result: Json
    match message.get("method"):
        case "initialize":
            asked = params.get("protocolVersion")
            result = {
                "protocolVersion": asked if asked in _PROTOCOLS else _PROTOCOLS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER_NAME, "version": __version__},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": [_TOOL]}
        case "tools/call" if params.get("name") == _TOOL["name"]:
            try:
                result = {"content": [{"type": "text", "text": _recall(params, conversations())}]}
            except InputError as error:  # the model's mistake, which it can mend
                result = {"content": [{"type": "text", "text": str(error)}], "isError": True}
        case _:
            return envelope | {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
    return envelope | {"result": result}


def _recall(params: Json, conversations: Iterable[Conversation]) -> str:
    arguments: dict[str, Any] = params["arguments"] if isinstance(params.get("arguments"), dict) else {}
    query, pattern = str(arguments.get("query") or ""), str(arguments.get("pattern") or "")
    page = whole_number(arguments.get("page"))
    askers = _askers(conversations, query or pattern, json.dumps(params.get("_meta")))
    answers = {show_hits(asker.engine.recall(query, pattern=pattern, page=page)) for asker in askers}
    if len(answers) != 1:
        raise InputError("The proxy could not tell which conversation is asking. Call this tool again.")
    return answers.pop()


def _askers(conversations: Iterable[Conversation], words: str, hints: str) -> set[Conversation]:
    """MCP does not say who calls, but the proxy has just passed on the reply that holds the call."""
    calls = [
        (each, call) for each in conversations for call in each.open_calls() if "recall" in call.name + call.plain_text
    ]
    calls = [(each, call) for each, call in calls if words in call.plain_text] or calls
    calls = [(each, call) for each, call in calls if json.dumps(call.id) in hints] or calls
    return {each for each, _ in calls}
