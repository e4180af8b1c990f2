"""The built-in agent loop, which holds every trial to the same number of tokens."""

import hashlib
import threading
from collections.abc import Mapping

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.engine.engine import Engine
from ppe_eval.gate import resident
from ppe_eval.gate.history import replay
from ppe_eval.gate.package import Package
from ppe_eval.gate.results import GateSettings, HistoryHeld
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.tasks import Task, TaskFile
from ppe_eval.gate.toolbox import READ_FILE_TOOL, Toolbox
from ppe_eval.gate.trials import Attempt
from ppe_eval.models import Client
from ppe_eval.models.faults import CUT_OFF
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.session import Trace

SYSTEM = "You are a coding assistant. Do what the user asks, and end with your answer."


class _ContextBeforeTask:
    """One arm's context just before a task. Each trial goes on from a copy."""

    def __init__(
        self, package: Package, tasks: TaskFile, reads: bool, settings: GateSettings, history: Trace | None
    ) -> None:
        shared = [*(base.tool for base in tasks.tools), *([READ_FILE_TOOL] if reads else [])]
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
    events = [Event("user", resident.instruction_section(part), origin="injected") for part in package.instructions]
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
        skill_files = any(skill.files for package in arms.values() for skill in package.skills)
        reads = skill_files or any(task.files or task.workspace for task in tasks.tasks)
        self._starts = {
            arm: _ContextBeforeTask(package, tasks, reads, settings, history) for arm, package in arms.items()
        }
        self.held = {arm: start.held for arm, start in self._starts.items() if start.held}

    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        start = self._starts[arm]
        engine = start.engine()
        engine.add(Event("user", task.prompt))
        # Equal requests from two arms or tasks must still be two samples.
        sample = int.from_bytes(hashlib.sha256(repr((task.id, arm, repeat)).encode()).digest()[:7])
        attempt.spend(0, 0.0)
        with Toolbox(start.package, start.offers, task, sandbox, attempt, self._settings.live_tools) as toolbox:
            while (reply := self._next_reply(engine, sample, attempt)) and reply.calls:
                engine.add(reply)
                for call in reply.calls:
                    result = engine.answer(call)
                    if result is None:
                        text, is_error = toolbox.answer(call, call.name in start.tool_names)
                        result = Event("tool", text, call_id=call.id, is_error=is_error)
                    engine.add(result)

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
