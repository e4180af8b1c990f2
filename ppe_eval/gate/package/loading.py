"""From a path to a package. Every fault is named here, before any trial."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.gate.package import mcp_files
from ppe_eval.gate.package.disk import walk
from ppe_eval.gate.package.markdown import (
    CLAUDE_FOLDER,
    SKILL_FILE,
    Remarks,
    is_rule_file,
    read_instructions,
    read_skill,
)
from ppe_eval.gate.package.parts import INSTRUCTION_FILES, Instructions, Package, Server, scripts_of

_KINDS = "a skill folder, an AGENTS.md or CLAUDE.md, an MCP tool list or configuration (JSON), or a folder of these"
_MISSPELT = {name.lower() + ending: name for name in (SKILL_FILE, *INSTRUCTION_FILES) for ending in ("", ".txt")}


def load_package(path: Path, variables: Mapping[str, str] | None, leave_out: Collection[Path] = ()) -> Package:
    """`leave_out` has what holds answers, and may lie in a skill's folder. Without `variables`, no server starts."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder")
    _refuse_misspelt(path, is_on_top=True)
    root = path.parent if path.name == SKILL_FILE else path
    remarks = Remarks()
    entries = _entries(root, leave_out, remarks) if root.is_dir() and not (root / SKILL_FILE).exists() else [root]
    folders = list({entry.resolve(): entry for entry in entries if entry.is_dir()}.values())
    configurations = [entry for entry in entries if mcp_files.is_json(entry) and not entry.is_dir()]
    documents = [entry for entry in entries if entry.suffix.lower() == ".md" and not entry.is_dir()]
    if not (folders or configurations or documents):
        raise InputError(f"{path}: not a package, which is {_KINDS}")

    skills = [read_skill(folder, leave_out, remarks) for folder in folders]
    if repeated := [name for name, count in Counter(skill.name for skill in skills).items() if count > 1]:
        raise InputError(f"{path}: two skills are named {repeated[0]!r}")
    instructions, imported = _instructions(documents, root if root.is_dir() else root.parent, remarks)
    servers = [server for file in configurations for server in mcp_files.read_servers(file, variables)]
    scripts = [script for server in servers if server.launch for script in scripts_of(server.launch)]
    sources = (entry.resolve() for entry in (*entries, *imported, *scripts))
    return Package(
        instructions,
        tuple(skills),
        _named_apart(servers),
        tuple(dict.fromkeys(sources)),
        broken_links=tuple(remarks.broken_links),
        warnings=tuple(remarks.warnings),
    )


def _entries(root: Path, leave_out: Collection[Path], remarks: Remarks) -> list[Path]:
    entries = []
    for path in walk(root, leave_out, stop_at=SKILL_FILE):
        _refuse_misspelt(path, is_on_top=path.parent == root)
        is_instructions = path.name in INSTRUCTION_FILES or is_rule_file(path)
        if not os.path.exists(path):
            if is_instructions or path.name == SKILL_FILE or path.parent == root or path.parent.name == "skills":
                remarks.broken_links.append(f"{path.relative_to(root)}: a link that leads nowhere")
        elif path.is_dir() or is_instructions or mcp_files.holds_servers(path):
            entries.append(path)
    return entries


def _refuse_misspelt(path: Path, is_on_top: bool) -> None:
    """Deeper in a repository, an agents.md is more likely a page of its manual."""
    proper = _MISSPELT.get(path.name.lower(), path.name)
    if proper != path.name and (is_on_top or proper == SKILL_FILE):
        raise InputError(f"{path}: a harness loads it only under the name {proper}")


def _instructions(paths: list[Path], root: Path, remarks: Remarks) -> tuple[tuple[Instructions, ...], list[Path]]:
    """Each text once: a CLAUDE.md is often a copy of AGENTS.md, a link to it, or an import of it."""
    folders = {_folder_governed(path.parent) for path in paths}
    read = {}
    for path in paths:
        folder = _folder_governed(path.parent)
        top = min(folders.intersection([folder, *folder.parents]))
        within = "" if top == folder else folder.relative_to(top).as_posix()
        name = path.relative_to(root).as_posix()
        read[path] = read_instructions(path, name, _folder_governed(root).resolve(), within, remarks)
    imported = [source for _, sources in read.values() for source in sources]
    parts = [part for path, (part, _) in read.items() if path.resolve() not in imported]
    distinct = {(part.text, part.place.rpartition("/")[0]): part for part in reversed(parts)}
    return tuple(reversed(distinct.values())), imported


def _folder_governed(folder: Path) -> Path:
    """What lies in .claude or .claude/rules speaks for the folder that holds it."""
    folder = Path(os.path.abspath(folder))
    for inner in (folder, *folder.parents):
        if inner.name == CLAUDE_FOLDER and folder.relative_to(inner).parts[:1] in ((), ("rules",)):
            return inner.parent
    return folder


def _named_apart(servers: list[Server]) -> tuple[Server, ...]:
    seen: Counter[str] = Counter()
    named = []
    for server in servers:
        seen[server.name] += 1
        named.append(replace(server, name=f"{server.name}-{seen[server.name]}") if seen[server.name] > 1 else server)
    return tuple(named)
