"""Task files and one GitHub workflow for a repository's packages. Nothing that exists is overwritten."""

import io
import json
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from string import Template
from typing import Any

from ruamel.yaml import YAML

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder
from ppe_eval.base.yaml import read_yaml
from ppe_eval.gate.drafting import Drafts
from ppe_eval.gate.repository import GATE_FOLDER, PACKAGE_LIST, gated_packages, short_name, usual_packages
from ppe_eval.models import split_name
from ppe_eval.models.endpoint import FORMAT_OF_PROVIDER

TASKS = "ppe-gate/tasks.yaml"
WORKFLOW = ".github/workflows/ppe-gate.yml"
DEFAULT_MODEL = "anthropic/claude-sonnet-5-6"
EXAMPLE_PACKAGE = Path("ppe-gate/example/AGENTS.md")
_STARTER = Path(__file__).with_name("starter")
_LIST_HEADING = (
    "# The packages that `ppe-eval gate --all` tests, with their tasks. Paths start at the repository's root.\n"
)
_DRAFTS_HEADING = """\
# Drafted by a model. Read every task before you rely on it.
# Where a task has `review`, mend it or drop it, and delete that line.
# Drop a task only if it is wrong: dropping those that the package fails flatters the package.
"""


class _PercentTemplate(Template):
    delimiter = "%"


@dataclass
class StarterFiles:
    """What `init` did."""

    package: str  # the first of `packages`
    packages: dict[str, str] = field(default_factory=dict)  # each with its task file
    created: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # they were there already
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    def write(self, name: str | Path, text: str) -> None:
        path = Path(name)
        if os.path.lexists(path):
            self.kept.append(path.as_posix())
        else:
            make_folder(path.parent)
            path.write_bytes(text.encode(errors="surrogateescape"))
            self.created.append(path.as_posix())


def scaffold(
    package: Path | None, model: str, base_url: str | None, action: str, draft: Callable[[Path], Drafts] | None
) -> StarterFiles:
    """Write into the current folder, which is taken for the repository's root."""
    is_api = split_name(model)[0] in FORMAT_OF_PROVIDER
    workflow = _workflow(model if is_api else DEFAULT_MODEL, base_url, action)
    listed = {entry.package: entry.tasks for entry in gated_packages()}
    packages = [_inside_repository(package)] if package else usual_packages() or list(listed) or [EXAMPLE_PACKAGE]
    made = StarterFiles(packages[0].as_posix())
    if packages == [EXAMPLE_PACKAGE]:
        made.notes.append("No package lies in the usual places, so this gates an example.")
        made.write(EXAMPLE_PACKAGE, (_STARTER / "instructions.md").read_text())
    for path in packages:
        tasks = listed.get(path) or _new_task_file(path, list(listed.values()), is_alone=len(packages) == 1)
        _write_tasks(path, tasks, draft, made)
        made.packages[path.as_posix()] = tasks.as_posix()
        if path not in listed:
            listed[path] = tasks
            _add_to_list(path, tasks, made)
    made.write(WORKFLOW, workflow)
    if WORKFLOW in made.kept and b"changed-since" not in Path(WORKFLOW).read_bytes():
        made.notes.append(
            f"{WORKFLOW} does not read {PACKAGE_LIST}. To gate all of them, delete it and run init again."
        )
    elif WORKFLOW in made.kept and json.dumps(model).encode() not in Path(WORKFLOW).read_bytes() and draft:
        made.notes.append(f"{WORKFLOW} names another model than {model}.")
    elif WORKFLOW in made.created:
        made.notes.append(f"The workflow runs {model if is_api else DEFAULT_MODEL}, and needs its key as a secret.")
    one = len(packages) == 1
    gate = ["ppe-eval", "gate", made.package if one else "--all"]
    trials = [*gate, *["--tasks", made.packages[made.package]] * one, "--model", model]
    trials += ["--base-url", base_url] if base_url else []
    made.commands = [shlex.join(words) for words in ([*gate, "--static"], [*trials, "--dry-run"], trials)]
    return made


def _inside_repository(package: Path) -> Path:
    if not os.path.exists(package):
        raise InputError(f"{package}: no such file or folder")
    name = Path(os.path.relpath(package))
    if ".." in name.parts:
        raise InputError(f"{package} is outside this folder: run init at the root of the repository")
    return name


def _new_task_file(package: Path, taken: list[Path], is_alone: bool) -> Path:
    if is_alone and not taken:
        return Path(TASKS)
    names = (GATE_FOLDER / f"{short_name(package)}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(name for name in names if name not in (*taken, PACKAGE_LIST))


def _write_tasks(package: Path, tasks: Path, draft: Callable[[Path], Drafts] | None, made: StarterFiles) -> None:
    target = tasks.with_suffix(".draft.yaml") if os.path.lexists(tasks) else tasks
    if draft is None or os.path.lexists(target):
        if not os.path.lexists(tasks) and package != EXAMPLE_PACKAGE:
            made.notes.append(f"{tasks} holds example tasks. Replace them with tasks for {package}.")
        made.write(tasks, (_STARTER / "tasks.yaml").read_text())
        return
    drafts = draft(package)
    entries = [task.model_dump(mode="json", exclude_defaults=True) for task in drafts.tasks]
    made.write(target, _DRAFTS_HEADING + _as_yaml({"tasks": entries}))
    marked = sum(bool(task.review) for task in drafts.tasks)
    note = f"{target}: {len(entries)} tasks drafted for {package}, and {marked} of them marked for review."
    note += f" {drafts.refused} more drafts were unusable." * bool(drafts.refused)
    made.notes.append(note + f" Move those that you keep into {tasks}." * (target != tasks))


def _add_to_list(package: Path, tasks: Path, made: StarterFiles) -> None:
    entry = {"package": package.as_posix(), "tasks": tasks.as_posix()}
    if not os.path.lexists(PACKAGE_LIST):
        made.write(PACKAGE_LIST, _LIST_HEADING + _as_yaml({"packages": [entry]}))
        return
    document = read_yaml(PACKAGE_LIST)  # with its comments
    document["packages"].append(entry)
    PACKAGE_LIST.write_text(_as_yaml(document), encoding="utf-8")
    if PACKAGE_LIST.as_posix() not in made.created:
        made.notes.append(f"Added {package} to {PACKAGE_LIST}.")


def _as_yaml(document: Any) -> str:
    def text(representer: Any, value: str) -> Any:
        return representer.represent_scalar("tag:yaml.org,2002:str", value, "|" if _is_block(value) else None)

    writer, stream = YAML(), io.StringIO()
    writer.Representer = type("_BlockTexts", (writer.Representer,), {})
    writer.Representer.add_representer(str, text)
    writer.indent(sequence=4, offset=2)
    writer.width = 4096
    writer.dump(document, stream)
    return stream.getvalue()


def _is_block(text: str) -> bool:
    return "\n" in text.strip() and text.replace("\n", "").isprintable()


def _workflow(model: str, base_url: str | None, action: str) -> str:
    values = {"model": model, "action": action, "args": f"--base-url {base_url}" if base_url else ""}
    if any("${{" in value for value in values.values()):
        raise InputError("a workflow would read ${{ in a name as an expression")
    key = "ANTHROPIC_API_KEY" if split_name(model)[0] == "anthropic" else "OPENAI_API_KEY"
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
    return _PercentTemplate((_STARTER / "workflow.yml").read_text()).substitute(quoted, key=key)
