"""A stdio MCP server that lists given tools and gives canned replies, for trials with `--agent`.

It speaks the four messages that this takes, so that a saved tool list needs no MCP library.
"""

import json
import sys
from pathlib import Path
from typing import Any

from ppe_eval import __version__
from ppe_eval.gate.tasks import CannedReply, canned_reply
from ppe_eval.trace.events import ToolCall

NEWEST_PROTOCOL = "2025-06-18"
NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


def result_of(method: str, parameters: dict[str, Any], script: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        return {
            "protocolVersion": min(parameters["protocolVersion"], NEWEST_PROTOCOL),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": script["name"], "version": __version__},
            **({"instructions": script["instructions"]} if script["instructions"] else {}),
        }
    if method == "tools/list":
        return {"tools": script["tools"]}
    if method == "tools/call":
        replies = {name: [CannedReply(**reply) for reply in canned] for name, canned in script["replies"].items()}
        text, is_error = canned_reply(replies, ToolCall("", parameters["name"], parameters.get("arguments") or {}))
        return {"content": [{"type": "text", "text": text}], "isError": is_error}
    return {} if method == "ping" else None


def serve(script: dict[str, Any]) -> None:
    for message in map(json.loads, filter(bytes.strip, sys.stdin.buffer)):
        if "id" in message and "method" in message:
            result = result_of(message["method"], message.get("params") or {}, script)
            answer = {"error": NO_SUCH_METHOD} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve(json.loads(Path(sys.argv[1]).read_text()))
