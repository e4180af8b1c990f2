"""A stdio MCP server that lists given tools and gives canned replies, for trials with `--agent`."""

import json
import sys
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from ppe_eval.gate.tasks import CannedReply, canned_reply
from ppe_eval.trace.events import ToolCall


async def serve(script: dict[str, Any]) -> None:
    replies = {name: [CannedReply(**reply) for reply in canned] for name, canned in script["replies"].items()}

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in script["tools"]])

    async def call_tool(context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        text, is_error = canned_reply(replies, ToolCall("", parameters.name, parameters.arguments or {}))
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server = Server(
        script["name"], instructions=script["instructions"], on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(serve, json.loads(Path(sys.argv[1]).read_text()))
