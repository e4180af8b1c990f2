"""Instruction files and skills, read as a harness reads them."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import parse_yaml, validate
from ppe_eval.gate.package.disk import read_bytes, read_text, walk
from ppe_eval.gate.package.parts import Instructions, Skill

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_MOST_HOPS = 5
_CODE_OR_IMPORT = re.compile(r"`[^`\n]*`|(?<!\S)@([\w./-]{0,200}\w)")
SKILL_FILE = "SKILL.md"
MAX_DESCRIPTION = 1024
MAX_SKILL_BYTES = 200_000_000
_FENCE = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)


def read_instructions(path: Path, name: str) -> tuple[Instructions, list[Path]]:
    """The file, followed by those that a CLAUDE.md pulls in with `@path`; and the paths read."""
    texts = {path.resolve(): read_text(path).strip()}
    if not any(texts.values()):
        raise InputError(f"{path}: the file is empty")
    newest = list(texts) if path.name == "CLAUDE.md" else []
    for _ in range(_MOST_HOPS):
        named = [target for source in newest for target in _imports(texts[source], source.parent)]
        newest = [target for target in dict.fromkeys(named) if target not in texts]
        for target in newest:
            if not target.is_relative_to(path.parent.resolve()):
                raise InputError(f"{path}: imports {target}, which is outside its folder")
            texts[target] = read_text(target).strip()
    return Instructions(name, "\n\n".join(texts.values())), list(texts)


def _imports(text: str, folder: Path) -> list[Path]:
    prose = "\n".join(text.split("```")[::2])
    return [(folder / name).resolve() for name in _CODE_OR_IMPORT.findall(prose) if os.path.isfile(folder / name)]


class _FrontMatter(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str
    description: str

    @field_validator("name")
    @classmethod
    def _valid_name(cls, name: str) -> str:
        if len(name) > 64 or name != name.lower() or not all(word.isalnum() for word in name.split("-")):
            raise ValueError("use at most 64 lower-case letters, digits and single hyphens")
        return name

    @field_validator("description")
    @classmethod
    def _valid_description(cls, description: str) -> str:
        if not 0 < len(description) <= MAX_DESCRIPTION:
            raise ValueError(f"has {len(description):,} characters; a skill takes 1 to {MAX_DESCRIPTION:,}")
        return description


def read_skill(folder: Path, leave_out: Collection[Path]) -> Skill:
    path = folder / SKILL_FILE
    text = read_text(path)
    opening = _FENCE.match(text)
    if not opening:
        raise InputError(f"{path}:1: no front matter: start with `---`, a name and a description, then `---`")
    closing = _FENCE.search(text, opening.end())
    if not closing:
        raise InputError(f"{path}:1: the front matter has no closing `---`")
    about = validate(_FrontMatter, parse_yaml(text[: closing.start()], path) or {}, path)
    files = _bundled_files(folder, leave_out)
    return Skill(
        about.name,
        about.description,
        front_matter=text[: closing.end()].rstrip() + "\n",
        body=text[closing.end() :].strip(),
        files={name: read_bytes(file) for name, file in files.items()},
        executables=frozenset(name for name, file in files.items() if os.access(file, os.X_OK)),
    )


def _bundled_files(folder: Path, leave_out: Collection[Path]) -> dict[str, Path]:
    files = {
        path.relative_to(folder).as_posix(): path for path in walk(folder, leave_out) if path != folder / SKILL_FILE
    }
    for path in files.values():
        if not (path.exists() and path.resolve().is_relative_to(folder.resolve())):
            raise InputError(f"{path}: a link that leads out of the skill's folder, or nowhere")
    if sum(path.stat().st_size for path in files.values()) > MAX_SKILL_BYTES:
        raise InputError(f"{folder}: larger than the limit of {MAX_SKILL_BYTES // 10**6} MB for a skill")
    return files
