"""What a package is made of, once it has been read."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

AGENTS_FILE = "AGENTS.md"
INSTRUCTION_FILES = (AGENTS_FILE, "CLAUDE.md")


@dataclass(frozen=True)
class Instructions:
    """An instruction file, such as AGENTS.md."""

    name: str
    text: str  # as a model gets it
    place: str = ""  # its path in a workspace, if a harness loads it only on coming to the files that it governs
    front_matter: str = ""

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True)
class Skill:
    name: str
    description: str  # as a harness lists it
    front_matter: str  # as written, with its two `---` lines
    body: str
    files: dict[str, bytes] = field(default_factory=dict)  # all but SKILL.md, by path within the skill
    executables: frozenset[str] = frozenset()
    folder: Path = Path()  # where it was read, resolved
    opening: str = ""  # the body's first line, where that stands in for a description
    listed: Literal["always", "for some paths", "never"] = "always"  # never: only a user can start it, with /NAME


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    schema: dict[str, Any]

    def definition(self, name: str | None = None) -> dict[str, Any]:
        """With the two keys that providers require, so that they count towards its size."""
        schema = {"type": "object", "properties": {}} | self.schema
        return {"name": name or self.name, "description": self.description, "inputSchema": schema}


@dataclass(frozen=True)
class ServerCommand:
    """How to start a stdio server. Its texts may hold `${NAME}`, so no secret is kept here."""

    command: str
    args: tuple[str, ...]
    env: dict[str, str]
    folder: Path


@dataclass(frozen=True)
class Server:
    """An MCP server, running or as a saved list of tools."""

    name: str
    tools: tuple[McpTool, ...]
    instructions: str = ""
    launch: ServerCommand | None = None  # None for a saved tool list


@dataclass(frozen=True)
class Package:
    """What a gate tests: any instruction files, skills and MCP servers."""

    instructions: tuple[Instructions, ...] = ()
    skills: tuple[Skill, ...] = ()
    servers: tuple[Server, ...] = ()
    sources: tuple[Path, ...] = ()  # the files and skill folders that were read, resolved
    is_sham: bool = False
    broken_links: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # where a harness would not load all of it

    @property
    def resident_instructions(self) -> list[Instructions]:
        return [part for part in self.instructions if not part.place]

    def read_as(self, file_name: str) -> list[Instructions]:
        """What a harness gets that reads this file: of an AGENTS.md and a CLAUDE.md side by side, only its own."""
        names = {part.name for part in self.instructions}
        wanted = file_name if file_name in INSTRUCTION_FILES else AGENTS_FILE
        return [
            part
            for part in self.instructions
            if part.file_name == wanted or part.name.removesuffix(part.file_name) + wanted not in names
        ]

    @property
    def hash(self) -> str:
        """SHA-256 of the content, wherever the package lies and whatever its line endings."""
        content = [
            [(part.name, part.front_matter + part.text) for part in self.instructions],
            [(skill.front_matter, skill.body, _digests(skill.files)) for skill in self.skills],
            [_server_content(server) for server in self.servers],
        ]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _server_content(server: Server) -> list[Any]:
    content: list[Any] = [server.name, server.instructions, [tool.definition() for tool in server.tools]]
    if launch := server.launch:
        content += [launch.command, launch.args, launch.env]
        content.append(_digests({path.name: path.read_bytes() for path in scripts_of(launch)}))
    return content


def scripts_of(launch: ServerCommand) -> list[Path]:
    """The files beside a server's configuration that its command names."""
    words = {launch.command, *launch.args}
    paths = ((launch.folder / word).resolve() for word in sorted(words) if len(word) < 256)
    return [path for path in paths if path.is_relative_to(launch.folder) and path.is_file()]


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest() for name, data in sorted(files.items())}
