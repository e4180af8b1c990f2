"""Runs the trials, interleaved and each in its own sandbox, and grades them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol

from ppe_eval import cost
from ppe_eval.base.errors import PpeError
from ppe_eval.base.redact import redact_all
from ppe_eval.checks import Outcome
from ppe_eval.gate.results import Trial, TrialResult
from ppe_eval.gate.sandbox import Sandbox, Sandboxes, TrialError
from ppe_eval.gate.tasks import TASKS_FOLDER, Task
from ppe_eval.jobs.workers import WAKE_SECONDS
from ppe_eval.models import Account
from ppe_eval.models.client import COUNT_MARGIN, HOSTED_OUTPUT
from ppe_eval.trace.events import Event, ToolCall, Usage

PlannedTrial = tuple[Task, str, int]  # a task, an arm and a repeat
LONGEST_TEXT = 2_000


@dataclass
class Attempt:
    """Filled in as the trial goes, so that an error still shows what was spent."""

    answer: str = ""
    calls: list[ToolCall] = field(default_factory=list)  # without those that load a skill
    loaded: bool = False
    tokens: int | None = None
    cost_usd: float | None = None
    ran_out_of: str | None = None
    charged_usd: float = 0.0  # against the spend cap: a call of unknown cost counts at its upper bound
    printed: list[str] = field(default_factory=list)  # all else that it wrote: a secret's name may stand only there

    def spend(self, tokens: int, usd: float | None, most_usd: float | None = None) -> None:
        self.charged_usd += (most_usd if usd is None else usd) or 0.0
        so_far = 0.0 if self.tokens is None else self.cost_usd
        self.cost_usd = None if usd is None or so_far is None else so_far + usd
        self.tokens = (self.tokens or 0) + tokens

    def count_call(self, reply: Event, prompt_tokens: int, model: str | None) -> int:
        """Add one model call, and give its tokens. If the provider's count is missing, ours stands and has no price."""
        usage = reply.usage
        if usage and usage.prompt and usage.output:
            self.spend(usage.prompt + usage.output, cost.price(model, usage))
            return usage.prompt + usage.output
        tokens = max(prompt_tokens, usage.prompt if usage else 0) + reply.tokens
        self.spend(tokens, None, upper_bound_usd(model, tokens - reply.tokens, reply.tokens))
        return tokens


def upper_bound_usd(model: str | None, prompt_tokens: int, output_tokens: int) -> float | None:
    """The most that a call of this size, by our count, may have cost."""
    if model is None:
        return None
    scale = cost.price_model(model).token_scale * COUNT_MARGIN
    output = max(round(output_tokens * scale), HOSTED_OUTPUT)  # its thinking is not seen
    return cost.price(model, Usage(cache_write=round(prompt_tokens * scale), output=output))


class Solver(Protocol):
    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        """Raises TrialError where the trial cannot be graded."""


@dataclass(frozen=True)
class _CheckCommands:
    sandbox: Sandbox
    answer: str
    tasks_folder: Path

    def succeeds(self, command: Sequence[str]) -> bool:
        words = [word.replace(TASKS_FOLDER, str(self.tasks_folder)) for word in command]
        return self.sandbox.run(words, self.answer, {}).code == 0


def failed_checks(task: Task, attempt: Attempt, sandbox: Sandbox, tasks_folder: Path) -> list[str]:
    outcome = Outcome(attempt.answer, attempt.calls, _CheckCommands(sandbox, attempt.answer, tasks_folder))
    return [
        f"check {number} ({check.kind})" for number, check in enumerate(task.checks, 1) if not check.passes(outcome)
    ]


def schedule(tasks: Sequence[Task], arms: Sequence[str], trials: int) -> list[PlannedTrial]:
    """A task's arms run side by side and take turns to go first, so that drift over time favours none."""
    return [
        (task, arms[(index + repeat + turn) % len(arms)], repeat)
        for repeat in range(trials)
        for index, task in enumerate(tasks)
        for turn in range(len(arms))
    ]


class TrialRunner:
    def __init__(self, solver: Solver, sandboxes: Sandboxes, tasks_folder: Path) -> None:
        self._solver, self._sandboxes, self._tasks_folder = solver, sandboxes, tasks_folder
        self.charged_usd = 0.0
        self._lock = threading.Lock()

    def run(self, slots: Iterable[PlannedTrial], account: Account, at_once: int) -> Iterator[Trial]:
        """Yield the trials as they end. When one stops the run, those under way still finish first."""
        redact_all(["warm"])  # or each thread would compile the scanner's rules for itself
        waiting = iter(slots)
        running: set[Future[Trial]] = set()
        stop: BaseException | None = None
        while True:
            try:
                for slot in islice(waiting, 0 if stop else at_once - len(running)):
                    running.add(account.submit(self._trial, *slot))
            except PpeError as error:
                stop = error
            if not running:
                break
            done, running = wait(running, WAKE_SECONDS, return_when=FIRST_COMPLETED)
            for future in done:
                stop = stop or future.exception()
                if not future.exception():
                    yield future.result()
        if stop:
            raise stop

    def _trial(self, task: Task, arm: str, repeat: int) -> Trial:
        attempt = Attempt()
        result, reason = self._graded(task, arm, repeat, attempt)
        reason, answer, *_ = self._sandboxes.without_secrets([reason, attempt.answer, *attempt.printed])
        with self._lock:
            self.charged_usd += attempt.charged_usd
        return Trial(
            task=task.id,
            arm=arm,
            repeat=repeat,
            result=result,
            tokens=attempt.tokens,
            cost_usd=attempt.cost_usd,
            loaded=attempt.loaded,
            reason=reason[:LONGEST_TEXT],
            answer=answer[:LONGEST_TEXT],
        )

    def _graded(self, task: Task, arm: str, repeat: int, attempt: Attempt) -> tuple[TrialResult, str]:
        try:
            with self._sandboxes.open(task) as sandbox:
                self._solver.attempt(task, arm, repeat, sandbox, attempt)
                if attempt.ran_out_of:
                    return "ran out", f"out of {attempt.ran_out_of}"
                failed = failed_checks(task, attempt, sandbox, self._tasks_folder)
        except (TrialError, OSError) as error:
            return "error", str(error)
        return "failed" if failed else "passed", ", ".join(failed)
