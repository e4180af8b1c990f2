"""A gate from start to end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ppe_eval import models, strategies
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.files import bundled
from ppe_eval.base.redact import redact, without_values
from ppe_eval.cost import DEFAULT_PRICE_MODEL
from ppe_eval.gate import conclusion
from ppe_eval.gate.agent import OwnAgent
from ppe_eval.gate.history import load_history
from ppe_eval.gate.inputs import GateInputs, GateRequest
from ppe_eval.gate.loop import BuiltInLoop
from ppe_eval.gate.results import JUNIT_FILE, GateResults, Trial
from ppe_eval.gate.sandbox import Sandboxes
from ppe_eval.gate.static import check_statically
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.gate.trials import PlannedTrial, Solver, TrialRunner, schedule
from ppe_eval.gate.verdict import fewest_tasks
from ppe_eval.jobs import Display
from ppe_eval.jobs.folder import Progress, new_run_folder, open_progress
from ppe_eval.results.json_file import RESULTS_FILE, read_results, write_results

ERRORS_AT_THE_START = 12


class Gate:
    """`publish` writes the reports of some results into a folder."""

    def __init__(
        self,
        request: GateRequest,
        limits: models.Limits,
        display: Display,
        publish: Callable[[GateResults, Path], None],
    ) -> None:
        strategies.describe(request.settings.strategy)
        self._inputs = GateInputs(request)
        self._settings = request.settings
        self._limits, self._display, self._publish = limits, display, publish

    def run(self) -> tuple[GateResults, Path]:
        tasks = self._inputs.tasks
        if tasks is None:
            return self._conclude(self._static())
        with models.Account(self._limits) as account:
            fewest = fewest_tasks(self._settings.require, self._settings.margin)
            solver = self._solver(tasks, account, need_key=len(tasks.tasks) >= fewest)
            if len(tasks.tasks) < fewest:
                return self._conclude(conclusion.too_few_results(self._inputs, tasks, fewest))
            with self._open_folder() as (folder, progress):
                trials, stopped = self._trials(tasks, solver, account, folder, progress)
                held = solver.held if isinstance(solver, BuiltInLoop) else {}
                return self._write(conclusion.trial_results(self._inputs, tasks, trials, held, stopped), folder)

    def _static(self) -> GateResults:
        inputs, settings = self._inputs, self._settings
        path = Path(settings.history) if settings.history else min(bundled("traces").glob("*.jsonl*"))
        history, priced_as = load_history(path, to_send=False), settings.model or DEFAULT_PRICE_MODEL
        report = check_statically(inputs.package, inputs.variables, history, settings, priced_as)
        return conclusion.static_results(inputs, report)

    def _solver(self, tasks: TaskFile, account: models.Account, need_key: bool) -> Solver:
        settings = self._settings
        if settings.model is None:
            return OwnAgent(self._inputs.command or [], self._inputs.arms, settings)
        client = models.connect(settings.model, settings.base_url, account, need_key=need_key)
        history = load_history(Path(settings.history), to_send=True) if settings.history else None
        return BuiltInLoop(client, self._inputs.arms, tasks, settings, history)

    def _trials(
        self, tasks: TaskFile, solver: Solver, account: models.Account, folder: Path, progress: Progress
    ) -> tuple[list[Trial], str | None]:
        """Every trial there is, in the order of the schedule, and why the run stopped if it did."""
        slots = schedule(tasks.tasks, list(self._inputs.arms), self._settings.trials)
        numbers = {(task.id, arm, repeat): number for number, (task, arm, repeat) in enumerate(slots)}
        earlier = read_results(GateResults, folder).trials if (folder / RESULTS_FILE).exists() else []
        earlier += map(Trial.model_validate_json, progress.records())
        done = {numbers[trial.task, trial.arm, trial.repeat]: trial for trial in earlier if trial.result != "error"}
        waiting = [slot for number, slot in enumerate(slots) if number not in done]
        resumed = f" ({len(done):,} are done already)" if done else ""
        self._display.say(f"{len(waiting):,} trials of at most {self._settings.trial_tokens:,} tokens each{resumed}.")
        stopped = None
        try:
            for trial in self._new_trials(waiting, solver, account):
                number = numbers[trial.task, trial.arm, trial.repeat]
                progress.save(number, trial.model_dump_json().encode())
                done[number] = trial
        except InputError:
            raise
        except PpeError as error:
            stopped = redact(without_values(str(error), self._inputs.variables.values()))
        return [done[number] for number in sorted(done)], stopped

    def _new_trials(self, slots: list[PlannedTrial], solver: Solver, account: models.Account) -> Iterator[Trial]:
        inputs, settings = self._inputs, self._settings
        ended = errors = 0
        with Sandboxes(inputs.variables, inputs.hidden, settings.time_limit) as sandboxes:
            runner = TrialRunner(solver, sandboxes, inputs.tasks_folder)
            trials = runner.run(slots, account, self._limits.concurrency)
            for trial in self._display.track(trials, len(slots), "Trials"):
                yield trial
                ended, errors, spent = ended + 1, errors + (trial.result == "error"), runner.charged_usd
                if errors == ended >= ERRORS_AT_THE_START:
                    account.stop(f"the first {ERRORS_AT_THE_START} trials all ended in errors: {trial.reason}")
                if settings.agent and spent > self._limits.max_spend:
                    account.stop(f"the agent may have spent ${spent:.2f}, over --max-spend; --out resumes the run")

    @contextmanager
    def _open_folder(self) -> Iterator[tuple[Path, Progress]]:
        run_id = self._inputs.run_id
        folder = self._inputs.request.out or new_run_folder()
        if (folder / JUNIT_FILE).exists() and not (folder / RESULTS_FILE).exists():
            raise InputError(f"{folder} already holds a {JUNIT_FILE} that this run did not write: choose another --out")
        with open_progress(folder, run_id) as progress:
            yield folder, progress

    def _conclude(self, results: GateResults) -> tuple[GateResults, Path]:
        with self._open_folder() as (folder, _):
            return self._write(results, folder)

    def _write(self, results: GateResults, folder: Path) -> tuple[GateResults, Path]:
        write_results(results, folder)
        self._publish(results, folder)
        return results, folder
