"""Replays settings on a group of sessions, and remembers the counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import NamedTuple

from ppe_eval import stats
from ppe_eval.base.errors import BudgetError
from ppe_eval.cost import PriceModel
from ppe_eval.jobs.workers import Workers
from ppe_eval.recommend.choice import WHOLE_HISTORY, Loss, Measure, ScoredSetting, Setting, is_judged
from ppe_eval.replay.corpus import with_hidden_summaries_empty
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.run import replay_sessions
from ppe_eval.trace.session import Trace

FULL = Setting(WHOLE_HISTORY, 100_000_000)  # it ignores the budget, which only has to hold the prefix


@dataclass(frozen=True)
class SampledSession:
    trace: Trace
    prefix: int | str | None  # as `--prefix` takes it
    prefix_tokens: int
    history_tokens: int
    has_long_cache: bool  # whether its harness paid for the one-hour cache
    prices: PriceModel


class Replayed(NamedTuple):
    """One session under one setting and suite."""

    cost: float  # in dollars; in tokens sent where no price is known
    refetch_usd: float
    kept: dict[str, tuple[int, int]]  # by kind: probes passed, and probes


class Bench:
    """A session that does not fit a budget counts as sent whole: it saves nothing and loses nothing."""

    def __init__(self, sessions: Sequence[SampledSession], suites: Sequence[Suite], workers: Workers) -> None:
        self.sessions = sessions
        self.suites = suites
        self._workers = workers
        self._replayed: dict[Setting, dict[str, list[Replayed | None]]] = defaultdict(dict)  # by suite, then session
        self._cost_suite = next(suite.name for suite in suites if suite.follows_actions)
        self.replay([FULL], suites)

    def with_logged_caches(self) -> "Bench":
        """For costs alone, with the cache lifetime that each session's harness asked for."""
        sessions = [
            replace(one, prices=one.prices.with_long_cache())
            if one.has_long_cache and one.prices.cache == "anthropic"
            else one
            for one in self.sessions
        ]
        return Bench(sessions, [suite for suite in self.suites if suite.name == self._cost_suite], self._workers)

    def replay(self, settings: Iterable[Setting], suites: Sequence[Suite]) -> None:
        settings = list(dict.fromkeys(settings))
        for suite in suites:
            if not (new := [setting for setting in settings if suite.name not in self._replayed[setting]]):
                continue
            by_session = list(self._workers.map(partial(_replay, new, suite), self.sessions))
            for setting in new:
                self._replayed[setting][suite.name] = [replayed.get(setting) for replayed in by_session]

    def costs(self, setting: Setting) -> list[float]:
        """Of each session. Until the suite that estimates refetches has run, these are a little low."""
        done = self._replayed[setting]
        suite = self._cost_suite if self._cost_suite in done else next(iter(done))
        return [one.cost + one.refetch_usd for one in self._sessions_under(setting, suite)]

    def refetch_costs(self, setting: Setting) -> list[float]:
        return [one.refetch_usd for one in self._sessions_under(setting, self._cost_suite)]

    def misfits(self, setting: Setting) -> int:
        return self._replayed[setting][self._cost_suite].count(None)

    def counts(self, setting: Setting) -> dict[Measure, list[tuple[int, int]]]:
        """For each measure, (passed, probes) in each session that has any."""
        counts = defaultdict(list)
        for suite in self._replayed[setting]:
            for one in self._sessions_under(setting, suite):
                for kind, pair in one.kept.items():
                    counts[Measure(suite, kind)].append(pair)
        return counts

    def candidate(self, setting: Setting) -> ScoredSetting:
        """Judged on the suites replayed so far."""
        whole = self.counts(FULL)
        losses = [
            Loss(measure, _share(pairs), _share(whole[measure]) if measure in whole else 1.0, _standard_error(pairs))
            for measure, pairs in self.counts(setting).items()
        ]
        return ScoredSetting(setting, sum(self.costs(setting)) / len(self.sessions), losses)

    def _sessions_under(self, setting: Setting, suite: str) -> list[Replayed]:
        pairs = zip(self._replayed[setting][suite], self._replayed[FULL][suite], strict=True)
        return [own or whole or Replayed(0.0, 0.0, {}) for own, whole in pairs]


def _share(pairs: Sequence[tuple[int, int]]) -> float:
    return sum(passed for passed, _ in pairs) / sum(probes for _, probes in pairs)


def _standard_error(pairs: Sequence[tuple[int, int]]) -> float:
    error = stats.jackknife_error(pairs, lambda passed, probes: passed / probes)
    return error if isfinite(error) else 0.0


def _replay(settings: Sequence[Setting], suite: Suite, session: SampledSession) -> Mapping[Setting, Replayed]:
    prices = session.prices
    by_budget = defaultdict(list)
    for strategy, budget in settings:
        by_budget[budget].append(strategy)
    trace, replayed = with_hidden_summaries_empty(session.trace), {}
    for budget, strategies in by_budget.items():
        try:
            rows = list(replay_sessions([trace], strategies, [budget], [suite], session.prefix, prices))
        except BudgetError:  # its prefix alone is over the budget
            continue
        for row in rows:
            totals, kinds = row.totals, row.slices.get("kind", {})
            cost = totals.agent_usd + totals.writer_usd if prices.rates else totals.resident_tokens
            kept = {kind: (one.passed, one.probes) for kind, one in kinds.items() if is_judged(kind)}
            replayed[Setting(row.strategy, budget)] = Replayed(cost, totals.refetch_usd, kept)
    return replayed
