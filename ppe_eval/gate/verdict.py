"""From each task's pass rates to a verdict. The task is the unit, however many trials it had."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ppe_eval import stats
from ppe_eval.stats import ALPHA

GateVerdict = Literal["harms", "helps", "no-gain", "inconclusive"]
Requirement = Literal["gain", "no-harm"]
Status = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Contrast:
    """The package against one other arm."""

    effect: float  # the package's mean pass rate minus the other's
    interval: tuple[float, float]  # 95%, two-sided
    at_least: float  # the effect's one-sided 95% bound
    paired_p: float  # two-sided
    better_p: float  # one-sided
    wins: int
    losses: int


@dataclass(frozen=True)
class Decision:
    """A verdict, and the comparisons that it rests on."""

    verdict: GateVerdict
    status: Status
    baseline: Contrast
    sham: Contrast
    tasks_needed: int | None  # in all, where the status is inconclusive
    detectable_loss: float | None


def decide(package: ArrayLike, baseline: ArrayLike, sham: ArrayLike, require: Requirement, margin: float) -> Decision:
    """Each array has one pass rate for each task, in the same order."""
    gains, beyond_length = np.subtract(package, baseline, dtype=float), np.subtract(package, sham, dtype=float)
    over_baseline, over_sham = contrast_of(gains), contrast_of(beyond_length)
    verdict = verdict_of(over_baseline, over_sham, margin)
    status = status_of(verdict, over_baseline, require, margin)
    needed = _tasks_needed(gains, beyond_length, require, margin) if status == "inconclusive" else None
    return Decision(verdict, status, over_baseline, over_sham, needed, stats.detectable_effect(gains, ALPHA / 2))


def fewest_tasks(require: Requirement, margin: float) -> int:
    """The fewest tasks that can pass: the package wins them all."""
    wins = (np.ones(tasks) for tasks in count(1))
    return len(next(won for won in wins if decide(won, 0, 0, require, margin).status == "pass"))


def contrast_of(differences: NDArray[np.float64]) -> Contrast:
    return Contrast(
        effect=float(differences.mean()) if len(differences) else 0.0,
        interval=stats.effect_interval(differences, 1 - ALPHA),
        at_least=stats.effect_interval(differences, 1 - 2 * ALPHA)[0],
        paired_p=stats.paired_p(differences),
        better_p=stats.paired_p(differences, "greater"),
        wins=int((differences > 0).sum()),
        losses=int((differences < 0).sum()),
    )


def verdict_of(baseline: Contrast, sham: Contrast, margin: float) -> GateVerdict:
    if baseline.paired_p <= ALPHA and baseline.effect < 0:
        return "harms"
    # Both tests must pass, so each can have the whole error rate.
    if max(baseline.better_p, sham.better_p) <= ALPHA:
        return "helps"
    # Either bound is enough, so each has half of it.
    return "no-gain" if min(baseline.interval[1], sham.interval[1]) < margin else "inconclusive"


def status_of(verdict: GateVerdict, baseline: Contrast, require: Requirement, margin: float) -> Status:
    passed = verdict == "helps" if require == "gain" else baseline.at_least > -margin
    failed = verdict == "harms" or (verdict == "no-gain" and require == "gain")
    return "pass" if passed else "fail" if failed else "inconclusive"


def _tasks_needed(
    gains: NDArray[np.float64], beyond_length: NDArray[np.float64], require: Requirement, margin: float
) -> int:
    """The nearest way to a pass or a failure."""
    ways = [stats.units_to_detect(-gains, ALPHA / 2)]
    if require == "gain":
        ways.append(max(stats.units_to_detect(gains, ALPHA), stats.units_to_detect(beyond_length, ALPHA)))
        ways += (stats.units_to_bound(differences, margin, ALPHA / 2) for differences in (gains, beyond_length))
    else:
        ways.append(stats.units_to_bound(-gains, margin, ALPHA))
    return int(max(min(ways), len(gains) + 1))
