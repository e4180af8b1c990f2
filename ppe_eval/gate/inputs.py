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
from ppe_eval.base.redact import redact_with_values
from ppe_eval.gate import resident
from ppe_eval.gate.agent import parse_command
from ppe_eval.gate.package import Package, load_package
from ppe_eval.gate.package.disk import walk
from ppe_eval.gate.privacy import AnswerFiles
from ppe_eval.gate.results import BARE_ARM, OLD_ARM, PACKAGE_ARM, SHAM_ARM, GateSettings, PackageInfo
from ppe_eval.gate.sham import make_sham
from ppe_eval.gate.tasks import OWN_PYTHON, TASKS_FOLDER, TaskFile, load_tasks, locate_tasks
from ppe_eval.gate.toolbox import WRITE_TOOLS
from ppe_eval.replay.corpus import locate

NEVER_UNDER_TEST = (Path("reports/runs"), Path(".github/actions"))  # earlier answers, and ppe-eval as a submodule


@dataclass(frozen=True)
class GateRequest:
    """What the user asked for."""

    package: Path | None  # None only where strategies are compared
    against: Path | None
    tasks: Path | None  # None for a static check
    out: Path | None
    on_inconclusive: Literal["fail", "warn"]
    settings: GateSettings


class GateInputs:
    def __init__(self, request: GateRequest) -> None:
        self.request, self.settings = request, request.settings
        settings = request.settings
        self.variables = passed_variables(settings.env)
        self._strategies = [strategies.describe(name) for name in (settings.strategy, settings.versus) if name]
        path = request.tasks and locate_tasks(request.tasks)
        self.tasks = load_tasks(path) if path else None
        self.answers = AnswerFiles(path, self.tasks) if path and self.tasks else None
        self.command = None if settings.agent is None else parse_command(settings.agent)
        self._left_out = {each.resolve() for each in (path, request.out, *NEVER_UNDER_TEST) if each}
        self.package = self._load(request.package) if request.package else Package()
        self.old = self._load(request.against) if request.against else None
        self.baseline = settings.versus or (OLD_ARM if self.old else BARE_ARM)
        if self.tasks:
            self._check_tasks(self.tasks)

    def _load(self, path: Path) -> Package:
        package = load_package(path, self.variables, self._left_out)
        return self.answers.taken_out_of(package) if self.answers else package

    @cached_property
    def arms(self) -> dict[str, Package]:
        if self.settings.versus:
            return {self.baseline: self.package, self.settings.strategy: self.package}
        return {self.baseline: self.old or Package(), PACKAGE_ARM: self.package, SHAM_ARM: make_sham(self.package)}

    @cached_property
    def hidden(self) -> dict[Path, set[Path]]:
        """For each workspace, what its copy leaves out."""
        if not (self.tasks and self.answers):
            return {}
        always = {*self._left_out, *self.sources}
        return {workspace: self.answers.hidden_from(workspace, always) for workspace in self.tasks.workspaces}

    @property
    def sources(self) -> set[Path]:
        return {*self.package.sources, *(self.old.sources if self.old else ())}

    def without_secrets(self, texts: list[str]) -> list[str]:
        return redact_with_values(texts, self.variables.values())

    @cached_property
    def run_id(self) -> str:
        """The same for two runs whose trials can stand in for each other."""
        settings = self.settings
        identity = [settings.model_dump_json(), self.package.hash, self.old and self.old.hash]
        digest = hashlib.sha256(json.dumps([*identity, self.tasks and self.tasks.hash]).encode())
        files = [locate(settings.history)] if settings.history else []
        files += (strategy.file for strategy in self._strategies if strategy.file)
        files += filter(Path.is_absolute, map(Path, self.command or ()))
        if self.answers:
            files += (path for named in self.answers.named for path in (named, *walk(named, self._left_out)))
        files += (path for workspace, hidden in self.hidden.items() for path in walk(workspace, hidden))
        for path in filter(os.path.isfile, files):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def _check_tasks(self, tasks: TaskFile) -> None:
        path, by_agent = self.request.tasks, bool(self.settings.agent)
        if exposed := self.sources.intersection(self.hidden):
            raise InputError(f"{path}: the workspace {min(exposed)} is the package itself, which every arm would see")
        names = [shared.name for shared in tasks.tools]
        if by_agent and (names or tasks.system):
            raise InputError(f"{path}: `system` and `tools` are for the built-in loop; --agent brings its own")
        if len({*names, resident.LOAD_SKILL, resident.READ_FILE}) < len(names) + 2:
            raise InputError(f"{path}: each of `tools` needs a name of its own, other than load_skill and read_file")
        packages = [self.package, self.old or Package()]
        known = {*names, resident.READ_FILE, *(tool.name for tool in WRITE_TOOLS)}
        known |= {tool.name for package in packages for server in package.servers for tool in server.tools}
        for task in tasks.tasks:
            called = task.checked_tools
            if called & {resident.LOAD_SKILL, "Skill"}:
                raise InputError(f"{path}: task {task.id!r}: loading a skill is never scored; check the outcome")
            if unknown := (task.replies.keys() | (set() if by_agent else called)) - known:
                raise InputError(f"{path}: task {task.id!r} names the tool {min(unknown)!r}, which no arm has")
            for program, *_ in task.commands:
                is_given = "/" in program or TASKS_FOLDER in program or program == OWN_PYTHON
                if not (is_given or shutil.which(program)):
                    raise InputError(f"{path}: task {task.id!r}: cannot find the program {program!r}")


def passed_variables(names: tuple[str, ...]) -> dict[str, str]:
    if unset := [name for name in names if name not in os.environ]:
        raise InputError(f"--env takes the name of a variable that is set, and {unset[0].partition('=')[0]} is not")
    return {name: os.environ[name] for name in names}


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
