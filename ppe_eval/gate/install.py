"""Puts a package into a workspace, where harnesses look for it."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from ppe_eval.gate.package import Package, Server
from ppe_eval.gate.package.markdown import INSTRUCTION_FILES
from ppe_eval.gate.package.stdio import expand
from ppe_eval.gate.resident import SKILLS_FOLDER
from ppe_eval.gate.sandbox import Sandbox
from ppe_eval.gate.tasks import CannedReply, Task
from ppe_eval.gate.toolbox import SHAM_REPLY

SKILL_FOLDERS = (".claude/skills", SKILLS_FOLDER)
MCP_FILE = ".mcp.json"


def clear(sandbox: Sandbox, packages: Iterable[Package]) -> None:
    """Take out of the workspace whatever any arm's package would replace, so that the arms start alike."""
    for package in packages:
        names = [f"{folder}/{skill.name}" for folder in SKILL_FOLDERS for skill in package.skills]
        for name in [*names, *(INSTRUCTION_FILES if package.instructions else ())]:
            sandbox.remove(name)


def install_texts(sandbox: Sandbox, package: Package) -> None:
    text = "\n\n".join(part.text for part in package.instructions)
    if text:
        for name in INSTRUCTION_FILES:
            sandbox.write(name, f"{text}\n".encode())
    for skill in package.skills:
        files = {"SKILL.md": f"{skill.front_matter}\n{skill.body}\n".encode(), **skill.files}
        for folder in SKILL_FOLDERS:
            for name, data in files.items():
                path = sandbox.write(f"{folder}/{skill.name}/{name}", data)
                path.chmod(0o755 if name in skill.executables else 0o644)


def install_servers(sandbox: Sandbox, package: Package, task: Task, live: bool) -> None:
    """Every arm gets the file, so that one command line serves them all. It replaces the workspace's own."""
    entries = {}
    for number, server in enumerate(package.servers):
        if live and server.launch:
            launch = expand(server.launch, sandbox.variables)
            # The file has no key for a working folder. The words reach `sh` as arguments, never as a script.
            words = ["-c", 'cd "$0" && exec "$@"', str(launch.folder), launch.command, *launch.args]
            entries[server.name] = {"command": "sh", "args": words, "env": launch.env}
        else:
            script = sandbox.root / f"server-{number}.json"
            script.write_text(json.dumps(_canned_server(server, task, package.is_sham)))
            entries[server.name] = {
                "command": sys.executable,
                "args": ["-P", "-m", "ppe_eval.gate.canned_server", str(script)],
            }
    sandbox.write(MCP_FILE, json.dumps({"mcpServers": entries}, indent=2).encode())


def _canned_server(server: Server, task: Task, is_sham: bool) -> dict[str, Any]:
    replies = {
        tool.name: [CannedReply(reply=SHAM_REPLY)] if is_sham else task.replies.get(tool.name, [])
        for tool in server.tools
    }
    return {
        "name": server.name,
        "instructions": server.instructions or None,
        "tools": [tool.definition() for tool in server.tools],
        "replies": {name: [reply.model_dump() for reply in canned] for name, canned in replies.items()},
    }
