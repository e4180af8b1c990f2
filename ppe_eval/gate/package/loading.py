"""From a path to a package. Every fault is named here, before any trial."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.gate.package import mcp_files
from ppe_eval.gate.package.disk import walk
from ppe_eval.gate.package.markdown import INSTRUCTION_FILES, SKILL_FILE, read_instructions, read_skill
from ppe_eval.gate.package.parts import Instructions, Package, Server, scripts_of

_KINDS = "a skill folder, an AGENTS.md or CLAUDE.md, an MCP tool list or configuration (JSON), or a folder of these"
_MISSPELT = {name.lower() + ending: name for name in (SKILL_FILE, *INSTRUCTION_FILES) for ending in ("", ".txt")}


def load_package(path: Path, variables: Mapping[str, str], leave_out: Collection[Path] = ()) -> Package:
    """`leave_out` has the task file and the results, which hold answers and may lie in a skill's folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    _refuse_misspelt(path, is_on_top=True)
    root = path.parent if path.name == SKILL_FILE else path
    entries = _entries(root, leave_out) if root.is_dir() and not (root / SKILL_FILE).exists() else [root]
    folders = list({entry.resolve(): entry for entry in entries if entry.is_dir()}.values())
    configurations = [entry for entry in entries if mcp_files.is_json(entry) and not entry.is_dir()]
    documents = [entry for entry in entries if entry.suffix.lower() == ".md" and not entry.is_dir()]
    if not (folders or configurations or documents):
        raise InputError(f"{path}: not a package, which is {_KINDS}")

    skills = [read_skill(folder, leave_out) for folder in folders]
    if repeated := [name for name, count in Counter(skill.name for skill in skills).items() if count > 1]:
        raise InputError(f"{path}: two skills are named {repeated[0]!r}")
    instructions, imported = _instructions(documents, root)
    servers = [server for file in configurations for server in mcp_files.read_servers(file, variables)]
    scripts = [script for server in servers if server.launch for script in scripts_of(server.launch)]
    sources = (entry.resolve() for entry in (*entries, *imported, *scripts))
    return Package(instructions, tuple(skills), _named_apart(servers), tuple(dict.fromkeys(sources)))


def _entries(root: Path, leave_out: Collection[Path]) -> list[Path]:
    entries = []
    for path in walk(root, leave_out, stop_at=SKILL_FILE):
        _refuse_misspelt(path, is_on_top=path.parent == root)
        if path.is_dir() or path.name in INSTRUCTION_FILES or mcp_files.holds_servers(path):
            entries.append(path)
    return entries


def _refuse_misspelt(path: Path, is_on_top: bool) -> None:
    """Deeper in a repository, an agents.md is more likely a page of its manual."""
    proper = _MISSPELT.get(path.name.lower(), path.name)
    if proper != path.name and (is_on_top or proper == SKILL_FILE):
        raise InputError(f"{path}: a harness loads it only under the name {proper}")


def _instructions(paths: list[Path], root: Path) -> tuple[tuple[Instructions, ...], list[Path]]:
    """Each text once: a CLAUDE.md is often a copy of AGENTS.md, a link to it, or an import of it."""
    read = [read_instructions(path, path.relative_to(root).as_posix() if path != root else path.name) for path in paths]
    imported = [source for _, sources in read for source in sources[1:]]
    distinct = {part.text: part for part, sources in reversed(read) if sources[0] not in imported}
    return tuple(reversed(distinct.values())), imported


def _named_apart(servers: list[Server]) -> tuple[Server, ...]:
    seen: Counter[str] = Counter()
    named = []
    for server in servers:
        seen[server.name] += 1
        named.append(replace(server, name=f"{server.name}-{seen[server.name]}") if seen[server.name] > 1 else server)
    return tuple(named)
