"""Gathers a run's sessions, in order, and makes its results."""

import sys
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from itertools import product

from ppe_eval import __version__
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact_all
from ppe_eval.replay.cells import CellSum
from ppe_eval.replay.comparisons import compare_family, has_many_errors, headline
from ppe_eval.replay.plan import Plan
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.rows import SessionRows
from ppe_eval.replay.stage import CATALOGUE_SHARE
from ppe_eval.results.run import (
    MAX_FAILURES_LISTED,
    MAX_SESSIONS_LISTED,
    Cell,
    Comparison,
    RunResults,
    SessionInfo,
    Skipped,
    SmallestBudget,
)
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.tokens import TOKENIZER


class Scoreboard:
    """The sums of a run so far, from which its results are made."""

    def __init__(self, plan: Plan, skipped: list[Skipped]) -> None:
        self._plan = plan
        settings, failures = plan.settings, plan.listed(MAX_FAILURES_LISTED)
        self.sums = {
            (suite.name, budget, spec): CellSum(suite, spec, budget, plan.evidence(suite), failures)
            for suite, budget, spec in product(plan.suites.values(), settings.budgets, settings.strategies)
        }
        self.fingerprints: list[str] = []
        self._repositories: list[str | None] = []
        self._sessions: list[SessionInfo] = []
        self._synthetic_suites: set[str] = set()
        self._without_prefix = 0
        self._damaged = 0
        self._any_outgrew = False
        self._skipped: list[Skipped] = []
        self._skipped_counts: Counter[str] = Counter()
        self._misfits: dict[tuple[str | None, int | None], Skipped] = {}
        self._skip(skipped)

    def add(self, session: SessionRows) -> None:
        info, place = session.info, len(self.fingerprints)
        self.fingerprints.append(info.fingerprint)
        self._repositories.append(info.repository and sys.intern(info.repository))
        self._without_prefix += not session.has_prefix
        self._damaged += info.damaged
        if place < MAX_SESSIONS_LISTED:
            self._sessions.append(info)
        for row in session.rows:
            self.sums[row.suite, row.budget, row.strategy].add(place, row, info.human_turns <= 1)
            self._any_outgrew |= row.outgrew
            if info.synthetic:
                self._synthetic_suites.add(row.suite)
        self._skip(session.skipped)
        self._misfits.update(((skip.suite, skip.budget), skip) for skip in session.skipped)

    def _skip(self, skipped: list[Skipped]) -> None:
        self._skipped_counts.update(skip.reason for skip in skipped)
        self._skipped += skipped[: MAX_SESSIONS_LISTED - len(self._skipped)]

    def results(self, run_id: str) -> RunResults:
        plan, settings = self._plan, self._plan.settings
        self._require_a_fit()
        strategies = plan.strategy_infos()
        recalls = {spec: make_strategy(spec).recall for spec in settings.strategies}
        has_prices = bool(plan.prices.rates)
        cells = {key: one.cell(self._repositories, has_prices, recalls[one.strategy]) for key, one in self.sums.items()}
        others = [info for info in strategies if info.name != settings.reference]
        ranked = [info.name for info in others if info.ranked]
        comparisons, headlines = [], []
        for suite, budget in product(plan.suites.values(), settings.budgets):
            family = self._family(suite, budget, ranked or [info.name for info in others])
            rivals = [cells[suite.name, budget, spec] for spec in ranked]
            comparisons += family
            reference, demo = cells[suite.name, budget, settings.reference], suite.name in self._synthetic_suites
            headlines.append(headline(suite.kind, reference, rivals, family, settings.margin, demo))
        results = RunResults(
            run_id=run_id,
            evidence="model" if any(cell.evidence == "model" for cell in cells.values()) else "in-context",
            demo=bool(self._synthetic_suites),
            headlines=headlines,
            notes=list(self._notes()),
            command=plan.command(),
            settings=settings,
            versions={"ppe-eval": __version__, "tokenizer": TOKENIZER, "genai-prices": version("genai-prices")},
            prices=plan.prices.record(),
            suites=plan.suite_infos(),
            strategies=strategies,
            cells=list(cells.values()),
            comparisons=comparisons,
            smallest_budgets=list(self._smallest_budgets(cells)) if len(settings.budgets) > 1 else [],
            session_count=len(self.fingerprints),
            sessions=self._sessions,
            skipped_counts=dict(self._skipped_counts),
            skipped=self._skipped,
        )
        _redact_names(results.sessions)
        return results.without_text() if settings.no_text else results

    def _require_a_fit(self) -> None:
        for (suite, budget), skip in self._misfits.items():
            if not any(one.totals.steps for key, one in self.sums.items() if key[:2] == (suite, budget)):
                raise InputError(f"no session fits a budget of {budget:,} tokens. In {skip.source}, {skip.detail}")

    def _family(self, suite: Suite, budget: int, names: list[str]) -> list[Comparison]:
        settings = self._plan.settings
        reference = self.sums[suite.name, budget, settings.reference]
        rivals = [rival for name in names if (rival := self.sums[suite.name, budget, name]).totals.probes]
        if not reference.totals.probes:
            return []
        demo = suite.name in self._synthetic_suites
        return compare_family(reference, rivals, self._repositories, settings.margin, demo)

    def _smallest_budgets(self, cells: dict[tuple[str, int, str], Cell]) -> Iterator[SmallestBudget]:
        settings = self._plan.settings
        for suite, spec in product(self._plan.suites.values(), settings.strategies):
            weakest = {budget: cells[suite.name, budget, spec].weakest_kind for budget in settings.budgets}
            enough = [budget for budget, kind in weakest.items() if kind and kind.rate >= settings.target]
            yield SmallestBudget(suite=suite.name, strategy=spec, budget=min(enough, default=None))

    def _notes(self) -> Iterator[str]:
        settings, sums = self._plan.settings, self.sums.values()
        if not settings.model:
            yield "In context means that the text was in the request, not that a model would find or obey it."
        if any(suite.kind == "handover" for suite in self._plan.suites.values()):
            yield self._handover_note()
        if self._synthetic_suites:
            yield "Synthetic sessions make this a demo. For figures to act on, pass your own logs with --traces."
        if not self._any_outgrew:
            yield "No session outgrew the budget, so no strategy had to leave anything out. Try a smaller --budget."
        if settings.prefix is None:
            yield "History only: no system prompt or tools took up the budget. --prefix adds them."
        elif self._without_prefix:
            yield f"{self._without_prefix:,} of the logs record no system prompt or tools, so they are history only."
        if not settings.writer and any(one.totals.writer_calls for one in sums):
            yield (
                "Summaries come from one stand-in writer, which ignores each system's prompt. "
                "A row named after a product is a policy in its style, not that product's score."
            )
        if self._damaged:
            yield f"In {self._damaged:,} of the logs, not all could be read. results.json says what was left out."
        if any(suite.kind == "tools" for suite in self._plan.suites.values()):
            yield f"Without tool search (+search), a catalogue is cut off at {CATALOGUE_SHARE:.0%} of the budget."
        if not self._plan.prices.rates:
            yield f"No price is known for {settings.price_model}, so costs are unknown."
        if any(map(has_many_errors, sums)):
            yield "Over a tenth of some cells' probes ended in errors, so comparisons with them are inconclusive."
        yield "A replay follows the recorded actions, so it does not show whether a task would have succeeded."

    def _handover_note(self) -> str:
        settings = self._plan.settings
        if settings.model:
            return (
                f"Hand-over answers are model-labelled: {settings.judge or settings.model} graded them without seeing "
                "the strategy, and only a full answer passes. `recorded` covers only the cuts after a real summary."
            )
        return (
            "In handover, evidence in context is a lower bound: a model can often answer without those exact words. "
            "A summary in other words cannot be scored, so `recorded` and what a --writer wrote are unknown."
        )


def _redact_names(sessions: list[SessionInfo]) -> None:
    """Ids and folder names come from the logs too."""
    places = [(info, name) for info in sessions if not info.synthetic for name in ("id", "repository")]
    for (info, name), text in zip(places, redact_all([getattr(*place) or "" for place in places]), strict=True):
        setattr(info, name, text or getattr(info, name))
