"""What changed between two runs, and whether chance could explain it. A change is the second minus the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import hypot, isfinite
from typing import Literal, TypeVar

from ppe_eval import stats
from ppe_eval.results.run import Cell, Interval, RunResults, Score, Slice

SMALLEST_CHANGE = 0.01  # of a score, or as a share of a cost: a smaller one is no real change, however sure
LARGE_COST_CHANGE = 0.05
Verdict = Literal["better", "worse", "cheaper", "dearer", "no real change", "not certain"]
Value = TypeVar("Value")


@dataclass
class Change:
    """One score or cost in two runs."""

    is_cost: bool
    first: float
    second: float
    interval: Interval | None = None
    p: float | None = None  # None where the sessions cannot be paired
    verdict: Verdict = "no real change"

    @property
    def size(self) -> float:
        """In shares for a score, and as a share of the first for a cost."""
        return self.second / self.first - 1 if self.is_cost else self.second - self.first

    @property
    def is_real(self) -> bool:
        return self.verdict not in ("no real change", "not certain")


class Pairing:
    """Matches the sessions of two runs by their content."""

    def __init__(self, first: RunResults, second: RunResults) -> None:
        places = {session.fingerprint: place for place, session in enumerate(second.sessions)}
        self.places = [
            (place, places[session.fingerprint])
            for place, session in enumerate(first.sessions)
            if session.fingerprint in places
        ]

    def scores(self, first: Cell, second: Cell, kind: str | None = None) -> Change | None:
        a, b = (cell.session_scores_by_kind.get(kind, []) if kind else cell.session_scores for cell in (first, second))
        if not (table := [(*before, *after) for before, after in self._both(a, b)]):
            return _unpaired_scores(*(_of_kind(cell, kind) if kind else cell for cell in (first, second)))
        passed, probes, passed_after, probes_after = map(sum, zip(*table, strict=True))
        change = Change(False, passed / probes, passed_after / probes_after)
        error = stats.jackknife_error(table, lambda passed, probes, after, of: after / of - passed / probes)
        if isfinite(reach := stats.half_width(error, len(table))):
            change.interval = (max(change.size - reach, -1), min(change.size + reach, 1))
        # Weighted as the score is, so that the test and the change point the same way.
        weighted = [(after / of - passed / probes) * (probes + of) for passed, probes, after, of in table]
        change.p = stats.paired_p(weighted)
        return change

    def costs(self, first: Cell, second: Cell) -> Change | None:
        if not (pairs := list(self._both(first.session_usd, second.session_usd))):
            return Change(True, first.total_usd, second.total_usd) if first.total_usd and second.total_usd else None
        before, after = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
        ratios = stats.ratio_interval([(b, a) for a, b in pairs])
        interval = (ratios[0] - 1, ratios[1] - 1) if ratios else None
        return Change(True, before, after, interval, stats.paired_p([b - a for a, b in pairs]))

    def _both(self, first: Sequence[Value | None], second: Sequence[Value | None]) -> Iterator[tuple[Value, Value]]:
        for here, there in self.places:
            if here < len(first) and there < len(second) and (a := first[here]) and (b := second[there]):
                yield a, b


def judge(changes: Sequence[Change], margin: float, only_seed_differs: bool) -> None:
    """Set each verdict. All the tests share one chance of a false alarm, so that a page of them finds none by luck."""
    tested = [change for change in changes if change.p is not None and change.size]
    adjusted = dict(zip(map(id, tested), stats.holm([change.p or 0.0 for change in tested]), strict=True))
    for change in changes:
        size = abs(change.size)
        if adjusted.get(id(change), 1.0) <= stats.ALPHA and size >= SMALLEST_CHANGE:
            if change.is_cost:
                change.verdict = "dearer" if change.size > 0 else "cheaper"
            else:
                change.verdict = "better" if change.size > 0 else "worse"
        elif size >= max(LARGE_COST_CHANGE if change.is_cost else margin, SMALLEST_CHANGE) and not only_seed_differs:
            change.verdict = "not certain"


def _of_kind(cell: Cell, kind: str) -> Slice | None:
    return next((part for part in cell.by.get("kind", ()) if part.key == kind), None)


def _unpaired_scores(first: Score | Slice | None, second: Score | Slice | None) -> Change | None:
    """Newcombe's interval for a difference, from the two scores' own."""
    if not (first and second and first.interval and second.interval) or first.rate is None or second.rate is None:
        return None
    size = second.rate - first.rate
    below = hypot(second.rate - second.interval[0], first.interval[1] - first.rate)
    above = hypot(second.interval[1] - second.rate, first.rate - first.interval[0])
    return Change(False, first.rate, second.rate, (size - below, size + above))
