"""Runs the trials: interleaved, and each in its own sandbox."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path

from ppe_eval.base.errors import PpeError
from ppe_eval.base.redact import redact_all, without_values
from ppe_eval.gate.attempt import Attempt, Runner, failed_checks
from ppe_eval.gate.results import Trial, TrialResult
from ppe_eval.gate.sandbox import Sandboxes, TrialError
from ppe_eval.gate.tasks import Task
from ppe_eval.jobs.workers import WAKE_SECONDS
from ppe_eval.models import Account

Slot = tuple[Task, str, int]  # a task, an arm and a repeat
LONGEST_TEXT = 2_000


def schedule(tasks: Sequence[Task], arms: Sequence[str], trials: int) -> list[Slot]:
    """A task's arms run side by side and take turns to go first, so that drift over time favours none."""
    return [
        (task, arms[(index + repeat + turn) % len(arms)], repeat)
        for repeat in range(trials)
        for index, task in enumerate(tasks)
        for turn in range(len(arms))
    ]


class Experiment:
    def __init__(self, runner: Runner, sandboxes: Sandboxes, tasks_folder: Path) -> None:
        self._runner, self._sandboxes, self._tasks_folder = runner, sandboxes, tasks_folder

    def run(self, slots: Iterable[Slot], account: Account, at_once: int) -> Iterator[Trial]:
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
        reason, answer = self._safe_to_keep(reason, attempt.answer)
        return Trial(
            task=task.id,
            arm=arm,
            repeat=repeat,
            result=result,
            tokens=attempt.tokens,
            cost_usd=attempt.cost_usd,
            loaded=attempt.loaded,
            reason=reason,
            answer=answer,
        )

    def _graded(self, task: Task, arm: str, repeat: int, attempt: Attempt) -> tuple[TrialResult, str]:
        try:
            with self._sandboxes.open(task) as sandbox:
                self._runner.attempt(task, arm, repeat, sandbox, attempt)
                if attempt.ran_out_of:
                    return "ran out", f"out of {attempt.ran_out_of}"
                failed = failed_checks(task, attempt, sandbox, self._tasks_folder)
        except (TrialError, OSError) as error:
            return "error", str(error)
        return "failed" if failed else "passed", ", ".join(failed)

    def _safe_to_keep(self, *texts: str) -> Iterator[str]:
        passed = self._sandboxes.variables.values()
        return (without_values(text, passed)[:LONGEST_TEXT] for text in redact_all(list(texts)))
