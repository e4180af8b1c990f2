"""What `ppe-eval recommend --json` prints. It holds no text from a log."""

from typing import Literal

from pydantic import BaseModel

from ppe_eval.results.run import Interval

Conclusion = Literal["recommended", "missed the margin", "too few sessions", "nothing within the margin", "no saving"]


class MeasureScore(BaseModel):
    suite: str
    kind: str
    name: str  # in plain words
    sessions: int
    probes: int
    probes_passed: int
    kept: float
    interval: Interval
    loss: float  # against `full`


class CheckedSetting(BaseModel):
    """A setting, on the sessions that the figures are reported on."""

    strategy: str
    budget: int
    cost_usd: float | None  # the mean session, with refetches
    refetch_usd: float | None
    saving: float  # as a share of the cost of `full`
    saving_interval: Interval | None
    within_margin: bool
    measures: list[MeasureScore]  # the largest loss first


class TriedSetting(BaseModel):
    """A setting, on the sessions that made the choice. One that is outside the margin met only some of the suites."""

    strategy: str
    budget: int
    cost_usd: float | None
    within_margin: bool
    worst_measure: str | None
    worst_loss: float


class Recommendation(BaseModel):
    kind: Literal["recommend"] = "recommend"
    format_version: int = 1
    outcome: Conclusion
    # These four repeat `pick`. Where there is none they are `full`, None, 0 and None.
    strategy: str
    budget: int | None
    saving: float
    saving_interval: Interval | None
    pick: CheckedSetting | None
    runner_up: CheckedSetting | None
    closest: CheckedSetting | None  # only where there is no pick
    apply: dict[str, str]  # `wrap`, a command, and `engine`, a Python call
    # For the mean session of those reported on:
    full_cost_usd: float | None
    full_long_cache_cost_usd: float | None
    as_logged_cost_usd: float | None  # with the harness's own compactions and cache lifetime
    wrap_cost_usd: float | None  # of the pick under `wrap`, which keeps that lifetime
    margin: float
    price_model: str
    prefix_tokens: int  # the median session's
    suites: list[str]
    budgets: list[int]
    sessions: int
    chosen_on: list[str]  # the logs' paths
    reported_on: list[str]
    notes: list[str]
    tried: list[TriedSetting]
