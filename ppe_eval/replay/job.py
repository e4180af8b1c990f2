"""A whole run: find the sessions, replay those not yet done, and write the results."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import open_atomic
from ppe_eval.jobs import Display
from ppe_eval.jobs.folder import PROBES_FILE, STEPS_FILE, Progress, new_run_folder, open_progress
from ppe_eval.jobs.workers import Workers, default_jobs, open_workers
from ppe_eval.models import Limits
from ppe_eval.replay import guards
from ppe_eval.replay.corpus import Corpus, entry_of, find_sources, read_log, survey
from ppe_eval.replay.plan import Plan, make_plan
from ppe_eval.replay.scoreboard import Scoreboard
from ppe_eval.replay.session import Level, Replayed, replay_batch, replay_session
from ppe_eval.replay.tally import SessionTally
from ppe_eval.results.files import read_results, write_results
from ppe_eval.results.run import RunResults, Settings

Task = Callable[[Plan, Level | None], Replayed]
MOST_NAMED = 20  # of the files that cannot be read; the results list the rest
_TALLIES = TypeAdapter(list[SessionTally])


@dataclass(frozen=True)
class Options:
    """How to run. None of this changes a figure."""

    out: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    fail_under: float | None = None
    baseline: Path | None = None
    limits: Limits = field(default_factory=Limits)


class Job:
    def __init__(self, settings: Settings, options: Options, display: Display) -> None:
        self._options = options
        self._display = display
        self._uses_models = bool(settings.model or settings.writer)
        if self._uses_models and options.scheduler:
            raise InputError("--model and --writer run in one process, under one spend cap: leave out --scheduler")
        self._sources = find_sources(settings.traces)
        self._plan = make_plan(settings)
        self._baseline = read_results(RunResults, options.baseline) if options.baseline else None

    def rehearse(self) -> Any:
        """What the run would send to its models. Nothing is sent or written."""
        if not self._uses_models:
            raise InputError("--dry-run estimates model calls, and this run has neither --model nor --writer")
        with open_workers(1) as workers:
            return self._rehearse(self._survey(workers)[1], need_key=False)

    def run(self, write_reports: Callable[[RunResults, Path], None]) -> tuple[RunResults, Path]:
        options = self._options
        jobs = 1 if self._uses_models else options.jobs or default_jobs()
        with ExitStack() as stack:
            workers = stack.enter_context(open_workers(jobs, options.scheduler))
            corpus, tasks = self._survey(workers)
            if self._baseline:
                guards.require_comparable(self._baseline, self._plan, corpus)
            level = stack.enter_context(self._open_models(tasks)) if self._uses_models else None
            folder, run_id = options.out or new_run_folder(), self._plan.run_id(corpus)
            progress = stack.enter_context(open_progress(folder, run_id))
            self._replay(tasks, level.workers if level else workers, level, progress, folder)
            results = self._results(corpus, progress, run_id)
            if level:
                results.model_usage, results.model_cost_usd = level.usage, level.cost_usd
                results.notes += level.notes
            with open_atomic(folder / PROBES_FILE) as file:
                progress.write_rows("probes", file)
            if self._plan.settings.steps:
                with open_atomic(folder / STEPS_FILE) as file:
                    progress.write_rows("steps", file)
            write_results(results, folder)
            write_reports(results, folder)
        return results, folder

    def _survey(self, workers: Workers) -> tuple[Corpus, list[Task]]:
        corpus, tasks = Corpus(), list[Task]()
        if not all(suite.has_own_traces for suite in self._plan.suites.values()):
            logs = workers.map(read_log, self._sources)
            corpus = survey(self._display.track(logs, len(self._sources), "Reading logs"))
            for skip in [skip for skip in corpus.skipped if skip.detail][:MOST_NAMED]:
                self._display.say(f"Left out {skip.detail}")
            self._plan = replace(self._plan, charted=corpus.charted())
            tasks += (partial(replay_batch, entries=batch) for batch in corpus.batches())
        for name, suite in self._plan.suites.items():
            for trace in suite.own_traces() or ():
                entry = entry_of(trace, Path(), trace.source)
                corpus.entries.append(entry)
                tasks.append(partial(replay_session, entry=entry, trace=trace, suites=[name]))
        return corpus, tasks

    def _rehearse(self, tasks: list[Task], need_key: bool) -> Any:
        from ppe_eval.replay.model import Rehearsal

        rehearsal = Rehearsal(self._plan.settings, self._options.limits, need_key=need_key)
        for task in self._display.track(tasks, len(tasks), "Planning model calls"):
            task(self._plan, rehearsal)
        return rehearsal.plan()

    def _open_models(self, tasks: list[Task]) -> AbstractContextManager[Any]:
        from ppe_eval.replay.model import ModelLevel

        for sentence in self._rehearse(tasks, need_key=True).sentences:
            self._display.say(sentence)
        return ModelLevel(self._plan.settings, self._options.limits)

    def _replay(self, tasks: list[Task], workers: Workers, level: Level | None, progress: Progress, out: Path) -> None:
        finished = progress.finished()
        if finished:
            self._display.say(f"Resuming: {len(finished):,} of {len(tasks):,} parts are done.")
        numbers = [number for number in range(len(tasks)) if number not in finished]
        done = workers.map(partial(_perform, self._plan, level), (tasks[number] for number in numbers))
        try:
            for number, result in zip(numbers, self._display.track(done, len(numbers), "Replaying"), strict=True):
                progress.save(number, *result)
                import_module("scipy.optimize")  # the statistics need it, and it loads while the workers are busy
        except BaseException:
            if progress.finished():
                self._display.say(f"To resume, run the same command with --out {out}")
            raise

    def _results(self, corpus: Corpus, progress: Progress, run_id: str) -> RunResults:
        board = Scoreboard(self._plan, corpus.skipped)
        for tallies in progress.records():
            for tally in _TALLIES.validate_json(tallies):
                board.add(tally)
        results = board.results(run_id)
        if self._options.fail_under is not None:
            results.guards += guards.check_floor(results, board, self._options.fail_under)
        if self._baseline:
            results.guards += guards.check_baseline(results, board, self._baseline)
        return results


def _perform(plan: Plan, level: Level | None, task: Task) -> tuple[bytes, bytes, bytes, bool]:
    """A task's tallies, its rows of probes and of steps, and whether it was free of errors."""
    with _rare_collections():
        tallies, probes, steps = task(plan, level)
    has_errors = any(cell.totals.errors for one in tallies for cell in one.cells)
    return _TALLIES.dump_json(tallies), probes, steps, not has_errors


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A replay makes millions of small objects, and few cycles for the garbage collector to find."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000, 2, 5)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
