"""The task file."""

import hashlib
import os
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import Strict, load_yaml
from ppe_eval.checks import Check, Command, Pattern, WorkspacePath, arguments_match, as_written
from ppe_eval.gate.package import McpTool
from ppe_eval.trace.events import ToolCall

MAX_TASKS = 10_000
TASKS_FOLDER = "{tasks}"
OWN_PYTHON = "{python}"
LONG_TASKS = "bundled:long"


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


TextAsWritten = Annotated[str, BeforeValidator(as_written)]
NonEmptyText = Annotated[TextAsWritten, AfterValidator(_not_empty)]


class CannedReply(Strict):
    """What a tool answers when its arguments match."""

    matches: Pattern | None = None
    reply: TextAsWritten


# A bare text answers every call.
CannedReplies = Annotated[
    list[CannedReply], BeforeValidator(lambda value: value if isinstance(value, list) else [{"reply": value}])
]


def canned_reply(replies: dict[str, list[CannedReply]], call: ToolCall) -> tuple[str, bool]:
    """The reply to a call, and whether it is an error because the task has none."""
    for canned in replies.get(call.name, ()):
        if not canned.matches or arguments_match(call, canned.matches):
            return canned.reply, False
    return f"{call.name} returned nothing for these arguments.", True


class SharedTool(Strict):
    """A tool that every arm has. It only ever gives canned replies."""

    name: NonEmptyText
    description: str = ""
    parameters: dict[str, JsonValue] = {"type": "object", "properties": {}}

    @property
    def tool(self) -> McpTool:
        return McpTool(self.name, self.description, self.parameters)


class Task(Strict):
    id: NonEmptyText
    prompt: NonEmptyText
    checks: list[Check] = Field(min_length=1)
    workspace: Path | None = None
    files: dict[WorkspacePath, TextAsWritten] = Field(default_factory=dict)
    setup: Command | None = None  # run in the workspace before the trial
    replies: dict[str, CannedReplies] = Field(default_factory=dict)
    review: str | None = None  # why a person should look at this task

    @model_validator(mode="after")
    def _files_can_coexist(self) -> Self:
        paths = set(map(PurePosixPath, self.files))
        if both := paths.intersection(folder for path in paths for folder in path.parents):
            raise ValueError(f"`files` has {min(both)} as both a file and a folder")
        return self

    @property
    def leaves(self) -> list[Check]:
        return [leaf for check in self.checks for leaf in check.leaves()]

    @property
    def commands(self) -> list[list[str]]:
        return [command for command in (self.setup, *(leaf.command for leaf in self.leaves)) if command]

    def starts_skill(self, name: str) -> bool:
        return self.prompt.split()[0] == f"/{name}"

    @property
    def checks_calls(self) -> bool:
        return any(leaf.calls or leaf.not_calls for leaf in self.leaves)

    @property
    def checked_tools(self) -> set[str]:
        """The tools that its checks name."""
        return {call.tool for leaf in self.leaves if (call := leaf.calls or leaf.not_calls) and call.tool}

    @property
    def uses_files(self) -> bool:
        return bool(self.files or self.workspace or self.commands or any(leaf.file for leaf in self.leaves))


class TaskFile(Strict):
    system: str = ""
    tools: list[SharedTool] = Field(default_factory=list)
    workspace: Path | None = None
    copy_ignored: list[WorkspacePath] = Field(default_factory=list)
    replies: dict[str, CannedReplies] = Field(default_factory=dict)
    tasks: list[Task] = Field(min_length=1, max_length=MAX_TASKS)

    @model_validator(mode="before")
    @classmethod
    def _is_a_mapping(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("start with `tasks:`, and list the tasks under it")
        return data

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        repeated, count = Counter(task.id for task in self.tasks).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} tasks have the id {repeated!r}")
        return self

    @property
    def workspaces(self) -> list[Path]:
        return sorted({task.workspace for task in self.tasks if task.workspace})

    @property
    def after_tasks_folder(self) -> list[str]:
        """The text that follows each {tasks} in a command."""
        words = {word for task in self.tasks for command in task.commands for word in command}
        return sorted({text.lstrip("'\"") for word in words for text in word.split(TASKS_FOLDER)[1:]})

    @property
    def hash(self) -> str:
        content = self.model_dump_json(exclude={"workspace": True, "tasks": {"__all__": {"workspace"}}})
        return hashlib.sha256(content.encode()).hexdigest()


def locate_tasks(source: Path) -> Path:
    if str(source) == LONG_TASKS:
        return Path(__file__).with_name("long_tasks") / "tasks.yaml"
    if str(source).startswith("bundled:"):
        raise InputError(f"there is no {source}: the bundled tasks are {LONG_TASKS}")
    return source


def load_tasks(path: Path) -> TaskFile:
    """Read a task file, and give each task the file's defaults."""
    file = load_yaml(TaskFile, path)
    tasks = []
    for task in file.tasks:
        workspace = task.workspace or file.workspace
        if workspace and not os.path.isdir(path.parent / workspace):
            raise InputError(f"{path}: the workspace of {task.id!r} is not a folder: {path.parent / workspace}")
        workspace = workspace and (path.parent / workspace).resolve()
        tasks.append(task.model_copy(update={"workspace": workspace, "replies": file.replies | task.replies}))
    return file.model_copy(update={"tasks": tasks})
