"""Has a model draft tasks for a package, tries them, and marks those that a person should look at."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ppe_eval import models
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.yaml import parse_yaml
from ppe_eval.engine.engine import Engine
from ppe_eval.gate import resident
from ppe_eval.gate.loop import BuiltInLoop
from ppe_eval.gate.package import Package
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.results import BARE_ARM, PACKAGE_ARM, GateSettings, Trial
from ppe_eval.gate.sandbox import Sandboxes
from ppe_eval.gate.tasks import Task, TaskFile
from ppe_eval.gate.trials import Spending, TrialRunner
from ppe_eval.jobs import Display
from ppe_eval.trace.events import Event

TASKS_A_CALL = 10
DRAFT_TOKENS = 8_000  # for one reply
SHOWN_CHARACTERS = 200_000  # of the package
TRIES = 2  # in each arm
PASSES_WITHOUT, NOTHING_PASSES, NOT_TRIED = "passes without the package", "nothing passes", "could not be tried"
_FENCED = re.compile(r"^```\w*\n(.*)^```", re.DOTALL | re.MULTILINE)
_REQUEST = Path(__file__).with_name("starter") / "drafting.md"


@dataclass(frozen=True)
class Drafts:
    """The tasks that a model wrote for a package."""

    tasks: list[Task]
    refused: int  # the model's drafts that were no valid task, or were repeats


def draft_tasks(package: Package, count: int, client: models.Client, display: Display) -> Drafts:
    tasks: dict[str, Task] = {}
    refused = 0
    tools = {tool.name for server in package.servers for tool in server.tools}
    while (had := len(tasks)) < count:
        display.say(f"Drafting tasks: {had} of {count}")
        for draft in _ask(package, min(TASKS_A_CALL, count - had), list(tasks.values()), client):
            task = _valid(draft, tools)
            if task is None or task.id in tasks or any(_same_work(task, other) for other in tasks.values()):
                refused += 1
            elif len(tasks) < count:
                tasks[task.id] = task
        if len(tasks) == had:
            break
    if not tasks:
        raise PpeError(f"{client.name} drafted no usable task: try a stronger model, or --draft 0 for starter tasks")
    return Drafts(_tried(list(tasks.values()), package, client, display), refused)


def _same_work(task: Task, other: Task) -> bool:
    return (task.prompt, task.files) == (other.prompt, other.files)


def _ask(package: Package, count: int, earlier: list[Task], client: models.Client) -> list[Any]:
    written = "".join(f"\n- {task.id}: {task.prompt}" for task in earlier)
    text = f"<package>\n{_whole_text(package)[:SHOWN_CHARACTERS]}\n</package>\n\n{_REQUEST.read_text()}\n"
    text += f"Write {count} tasks." + f" They must differ from these, which you have written:{written}" * bool(earlier)
    engine = Engine("full")
    engine.add(Event("user", text))
    reply = client.complete(engine.prompt(), client.account.limits.max_output or DRAFT_TOKENS)
    if reply.error:
        raise PpeError(f"drafting tasks failed: {reply.error}")
    fenced = _FENCED.search(reply.event.text)
    try:
        document = parse_yaml(fenced[1] if fenced else reply.event.text, Path("the reply"))
    except InputError:
        return []
    drafts = document.get("tasks") if isinstance(document, dict) else document
    return drafts if isinstance(drafts, list) else []


def _whole_text(package: Package) -> str:
    parts = [f"# {part.name}\n{part.text}" for part in package.instructions]
    for skill in package.skills:
        start = f"\nA prompt must open with /{skill.name} to use it." * (skill.listed == "never")
        parts.append(f"# The skill {skill.name}: {skill.description}{start}\n{skill.body}")
    for server in package.servers:
        tools = json.dumps([tool.definition() for tool in server.tools])
        parts.append(f"# The tools of {server.name}\n{server.instructions}\n{tools}")
    for skill in package.skills:
        parts += (f"# {skill.name}/{name}\n{as_text(data) or ''}" for name, data in skill.files.items())
    return "\n\n".join(parts)


def _valid(draft: Any, tools: set[str]) -> Task | None:
    """Nobody has read a draft yet, so it may neither run a command nor copy a folder."""
    try:
        task = Task.model_validate(draft)
    except ValidationError:
        return None
    is_unknown = (task.checked_tools - {resident.READ_FILE} | task.replies.keys()) - tools
    return None if task.commands or task.workspace or is_unknown else task


def _tried(tasks: list[Task], package: Package, client: models.Client, display: Display) -> list[Task]:
    arms = {BARE_ARM: Package(), PACKAGE_ARM: package}
    settings, limits = GateSettings(model=client.name), client.account.limits
    loop = BuiltInLoop(client, arms, TaskFile(tasks=tasks), settings, None)
    # The gate's own repeats start at 0. It must not be handed, from the cache, the samples that chose its tasks.
    planned = [(task, arm, repeat) for task in tasks for arm in arms for repeat in range(-TRIES, 0)]
    with Sandboxes({}, {}, Path(), settings.time_limit) as sandboxes:
        running = TrialRunner(loop, sandboxes, Spending(limits.max_spend)).run(
            planned, client.account, limits.concurrency
        )
        trials = list(display.track(running, len(planned), "Trying them"))
    marks = dict(_marks(trials))
    return [task.model_copy(update={"review": marks.get(task.id)}) for task in tasks]


def _marks(trials: list[Trial]) -> Iterator[tuple[str, str]]:
    passes = Counter((trial.task, trial.arm) for trial in trials if trial.result == "passed")
    scored = {(trial.task, trial.arm) for trial in trials if trial.result != "error"}
    for task in {trial.task for trial in trials}:
        if passes[task, BARE_ARM]:
            yield task, f"{PASSES_WITHOUT} ({passes[task, BARE_ARM]} of {TRIES} tries)"
        elif not {(task, BARE_ARM), (task, PACKAGE_ARM)} <= scored:
            yield task, NOT_TRIED
        elif not passes[task, PACKAGE_ARM]:
            yield task, NOTHING_PASSES
