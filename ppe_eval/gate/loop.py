"""The built-in agent loop, which holds every trial to the same number of tokens."""

import hashlib
import json
import threading
from collections.abc import Mapping

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.engine.engine import Engine
from ppe_eval.gate import install, resident
from ppe_eval.gate.package import McpTool, Package
from ppe_eval.gate.recorded_session import replay
from ppe_eval.gate.results import GateSettings, HistoryHeld
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.tasks import Task, TaskFile
from ppe_eval.gate.toolbox import READ_TOOL, WRITE_TOOLS, Toolbox
from ppe_eval.gate.trials import Attempt
from ppe_eval.models import Client
from ppe_eval.models.dry import USED_SHARE
from ppe_eval.models.faults import CUT_OFF
from ppe_eval.trace.events import Event, ToolCall, Usage
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import count_tokens

SYSTEM = "You are a coding assistant. Do what the user asks, and end with your answer."
CALLS_WITH_TOOLS, WORKSPACE_READ = 3, 4_000  # guesses, for the cost of a dry run


class _ContextBeforeTask:
    """One arm's context just before a task. Each trial goes on from a copy."""

    def __init__(
        self,
        package: Package,
        tasks: TaskFile,
        file_tools: list[McpTool],
        settings: GateSettings,
        history: Trace | None,
    ) -> None:
        shared = [*(base.tool for base in tasks.tools), *file_tools]
        taken = [tool.name for tool in shared]
        self.package = package
        self.offers = {offer.name: offer for offer in resident.offers(package, taken)}
        tools = [*(tool.definition() for tool in shared), *resident.definitions(package, taken)]
        self.tool_names = [wire.tool_spec(tool)[0] for tool in tools]
        opening = _opening(package) if settings.place == "start" else []
        sections = resident.listing_sections(package) if opening else resident.sections(package)
        system = "\n\n".join([tasks.system or SYSTEM, *sections])
        kept = [name for name in self.tool_names if name not in self.offers]
        self._engine = Engine(settings.strategy if history else "full", settings.budget, system, tools, keep_tools=kept)
        self._lock = threading.Lock()
        self.held = self._replay(opening, history) if history else None
        self.tokens = sum(map(count_tokens, (system, json.dumps(tools)))) + (self.held.tokens if self.held else 0)

    def _replay(self, opening: list[Event], history: Trace) -> HistoryHeld:
        engine = self._engine
        first = next(index for index, event in enumerate(history.events) if event.role == "assistant")
        for _ in replay(engine, [*history.events[:first], *opening, *history.events[first:]]):
            pass
        messages = engine.prompt().messages
        own = range(first, first + len(opening))
        texts = {message.event.text for message in messages}
        return HistoryHeld(
            tokens=sum(message.tokens for message in messages if message.ref not in own),
            compactions=engine.metrics.compactions,
            package_in_context=all(event.text in texts for event in opening),
        )

    def engine(self) -> Engine:
        with self._lock:
            return self._engine.fork()


def _opening(package: Package) -> list[Event]:
    """The package's text as messages, which a strategy is free to compact."""
    events = [
        Event("user", resident.instruction_section(part), origin="injected")
        for part in resident.instructions_sent(package)
    ]
    for number, skill in enumerate(package.skills):
        call = ToolCall(f"skill_{number}", resident.LOAD_SKILL, {"name": skill.name})
        events += [Event("assistant", calls=(call,)), Event("tool", resident.skill_text(skill), call_id=call.id)]
    return events


class BuiltInLoop:
    def __init__(
        self,
        client: Client,
        arms: Mapping[str, Package],
        tasks: TaskFile,
        settings: GateSettings,
        history: Trace | None,
    ) -> None:
        self._client = client
        self._settings = settings
        self.notes = [client.note] if client.note else []
        self._packages = list(arms.values())
        self._canned = {tool.name for tool in tasks.tools}
        writes = any(task.uses_files for task in tasks.tasks)
        reads = writes or any(skill.files for package in self._packages for skill in package.skills)
        file_tools = [tool for tool in (*[READ_TOOL] * reads, *WRITE_TOOLS * writes) if tool.name not in self._canned]
        self._starts = {
            arm: _ContextBeforeTask(package, tasks, file_tools, settings, history) for arm, package in arms.items()
        }
        self.held = {arm: start.held for arm, start in self._starts.items() if start.held}

    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        start = self._starts[arm]
        attempt.spend(0, 0.0)
        attempt.loaded = False
        engine = start.engine()
        install.clear(sandbox, self._packages)
        engine.add(Event("user", task.prompt))
        for skill in start.package.skills:
            if task.starts_skill(skill.name):
                engine.add(Event("user", resident.skill_text(skill), origin="injected"))
                attempt.loaded = True
        # Equal requests from two arms or tasks must still be two samples.
        sample = int.from_bytes(hashlib.sha256(repr((task.id, arm, repeat)).encode()).digest()[:7])
        with Toolbox(start.package, start.offers, task, sandbox, attempt, self._settings.live_tools) as toolbox:
            while (reply := self._next_reply(engine, sample, attempt)) and reply.calls:
                engine.add(reply)
                for call in reply.calls:
                    result = engine.answer(call)
                    if result is None:
                        text, is_error = toolbox.answer(call, call.name in start.tool_names, call.name in self._canned)
                        result = Event("tool", text, call_id=call.id, is_error=is_error)
                    engine.add(result)

    def likely_calls(self, task: Task, arm: str) -> list[Usage]:
        """A guess: one call where there are no tools, and otherwise a few that read a skill and the task's files."""
        start, client = self._starts[arm], self._client
        skills = [count_tokens(skill.body) for skill in start.package.skills]
        read = (
            max(skills, default=0) + sum(map(count_tokens, task.files.values())) + WORKSPACE_READ * bool(task.workspace)
        )
        output = round(client.output_limit * USED_SHARE)
        first = start.tokens + count_tokens(task.prompt)
        later = range(1, CALLS_WITH_TOOLS if start.tool_names else 1)
        sizes = [first, *(first + read + call * output for call in later)]
        return [Usage(input=round(size * client.prices.token_scale), output=output) for size in sizes]

    def _next_reply(self, engine: Engine, sample: int, attempt: Attempt) -> Event | None:
        """None once the trial has run out. A request that cannot fit is never sent."""
        try:
            prompt = engine.prompt()
        except BudgetError:
            attempt.ran_out_of = "room in the context"
            return None
        left = self._settings.trial_tokens - (attempt.tokens or 0) - prompt.tokens
        if left > 0:
            reply = self._client.complete(prompt, min(left, self._client.output_limit), sample)
            written = reply.usage.output or reply.event.tokens
            if reply.usage.prompt or not reply.error:
                is_counted = reply.usage.prompt and reply.usage.output
                attempt.spend(prompt.tokens + written, self._client.prices.usd(reply.usage) if is_counted else None)
            attempt.answer = reply.event.text
            if reply.error and not (reply.error == CUT_OFF and left <= self._client.output_limit):
                raise TrialError(reply.error + (": raise --max-output" if reply.error == CUT_OFF else ""))
            if not reply.error and written <= left:
                return reply.event
        attempt.ran_out_of = "tokens"
        return None
