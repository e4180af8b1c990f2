"""Reads and checks all that a gate needs, before anything is spent."""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from ppe_eval import strategies
from ppe_eval.base.errors import InputError
from ppe_eval.gate import resident
from ppe_eval.gate.agent import parse_command
from ppe_eval.gate.package import Package, load_package
from ppe_eval.gate.package.disk import walk
from ppe_eval.gate.results import PACKAGE_ARM, SHAM_ARM, GateSettings, PackageInfo
from ppe_eval.gate.sham import make_sham
from ppe_eval.gate.tasks import TASKS_FOLDER, TaskFile, load_tasks

_NEVER_UNDER_TEST = (Path("reports/runs"), Path(".github/actions"))  # earlier answers, and ppe-eval as a submodule


@dataclass(frozen=True)
class GateRequest:
    """What the user asked for."""

    package: Path
    against: Path | None
    tasks: Path | None  # None for a static check
    out: Path | None
    on_inconclusive: Literal["fail", "warn"]
    settings: GateSettings


class GateInputs:
    def __init__(self, request: GateRequest) -> None:
        self.request = request
        if unset := [name for name in request.settings.env if name not in os.environ]:
            raise InputError(f"--env takes the name of a variable that is set, and {unset[0].partition('=')[0]} is not")
        self.variables = {name: os.environ[name] for name in request.settings.env}
        self.tasks = load_tasks(request.tasks) if request.tasks else None
        self.command = None if request.settings.agent is None else parse_command(request.settings.agent)
        self._left_out = {path.resolve() for path in (request.tasks, request.out, *_NEVER_UNDER_TEST) if path}
        self.package = load_package(request.package, self.variables, self._left_out)
        self.old = load_package(request.against, self.variables, self._left_out) if request.against else None
        self.baseline = "old" if self.old else "without"
        if self.tasks:
            self._check_tasks(self.tasks)

    @cached_property
    def arms(self) -> dict[str, Package]:
        return {self.baseline: self.old or Package(), PACKAGE_ARM: self.package, SHAM_ARM: make_sham(self.package)}

    @property
    def hidden(self) -> set[Path]:
        """What a copied workspace leaves out."""
        return {*self._left_out, *self._judges, *self._sources}

    @property
    def _sources(self) -> set[Path]:
        return {*self.package.sources, *(self.old.sources if self.old else ())}

    @property
    def _judges(self) -> list[Path]:
        """The files that checks name through `{tasks}`, which hold expected answers. A link out is to a program."""
        paths = ((self.tasks_folder / name).resolve() for name in (self.tasks.judges if self.tasks else ()))
        return [path for path in paths if path.is_relative_to(self.tasks_folder) and path.is_file()]

    @property
    def skills_hold_a_judge(self) -> bool:
        """Such a file stays in its skill, of which it may be a real part."""
        return any(not self._sources.isdisjoint(judge.parents) for judge in self._judges)

    @property
    def tasks_folder(self) -> Path:
        return (self.request.tasks or Path()).resolve().parent

    @cached_property
    def run_id(self) -> str:
        """The same for two runs whose trials can stand in for each other."""
        settings = self.request.settings
        identity = [settings.model_dump_json(), self.package.hash, self.old and self.old.hash]
        digest = hashlib.sha256(json.dumps([*identity, self.tasks and self.tasks.hash]).encode())
        files = [Path(settings.history)] if settings.history else []
        files += filter(None, [strategies.describe(settings.strategy).file])
        files += filter(Path.is_absolute, map(Path, self.command or ()))
        if self.tasks:
            files += (self.tasks_folder / name for name in self.tasks.judges)
            files += (path for workspace in self.tasks.workspaces for path in walk(workspace, self.hidden))
        for path in filter(os.path.isfile, files):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def _check_tasks(self, tasks: TaskFile) -> None:
        path = self.request.tasks
        if exposed := self.hidden.intersection(tasks.workspaces):
            raise InputError(f"{path}: the workspace {min(exposed)} is the package itself, which every arm would see")
        if missing := [name for name in tasks.judges if not os.path.exists(self.tasks_folder / name)]:
            raise InputError(f"{path}: a check names {TASKS_FOLDER}/{missing[0]}, which is not in {self.tasks_folder}")
        names = [base.name for base in tasks.tools]
        if self.request.settings.agent and (names or tasks.system):
            raise InputError(f"{path}: `system` and `tools` are for the built-in loop; --agent brings its own")
        if len({*names, resident.LOAD_SKILL, resident.READ_FILE}) < len(names) + 2:
            raise InputError(f"{path}: each of `tools` needs a name of its own, other than load_skill and read_file")
        packages = [self.package, self.old or Package()]
        known = {*names, resident.READ_FILE}
        known |= {tool.name for package in packages for server in package.servers for tool in server.tools}
        for task in tasks.tasks:
            called = {
                pattern.tool for leaf in task.leaves if (pattern := leaf.calls or leaf.not_calls) and pattern.tool
            }
            if called & {resident.LOAD_SKILL, "Skill"}:
                raise InputError(f"{path}: task {task.id!r}: loading a skill is never scored; check the outcome")
            if unknown := (task.replies.keys() | (set() if self.request.settings.agent else called)) - known:
                raise InputError(f"{path}: task {task.id!r} names the tool {min(unknown)!r}, which no arm has")
            for program in (leaf.command[0] for leaf in task.leaves if leaf.command):
                if "/" not in program and TASKS_FOLDER not in program and not shutil.which(program):
                    raise InputError(f"{path}: task {task.id!r}: cannot find the program {program!r}")


def describe(package: Package, path: Path) -> PackageInfo:
    parts = [part.name for part in package.instructions]
    parts += (f"skill {skill.name}" for skill in package.skills)
    parts += (f"MCP server {server.name} (tools: {len(server.tools)})" for server in package.servers)
    return PackageInfo(
        path=str(path),
        hash=package.hash,
        parts=parts,
        resident_tokens=resident.resident_tokens(package),
        on_demand_tokens=resident.on_demand_tokens(package),
    )
