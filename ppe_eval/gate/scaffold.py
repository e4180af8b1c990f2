"""Starter tasks and a GitHub workflow for a package. Nothing that exists is overwritten."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder
from ppe_eval.models import split_name

TASKS = "ppe-gate/tasks.yaml"
WORKFLOW = ".github/workflows/ppe-gate.yml"
EXAMPLE_PACKAGE = "ppe-gate/example/AGENTS.md"
USUAL_PACKAGES = ("AGENTS.md", "CLAUDE.md", "SKILL.md", ".claude/skills", ".agents/skills", "skills", ".mcp.json")
_STARTER = Path(__file__).with_name("starter")


class _PercentTemplate(Template):
    delimiter = "%"


@dataclass(frozen=True)
class StarterFiles:
    package: str
    created: list[str]
    kept: list[str]  # they were there already
    commands: list[str]


def scaffold(package: Path | None, model: str, action: str) -> StarterFiles:
    """Write into the current folder, which is taken for the repository's root."""
    name = _inside_repository(package) if package else next(filter(os.path.exists, USUAL_PACKAGES), EXAMPLE_PACKAGE)
    files = {TASKS: (_STARTER / "tasks.yaml").read_text(), WORKFLOW: _workflow(name, model, action)}
    if name == EXAMPLE_PACKAGE:
        files[name] = (_STARTER / "instructions.md").read_text()
    kept = [path for path in files if os.path.lexists(path)]
    created = [path for path in files if path not in kept]
    for path in map(Path, created):
        make_folder(path.parent)
        path.write_bytes(files[path.as_posix()].encode(errors="surrogateescape"))
    gate = ["ppe-eval", "gate", name]
    commands = [shlex.join([*gate, "--static"]), shlex.join([*gate, "--tasks", TASKS, "--model", model])]
    return StarterFiles(name, created, kept, commands)


def _inside_repository(package: Path) -> str:
    if not package.exists():
        raise InputError(f"{package}: no such file or folder")
    name = Path(os.path.relpath(package))
    if ".." in name.parts:
        raise InputError(f"{package} is outside this folder: run init at the root of the repository")
    return name.as_posix()


def _workflow(package: str, model: str, action: str) -> str:
    if any("${{" in value for value in (package, model, action)):
        raise InputError("a workflow would read ${{ in a name as an expression")
    changes = Path(package).parent if Path(package).name == "SKILL.md" else Path(package)
    pattern = re.sub(r"[*?+!\[\]]", r"\\\g<0>", changes.as_posix())
    paths = [f"{pattern}/**".removeprefix("./") if changes.is_dir() else pattern, TASKS, WORKFLOW]
    values = {"paths": paths, "package": package, "tasks": TASKS, "model": model, "action": action}
    key = "ANTHROPIC_API_KEY" if split_name(model)[0] == "anthropic" else "OPENAI_API_KEY"
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
    return _PercentTemplate((_STARTER / "workflow.yml").read_text()).substitute(quoted, key=key)
