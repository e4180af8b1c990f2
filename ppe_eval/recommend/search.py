"""Finds the cheapest settings within the margin, without replaying every strategy at every budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ppe_eval import strategies
from ppe_eval.jobs import Display
from ppe_eval.recommend.bench import Bench
from ppe_eval.recommend.choice import ScoredSetting, Setting, best_first
from ppe_eval.strategies.lifetimes import cache_variants

FINALISTS = 2  # the pick and the runner-up
SLACK = 1.05  # another cache lifetime can still put a strategy that is this much dearer ahead


@dataclass
class _Bisection:
    """The budgets that could still be a strategy's smallest within the margin. A larger one loses less."""

    strategy: str
    untried: Sequence[int]
    least_cost: float = 0.0  # of those: what a smaller budget, which lost too much, cost
    found: ScoredSetting | None = None

    @property
    def next_setting(self) -> Setting:
        return Setting(cache_variants(self.strategy)[-1], self.untried[len(self.untried) // 2])

    def narrow(self, tried: ScoredSetting, margin: float) -> None:
        middle = len(self.untried) // 2
        if tried.is_within(margin):
            self.untried = self.untried[:middle]
            self.found = best_first(filter(None, [self.found, tried]), margin)[0]
        else:
            self.untried, self.least_cost = self.untried[middle + 1 :], tried.cost or 0.0


class SettingSearch:
    """Bisects each strategy's budgets, and drops a strategy once it cannot be a finalist."""

    def __init__(self, bench: Bench, margin: float, display: Display) -> None:
        self._bench = bench
        self._margin = margin
        self._display = display
        self.tried: dict[Setting, ScoredSetting] = {}
        self._given_as: dict[str, str] = {}  # each cache variant's strategy

    def run(self, names: Sequence[str], budgets: Sequence[int]) -> list[ScoredSetting]:
        """The best setting of each strategy, best first."""
        self._given_as = {variant: name for name in names for variant in cache_variants(name)}
        searches = [_Bisection(name, budgets) for name in names]
        while going := [one for one in searches if one.untried and one.least_cost < _cost_to_beat(searches)]:
            for one, tried in zip(going, self._judge([one.next_setting for one in going]), strict=True):
                one.narrow(tried, self._margin)
        leaders = [one.found for one in searches if one.found and (one.found.cost or 0) <= _cost_to_beat(searches)]
        self._judge([variant for one in leaders for variant in self._variants_of(one.setting)])
        if not leaders:  # each was dropped at its first loss, and the closest must be known on all measures
            largest = [setting for setting in self.tried if setting.budget == budgets[-1]]
            self._bench.replay(largest, self._bench.suites)
            self.tried = {**self.tried, **{setting: self._bench.candidate(setting) for setting in largest}}
            return sorted((self.tried[setting] for setting in largest), key=lambda one: one.worst)
        best_of_each: dict[str, ScoredSetting] = {}
        for tried in best_first(self.tried.values(), self._margin):
            if tried.is_within(self._margin):
                best_of_each.setdefault(strategies.describe(tried.setting.strategy).name, tried)
        return list(best_of_each.values())

    def _variants_of(self, setting: Setting) -> list[Setting]:
        return [Setting(variant, setting.budget) for variant in cache_variants(self._given_as[setting.strategy])]

    def _judge(self, settings: list[Setting]) -> list[ScoredSetting]:
        """A setting meets the next suite only while it is within the margin."""
        standing = [setting for setting in settings if setting not in self.tried]
        if standing:
            self._display.say(f"Trying {len(standing)} more of the settings ({len(self.tried)} so far).")
        for suite in self._bench.suites:
            self._bench.replay(standing, [suite])
            self.tried |= {setting: self._bench.candidate(setting) for setting in standing}
            standing = [setting for setting in standing if self.tried[setting].is_within(self._margin)]
        return [self.tried[setting] for setting in settings]


def _cost_to_beat(searches: Sequence[_Bisection]) -> float:
    """To become a finalist. Two forms of one strategy count once."""
    cheapest: dict[str, float] = {}
    for one in searches:
        if one.found:
            name = strategies.describe(one.strategy).name
            cheapest[name] = min(cheapest.get(name, inf), one.found.cost or 0.0)
    return sorted(cheapest.values())[FINALISTS - 1] * SLACK if len(cheapest) >= FINALISTS else inf
