"""What a package puts in front of the model: its part of the system prompt, its tools, and a loaded skill."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from ppe_eval import wire
from ppe_eval.context.context import definition_tokens
from ppe_eval.gate.package import Instructions, McpTool, Package, Server, Skill
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.package.parts import INSTRUCTION_FILES
from ppe_eval.trace.tokens import count_each, count_tokens

LOAD_SKILL = "load_skill"
READ_FILE = "read_file"
SKILLS_FOLDER = ".agents/skills"


@dataclass(frozen=True)
class OfferedTool:
    """One of a package's MCP tools, under the name that the model sees."""

    name: str
    server: Server
    tool: McpTool


def offers(package: Package, taken: Collection[str] = ()) -> list[OfferedTool]:
    """A tool keeps its own name unless something else has it."""
    tools = [(server, tool, wire.tool_name(tool.name)) for server in package.servers for tool in server.tools]
    uses = Counter([LOAD_SKILL, READ_FILE, *taken, *(name for _, _, name in tools)])
    return [
        OfferedTool(name if uses[name] == 1 else wire.tool_name(f"{server.name}__{tool.name}"), server, tool)
        for server, tool, name in tools
    ]


def instruction_section(instructions: Instructions) -> str:
    return f"<instructions>\n{instructions.text}\n</instructions>"


def instructions_sent(package: Package) -> list[Instructions]:
    """Harnesses read either AGENTS.md or CLAUDE.md. This is the longer reading."""
    return max(map(package.read_as, INSTRUCTION_FILES), key=lambda parts: sum(len(part.text) for part in parts))


def listed_skills(package: Package) -> list[Skill]:
    return [skill for skill in package.skills if skill.listed != "never"]


def listing_sections(package: Package) -> list[str]:
    """What a harness says of skills and servers in its system prompt."""
    sections = [
        f"<tool_notes>\n{server.instructions}\n</tool_notes>" for server in package.servers if server.instructions
    ]
    if skills := listed_skills(package):
        lines = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)
        sections.append(
            f"<skills>\nWhen one of these skills fits the task, call {LOAD_SKILL} first.\n{lines}\n</skills>"
        )
    return sections


def sections(package: Package) -> list[str]:
    return [*map(instruction_section, instructions_sent(package)), *listing_sections(package)]


def definitions(package: Package, taken: Collection[str] = ()) -> list[dict[str, object]]:
    listed = [offer.tool.definition(offer.name) for offer in offers(package, taken)]
    if skills := listed_skills(package):
        name = {"type": "string", "enum": [skill.name for skill in skills]}
        schema = {"type": "object", "properties": {"name": name}, "required": ["name"]}
        listed.append(McpTool(LOAD_SKILL, "Load a skill's instructions.", schema).definition())
    return listed


def skill_text(skill: Skill) -> str:
    """What loading a skill returns."""
    if not skill.files:
        return skill.body
    return f"{skill.body}\n\nThis skill's other files are in {SKILLS_FOLDER}/{skill.name}/, for {READ_FILE}."


def resident_part(package: Package) -> Package:
    always = tuple(skill for skill in package.skills if skill.listed == "always")
    return replace(package, instructions=tuple(package.resident_instructions), skills=always)


def resident_tokens(package: Package) -> int:
    """What the package adds to every request."""
    package = resident_part(package)
    return sum(count_each(sections(package))) + definition_tokens(tuple(definitions(package)))


def on_demand_tokens(package: Package) -> int:
    """What its skills, and its instructions for some paths, add if all their text is loaded."""
    files = [as_text(data) or "" for skill in package.skills for data in skill.files.values()]
    local = [instruction_section(part) for part in package.instructions if part.place]
    return sum(map(count_tokens, [*map(skill_text, package.skills), *files, *local]))
