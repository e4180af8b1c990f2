"""One session step by step: the size of each request by layer, and under it the request's cost."""

from dataclasses import dataclass
from typing import get_args

from ppe_eval.report.charts.axes import Scale, path
from ppe_eval.results.run import Cell, Series
from ppe_eval.trace.prompt import Layer

# From the bottom up: what changes least comes first, so that only the top of the stack has teeth.
FIRST_LAYERS = ("prefix", "pins", "summary", "index", "files", "user", "injected", "masked")
LAYERS = tuple(dict.fromkeys([*FIRST_LAYERS, *get_args(Layer)]))


@dataclass(frozen=True)
class Sawtooth:
    """The chart of one session's requests, which grow step by step and drop at each compaction."""

    across: Scale
    size: Scale
    cost: Scale | None  # None when the price is unknown
    areas: list[tuple[str, str]]  # a layer and its outline, the top one first, so that each covers the last
    cost_area: str
    losses: list[int]  # steps of this session that lost a listed probe


def sawtooth(cell: Cell, beside: list[Cell]) -> Sawtooth | None:
    """The chart of `cell`, on scales that also fit the cells `beside` it."""
    series = cell.series
    if not series or not series.step:
        return None
    shown = [series, *(other.series for other in beside if other.series)]
    across = Scale(series.step[0], series.step[-1], 44, 434)
    size = Scale(0, max(cell.budget, *map(_peak, shown)) * 1.06, 150, 16)
    dearest = max(amount or 0 for other in shown for amount in [0, *other.cost_usd])
    cost = Scale(0, dearest, 236, 182) if dearest else None
    xs = [across(step) for step in series.step]
    areas, heights = [], [0] * len(xs)
    for layer in LAYERS:
        if any(series.layers.get(layer, ())):
            heights = [below + own for below, own in zip(heights, series.layers[layer], strict=False)]
            areas.append((layer, _area(xs, [size(height) for height in heights], size.start)))
    cost_area = _area(xs, [cost(amount or 0) for amount in series.cost_usd], cost.start) if cost else ""
    lost = {failure.lost_at_step for failure in cell.failures if failure.session == series.session}
    losses = sorted(step for step in lost if step is not None and across.low <= step <= across.high)
    return Sawtooth(across, size, cost, areas[::-1], cost_area, losses)


def _peak(series: Series) -> int:
    return max(map(sum, zip(*series.layers.values(), strict=False)), default=0)


def _area(xs: list[float], ys: list[float], floor: float) -> str:
    """An outline down to `floor`, without the points in the middle of a level stretch."""
    points = list(zip(xs, ys, strict=False))
    turns = [
        point for n, point in enumerate(points) if not (0 < n < len(points) - 1 and ys[n - 1] == ys[n] == ys[n + 1])
    ]
    return path([(xs[0], floor), *turns, (xs[-1], floor)])
