"""The models of one run, under one account."""

from collections import Counter
from dataclasses import asdict
from typing import Self

from ppe_eval.context.protocols import Writer
from ppe_eval.context.writers.model import ModelWriter
from ppe_eval.jobs.workers import Workers
from ppe_eval.models import Account, Client, Limits, connect
from ppe_eval.replay.model.examiner import ModelExaminer
from ppe_eval.results.run import Settings
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Trace

_ADVICE = {"cut off": " (raise --max-output)", "timed out": " (raise --timeout, or lower --concurrency)"}


class ModelLevel:
    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.settings = settings
        self.account = Account(limits)
        self.examiner = ModelExaminer(self._connect(settings.model), settings.trials) if settings.model else None
        self._writer = ModelWriter(self._connect(settings.writer)) if settings.writer else None

    @property
    def writer(self) -> Writer | None:
        return self._writer

    @property
    def workers(self) -> Workers:
        """A session waits for each of its summaries, so with a writer several sessions are replayed at once."""
        return Workers(self.account, self.account.limits.concurrency if self._writer else 1)

    def _connect(self, name: str, need_key: bool = True) -> Client:
        return connect(name, self.settings.base_url, self.account, need_key=need_key)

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
        notes = []
        if self.examiner and (errors := self.examiner.errors):
            notes.append(f"Errors, counted as neither passes nor failures: {_causes(errors)}.")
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
