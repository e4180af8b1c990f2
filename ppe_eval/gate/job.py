"""A gate from start to end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ppe_eval import models
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.cost import DEFAULT_PRICE_MODEL
from ppe_eval.gate import conclusion, notes
from ppe_eval.gate.agent import OwnAgent
from ppe_eval.gate.inputs import GateInputs, GateRequest
from ppe_eval.gate.loop import BuiltInLoop
from ppe_eval.gate.plan import GatePlan, make_plan
from ppe_eval.gate.recorded_session import load_history
from ppe_eval.gate.results import JUNIT_FILE, GateResults, Trial
from ppe_eval.gate.sandbox import Sandboxes
from ppe_eval.gate.static import check_statically
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.gate.trials import PlannedTrial, Solver, Spending, TrialRunner, schedule
from ppe_eval.gate.verdict import fewest_tasks
from ppe_eval.jobs import Display
from ppe_eval.jobs.folder import Progress, new_run_folder, open_progress
from ppe_eval.results.json_file import RESULTS_FILE, read_results, write_results

ERRORS_AT_THE_START = 12
STATIC_SESSION = "bundled:sample-01"


class Gate:
    """`publish` writes the reports of some results into a folder."""

    def __init__(
        self,
        request: GateRequest,
        limits: models.Limits,
        display: Display,
        publish: Callable[[GateResults, Path], None],
    ) -> None:
        self._inputs = GateInputs(request)
        self._settings = request.settings
        self._limits, self._display, self._publish = limits, display, publish

    def plan(self, priced_as: str | None) -> GatePlan:
        tasks = self._inputs.tasks
        assert tasks, "a static check has no trials to plan"
        with models.Account(self._limits) as account:
            solver = self._solver(tasks, account, need_key=False)
            return make_plan(self._inputs, tasks, solver, priced_as or DEFAULT_PRICE_MODEL, self._limits.max_spend)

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
                for warning in (*notes.on_the_package(self._inputs), *notes.before_the_trials(self._inputs, tasks)):
                    self._display.say(f"Warning: {warning}")
                trials, stopped = self._trials(tasks, solver, account, folder, progress)
                held = solver.held if isinstance(solver, BuiltInLoop) else {}
                results = conclusion.trial_results(self._inputs, tasks, trials, held, stopped)
                if isinstance(solver, BuiltInLoop):
                    results.notes.extend(solver.notes)
                return self._write(results, folder)

    def _static(self) -> GateResults:
        inputs, settings = self._inputs, self._settings
        history = load_history(settings.history or STATIC_SESSION, to_send=False)
        priced_as = settings.model or DEFAULT_PRICE_MODEL
        report = check_statically(inputs.package, inputs.variables, history, settings, priced_as)
        return conclusion.static_results(inputs, report)

    def _solver(self, tasks: TaskFile, account: models.Account, need_key: bool) -> Solver:
        settings = self._settings
        if settings.model is None:
            return OwnAgent(self._inputs.command or [], self._inputs.arms, settings)
        client = models.connect(settings.model, settings.base_url, account, need_key=need_key)
        history = load_history(settings.history, to_send=True) if settings.history else None
        return BuiltInLoop(client, self._inputs.arms, tasks, settings, history)

    def _trials(
        self, tasks: TaskFile, solver: Solver, account: models.Account, folder: Path, progress: Progress
    ) -> tuple[list[Trial], str | None]:
        """Every trial there is, in the order of the schedule, and why the run stopped if it did."""
        planned = schedule(tasks.tasks, list(self._inputs.arms), self._settings.trials)
        numbers = {(task.id, arm, repeat): number for number, (task, arm, repeat) in enumerate(planned)}
        earlier = read_results(GateResults, folder).trials if (folder / RESULTS_FILE).exists() else []
        earlier += map(Trial.model_validate_json, progress.records())
        done = {numbers[trial.task, trial.arm, trial.repeat]: trial for trial in earlier if trial.result != "error"}
        waiting = [trial for number, trial in enumerate(planned) if number not in done]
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
            [stopped] = self._inputs.without_secrets([str(error)])
        return [done[number] for number in sorted(done)], stopped

    def _new_trials(self, planned: list[PlannedTrial], solver: Solver, account: models.Account) -> Iterator[Trial]:
        inputs, settings = self._inputs, self._settings
        ended = errors = 0
        spending = Spending(self._limits.max_spend)
        tasks_folder = inputs.answers.folder if inputs.answers else Path()
        with Sandboxes(inputs.variables, inputs.hidden, tasks_folder, settings.time_limit) as sandboxes:
            trials = TrialRunner(solver, sandboxes, spending).run(planned, account, self._limits.concurrency)
            for trial in self._display.track(trials, len(planned), "Trials"):
                yield trial
                ended, errors = ended + 1, errors + (trial.result == "error")
                if settings.agent and spending.is_over:
                    account.stop(f"the agent may have spent ${spending.usd:.2f}, over --max-spend")
                if errors == ended >= ERRORS_AT_THE_START:
                    account.stop(f"the first {ERRORS_AT_THE_START} trials all ended in errors: {trial.reason}")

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
