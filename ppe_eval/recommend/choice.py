"""The rule that picks a setting. `ppe-eval recommend` and the opening of a run's report both use it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from ppe_eval.base.numbers import tokens
from ppe_eval.replay.suites import handover, reloads
from ppe_eval.results.run import Cell, RunResults

WHOLE_HISTORY = "full"
OWN_HISTORIES = ("tools", "rot")  # these suites replay short made-up stretches, whose cost is not a session's
_ROUNDING = 1e-9
_PLAIN_NAMES = {
    ("next-action", "quote"): "file text that an edit quotes",
    ("next-action", "name"): "names that an action uses",
    ("next-action", reloads.KIND): "restored file text that is still true",
    ("handover", "typed"): "what the user typed",
    ("handover", "reply"): "the agent's closing replies",
    ("handover", "plan"): "the approved plan",
    ("handover", "setup"): "the harness's opening context",
}
_SUITE_SUBJECTS = {
    "constraints": "planted rules",
    "checklist": "checklist items",
    "checklist-held-out": "checklist items in held-out wording",
    "recall": "planted facts",
    "recall-held-out": "planted facts in held-out wording",
    "handover": "hand-over questions",
    "tools": "tools that a task needs",
}


class Setting(NamedTuple):
    """A strategy at a budget."""

    strategy: str
    budget: int

    def __str__(self) -> str:
        return f"{self.strategy} at {tokens(self.budget)}"


class Measure(NamedTuple):
    """One kind of probe in one suite. Each is judged apart, or a common kind would drown a rare one."""

    suite: str
    kind: str

    def __str__(self) -> str:
        return _PLAIN_NAMES.get(self, f"{_SUITE_SUBJECTS.get(self.suite, self.suite)} ({self.kind})")


class Loss(NamedTuple):
    """How far a setting falls behind the whole history on one measure."""

    measure: Measure
    kept: float
    possible: float  # what the whole history scores
    doubt: float = 0.0  # added when judging, for the sessions that were not seen

    @property
    def size(self) -> float:
        return self.possible - self.kept


@dataclass(frozen=True)
class ScoredSetting:
    setting: Setting
    cost: float | None
    losses: list[Loss]  # one for each measure

    @property
    def worst_first(self) -> list[Loss]:
        return sorted(self.losses, key=lambda loss: -loss.size)

    @property
    def worst(self) -> float:
        return max((loss.size + loss.doubt for loss in self.losses), default=0.0)

    @property
    def worst_by_suite(self) -> dict[str, Loss]:
        worst: dict[str, Loss] = {}
        for loss in self.worst_first:
            worst.setdefault(loss.measure.suite, loss)
        return worst

    @property
    def mean_loss(self) -> float:
        """Of each suite's worst, so that a suite with many kinds counts no more than another."""
        sizes = [max(loss.size, 0.0) for loss in self.worst_by_suite.values()]
        return sum(sizes) / len(sizes) if sizes else 0.0

    def is_within(self, margin: float) -> bool:
        return self.worst <= margin + _ROUNDING

    def beyond(self, margin: float) -> list[Loss]:
        return [loss for loss in self.worst_first if loss.size > margin + _ROUNDING]


def best_first(candidates: Iterable[ScoredSetting], margin: float) -> list[ScoredSetting]:
    """Those within the margin on every measure, cheapest first; then the rest, by their mean loss.

    If none is within it, those whose mean loss is within the margin of the smallest lead, cheapest first.
    """
    candidates = list(candidates)
    least = min((one.mean_loss for one in candidates), default=0.0)
    any_is_within = any(one.is_within(margin) for one in candidates)

    def rank(one: ScoredSetting) -> tuple[float, float, float, int]:
        leads = one.is_within(margin) if any_is_within else one.mean_loss <= least + margin
        cost = inf if one.cost is None else one.cost
        return -1 if leads else one.mean_loss, cost, one.mean_loss, len(one.setting.strategy)

    return sorted(candidates, key=rank)


class RunChoice:
    """A run's ranked strategies at each budget, over all of its suites."""

    def __init__(self, results: RunResults) -> None:
        self.margin = results.settings.margin
        self._cells: dict[Setting, dict[str, Cell]] = {}
        for cell in results.cells:
            self._cells.setdefault(Setting(cell.strategy, cell.budget), {})[cell.suite] = cell
        kinds = {info.name: info.kind for info in results.suites}
        self.cost_suite = costing_suite(results, [cell.suite for cell in results.cells])
        self.costs_whole_sessions = kinds.get(self.cost_suite) not in OWN_HISTORIES
        self.counts_refetches = kinds.get(self.cost_suite) == "next-action"
        self.is_priced = any(cell.cost_usd is not None for cell in results.cells)
        self.has_whole_history = any(setting.strategy == WHOLE_HISTORY for setting in self._cells)
        self._possible = {budget: self._best_possible(budget) for _, budget in self._cells}

        unranked = {info.name for info in results.strategies if not info.ranked}
        scored = {setting: {cell.suite for cell in self.cells(setting) if cell.probes} for setting in self._cells}
        ranked = [setting for setting in self._cells if setting.strategy not in unranked]
        all_scored = set().union(*(scored[setting] for setting in ranked))
        # A suite with no score may hide any loss, so such a setting cannot be picked.
        judged = [setting for setting in ranked if all_scored and scored[setting] == all_scored]
        self.ranking = best_first(map(self._candidate, judged), self.margin)
        self.unranked = [self._candidate(setting) for setting in self._cells if setting not in judged]

    @property
    def pick(self) -> ScoredSetting | None:
        return self.ranking[0] if self.ranking else None

    @property
    def runner_up(self) -> ScoredSetting | None:
        return next((one for one in self.ranking if one.setting.strategy != self.ranking[0].setting.strategy), None)

    def cells(self, setting: Setting) -> list[Cell]:
        return list(self._cells.get(setting, {}).values())

    def cell(self, setting: Setting, suite: str) -> Cell | None:
        return self._cells.get(setting, {}).get(suite)

    def _candidate(self, setting: Setting) -> ScoredSetting:
        possible = self._possible[setting.budget]
        losses = [Loss(measure, kept, possible[measure]) for measure, kept in _rates(self.cells(setting)).items()]
        cell = self.cell(setting, self.cost_suite)
        if cell is None:
            return ScoredSetting(setting, None, losses)
        return ScoredSetting(setting, cell.total_usd if self.is_priced else cell.resident_tokens, losses)

    def _best_possible(self, budget: int) -> Mapping[Measure, float]:
        """The score of `full`. Without it: all that can be in context, or the best that a model did."""
        possible: dict[Measure, float] = {}
        for cell in (cell for setting in self._cells if setting.budget == budget for cell in self.cells(setting)):
            for measure, rate in _rates([cell]).items():
                possible[measure] = max(possible.get(measure, 0.0), rate if cell.evidence == "model" else 1.0)
        return possible | _rates(self.cells(Setting(WHOLE_HISTORY, budget)))


def costing_suite(results: RunResults, among: Iterable[str]) -> str:
    """The suite whose replay gives a session's cost: one that prices refetches, or else one of whole sessions."""
    kinds = {info.name: info.kind for info in results.suites}
    return min(among, key=lambda name: (kinds.get(name) != "next-action", kinds.get(name) in OWN_HISTORIES), default="")


def is_judged(kind: str) -> bool:
    return kind != handover.NO_EVIDENCE


def _rates(cells: Iterable[Cell]) -> dict[Measure, float]:
    kinds = ((cell.suite, part) for cell in cells for part in cell.by.get("kind", ()))
    return {Measure(suite, part.key): part.rate for suite, part in kinds if is_judged(part.key)}
