"""The `tools` suite: with a large catalogue, are the tools that a task needs within the model's reach?"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import BaseModel, Discriminator, Field, PositiveInt, Tag, ValidationError

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.checks import Check, Submission
from ppe_eval.engine.catalogue import FOUND_TOOLS, Definition
from ppe_eval.importers.json_lists import entries_of, read_json_values
from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Script, Suite
from ppe_eval.trace.events import ToolCall
from ppe_eval.trace.session import Trace

MAX_TOOLS = 20_000
_File = Annotated[str, Tag("file")]
_FILE_OR_LIST = Discriminator(lambda value: "file" if isinstance(value, str) else "list")  # so errors name one


class ToolTask(BaseModel):
    """Other keys are ignored, so that a published data set can be used as it is."""

    id: str | int | None = None
    query: str = Field(min_length=1)
    tools: list[str]


class ToolsSuite(Suite):
    catalogue: Annotated[_File | Annotated[list[Definition], Tag("list")], _FILE_OR_LIST]
    tasks: Annotated[_File | Annotated[list[ToolTask], Tag("list")], _FILE_OR_LIST]
    tasks_per_session: PositiveInt = 8
    steps: PositiveInt = 30  # how much of each session is replayed before the tasks are set

    def with_files(self, folder: Path) -> Self:
        catalogue = _read_tools(folder / self.catalogue) if isinstance(self.catalogue, str) else self.catalogue
        tasks = _read_tasks(folder / self.tasks) if isinstance(self.tasks, str) else self.tasks
        if len(catalogue) > MAX_TOOLS:
            raise InputError(f"the catalogue is over the limit of {MAX_TOOLS:,} tools")
        definitions = [_definition(tool, number) for number, tool in enumerate(catalogue, 1)]
        names = {tool["name"] for tool in definitions}
        tasks = [task.model_copy(update={"id": task.id or f"task-{n}"}) for n, task in enumerate(tasks, 1)]
        for task in tasks:
            if unknown := [name for name in task.tools if name not in names]:
                raise InputError(f"task {task.id} needs {unknown[0]}, which the catalogue lacks")
        if not any(task.tools for task in tasks):
            raise InputError("no task needs a tool")
        return self.model_copy(update={"catalogue": definitions, "tasks": [task for task in tasks if task.tools]})

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        assert not isinstance(self.catalogue, str) and not isinstance(self.tasks, str)
        replies = [position for position, event in enumerate(trace.events) if event.role == "assistant"]
        events = trace.events[: replies[self.steps]] if len(replies) > self.steps else trace.events
        # A new order for each session, so that no tool is always the one cut off.
        tools, spellings = _with_unique_names(random.sample(self.catalogue, len(self.catalogue)))
        tasks = random.sample(self.tasks, min(self.tasks_per_session, len(self.tasks)))
        yield Script(events, [_probe(task, len(events), spellings) for task in tasks], tools=tools)


def _probe(task: ToolTask, position: int, spellings: dict[str, list[str]]) -> Probe:
    needed = [spellings[name] for name in task.tools]
    calls = [{"calls": {"tool": name}} for names in needed for name in names]
    return Probe(
        id=str(task.id),
        kind="one tool" if len(needed) == 1 else "several tools",
        position=position,
        source=None,
        text=f"{task.query} [needs {', '.join(task.tools)}]",
        score=partial(_within_reach, task.query, needed),
        question=task.query,
        checks=[Check.model_validate({"any_of": calls})],
        example=Submission(calls=[ToolCall("call", needed[0][0], {})]),
    )


def _within_reach(query: str, needed: list[list[str]], request: ProbedRequest) -> Found:
    names = {tool.get("name") for tool in request.prompt.tools}  # the catalogue's tools all have this shape
    if not any(map(names.isdisjoint, needed)):
        return "verbatim"
    if request.engine and request.engine.context.strategy.tool_search:
        names.update(wire.tool_spec(tool)[0] for tool in request.engine.find_tools(query, FOUND_TOOLS))
    return "not found" if any(map(names.isdisjoint, needed)) else "one search away"


def _with_unique_names(catalogue: list[Definition]) -> tuple[tuple[Definition, ...], dict[str, list[str]]]:
    """Two servers can use one name, which a provider refuses. Either tool then meets a need for that name."""
    seen: Counter[str] = Counter()
    spellings: dict[str, list[str]] = {}
    tools = []
    for tool in catalogue:
        seen[name := tool["name"]] += 1
        tools.append(tool if seen[name] == 1 else tool | {"name": f"{name}__{seen[name]}"})
        spellings.setdefault(name, []).append(tools[-1]["name"])
    return tuple(tools), spellings


def _definition(tool: Any, number: int) -> Definition:
    """From any provider's or MCP's shape, or from one that `takes` a list of text parameters."""
    try:
        name, description, schema = wire.tool_spec(tool)
    except InputError as error:
        raise InputError(f"tool {number} of the catalogue: {error}") from error
    if isinstance(takes := tool.get("takes"), list):
        properties = {str(parameter): {"type": "string"} for parameter in takes}
        schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"name": name, "description": description, "input_schema": schema}


def _read_tools(path: Path) -> list[Any]:
    return entries_of(read_json_values(path), "tools")


def _read_tasks(path: Path) -> list[ToolTask]:
    tasks = []
    for number, record in enumerate(entries_of(read_json_values(path), "tasks"), 1):
        try:
            tasks.append(ToolTask.model_validate(record))
        except ValidationError as error:
            raise InputError(f"{path}: task {number} needs a `query` and a list of `tools`") from error
    return tasks
