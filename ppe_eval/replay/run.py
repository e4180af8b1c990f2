"""A whole run: find the sessions, replay those not yet done, and write the results."""

import gc
import gzip
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import open_atomic
from ppe_eval.base.redact import redact_all
from ppe_eval.cost import DEFAULT_PRICE_MODEL, PriceModel
from ppe_eval.jobs import Display
from ppe_eval.jobs.folder import PROBES_FILE, QUESTIONS_FILE, STEPS_FILE, Progress, new_run_folder, open_progress
from ppe_eval.jobs.workers import Workers, open_workers
from ppe_eval.models import Limits
from ppe_eval.replay import guards
from ppe_eval.replay.corpus import (
    Corpus,
    Session,
    find_sources,
    info_of,
    read_batch,
    read_log,
    session_of,
    stretches,
    survey,
)
from ppe_eval.replay.loop import Models, replay_session
from ppe_eval.replay.plan import Plan, make_plan
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.rows import Row, SessionRows
from ppe_eval.replay.scoreboard import Scoreboard
from ppe_eval.results.json_file import read_results, write_results
from ppe_eval.results.run import RunResults, Settings, Skipped
from ppe_eval.trace.session import Trace

if TYPE_CHECKING:
    from ppe_eval.replay.model.run_models import DryRun

_SESSION_ROWS = TypeAdapter(list[SessionRows])


def replay_sessions(
    traces: Iterable[Trace],
    strategies: Sequence[str],
    budgets: Sequence[int],
    suites: Sequence[str | Suite] = ("next-action",),
    prefix: int | str | None = None,
    prices: str | PriceModel = DEFAULT_PRICE_MODEL,
    seed: int = 0,
    jobs: int | None = 1,
    questions: str | Path | None = None,
) -> Iterator[Row]:
    """A row for each trace, suite, budget and strategy, in that order, scored in context as `run` scores them.

    `prefix` and `questions` are as the options. A trace has no rows at a budget that it cannot fit.
    """
    settings = Settings(
        suites=[suite for suite in suites if isinstance(suite, str)],
        traces=[],
        strategies=list(strategies),
        budgets=list(budgets),
        reference="",
        prefix=str(prefix) if prefix else None,
        price_model=prices if isinstance(prices, str) else prices.name,
        seed=seed,
        questions=str(questions) if questions else None,
        no_text=True,
    )
    plan = make_plan(settings, [suite for suite in suites if isinstance(suite, Suite)])
    if isinstance(prices, PriceModel):
        plan = replace(plan, prices=prices)
    with open_workers(jobs) as workers:
        for rows in workers.map(partial(_rows_of, plan), traces):
            yield from rows


def _rows_of(plan: Plan, trace: Trace) -> list[Row]:
    with _rare_collections():
        rows = replay_session(plan, session_of(trace), stretches(trace), None)
        return [row for row in rows if isinstance(row, Row)]


@dataclass(frozen=True)
class RunOptions:
    """How to run. None of this changes a figure."""

    out: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    fail_under: float | None = None
    baseline: Path | None = None
    limits: Limits = field(default_factory=Limits)


class Run:
    """One `ppe-eval run`. Making it checks all that can be checked before a log is read."""

    def __init__(self, settings: Settings, options: RunOptions, display: Display) -> None:
        self._options = options
        self._display = display
        self._uses_models = bool(settings.model or settings.writer)
        if self._uses_models and options.scheduler:
            raise InputError("--model and --writer run in one process, under one spend cap: leave out --scheduler")
        self._sources = find_sources(settings.traces)
        self._plan = make_plan(settings)
        self._notes: list[str] = []
        self._baseline = read_results(RunResults, options.baseline) if options.baseline else None

    def dry_run(self) -> "DryRun":
        """What the run would send to its models. Nothing is sent or written."""
        if not self._uses_models:
            raise InputError("--dry-run estimates model calls, and this run has neither --model nor --writer")
        with open_workers(1) as workers:
            return self._rehearse(self._read_corpus(workers), need_key=False)

    def execute(self, write_reports: Callable[[RunResults, Path], None]) -> tuple[RunResults, Path]:
        options, models = self._options, None
        with ExitStack() as stack:
            workers = stack.enter_context(open_workers(1 if self._uses_models else options.jobs, options.scheduler))
            corpus = self._read_corpus(workers)
            if self._baseline:
                guards.require_comparable(self._baseline, self._plan, corpus)
            if self._uses_models:
                from ppe_eval.replay.model.run_models import RunModels

                for sentence in self._rehearse(corpus, need_key=True).sentences:
                    self._display.say(sentence)
                models = stack.enter_context(RunModels(self._plan.settings, options.limits))
                workers = models.workers(self._plan.writes_questions)
            folder, run_id = options.out or new_run_folder(), self._plan.run_id(corpus)
            progress = stack.enter_context(open_progress(folder, run_id))
            stack.enter_context(self._saying_how_to_resume(progress, folder))

            waiting = self._waiting(corpus, progress)
            done = workers.map(partial(_replay_batch, self._plan, models), waiting.values())
            for number, batch in zip(waiting, self._display.track(done, len(waiting), "Replaying"), strict=True):
                progress.save(number, *batch)
                import_module("scipy.optimize")  # the statistics need it, and it loads while the workers are busy

            if models:
                models.account.raise_if_pending()
            results = self._results(corpus, progress, run_id)
            if models:
                results.model_usage, results.model_cost_usd = models.usage, models.cost_usd
                results.notes += models.notes
            if self._plan.writes_questions and not results.settings.no_text:
                _write_questions(progress, folder)
                self._display.say(f"To ask the same questions again, pass --questions {folder / QUESTIONS_FILE}")
            _write_files(results, progress, folder)
            write_reports(results, folder)
        return results, folder

    def _read_corpus(self, workers: Workers) -> Corpus:
        corpus = Corpus()
        if not all(suite.has_own_traces for suite in self._plan.suites.values()):
            suites = self._plan.suites.values()
            wanted = [log for log in self._sources if any(suite.reads(log[1]) for suite in suites)]
            logs = workers.map(read_log, wanted)
            if not wanted:  # the suites say why
                for suite in suites:
                    suite.check_sessions([])
            corpus = survey(self._display.track(logs, len(wanted), "Reading logs"))
            self._notes = [note for suite in suites for note in suite.check_sessions(corpus.sessions)]
            for line in redact_all(corpus.report.lines()):
                self._display.say(line)
            self._plan = replace(self._plan, charted=corpus.charted())
        for name, suite in self._plan.suites.items():
            corpus.sessions += (replace(session_of(trace), made=(name, trace)) for trace in suite.own_traces() or ())
        return corpus

    def _rehearse(self, corpus: Corpus, need_key: bool) -> "DryRun":
        from ppe_eval.replay.model.run_models import Rehearsal

        rehearsal, batches = Rehearsal(self._plan.settings, self._options.limits, need_key), corpus.batches()
        for batch in self._display.track(batches, len(batches), "Planning model calls"):
            _replay_batch(self._plan, rehearsal, batch)
        return rehearsal.dry_run()

    def _waiting(self, corpus: Corpus, progress: Progress) -> dict[int, list[Session]]:
        """The batches that are not done yet, by number."""
        batches, finished = corpus.batches(), progress.finished()
        if finished:
            self._display.say(f"Resuming: {len(finished):,} of {len(batches):,} parts are done.")
        return {number: batch for number, batch in enumerate(batches) if number not in finished}

    @contextmanager
    def _saying_how_to_resume(self, progress: Progress, folder: Path) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if progress.finished():
                self._display.say(f"To resume, run the same command with --out {folder}")
            raise

    def _results(self, corpus: Corpus, progress: Progress, run_id: str) -> RunResults:
        board = Scoreboard(self._plan, corpus.skipped)
        for record in progress.records():
            for session in _SESSION_ROWS.validate_json(record):
                board.add(session)
        results = board.results(run_id)
        results.notes += self._notes
        results.guards = guards.judge(results, board, corpus, self._options.fail_under, self._baseline)
        return results


class _ReplayedBatch(NamedTuple):
    """As it is saved, so that a run can resume."""

    sessions: bytes  # their SessionRows, as JSON
    probes: bytes  # these two are gzipped JSON Lines
    steps: bytes
    is_final: bool  # False if a model call is pending or ended in an error: a resumed run tries it again


def _replay_batch(plan: Plan, models: Models | None, batch: Sequence[Session]) -> _ReplayedBatch:
    sessions, probes, steps, is_final = [], [], [], True
    with _rare_collections():
        for session, trace in read_batch(batch):
            parts = stretches(models.begin(trace) if models else trace)
            done = SessionRows(info_of(session, trace, parts), has_prefix=bool(plan.prefix.of(trace)))
            own_plan = plan
            if models and plan.writes_questions and parts and not session.made:
                questions = models.write_questions(session, parts)
                done.questions, is_final = questions or [], is_final and questions is not None
                own_plan = plan.asking(done.questions)
            for row in replay_session(own_plan, session, parts, models):
                if isinstance(row, Skipped):
                    done.skipped.append(row)
                    continue
                names = {"session": plan.name_of(session), "suite": row.suite, "strategy": row.strategy}
                probes.append(_gzipped(names | {"budget": row.budget}, row.probes))
                steps.append(_gzipped(names | {"budget": row.budget}, row.steps))
                done.rows.append(replace(row, probes=[], steps=[]))
                is_final &= not (row.totals.errors or row.pending)
            sessions.append(done)
    return _ReplayedBatch(_SESSION_ROWS.dump_json(sessions), b"".join(probes), b"".join(steps), is_final)


def _gzipped(names: Mapping[str, object], rows: Iterable[Mapping[str, object]]) -> bytes:
    """JSON Lines, each of which opens with `names`."""
    lines = b"".join([to_json({**names, **row}) + b"\n" for row in rows])
    return gzip.compress(lines, compresslevel=3, mtime=0) if lines else b""


def _write_questions(progress: Progress, folder: Path) -> None:
    with open_atomic(folder / QUESTIONS_FILE) as file:
        for record in progress.records():
            for session in _SESSION_ROWS.validate_json(record):
                file.writelines(to_json(question) + b"\n" for question in session.questions)


def _write_files(results: RunResults, progress: Progress, folder: Path) -> None:
    with open_atomic(folder / PROBES_FILE) as file:
        progress.write_rows("probes", file)
    if results.settings.steps:
        with open_atomic(folder / STEPS_FILE) as file:
            progress.write_rows("steps", file)
    write_results(results, folder)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A replay makes millions of small objects, and few cycles for the garbage collector to find."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000, 2, 5)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
