"""The task file."""

import hashlib
import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import Strict, load_yaml
from ppe_eval.checks import Check, Pattern, arguments_match, as_written
from ppe_eval.gate.package import McpTool
from ppe_eval.trace.events import ToolCall

MAX_TASKS = 10_000
TASKS_FOLDER = "{tasks}"
_JUDGE = re.compile(re.escape(TASKS_FOLDER) + r"/([\w./-]+)")


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def _inside_workspace(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or not name.isprintable():
        raise ValueError("name a file inside the workspace")
    return name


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
    files: dict[Annotated[str, AfterValidator(_inside_workspace)], TextAsWritten] = Field(default_factory=dict)
    replies: dict[str, CannedReplies] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _files_can_coexist(self) -> Self:
        paths = set(map(PurePosixPath, self.files))
        if both := paths.intersection(folder for path in paths for folder in path.parents):
            raise ValueError(f"`files` has {min(both)} as both a file and a folder")
        return self

    @property
    def leaves(self) -> list[Check]:
        return [leaf for check in self.checks for leaf in check.leaves()]


class TaskFile(Strict):
    system: str = ""
    tools: list[SharedTool] = Field(default_factory=list)
    workspace: Path | None = None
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
    def judges(self) -> list[str]:
        """The paths beside the task file that its commands name."""
        words = {word for task in self.tasks for leaf in task.leaves for word in leaf.command or ()}
        return sorted(match[1] for word in words if (match := _JUDGE.fullmatch(word)))

    @property
    def hash(self) -> str:
        content = self.model_dump_json(exclude={"workspace": True, "tasks": {"__all__": {"workspace"}}})
        return hashlib.sha256(content.encode()).hexdigest()


def load_tasks(path: Path) -> TaskFile:
    """Read a task file, and give each task the file's defaults."""
    file = load_yaml(TaskFile, path)
    tasks = []
    for task in file.tasks:
        workspace = task.workspace or file.workspace
        workspace = workspace and (path.parent / workspace).resolve()
        if workspace and not workspace.is_dir():
            raise InputError(f"{path}: the workspace of {task.id!r} is not a folder: {workspace}")
        tasks.append(task.model_copy(update={"workspace": workspace, "replies": file.replies | task.replies}))
    return file.model_copy(update={"tasks": tasks})
