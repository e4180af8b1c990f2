"""The models of one run under one account, and a rehearsal that tells beforehand what will be sent to them."""

from collections import Counter
from dataclasses import asdict
from typing import Self

from pydantic import BaseModel

from ppe_eval.context.protocols import SummaryJob, Writer
from ppe_eval.context.writers.extractive import ExtractiveWriter
from ppe_eval.context.writers.model import ModelWriter, SummaryError
from ppe_eval.jobs.workers import Workers
from ppe_eval.models import Account, Client, Limits, Pending, connect
from ppe_eval.models.dry import DryClient, Estimate
from ppe_eval.replay.corpus import Session, Stretch
from ppe_eval.replay.model.examiner import ModelExaminer
from ppe_eval.replay.model.quiz import BadReply, Quizmaster, RehearsingQuizmaster
from ppe_eval.replay.suites.handover import Question
from ppe_eval.results.run import Settings
from ppe_eval.stats import ALPHA, detectable_effect
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Trace

_ADVICE = {"cut off": " (raise --max-output)", "timed out": " (raise --timeout, or lower --concurrency)"}


class RunModels:
    _quizmaster_type = Quizmaster

    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.settings = settings
        self.account = Account(limits)
        self._client_notes: list[str] = []
        self.examiner: ModelExaminer | None = None
        if settings.model:
            subject = self._connect(settings.model)
            judge = self._connect(settings.judge) if settings.judge else subject
            self._quizmaster = self._quizmaster_type(subject, judge)
            self.examiner = ModelExaminer(subject, self._quizmaster, settings.trials)
        self._drafts: list[tuple[int, int]] = []  # for each session: the questions kept, and those dropped
        self._draft_errors: list[str] = []
        self._writer = ModelWriter(self._connect(settings.writer)) if settings.writer else None

    @property
    def writer(self) -> Writer | None:
        return self._writer

    def workers(self, writes_questions: bool) -> Workers:
        """A session waits for its questions and summaries, so where there are any, several are replayed at once."""
        return Workers(self.account, self.account.limits.concurrency if self._writer or writes_questions else 1)

    def write_questions(self, session: Session, parts: list[Stretch]) -> list[Question] | None:
        """None if the reply is pending, or an error."""
        try:
            questions, dropped = self._quizmaster.write_questions(session, parts)
        except Pending:
            return None
        except BadReply as error:
            self._draft_errors.append(str(error))
            return None
        self._drafts.append((len(questions), dropped))
        return questions

    def _connect(self, name: str, need_key: bool = True) -> Client:
        client = connect(name, self.settings.base_url, self.account, need_key=need_key)
        if client.note and client.note not in self._client_notes:
            self._client_notes.append(client.note)
        return client

    def begin(self, trace: Trace) -> Trace:
        """The trace without its secrets. They go before any strategy runs: half a key would not be recognised."""
        return trace if trace.synthetic else without_secrets(trace)

    @property
    def usage(self) -> dict[str, int]:
        return {"calls": self.account.calls, **asdict(self.account.usage)}

    @property
    def cost_usd(self) -> float | None:
        return self.account.cost_usd

    @property
    def notes(self) -> list[str]:
        notes = list(self._client_notes)
        if self.examiner and (errors := self.examiner.errors):
            notes.append(f"Errors, counted as neither passes nor failures: {_causes(errors)}.")
        if dropped := sum(dropped for _, dropped in self._drafts):
            written = dropped + sum(kept for kept, _ in self._drafts)
            notes.append(f"{dropped:,} of the {written:,} questions written lacked their evidence, and were dropped.")
        if self._draft_errors:
            count = f"{len(self._draft_errors):,} of the sessions"
            notes.append(f"No questions were written for {count}: {_causes(Counter(self._draft_errors))}.")
        outcomes = self._writer.outcomes if self._writer else Counter()
        if failed := Counter({error: count for error, count in outcomes.items() if error}):
            count = f"{failed.total():,} of the writer's {outcomes.total():,} summaries failed"
            notes.append(f"{count}, and each strategy's fallback took over: {_causes(failed)}.")
        return notes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.account.shutdown()


def _causes(errors: Counter[str]) -> str:
    """Only each error's kind: the rest is the server's words, which can quote a log."""
    kinds = Counter(error.partition(":")[0] for error in errors.elements())
    return ", ".join(f"{count:,} {kind}{_ADVICE.get(kind, '')}" for kind, count in sorted(kinds.items()))


class DryRun(BaseModel):
    dry_run: bool = True
    calls: int
    tokens: int
    cost_usd: float | None
    sessions: int
    detectable_effect: float | None  # None if these sessions could show no difference at all
    models: list[Estimate]
    sentences: list[str]


class Rehearsal(RunModels):
    """Stands in for the models and sends nothing, to count what the real run will send, and its price."""

    _quizmaster_type = RehearsingQuizmaster

    def __init__(self, settings: Settings, limits: Limits, need_key: bool = True) -> None:
        self._need_key = need_key
        self._clients: list[DryClient] = []
        self._probes_before: list[int] = []  # as each session began
        super().__init__(settings, limits)

    @property
    def writer(self) -> Writer | None:
        return _StandIn(self._writer) if self._writer else None

    def _connect(self, name: str, need_key: bool = True) -> Client:
        self._clients.append(DryClient(super()._connect(name, self._need_key)))
        return self._clients[-1]

    def begin(self, trace: Trace) -> Trace:
        self._probes_before.append(self.examiner.probes if self.examiner else len(self._probes_before))
        return super().begin(trace)

    def dry_run(self) -> DryRun:
        self.account.cache.close()
        estimates = [client.estimate for client in self._clients]
        costs = [estimate.cost_usd for estimate in estimates]
        sessions = self._sessions_asked()
        rivals = max(len(self.settings.strategies) - 1, 1)
        effect = detectable_effect([0.0] * sessions, ALPHA / 2 / rivals)
        sentences = [estimate.sentence for estimate in estimates]
        if self.examiner and set(self.settings.suites) != {"handover"}:
            sentences.append("Each recall or tool search that the model asks for adds a call.")
        sentences += [*self._limit_sentences(estimates), _effect_sentence(sessions, effect)]
        return DryRun(
            calls=sum(estimate.calls for estimate in estimates),
            tokens=sum(estimate.tokens for estimate in estimates),
            cost_usd=None if None in costs else sum(cost or 0.0 for cost in costs),
            sessions=sessions,
            detectable_effect=effect,
            models=estimates,
            sentences=sentences,
        )

    def _sessions_asked(self) -> int:
        if self.examiner is None:
            return len(self._probes_before)
        return len({*self._probes_before, self.examiner.probes}) - 1

    def _limit_sentences(self, estimates: list[Estimate]) -> list[str]:
        """A folder of files has no cap, and an installed program names its own."""
        limits, caps, is_short = self.account.limits, [], False
        capped = [estimate for estimate in estimates if not estimate.model.startswith(("files/", "cli/"))]
        if priced := [estimate.cost_usd for estimate in capped if estimate.cost_usd is not None]:
            caps.append(f"${limits.max_spend:g} (--max-spend)")
            is_short |= sum(priced) > limits.max_spend
        if unpriced := [estimate.tokens for estimate in capped if estimate.cost_usd is None]:
            caps.append(f"{limits.token_cap:,} tokens (--token-cap)")
            is_short |= sum(unpriced) > limits.token_cap
        advice = ", which may be before its end: raise that, or take fewer strategies or sessions" if is_short else ""
        return [f"The run stops at {' or '.join(caps)}{advice}."] if caps else []


def _effect_sentence(sessions: int, effect: float | None) -> str:
    if effect is None:
        return f"Sessions: {sessions:,}, too few to show any difference between strategies."
    return (
        f"Sessions: {sessions:,}. The smallest effect that they could detect is about {effect * 100:.0f} points "
        "if whole sessions flip; a steady gain within most sessions can be smaller."
    )


class _StandIn:
    """Counts the writer's call, and carries on with an extractive summary unless the real one is in the cache."""

    def __init__(self, writer: ModelWriter) -> None:
        self._writer = writer

    def write(self, job: SummaryJob) -> str:
        try:
            return self._writer.write(job)
        except SummaryError:
            return ExtractiveWriter().write(job)
