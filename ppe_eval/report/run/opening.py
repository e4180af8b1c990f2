"""How every format of a run's report opens: the pick over all suites, its cost, and where it loses."""

from collections.abc import Iterator
from functools import cached_property
from math import inf

from ppe_eval.base.numbers import compared, percent, plural, tokens, usd
from ppe_eval.recommend.choice import WHOLE_HISTORY, Loss, RunChoice, ScoredSetting, Setting
from ppe_eval.report.grid import Grid
from ppe_eval.results.run import RunResults

MOST_LOSSES_NAMED = 3


class Opening:
    """The words and the ranking at the top of a run's report."""

    def __init__(self, results: RunResults) -> None:
        self.choice = RunChoice(results)
        self._results = results
        self._margin = f"{self.choice.margin * 100:g} points"
        is_known = self.choice.has_whole_history or results.evidence != "model"
        self._yardstick = "the whole history" if is_known else "the best score"

    @cached_property
    def headline(self) -> str:
        if not (pick := self.choice.pick):
            sentences = (line.sentence for line in self._results.headlines if self._results.cells)
            return next(sentences, "Nothing was scored.")
        within = f"within {self._margin} of {self._yardstick} on every measure"
        if len(self.choice.ranking) == 1:
            standing = "stays" if pick.is_within(self.choice.margin) else "is not"
            return f"{pick.setting}, the only setting ranked, {standing} {within}. It {self._costs(pick)}."
        if pick.is_within(self.choice.margin):
            return f"Pick {pick.setting}: the cheapest that stays {within}. It {self._costs(pick)}."
        return f"Pick {pick.setting}: the cheapest of those that lose least. It {self._costs(pick)}."

    @property
    def details(self) -> Iterator[tuple[str, str]]:
        """Each a label and its sentence."""
        for cell in self._results.cells:
            if lengths := cell.by.get("length"):
                scores = ", ".join(f"{percent(part.rate)} at {part.key}" for part in lengths)
                yield "By length", f"{cell.strategy} passes {scores} tokens."
        if not (pick := self.choice.pick):
            return
        yield "Where it loses", self._losses(pick)
        if other := self.choice.runner_up:
            yield "Runner-up", f"{other.setting} {self._costs(other)}. Its worst loss: {self._worst_loss(other)}."
        yield "Before you switch", " ".join(self._cautions(pick))

    @property
    def cost_title(self) -> str:
        if not self.choice.is_priced:
            return "Mean request"
        return "Cost a session" if self.choice.costs_whole_sessions else "Cost a replay"

    @property
    def note(self) -> str:
        refetches = "with" if self.choice.counts_refetches else "without"
        is_any_within = self.choice.pick and self.choice.pick.is_within(self.choice.margin)
        leaders = "on every measure" if is_any_within else "of the smallest mean loss"
        return (
            f"Those within {self._margin} {leaders} come first, cheapest first; then the rest, by mean loss. A loss is "
            f"in percentage points behind {self._yardstick}, on one kind of thing that a suite looks for; the mean is "
            "of each suite's worst. Costs are from the "
            f"{self.choice.cost_suite} replay, {refetches} the cost of fetching lost text again."
        )

    def name(self, setting: Setting) -> str:
        return str(setting) if len(self._results.settings.budgets) > 1 else setting.strategy

    def cost(self, candidate: ScoredSetting) -> str:
        return usd(candidate.cost) if self.choice.is_priced else tokens(candidate.cost)

    def _worst_loss(self, candidate: ScoredSetting) -> str:
        if not candidate.losses:
            return "unknown"
        worst = candidate.worst_first[0]
        return f"{lost_points(candidate, worst.size)} points on {worst.measure}" if worst.size > 0 else "none"

    def ranking(self) -> list[Grid]:
        def row(one: ScoredSetting, suffix: str = "") -> list[str]:
            where = str(one.worst_first[0].measure) if one.worst > 0 else ""
            losses = [lost_points(one, one.mean_loss), lost_points(one, one.worst)]
            return [self.name(one.setting) + suffix, self.cost(one), *losses, where]

        rows = [*map(row, self.choice.ranking), *(row(one, " (not ranked)") for one in self.choice.unranked)]
        header = ["Strategy", self.cost_title, "Mean loss", "Worst loss", "On"]
        return [Grid("Best first, over all suites", header, rows, "lrrrl", self.note)] if self.choice.ranking else []

    def _costs(self, candidate: ScoredSetting) -> str:
        choice = self.choice
        if not choice.is_priced:
            words = f"sends {tokens(candidate.cost)} tokens a request"
        elif choice.costs_whole_sessions:
            words = f"costs {usd(candidate.cost)} a session"
        else:
            words = f"costs {usd(candidate.cost)} for a short replay"
        whole = self._cost_of_whole_history(candidate)
        if not whole or candidate.cost is None:
            return words
        return f"{words}, {compared(candidate.cost, whole)} the whole history"

    def _cost_of_whole_history(self, beside: ScoredSetting) -> float | None:
        setting = Setting(WHOLE_HISTORY, beside.setting.budget)
        return next((one.cost for one in self.choice.unranked if one.setting == setting), None)

    def _cautions(self, pick: ScoredSetting) -> Iterator[str]:
        if (self._cost_of_whole_history(pick) or inf) < (pick.cost or 0):
            yield "The whole history is cheaper, so keep it wherever it fits the model's window."
        if self.choice.is_priced and not self.choice.counts_refetches:
            yield "These costs leave out fetching lost text again, which --suite next-action adds."
        yield "The same sessions chose it and scored it: ppe-eval recommend checks its choice on other sessions."

    def _losses(self, pick: ScoredSetting) -> str:
        losses = [loss for loss in pick.worst_first if loss.size > 0]
        if not losses:
            return f"Nowhere, on {plural(len(pick.losses), 'measure')}."
        named = "; ".join(self._loss(pick.setting, loss) for loss in losses[:MOST_LOSSES_NAMED])
        rest = len(losses) - MOST_LOSSES_NAMED
        verb = "scores" if self._results.evidence == "model" else "keeps"
        words = f"It {verb} {named}." + (f" It loses less on {plural(rest, 'other measure')}." if rest > 0 else "")
        if pick.is_within(self.choice.margin) or len(self.choice.ranking) == 1:
            return words
        return f"Nothing here stays within {self._margin} of {self._yardstick} on every measure. {words}"

    def _loss(self, setting: Setting, loss: Loss) -> str:
        cell = self.choice.cell(setting, loss.measure.suite)
        assert cell
        part = next(part for part in cell.by["kind"] if part.key == loss.measure.kind)
        words = f"{percent(loss.kept, 1)} {'on' if self._results.evidence == 'model' else 'of'} {loss.measure}"
        if loss.possible < 1:
            words += f", against {percent(loss.possible, 1)}"
        if part.recallable:
            words += (
                f", though one recall call finds {part.recallable:,} of the {part.probes - part.probes_passed:,} lost"
            )
        return words


def lost_points(candidate: ScoredSetting, loss: float) -> str:
    if not candidate.losses:
        return "–"
    return f"{max(loss * 100, 0.1):.1f}" if loss > 0 else "0"
