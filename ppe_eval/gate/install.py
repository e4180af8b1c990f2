"""Puts a package into a workspace, where harnesses look for it. What the workspace has of its own stays."""

import json
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ppe_eval.gate.package import Package, Server
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.package.parts import INSTRUCTION_FILES
from ppe_eval.gate.package.stdio import expand
from ppe_eval.gate.resident import SKILLS_FOLDER
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.sham import SHAM_REPLY
from ppe_eval.gate.tasks import CannedReply, Task

SKILL_FOLDERS = (".claude/skills", SKILLS_FOLDER)
INSTALLED_AS = (*INSTRUCTION_FILES, "GEMINI.md")
MCP_FILE = ".mcp.json"


def _text_at(path: Path) -> str:
    return (as_text(path.read_bytes()) or "").strip() if path.is_file() else ""


def unrelated_instructions(workspace: Path, packages: Collection[Package]) -> dict[str, str]:
    """The workspace's instruction files that are neither a version of a package nor a copy of one, by name."""
    texts = {name: _text_at(workspace / name) for name in INSTALLED_AS}
    parts = [part for package in packages for part in package.resident_instructions if part.text]
    versions = {texts.get(part.file_name) for part in parts}
    return {
        name: text
        for name, text in texts.items()
        if text and text not in versions and not any(part.text in text for part in parts)
    }


def clear(sandbox: Sandbox, packages: Collection[Package]) -> None:
    """Take every version of any arm's package out of the workspace, so that the arms start alike."""
    unrelated = unrelated_instructions(sandbox.workspace, packages)
    for package in packages:
        names = [f"{folder}/{skill.name}" for folder in SKILL_FOLDERS for skill in package.skills]
        names += (part.place for part in package.instructions if part.place)
        if package.resident_instructions:
            names += (name for name in INSTALLED_AS if name not in unrelated)
        for name in names:
            sandbox.remove(name)


def install_texts(sandbox: Sandbox, package: Package) -> None:
    """An unrelated CLAUDE.md beside a gated AGENTS.md is left as it is: that is what the team's harness would read."""
    has_a_usual_name = any(part.file_name in INSTALLED_AS for part in package.resident_instructions)
    for name in INSTALLED_AS:
        own = _text_at(sandbox.workspace / name)
        texts = [part.text for part in package.read_as(name) if not part.place]
        if texts and not (own and has_a_usual_name):
            sandbox.write(name, "\n\n".join(filter(None, [own, *texts])).encode() + b"\n")
    for part in package.instructions:
        if part.place:
            sandbox.write(part.place, f"{part.front_matter}{part.text}\n".encode())
    for skill in package.skills:
        files = {"SKILL.md": f"{skill.front_matter}\n{skill.body}\n".lstrip().encode(), **skill.files}
        for folder in SKILL_FOLDERS:
            for name, data in files.items():
                path = sandbox.write(f"{folder}/{skill.name}/{name}", data)
                path.chmod(0o755 if name in skill.executables else 0o644)


def install_servers(sandbox: Sandbox, package: Package, task: Task, live: bool, replaced: Collection[str]) -> None:
    """Every arm gets the file, so that one command line serves them all. `replaced` names every arm's servers."""
    try:
        own = json.loads(_text_at(sandbox.workspace / MCP_FILE) or "{}").get("mcpServers", {})
        entries = {name: entry for name, entry in own.items() if name not in replaced}
    except (ValueError, AttributeError) as error:
        raise TrialError(f"the workspace's {MCP_FILE} is not an MCP configuration: {error}") from error
    for number, server in enumerate(package.servers):
        if live and server.launch:
            launch = expand(server.launch, sandbox.variables)
            # The file has no key for a working folder. The words reach `sh` as arguments, never as a script.
            words = ["-c", 'cd "$0" && exec "$@"', str(launch.folder), launch.command, *launch.args]
            entries[server.name] = {"command": "sh", "args": words, "env": launch.env}
        else:
            script = sandbox.root / f"server-{number}.json"
            script.write_text(json.dumps(_canned_server(server, task, package.is_sham)))
            words = ["-P", "-m", "ppe_eval.gate.canned_server", str(script)]
            entries[server.name] = {"command": sys.executable, "args": words}
    sandbox.write(MCP_FILE, json.dumps({"mcpServers": entries}, indent=2).encode())


def _canned_server(server: Server, task: Task, is_sham: bool) -> dict[str, Any]:
    replies = {
        tool.name: [CannedReply(reply=SHAM_REPLY)] if is_sham else task.replies.get(tool.name, [])
        for tool in server.tools
    }
    return {
        "name": server.name,
        "instructions": server.instructions,
        "tools": [tool.definition() for tool in server.tools],
        "replies": {name: [reply.model_dump() for reply in canned] for name, canned in replies.items()},
    }
