"""MCP servers as files: a saved tool list, or a client's configuration."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import validate
from ppe_eval.gate.package.parts import McpTool, Server, ServerCommand
from ppe_eval.gate.package.stdio import list_server
from ppe_eval.importers.json_lists import entries_of, read_json_values

_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
_TOOL_KEYS = {"inputSchema", "input_schema", "function"}


class _StdioEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = "."


def is_json(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def holds_servers(path: Path) -> bool:
    """Whether a file in a folder is MCP's. JSON that is named as if it were must then parse."""
    if not is_json(path):
        return False
    if path.name.lstrip(".").partition(".")[0] in ("mcp", "tools"):
        return True
    try:
        records = read_json_values(path)
    except InputError:
        if "mcp" in path.name or "tools" in path.name:
            raise
        return False
    tools = entries_of(records, "tools")
    return bool(_configured(records, path)) or any(
        isinstance(tool, dict) and tool.keys() & _TOOL_KEYS for tool in tools
    )


def read_servers(path: Path, variables: Mapping[str, str] | None) -> list[Server]:
    """The servers in a file. Each configured one is started, to ask for its tools, if `variables` are given."""
    records = read_json_values(path)
    if entries := _configured(records, path):
        commands = {name: _launch(name, entry, path) for name, entry in entries.items()}
        if variables is None:
            return [Server(name, (), launch=command) for name, command in commands.items()]
        return [list_server(name, command, variables) for name, command in commands.items()]
    by_server = defaultdict(list)
    for record in entries_of(records, "tools"):
        if not isinstance(record, dict) or not record.keys() & {*_TOOL_KEYS, "parameters", "description"}:
            raise InputError(f"{path}: neither a list of tools nor a configuration with `mcpServers`")
        try:
            by_server[str(record.get("server", "tools"))].append(McpTool(*wire.tool_spec(record)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    if not by_server:
        raise InputError(f"{path}: no tools")
    for tools in by_server.values():
        if (repeated := Counter(tool.name for tool in tools).most_common(1)[0])[1] > 1:
            raise InputError(f"{path}: two tools are named {repeated[0]!r}")
    return [Server(name, tuple(tools)) for name, tools in by_server.items()]


def _configured(records: list[Any], path: Path) -> dict[str, Any]:
    """These commands get run, so the common key `servers` counts only in a file named for MCP."""
    document = records[0] if len(records) == 1 and isinstance(records[0], dict) else {}
    entries = document.get("mcpServers", document.get("servers") if "mcp" in path.name else None)
    return entries if isinstance(entries, dict) else {}


def _launch(name: str, entry: Any, path: Path) -> ServerCommand:
    if isinstance(entry, dict) and "url" in entry:
        raise InputError(f"{path}: {name!r} is a remote server; save its tool list as JSON and gate that")
    stdio = validate(_StdioEntry, entry, path)
    return ServerCommand(stdio.command, stdio.args, stdio.env, (path.parent / stdio.cwd).resolve())
