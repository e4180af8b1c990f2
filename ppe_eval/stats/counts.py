"""Two independent pass counts, side by side."""

from dataclasses import dataclass

from ppe_eval.stats.fisher import fisher_p, fisher_power, fisher_size
from ppe_eval.stats.intervals import Interval, wilson
from ppe_eval.stats.verdicts import ALPHA, Score


@dataclass(frozen=True)
class PassRate:
    passed: int
    total: int
    rate: float
    interval: Interval


@dataclass(frozen=True)
class CountComparison:
    groups: tuple[PassRate, PassRate]
    difference: float  # the first rate minus the second
    fisher_p: float
    significant: bool
    power: float  # were the observed rates the true ones
    runs_needed: int | None  # in each group, for 80% power at those rates


def compare_counts(first: Score, second: Score) -> CountComparison:
    a, b = (PassRate(passed, total, passed / total, wilson(passed, total)) for passed, total in (first, second))
    difference = a.rate - b.rate
    p = fisher_p(*first, *second)
    power = fisher_power(a.rate, a.total, b.rate, b.total, ALPHA)
    needed = fisher_size(a.rate, b.rate) if difference else None
    return CountComparison((a, b), difference, p, p <= ALPHA, power, needed)
