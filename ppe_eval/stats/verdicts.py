"""One candidate against a family of baselines, paired by session."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ppe_eval.stats.fisher import fisher_p
from ppe_eval.stats.intervals import Interval, effect_interval
from ppe_eval.stats.permutation import holm, paired_p
from ppe_eval.stats.planning import detectable_effect, units_to_bound, units_to_detect

ALPHA = 0.05
MARGIN = 0.1

Score = tuple[int, int]  # one session's probes passed, and probes scored
Verdict = Literal["better", "worse", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class PairedTest:
    sessions: int  # those scored on both sides
    wins: int
    losses: int
    effect: float  # the mean over sessions of the candidate's share minus the baseline's
    interval: Interval
    fisher_p: float  # on the sessions in which all probes passed
    fisher_informative: bool  # False when nobody or everybody passed them all
    paired_p: float
    holm_p: float
    margin: float
    verdict: Verdict
    sessions_needed: int | None  # in all, where the verdict is inconclusive
    detectable_effect: float | None  # None when there are too few sessions to detect any


def compare(
    candidate: Mapping[str, Score], baselines: Mapping[str, Mapping[str, Score]], margin: float = MARGIN
) -> dict[str, PairedTest]:
    """Compare `candidate`, a score for each session id, with each named baseline. They form one Holm family."""
    pairs = [_pairs(candidate, baseline) for baseline in baselines.values()]
    p_values = [paired_p(_differences(table)) for table in pairs]
    return {
        name: _comparison(table, p, adjusted, margin, len(pairs))
        for name, table, p, adjusted in zip(baselines, pairs, p_values, holm(p_values), strict=True)
    }


def _pairs(candidate: Mapping[str, Score], baseline: Mapping[str, Score]) -> NDArray[np.float64]:
    """A row of two shares for each session that both sides scored."""
    both = ((candidate[session], baseline[session]) for session in sorted(candidate.keys() & baseline.keys()))
    return np.array([(a[0] / a[1], b[0] / b[1]) for a, b in both if a[1] and b[1]]).reshape(-1, 2)


def _differences(pairs: NDArray[np.float64]) -> NDArray[np.float64]:
    return pairs[:, 0] - pairs[:, 1]


def _comparison(pairs: NDArray[np.float64], p: float, holm_p: float, margin: float, family: int) -> PairedTest:
    differences, sessions = _differences(pairs), len(pairs)
    effect = float(differences.mean()) if sessions else 0.0
    verdict, interval = _verdict(effect, effect_interval(differences, 1 - ALPHA), holm_p, margin)
    perfect, baseline_perfect = (pairs == 1).sum(axis=0).tolist()
    return PairedTest(
        sessions=sessions,
        wins=int((differences > 0).sum()),
        losses=int((differences < 0).sum()),
        effect=effect,
        interval=interval,
        fisher_p=fisher_p(perfect, sessions, baseline_perfect, sessions),
        fisher_informative=0 < perfect + baseline_perfect < 2 * sessions,
        paired_p=p,
        holm_p=holm_p,
        margin=margin,
        verdict=verdict,
        sessions_needed=_sessions_needed(differences, margin, family) if verdict == "inconclusive" else None,
        detectable_effect=detectable_effect(differences, ALPHA / 2),
    )


def _verdict(effect: float, interval: Interval, holm_p: float, margin: float) -> tuple[Verdict, Interval]:
    low, high = interval
    if holm_p <= ALPHA:
        # The test has settled the sign, so the interval stops at 0.
        return ("better", (max(low, 0.0), high)) if effect > 0 else ("worse", (low, min(high, 0.0)))
    return "equivalent" if -margin < low and high < margin else "inconclusive", interval


def _sessions_needed(differences: NDArray[np.float64], margin: float, family: int) -> int:
    leaning = differences if differences.sum() >= 0 else -differences
    nearest = min(units_to_detect(leaning, ALPHA / 2 / family), units_to_bound(leaning, margin, ALPHA / 2))
    return int(max(nearest, len(differences) + 1))
