"""Confidence intervals that keep their width at 0, at n, and when every unit ties.

Shares and effects get Gaffke's bounds: each end allows for one more unit, not yet seen, at that extreme.
On pass-or-fail data they are Clopper and Pearson's. Unlike a bootstrap, they stay open when all values agree.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Interval = tuple[float, float]
_WIDEST_LOG_RATIO = 10  # a wider interval says nothing


def wilson(passed: int, total: int, confidence: float = 0.95) -> Interval:
    """For a share of independent units."""
    if not total:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = (passed + z * z / 2) / (total + z * z)
    half = z * math.sqrt(passed * (total - passed) / total + z * z / 4) / (total + z * z)
    return 0.0 if passed == 0 else centre - half, 1.0 if passed == total else centre + half


def share_interval(scores: Iterable[tuple[float, int]], confidence: float = 0.95) -> Interval:
    """For the share of all probes passed, from each session's (passed, probes). The session is the unit."""
    counts = np.array([score for score in scores if score[1]], dtype=float)
    if not len(counts):
        return 0.0, 1.0
    passed, probes = counts.T
    tail = (1 - confidence) / 2
    return 1 - _highest_share(probes - passed, probes, tail), _highest_share(passed, probes, tail)


def effect_interval(differences: ArrayLike, confidence: float = 0.95) -> Interval:
    """For the mean of paired differences between two shares."""
    values, tail = np.asarray(differences, dtype=float), (1 - confidence) / 2
    low, high = -_upper_quantile(np.append(-values, 1), tail), _upper_quantile(np.append(values, 1), tail)
    return low + 0.0, high + 0.0  # adding 0.0 turns -0.0 into 0.0


def jackknife_error(rows: ArrayLike, of_sums: Callable[..., NDArray[np.float64]]) -> float:
    """The standard error of a figure made from column sums, such as a ratio, with a row for each session.

    Infinite where one session alone holds up the figure.
    """
    table = np.asarray(rows, dtype=float)
    if len(table) < 2:
        return math.inf
    with np.errstate(all="ignore"):
        error = float(np.sqrt((len(table) - 1) * of_sums(*(table.sum(axis=0) - table).T).var()))
    return error if math.isfinite(error) else math.inf


def half_width(error: float, sessions: int, confidence: float = 0.95) -> float:
    """Of Student's interval around a figure with that standard error."""
    from scipy.special import stdtrit

    return error * float(stdtrit(sessions - 1, (1 + confidence) / 2)) if sessions > 1 else math.inf


def ratio_interval(pairs: Sequence[tuple[float, float]]) -> Interval | None:
    """For the sum of the first amounts over that of the second, such as two costs of each session."""
    error = jackknife_error(pairs, lambda tops, bottoms: np.log(tops / bottoms))
    if not (reach := half_width(error, len(pairs))) < _WIDEST_LOG_RATIO:
        return None
    ratio = sum(top for top, _ in pairs) / sum(bottom for _, bottom in pairs)
    return ratio * math.exp(-reach), ratio * math.exp(reach)


def _highest_share(passed: NDArray[np.float64], probes: NDArray[np.float64], tail: float) -> float:
    """The unseen session is as long as the average probe's: one of the mean length covers too rarely."""
    from scipy.optimize import brentq

    if (passed == probes).all():
        return 1.0
    unseen = np.average(probes, weights=probes)
    passed, probes = np.append(passed / unseen, 1), np.append(probes / unseen, 1)
    return float(brentq(lambda share: _upper_quantile(passed - share * probes, tail), 0, 1, xtol=1e-5))


def _upper_quantile(values: NDArray[np.float64], tail: float) -> float:
    """The value that the mean of `values`, under flat Dirichlet weights, exceeds with chance `tail`."""
    from scipy.special import betaincinv

    points, counts = np.unique(values.round(9), return_counts=True)
    bottom, span = float(points[0]), float(points[-1] - points[0])
    if len(points) == 1:
        return bottom
    if len(points) == 2:
        return bottom + span * float(betaincinv(counts[1], counts[0], 1 - tail))
    return bottom + span * _saddlepoint_quantile((points - bottom) / span, counts, tail)


def _saddlepoint_quantile(points: NDArray[np.float64], counts: NDArray[np.int64], tail: float) -> float:
    """The same for points from 0 to 1. Each tilt of the weights towards 1 gives a mean and its normal score."""
    from scipy.optimize import brentq

    total = int(counts.sum())
    target = NormalDist().inv_cdf(1 - tail)

    def tilted(log_gap: float) -> tuple[float, float]:
        weights = 1 / (1 + math.exp(log_gap) - points)
        weights *= total / (counts @ weights)
        root = math.sqrt(-2 * (counts @ np.log(weights)))
        score = root + math.log(math.sqrt(counts @ (weights - 1) ** 2) / root) / root
        return float(counts @ (weights * points)) / total, score

    spread = math.sqrt(counts @ (points - counts @ points / total) ** 2)
    log_gap = brentq(lambda log_gap: tilted(log_gap)[1] - target, -25, math.log(10 * spread), xtol=1e-5)
    return tilted(log_gap)[0]
