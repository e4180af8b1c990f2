"""The replay loop: one session under every suite, budget and strategy, step by step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from ppe_eval.base.errors import BudgetError, PpeError
from ppe_eval.base.redact import cause_of
from ppe_eval.context.protocols import Writer
from ppe_eval.cost import CostMeter
from ppe_eval.models import Pending
from ppe_eval.replay.corpus import Session, Stretch
from ppe_eval.replay.plan import Plan
from ppe_eval.replay.probes import Examiner, ProbedRequest, Suite
from ppe_eval.replay.rows import Row, SeriesRecorder, step_row
from ppe_eval.replay.scoring import Scored, Scorer, count_probes
from ppe_eval.replay.stage import Stage, stages_of
from ppe_eval.replay.suites.handover import Question
from ppe_eval.results.run import MAX_SERIES_POINTS, Skipped
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.session import Trace


class Models(Protocol):
    """The models that a run uses."""

    @property
    def writer(self) -> Writer | None: ...
    @property
    def examiner(self) -> Examiner | None: ...
    def begin(self, trace: Trace) -> Trace: ...
    def write_questions(self, session: Session, parts: list[Stretch]) -> list[Question] | None: ...


def replay_session(
    plan: Plan, session: Session, parts: list[Stretch], models: Models | None
) -> Iterator[Row | Skipped]:
    """A row for each suite, budget and strategy. `parts` are the session's `stretches`."""
    settings = plan.settings
    for suite_name, suite in plan.suites_for(session).items():
        stages = stages_of(suite, parts, plan.prefix, settings.seed, session)
        if not stages:
            continue
        for budget in settings.budgets:
            replayed = []
            try:
                for strategy in settings.strategies:
                    row = Row(session.source, suite.name, strategy, budget)
                    scores: list[Scored] = []
                    with _unless_pending(row):
                        scores = _replay_steps(plan, session, suite, stages, row, models)
                    replayed.append((row, scores))
            except BudgetError as error:  # leaving the session out for some strategies only would be unfair
                yield Skipped(
                    source=session.source, reason="does not fit", detail=str(error), suite=suite.name, budget=budget
                )
                continue
            for row, scores in replayed:  # only now, so that a model can answer while other strategies are replayed
                with _unless_pending(row):
                    count_probes(row, scores, plan.show_command(session, suite_name, row), not settings.no_text)
                yield row


def _replay_steps(
    plan: Plan, session: Session, suite: Suite, stages: list[Stage], row: Row, models: Models | None
) -> list[Scored]:
    """Fill in the sizes and costs of `row`, and return its scored probes."""
    row.outgrew = any(stage.full_size > row.budget for stage in stages)
    writer = models.writer if models else None
    examiner = models.examiner if models and plan.evidence(suite) == "model" else None
    can_score_summaries = suite.scores_other_words or examiner is not None
    if make_strategy(row.strategy).follows_harness:
        is_known = all(suite.knows_what_harness_kept(stage.script, stage.trace) for stage in stages)
        if not (is_known and can_score_summaries):
            row.unknown = True
            return []
    series = None
    if session.fingerprint == plan.charted:
        series = SeriesRecorder(session.source, stages[-1].next_step, plan.listed(MAX_SERIES_POINTS))
    scores: list[Scored] = []
    try:
        for stage in stages:
            engine, meter = stage.engine(row.strategy, row.budget, writer), CostMeter(plan.prices)
            scorer, edits = Scorer(suite, stage, engine, examiner), engine.context.tally
            for step, position, prompt in stage.play(engine):
                cost = meter.request(prompt, stage.sent_at(position), stage.reply_tokens(position), edits.side_calls)
                row.totals.add_step(prompt.tokens, cost, len(edits.side_calls))
                if scored := scorer.score(step, ProbedRequest(prompt, None, stage.readings, position)):
                    scores += scored
                    if missed := scorer.tokens_to_refetch(scored):
                        row.totals.refetch_usd += meter.refetch_usd(missed) or 0.0
                if series:
                    series.add(step, position, prompt, cost)
                if plan.settings.steps:
                    row.steps.append(step_row(step, position, prompt, cost))
            row.totals.rounds += edits.rounds
            row.totals.backstops += edits.backstops
            row.totals.oversized += edits.oversized
    except Exception as error:
        if isinstance(error, PpeError) or os.environ.get("PPE_EVAL_DEBUG"):
            raise
        crash = f"strategy {row.strategy} crashed on {session.source}: {cause_of(error)}"
        raise PpeError(f"{crash} (PPE_EVAL_DEBUG=1 shows where)") from error
    row.series = series.series() if series else None
    row.unknown = bool(writer and row.totals.writer_calls and not can_score_summaries)
    return [] if row.unknown else scores


@contextmanager
def _unless_pending(row: Row) -> Iterator[None]:
    """A request that waits in a file holds up its own row only, so that one pass writes all that it can."""
    try:
        yield
    except Pending:
        row.pending = True
