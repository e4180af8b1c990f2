"""`ppe-eval recommend`: choose a setting on half of the user's sessions, and measure it on the other half."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import sub
from pathlib import Path
from statistics import mean, median_low

from ppe_eval import importers, stats, strategies
from ppe_eval.audit.findings.cache import cache_model
from ppe_eval.audit.timeline import Timeline
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact_all
from ppe_eval.context.context import definition_tokens
from ppe_eval.cost import DEFAULT_PRICE_MODEL, PriceModel, price_model
from ppe_eval.jobs import Display
from ppe_eval.jobs.workers import Workers, open_workers
from ppe_eval.recommend.bench import FULL, Bench, SampledSession
from ppe_eval.recommend.choice import ScoredSetting, Setting
from ppe_eval.recommend.results import CheckedSetting, Conclusion, MeasureScore, Recommendation, TriedSetting
from ppe_eval.recommend.search import FINALISTS, SettingSearch
from ppe_eval.replay.corpus import Session, read_batch, read_log, stretches, survey
from ppe_eval.replay.plan import RECORDED, read_prefix
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.suites import load_suites
from ppe_eval.strategies.lifetimes import as_wrapped, without_lifetime
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import count_tokens

SUITES = ("handover", "next-action", "constraints")  # in this order, a setting that fails usually fails early
BUDGETS = (32_000, 48_000, 64_000, 84_000, 104_000, 128_000, 160_000, 200_000, 300_000, 500_000)
STRATEGIES = ("all:tuned", "mask-batched", "mask-batched:tuned+index+pin", "cmv", "codex", "ppe")
LEAST_ROOM = 8_000  # tokens that a budget must leave beside the median prefix
FEWEST_SESSIONS = 10  # that outgrow the smallest budget: five to choose on, and five to report on
SMALLEST_SAVING = 0.01
_FULL_LONG_CACHE = FULL._replace(strategy="full+long-cache")
_AS_LOGGED = FULL._replace(strategy="recorded")


@dataclass(frozen=True)
class SearchOptions:
    """What the user asked for. An empty value takes its default."""

    strategies: Sequence[str]
    budgets: Sequence[int]
    suites: Sequence[str]
    prefix: str | None
    price_model: str | None
    margin: float
    most_sessions: int
    jobs: int | None


def recommend(logs: Sequence[tuple[Path, str]], asked: SearchOptions, display: Display) -> Recommendation:
    """`logs` has each log's place and its name."""
    names, suites = _ranked_strategies(asked.strategies or STRATEGIES), _suites(asked.suites or SUITES)
    given = read_prefix(asked.prefix)
    with open_workers(asked.jobs) as workers:
        traces = _newest_sessions(logs, asked.most_sessions, workers, display)
        lines = [Timeline(trace) for trace in traces]
        prices = price_model(asked.price_model or _commonest_priced_model(lines))
        sessions = [_sampled(line, asked.prefix, count_tokens(given.system), prices) for line in lines]
        sessions.sort(key=lambda one: (-one.history_tokens, one.trace.id))
        budgets = sorted(set(asked.budgets)) or _useful_budgets(sessions)
        if (least := min(one.prefix_tokens for one in sessions)) >= budgets[-1]:
            raise InputError(f"no session fits a budget of {budgets[-1]:,} tokens: the smallest prefix has {least:,}")
        has_enough = sum(_size(one) > budgets[0] for one in sessions) >= FEWEST_SESSIONS
        # Taking turns by size gives both halves long sessions, which decide the cost and the losses.
        choosing = Bench(sessions[::2] if has_enough else sessions, suites, workers)
        search = SettingSearch(choosing, asked.margin, display)
        finalists = search.run(names, budgets)[:FINALISTS]
        reporting = Bench(sessions[1::2], suites, workers) if has_enough else choosing
        return _FinalCheck(asked, budgets, prices, search, choosing, reporting).recommendation(finalists)


def _ranked_strategies(given: Sequence[str]) -> list[str]:
    if names := [name for name in strategies.expand(given) if strategies.describe(name).ranked]:
        return names
    raise InputError(f"--strategy {given[0]} only bounds a table: name one that keeps to a budget")


def _suites(given: Sequence[str]) -> list[Suite]:
    suites = list(load_suites(given, has_model=False).values())
    if any(suite.follows_actions for suite in suites):
        return suites
    return list(load_suites([*given, "next-action"], has_model=False).values())  # it prices the refetches


def _newest_sessions(logs: Sequence[tuple[Path, str]], most: int, workers: Workers, display: Display) -> list[Trace]:
    corpus = survey(display.track(workers.map(read_log, logs), len(logs), "Reading logs"))
    for line in redact_all(corpus.report.lines()):
        display.say(line)
    if len(corpus.sessions) > most:
        display.say(f"Using the newest {most} of {len(corpus.sessions):,} sessions; --sessions changes that.")
    newest = sorted(corpus.sessions, key=lambda one: (-importers.modified_at(one.path), one.fingerprint))[:most]
    by_log: dict[Path, list[Session]] = {}
    for session in newest:
        by_log.setdefault(session.path, []).append(session)
    return [trace for batch in by_log.values() for _, trace in read_batch(batch)]


def _commonest_priced_model(lines: Sequence[Timeline]) -> str:
    models = Counter(line.model for line in lines if line.model and price_model(line.model).rates)
    return models.most_common(1)[0][0] if models else DEFAULT_PRICE_MODEL


def _sampled(line: Timeline, given: str | None, given_tokens: int, prices: PriceModel) -> SampledSession:
    """Its own prefix is what its first call was billed for beyond the history, or else what its log records."""
    trace, model = line.trace, cache_model(line)
    prefix: int | str | None
    if given is None and line.prefix_tokens:
        prefix = size = round(line.prefix_tokens / model.token_scale)
    elif given in (None, RECORDED):
        prefix, size = RECORDED, count_tokens(trace.system or "") + definition_tokens(trace.tools)
    else:
        prefix, size = given if given_tokens else None, given_tokens
    history = max((sum(event.tokens for event in part.events) for part in stretches(trace)), default=0)
    return SampledSession(trace, prefix, size, history, model.long_writes, prices)


def _size(session: SampledSession) -> int:
    return session.prefix_tokens + session.history_tokens


def _useful_budgets(sessions: Sequence[SampledSession]) -> list[int]:
    """From the first that leaves room beside the prefix, to the first that no session outgrows."""
    least = median_low(one.prefix_tokens for one in sessions) + LEAST_ROOM
    roomy = [budget for budget in BUDGETS if budget >= least] or [2 * least]
    return roomy[: 1 + sum(budget < max(map(_size, sessions)) for budget in roomy)]


@dataclass(frozen=True)
class _FinalCheck:
    """Measures what the search chose, and writes it down."""

    asked: SearchOptions
    budgets: list[int]
    prices: PriceModel
    search: SettingSearch
    choosing: Bench
    reporting: Bench

    def recommendation(self, finalists: list[ScoredSetting]) -> Recommendation:
        bench, margin = self.reporting, self.asked.margin
        best, highest_cost = finalists[0], mean(self.choosing.costs(FULL)) * (1 - SMALLEST_SAVING)
        is_worthwhile = best.is_within(margin) and (best.cost or 0) < highest_cost
        shown = [one.setting for one in finalists] if is_worthwhile else [best.setting]
        bench.replay(shown, bench.suites)
        first, *others = map(self._checked, shown)
        pick = first if is_worthwhile else None
        bench.replay([_FULL_LONG_CACHE], [suite for suite in bench.suites if suite.follows_actions])
        as_run = bench.with_logged_caches()
        as_run.replay([_AS_LOGGED], as_run.suites)
        # The refetches that the real agent made are already in its log.
        as_logged = list(map(sub, as_run.costs(_AS_LOGGED), as_run.refetch_costs(_AS_LOGGED)))
        sessions = self._sessions
        return Recommendation(
            outcome=self._outcome(pick, best),
            strategy=pick.strategy if pick else FULL.strategy,
            budget=pick.budget if pick else None,
            saving=pick.saving if pick else 0.0,
            saving_interval=pick.saving_interval if pick else None,
            pick=pick,
            runner_up=others[0] if others else None,
            closest=None if pick else first,
            apply=_lines_that_apply(shown[0]) if pick else {},
            full_cost_usd=self._usd(bench.costs(FULL)),
            full_long_cache_cost_usd=self._usd(bench.costs(_FULL_LONG_CACHE)),
            as_logged_cost_usd=self._usd(as_logged),
            wrap_cost_usd=self._usd(_costs_under_wrap(shown[0], as_run)) if pick else None,
            margin=margin,
            price_model=self.prices.name,
            prefix_tokens=median_low(one.prefix_tokens for one in sessions),
            suites=[suite.name for suite in bench.suites],
            budgets=self.budgets,
            sessions=len(sessions),
            chosen_on=[one.trace.source for one in self.choosing.sessions],
            reported_on=[one.trace.source for one in bench.sessions],
            notes=list(self._notes(shown[0])),
            tried=[self._tried(one) for one in self.search.tried.values()],
        )

    @property
    def _sessions(self) -> list[SampledSession]:
        if self.reporting is self.choosing:
            return list(self.choosing.sessions)
        return [*self.choosing.sessions, *self.reporting.sessions]

    def _outcome(self, pick: CheckedSetting | None, best: ScoredSetting) -> Conclusion:
        if self.reporting is self.choosing:
            return "too few sessions"
        if pick:
            return "recommended" if pick.within_margin else "missed the margin"
        return "no saving" if best.is_within(self.asked.margin) else "nothing within the margin"

    def _usd(self, costs: Sequence[float]) -> float | None:
        return mean(costs) if self.prices.rates else None

    def _checked(self, setting: Setting) -> CheckedSetting:
        bench = self.reporting
        candidate, counts = bench.candidate(setting), bench.counts(setting)
        costs, whole_costs = bench.costs(setting), bench.costs(FULL)
        ratios = stats.ratio_interval(list(zip(costs, whole_costs, strict=True)))
        measures = [
            MeasureScore(
                **loss.measure._asdict(),
                name=str(loss.measure),
                sessions=len(pairs := counts[loss.measure]),
                probes=sum(probes for _, probes in pairs),
                probes_passed=sum(passed for passed, _ in pairs),
                kept=loss.kept,
                interval=stats.share_interval(pairs),
                loss=loss.size,
            )
            for loss in candidate.worst_first
        ]
        return CheckedSetting(
            **setting._asdict(),
            cost_usd=self._usd(costs),
            refetch_usd=self._usd(bench.refetch_costs(setting)),
            saving=1 - sum(costs) / sum(whole_costs) if any(whole_costs) else 0.0,
            saving_interval=(1 - ratios[1], 1 - ratios[0]) if ratios else None,
            within_margin=not candidate.beyond(self.asked.margin),
            measures=measures,
        )

    def _tried(self, candidate: ScoredSetting) -> TriedSetting:
        worst = next(iter(candidate.worst_first), None)
        return TriedSetting(
            **candidate.setting._asdict(),
            cost_usd=candidate.cost if self.prices.rates else None,
            within_margin=candidate.is_within(self.asked.margin),
            worst_measure=str(worst.measure) if worst else None,
            worst_loss=worst.size if worst else 0.0,
        )

    def _notes(self, setting: Setting) -> Iterator[str]:
        sessions = self._sessions
        if any(one.trace.synthetic for one in sessions):
            yield "Synthetic sessions make this a demo."
        if not self.prices.rates:
            yield f"No price is known for {self.prices.name}, so tokens sent stand in for cost."
        if self.asked.prefix is None and (bare := sum(not one.prefix_tokens for one in sessions)):
            yield f"In {bare} of the logs no system prompt or tools could be measured. --prefix adds them."
        if misfits := self.reporting.misfits(setting):
            yield f"{misfits} of the sessions reported on cannot fit that budget, and count as sent whole."
        yield (
            "Kept means that the text was in the request, not that a model would use it. A replay follows the "
            "recorded actions, so it does not show whether a task would have succeeded."
        )


def _costs_under_wrap(setting: Setting, as_run: Bench) -> list[float]:
    wrapped = [setting._replace(strategy=as_wrapped(setting.strategy, one.prices.lifetime)) for one in as_run.sessions]
    as_run.replay(wrapped, as_run.suites)
    return [as_run.costs(own)[place] for place, own in enumerate(wrapped)]


def _lines_that_apply(setting: Setting) -> dict[str, str]:
    strategy, budget = setting
    size = f"{budget // 1000}k" if budget % 1000 == 0 else str(budget)
    return {
        "wrap": f"ppe-eval wrap --strategy {shlex.quote(without_lifetime(strategy))} --budget {size} -- YOUR_AGENT",
        "engine": f"Engine({strategy!r}, budget={budget:_})",
    }
