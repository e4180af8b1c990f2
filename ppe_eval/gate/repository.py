"""A repository's packages: where they usually lie, the list of those that are gated, and which of them changed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import Strict, load_yaml
from ppe_eval.gate.inputs import NEVER_UNDER_TEST
from ppe_eval.gate.package import load_package
from ppe_eval.gate.package.disk import run_git
from ppe_eval.gate.package.markdown import SKILL_FILE
from ppe_eval.gate.package.parts import INSTRUCTION_FILES
from ppe_eval.gate.privacy import AnswerFiles
from ppe_eval.gate.tasks import load_tasks

GATE_FOLDER = Path("ppe-gate")
PACKAGE_LIST = GATE_FOLDER / "packages.yaml"
_SKILL_FOLDERS = (".claude/skills", ".agents/skills", "skills")


class GatedPackage(Strict):
    """Both paths start at the repository's root."""

    package: Path
    tasks: Path

    @property
    def name(self) -> str:
        return short_name(self.package)


class _PackageList(Strict):
    packages: list[GatedPackage] = Field(min_length=1)


def short_name(package: Path) -> str:
    """For the package's task file and its folder of results."""
    path = package.parent if package.name == SKILL_FILE else package
    return re.sub(r"\W+", "-", path.as_posix().lower()).strip("-") or "root"


def gated_packages() -> list[GatedPackage]:
    return load_yaml(_PackageList, PACKAGE_LIST).packages if os.path.lexists(PACKAGE_LIST) else []


def usual_packages() -> list[Path]:
    """Each once: a CLAUDE.md that only repeats AGENTS.md is none of its own, nor is a link to a skill."""
    skills = [path.parent for folder in _SKILL_FOLDERS for path in sorted(Path(folder).glob(f"*/{SKILL_FILE}"))]
    found: dict[bytes | Path, Path] = {}
    for path in filter(Path.is_file, map(Path, INSTRUCTION_FILES)):
        if (text := path.read_bytes().strip()) not in (b"", b"@AGENTS.md"):
            found.setdefault(text, path)
    for path in filter(Path.exists, [Path(SKILL_FILE), *skills, Path(".mcp.json")]):
        found.setdefault(path.resolve(), path)
    return list(found.values())


def not_gated(gated: list[GatedPackage]) -> list[Path]:
    covered = [entry.package.resolve() for entry in gated]
    return [path for path in usual_packages() if not any(map(path.resolve().is_relative_to, covered))]


def packages_to_gate(changed_since: str | None) -> list[GatedPackage]:
    if not (gated := gated_packages()):
        raise InputError(f"there is no {PACKAGE_LIST} here: run `ppe-eval init` at the root of the repository")
    for entry in gated:
        if not os.path.exists(entry.package):
            raise InputError(f"{PACKAGE_LIST} lists {entry.package}, which does not exist")
    if changed_since is None:
        return gated
    changed = _changed_files(changed_since)
    return [entry for entry in gated if any(path.is_relative_to(own) for own in _files_of(entry) for path in changed)]


def _files_of(entry: GatedPackage) -> Iterator[Path]:
    """The package, what it imports or runs, its tasks, and what their checks name."""
    package = load_package(entry.package, None, {path.resolve() for path in NEVER_UNDER_TEST})
    yield from (Path.cwd() / entry.package, *package.sources, entry.tasks.resolve())
    yield from AnswerFiles(entry.tasks, load_tasks(entry.tasks)).named
    if package.broken_links:  # the change may have been to delete what it links to
        yield Path.cwd()


def _changed_files(since: str) -> list[Path]:
    """Since this branch left `since`, with what is not committed yet."""
    difference = ("diff", "-z", "--name-only", "--no-renames", "--relative", "--merge-base", "--end-of-options", since)
    names = b""
    for words in ((*difference, "--"), ("ls-files", "-z", "--others", "--exclude-standard")):
        done = run_git(Path.cwd(), *words)
        if done.returncode:
            raise InputError(f"--changed-since {since}: {os.fsdecode(done.stderr).strip().splitlines()[0]}")
        names += done.stdout
    return [Path.cwd() / os.fsdecode(name) for name in names.split(b"\0") if name]
