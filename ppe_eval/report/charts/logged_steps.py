"""A real session step by step: the size of each request, and under it the request's cost."""

from dataclasses import dataclass

from ppe_eval.audit.results import SessionSummary
from ppe_eval.report.charts.axes import Scale, path

HEADROOM = 1.05


@dataclass(frozen=True)
class LoggedSteps:
    """Positions are percentages, so that the chart stretches with the page and its labels keep their size."""

    across: Scale
    plots: list[tuple[str, Scale, str]]  # `tokens` or `usd`, its scale, and its outline
    compactions: list[int]  # steps
    cache_breaks: list[int]


def logged_steps(session: SessionSummary) -> LoggedSteps | None:
    series = session.series
    if not series or len(series.step) < 2:
        return None
    across, plots = Scale(series.step[0], series.step[-1], 0, 100), []
    for name, values in (("tokens", series.tokens), ("usd", [usd or 0 for usd in series.usd])):
        if any(values):
            up = Scale(0, max(values) * HEADROOM, 100, 0)
            points = [(across(step), up(value)) for step, value in zip(series.step, values, strict=False)]
            plots.append((name, up, path([(0, 100), *points, (100, 100)])))
    compactions = [min(max(one.step, series.step[0]), series.step[-1]) for one in session.compactions]
    return LoggedSteps(across, plots, compactions, [min(step, series.step[-1]) for step in series.cache_breaks])
