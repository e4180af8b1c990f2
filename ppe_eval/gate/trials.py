"""Runs the trials, interleaved and each in its own sandbox, and grades them."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from ppe_eval import cost
from ppe_eval.base.errors import PpeError
from ppe_eval.checks import Submission
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.results import FailedCheck, Trial, TrialResult
from ppe_eval.gate.sandbox import MAX_OUTPUT_BYTES, Sandbox, Sandboxes, TrialError
from ppe_eval.gate.tasks import Task
from ppe_eval.jobs.workers import WAKE_SECONDS
from ppe_eval.models import Account, Pending
from ppe_eval.models.client import COUNT_MARGIN, HOSTED_OUTPUT
from ppe_eval.trace.events import Event, ToolCall, Usage

PlannedTrial = tuple[Task, str, int]  # a task, an arm and a repeat
LONGEST_TEXT = 2_000


class Spending:
    """What a run's trials have cost so far. A call of unknown cost counts at its upper bound, if it has a price."""

    def __init__(self, cap: float) -> None:
        self.usd, self._cap, self._lock = 0.0, cap, threading.Lock()

    def add(self, usd: float) -> None:
        with self._lock:
            self.usd += usd

    @property
    def is_over(self) -> bool:
        return self.usd > self._cap


@dataclass
class Attempt:
    """Filled in as the trial goes, so that an error still shows what was spent."""

    spending: Spending
    answer: str = ""
    calls: list[ToolCall] = field(default_factory=list)  # without those that load a skill
    loaded: bool | None = None
    metered: bool = False
    reached: bool | None = None
    outgrew: bool = False
    rewritten: bool = False
    fell_back: bool = False
    failures: list[FailedCheck] = field(default_factory=list)
    tokens: int | None = None
    cost_usd: float | None = None
    ran_out_of: str | None = None
    printed: list[str] = field(default_factory=list)  # all else that it wrote: a secret's name may stand only there

    def spend(self, tokens: int, usd: float | None, most_usd: float | None = None) -> None:
        self.spending.add((most_usd if usd is None else usd) or 0.0)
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
    """What attempts tasks: the built-in loop, or the user's own agent."""

    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        """Raises TrialError where the trial cannot be graded."""


@dataclass(frozen=True)
class _FilesLeft:
    """What a check may run and read after a trial."""

    sandbox: Sandbox
    answer: str

    def failure_of(self, command: Sequence[str]) -> str | None:
        output = self.sandbox.run_task_command(command, self.answer)
        if output.code == 0:
            return None
        ending = "it ran out of time" if output.code is None else f"it exited with {output.code}"
        printed = "\n".join(self.sandbox.without_secrets([output.output, output.errors])).strip()
        return f"{ending}\n{printed[-LONGEST_TEXT // 2 :]}".strip()

    def text_of(self, name: str) -> str | None:
        path = self.sandbox.inside(name)
        is_readable = path and os.path.isfile(path) and path.stat().st_size <= MAX_OUTPUT_BYTES
        return as_text(path.read_bytes()) if path and is_readable else None


def schedule(tasks: Sequence[Task], arms: Sequence[str], trials: int) -> list[PlannedTrial]:
    """A task's arms run side by side and take turns to go first, so that drift over time favours none."""
    return [
        (task, arms[(index + repeat + turn) % len(arms)], repeat)
        for repeat in range(trials)
        for index, task in enumerate(tasks)
        for turn in range(len(arms))
    ]


class TrialRunner:
    def __init__(self, solver: Solver, sandboxes: Sandboxes, spending: Spending) -> None:
        self._solver, self._sandboxes, self._spending = solver, sandboxes, spending

    def run(self, planned: Iterable[PlannedTrial], account: Account, at_once: int) -> Iterator[Trial]:
        """Yield the trials as they end. When one stops the run, those under way still finish first."""
        waiting = iter(planned)
        running: set[Future[Trial]] = set()
        stop: BaseException | None = None
        while True:
            try:
                for trial in islice(waiting, 0 if stop else at_once - len(running)):
                    running.add(account.submit(self._trial, *trial))
            except PpeError as error:
                stop = error
            if not running:
                break
            done, running = wait(running, WAKE_SECONDS, return_when=FIRST_COMPLETED)
            for future in done:
                if not future.exception():
                    yield future.result()
                elif not isinstance(future.exception(), Pending):  # its request waits in a file; the others go on
                    stop = stop or future.exception()
        if stop:
            raise stop
        account.raise_if_pending()

    def _trial(self, task: Task, arm: str, repeat: int) -> Trial:
        attempt = Attempt(self._spending)
        result, reason = self._graded(task, arm, repeat, attempt)
        texts = [reason, attempt.answer, *(text for each in attempt.failures for text in (each.expected, each.found))]
        clean = self._sandboxes.without_secrets([*texts, *attempt.printed])[: len(texts)]
        reason, answer, *failures = (text[:LONGEST_TEXT] for text in clean)
        return Trial(
            task=task.id,
            arm=arm,
            repeat=repeat,
            result=result,
            tokens=attempt.tokens,
            cost_usd=attempt.cost_usd,
            loaded=attempt.loaded,
            metered=attempt.metered,
            reached=attempt.reached,
            outgrew=attempt.outgrew,
            rewritten=attempt.rewritten,
            fell_back=attempt.fell_back,
            reason=reason,
            answer=answer,
            failures=[
                FailedCheck(expected=expected, found=found)
                for expected, found in zip(failures[::2], failures[1::2], strict=True)
            ],
        )

    def _graded(self, task: Task, arm: str, repeat: int, attempt: Attempt) -> tuple[TrialResult, str]:
        failed = []
        try:
            with self._sandboxes.open(task) as sandbox:
                self._solver.attempt(task, arm, repeat, sandbox, attempt)
                if attempt.ran_out_of:
                    return "ran out", f"out of {attempt.ran_out_of}"
                outcome = Submission(attempt.answer, attempt.calls, _FilesLeft(sandbox, attempt.answer))
                for number, check in enumerate(task.checks, 1):
                    if (found := check.failure(outcome)) is not None:
                        failed.append(f"check {number} ({check.kind})")
                        attempt.failures.append(FailedCheck(expected=check.expectation, found=found))
        except (TrialError, OSError) as error:
            return "error", str(error)
        return "failed" if failed else "passed", ", ".join(failed)
