"""Instruction files and skills, read as Claude Code reads them. Where other harnesses differ, a remark says so."""

import json
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import BaseModel, ConfigDict, Field

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import parse_yaml, validate
from ppe_eval.gate.package.disk import git_ignored, read_bytes, read_text, walk
from ppe_eval.gate.package.parts import AGENTS_FILE, Instructions, Skill

SKILL_FILE = "SKILL.md"
CLAUDE_FOLDER = ".claude"
MAX_SKILL_BYTES = 200_000_000
LISTED_CHARACTERS = 1536  # of a skill's description, in Claude Code
STANDARD_CHARACTERS = 1024  # the same, in the Agent Skills specification
CODEX_INSTRUCTION_BYTES = 32 * 1024
MOST_IMPORT_HOPS = 4
_STANDARD_NAME = re.compile(r"(?=.{1,64}\Z)[^\W_]+(?:-[^\W_]+)*")
_FENCE = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_UNQUOTED_VALUE = re.compile(r"""^([\w-]+: +)([^"'|>\s].*(?:: |\] \[).*|[@`*%].*)$""", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:[^\s\\#]|\\ ){1,250})")


@dataclass
class Remarks:
    """What reading a package turned up, short of refusing it."""

    broken_links: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _FrontMatter(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str | None = None
    description: str | None = None
    when_to_use: str | None = None
    is_manual: bool = Field(False, alias="disable-model-invocation")
    paths: str | list[str] | None = None


def _split_front_matter(text: str) -> tuple[str, str]:
    """The front matter with its two `---` lines, which may be empty, and the rest."""
    opening = _FENCE.match(text)
    closing = opening and _FENCE.search(text, opening.end())
    return (text[: closing.end()].rstrip() + "\n", text[closing.end() :].strip()) if closing else ("", text.strip())


def _fields(front_matter: str, path: Path, name: str, remarks: Remarks) -> _FrontMatter:
    source = front_matter.removesuffix("---\n")
    try:
        fields = parse_yaml(source, path)
    except InputError:
        fields = parse_yaml(_UNQUOTED_VALUE.sub(lambda line: line[1] + json.dumps(line[2]), source), path)
        remarks.warnings.append(f"{name}: its front matter is not strict YAML, so Pi skips it. Quote the values.")
    return validate(_FrontMatter, fields or {}, path)


def _inline_tokens(text: str) -> Iterator[Token]:
    for block in MarkdownIt().parse(text):
        yield from block.children or ()


def read_instructions(
    path: Path, name: str, root: Path, folder_within: str, remarks: Remarks
) -> tuple[Instructions, list[Path]]:
    """The file as a model gets it, and the files that it imports from under `root`.

    `folder_within` is its folder, as seen from that of the topmost instruction file.
    """
    written = read_text(path).strip()
    if not written:
        raise InputError(f"{path}: the file is empty")
    if path.name == AGENTS_FILE and len(written.encode()) > CODEX_INSTRUCTION_BYTES:
        remarks.warnings.append(f"{name}: Codex reads only its first {CODEX_INSTRUCTION_BYTES // 1024} KiB by default.")
    place = f"{folder_within}/{path.name}" if folder_within else ""
    if not (path.name == "CLAUDE.md" or is_rule_file(path)):
        return Instructions(name, written, place), []
    front_matter = _split_front_matter(written)[0]
    if is_rule_file(path) and _fields(front_matter, path, name, remarks).paths:
        place = f"{CLAUDE_FOLDER}/rules/{name.rpartition('rules/')[2]}"
    texts = _with_imports(path, root, name, remarks)
    return Instructions(name, "\n\n".join(filter(None, texts.values())), place, front_matter), list(texts)[1:]


def is_rule_file(path: Path) -> bool:
    return path.suffix == ".md" and f"/{CLAUDE_FOLDER}/rules/" in path.absolute().as_posix()


def _with_imports(path: Path, root: Path, name: str, remarks: Remarks) -> dict[Path, str]:
    texts = {path.resolve(): _as_claude_sends(read_text(path))}
    newest = list(texts)
    for hop in range(MOST_IMPORT_HOPS + 1):
        named = [target for source in newest for target in _imports(texts[source], source.parent, name, remarks)]
        newest = [target for target in dict.fromkeys(named) if target not in texts]
        for target in newest:
            if not target.is_relative_to(root):
                raise InputError(f"{path}: imports {target}, which is outside its folder")
            if hop < MOST_IMPORT_HOPS:
                texts[target] = _as_claude_sends(read_text(target))
            else:
                remarks.warnings.append(f"{name}: {target.name} is over {hop} imports away, so it is never loaded.")
    return texts


def _as_claude_sends(text: str) -> str:
    """Without the front matter, and without comments that stand as blocks of their own."""
    body = _split_front_matter(text)[1]
    if "<!--" not in body:
        return body
    lines = body.split("\n")
    for block in reversed(MarkdownIt().disable("inline").parse(body)):
        if block.type == "html_block" and block.map and not block.level and block.content.lstrip().startswith("<!--"):
            lines[slice(*block.map)] = _COMMENT.sub("", block.content).strip().splitlines()
    return "\n".join(lines).strip()


def _imports(text: str, folder: Path, name: str, remarks: Remarks) -> Iterator[Path]:
    if "@" not in text:
        return
    prose = "\n".join(token.content for token in _inline_tokens(text) if token.type == "text")
    for written in _IMPORT.findall(prose):
        target = written.replace("\\ ", " ").rstrip(".,;:!?)")
        if target.startswith("~/"):
            remarks.warnings.append(f"{name}: @{target} lies in each user's home folder, and is not counted.")
        elif os.path.isfile(folder / target):
            yield (folder / target).resolve()
        elif target.endswith(".md"):  # any other word may be a person or an npm package
            remarks.broken_links.append(f"{name}: imports {target}, which does not exist")


def read_skill(folder: Path, leave_out: Collection[Path], remarks: Remarks) -> Skill:
    path, folder_name = folder / SKILL_FILE, Path(os.path.abspath(folder)).name
    label = f"{folder_name}/{SKILL_FILE}"
    text = read_text(path)
    front_matter, body = _split_front_matter(text)
    if not (front_matter or body):
        raise InputError(f"{path}: the file is empty")
    if not front_matter and _FENCE.match(text):
        raise InputError(f"{path}:1: the front matter has no closing `---`")
    about = _fields(front_matter, path, label, remarks)
    remarks.warnings += (f"{label}: {fault}." for fault in _against_the_standard(about))
    remarks.broken_links += (f"{label}: links to {name}, which does not exist" for name in _dead_links(body, folder))
    opening = "" if about.description else body.partition("\n")[0]
    listed = " - ".join(filter(None, [about.description or opening.lstrip("# "), about.when_to_use]))
    files = _bundled_files(folder, leave_out)
    return Skill(
        about.name if about.name and _is_standard(about.name) else folder_name,
        listed if len(listed) <= LISTED_CHARACTERS else f"{listed[: LISTED_CHARACTERS - 1]}…",
        front_matter,
        body,
        files={name: read_bytes(file) for name, file in files.items()},
        executables=frozenset(name for name, file in files.items() if os.access(file, os.X_OK)),
        folder=folder.resolve(),
        opening=opening,
        listed="never" if about.is_manual else "for some paths" if about.paths else "always",
    )


def _is_standard(name: str) -> bool:
    return name == name.lower() and bool(_STANDARD_NAME.fullmatch(name))


def _against_the_standard(about: _FrontMatter) -> Iterator[str]:
    if not about.name:
        yield "it has no `name`, so OpenCode skips it"
    elif not _is_standard(about.name):
        yield "the Agent Skills standard wants a `name` of at most 64 lower-case letters, digits and single hyphens"
    if not about.description:
        yield "it has no `description`, so Claude Code lists its first line, and OpenCode and Pi skip it"
    elif len(about.description) > STANDARD_CHARACTERS:
        yield (
            f"its description has {len(about.description):,} characters: the Agent Skills standard allows "
            f"{STANDARD_CHARACTERS:,}, and Claude Code shows {LISTED_CHARACTERS:,}"
        )


def _dead_links(body: str, folder: Path) -> list[str]:
    """Links to files. A target with no ending, such as (URL), or with a blank to fill in, is an example."""
    addresses = (str(token.attrs["href"]) for token in _inline_tokens(body) if token.type == "link_open")
    names = (unquote(urlsplit(address).path) for address in addresses if not re.match(r"[\w+.-]+:|/", address))
    files = (name for name in dict.fromkeys(names) if re.fullmatch(r"[^${}<>]+\.\w+", name))
    return [name for name in files if not os.path.exists(folder / name)]


def _bundled_files(folder: Path, leave_out: Collection[Path]) -> dict[str, Path]:
    paths = walk(folder, {*leave_out, *git_ignored(folder)})
    files = {path.relative_to(folder).as_posix(): path for path in paths if path != folder / SKILL_FILE}
    for path in files.values():
        if not (path.exists() and path.resolve().is_relative_to(folder.resolve())):
            raise InputError(f"{path}: a link that leads out of the skill's folder, or nowhere")
    if sum(path.stat().st_size for path in files.values()) > MAX_SKILL_BYTES:
        raise InputError(f"{folder}: larger than the limit of {MAX_SKILL_BYTES // 10**6} MB for a skill")
    return files
