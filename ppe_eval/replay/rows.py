"""What the loop returns: a row for each session, suite, budget and strategy, with counts that add up."""

from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple, get_args

from typing_extensions import TypedDict

from ppe_eval.cost import StepCost
from ppe_eval.replay.suites.handover import Question
from ppe_eval.results.run import Failure, Series, SessionInfo, Skipped
from ppe_eval.trace.prompt import Layer, Prompt


@dataclass(slots=True)
class Totals:
    """Sums over the steps and probes of one session, or of many."""

    passed: int = 0
    probes: int = 0
    errors: int = 0
    recallable: int = 0
    lost_on_arrival: int = 0
    steps: int = 0
    resident_tokens: int = 0
    peak_tokens: int = 0
    rounds: int = 0
    backstops: int = 0
    oversized: int = 0
    agent_usd: float = 0.0
    writer_usd: float = 0.0
    refetch_usd: float = 0.0
    cache_read: int = 0
    cache_write: int = 0
    uncached: int = 0
    writer_calls: int = 0

    def add_step(self, tokens: int, cost: StepCost, writer_calls: int) -> None:
        self.steps += 1
        self.resident_tokens += tokens
        self.peak_tokens = max(self.peak_tokens, tokens)
        self.agent_usd += cost.agent_usd or 0.0
        self.writer_usd += cost.writer_usd or 0.0
        self.cache_read += cost.cache_read
        self.cache_write += cost.cache_write
        self.uncached += cost.input
        self.writer_calls += writer_calls

    def add(self, other: "Totals") -> None:
        peak = max(self.peak_tokens, other.peak_tokens)
        for item in fields(self):
            setattr(self, item.name, getattr(self, item.name) + getattr(other, item.name))
        self.peak_tokens = peak


@dataclass(slots=True)
class SliceCounts:
    """The probes that share a kind, an age, a round or a label."""

    passed: int = 0
    probes: int = 0
    recallable: int = 0
    steps_missing: int = 0
    apart: bool = False


class ProbeRow(TypedDict):
    """A line of probes.jsonl.gz. No value is null, so a reader that guesses types from the first rows reads all."""

    probe: str
    kind: str
    step: int
    outcome: Literal["pass", "fail", "error"]
    found: str
    apart: bool
    age_tokens: int
    round: int
    lost_at_step: int
    recallable: bool
    labels: str
    text: str
    detail: str
    show: str


@dataclass
class Row:
    """One session under one suite, strategy and budget."""

    session: str  # its source
    suite: str
    strategy: str
    budget: int
    unknown: bool = False  # what the request held cannot be known or scored, so nothing is counted
    pending: bool = False  # a model's reply waits to be given, so the row is not whole
    outgrew: bool = False  # whether the whole history is larger than the budget
    totals: Totals = field(default_factory=Totals)
    found: dict[str, int] = field(default_factory=dict)
    slices: dict[str, dict[str, SliceCounts]] = field(default_factory=dict)  # by breakdown, then key
    failures: list[Failure] = field(default_factory=list)
    series: Series | None = None
    # A run writes these two out at once, since they grow with the session.
    probes: list[ProbeRow] = field(default_factory=list)
    steps: list[dict[str, object]] = field(default_factory=list)

    def of_kind(self, kind: str) -> SliceCounts:
        """The counts for one kind of probe, such as `quote`."""
        return self.slices.get("kind", {}).get(kind, SliceCounts())

    @property
    def usd_with_refetches(self) -> float:
        """Zero under a model with no known price."""
        return self.totals.agent_usd + self.totals.writer_usd + self.totals.refetch_usd


@dataclass
class SessionRows:
    """All that a run keeps of one session."""

    info: SessionInfo
    has_prefix: bool = False
    rows: list[Row] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)  # those that a model wrote
    skipped: list[Skipped] = field(default_factory=list)


def step_row(step: int, position: int, prompt: Prompt, cost: StepCost) -> dict[str, object]:
    """A line of steps.jsonl.gz. Each has every layer, so a reader that guesses columns from the first reads all."""
    layers = dict.fromkeys(("prefix", *get_args(Layer)), 0) | prompt.tokens_by_layer()
    sizes = {"step": step, "tokens": prompt.tokens, "layers": layers, "dropped": prompt.dropped(position)}
    cache = {"cache_read": cost.cache_read, "cache_write": cost.cache_write, "uncached": cost.input}
    return {**sizes, **cache, "agent_usd": cost.agent_usd, "writer_usd": cost.writer_usd}


class _PricedStep(NamedTuple):
    step: int
    position: int
    prompt: Prompt
    cost: StepCost


class _ChartPoint(NamedTuple):
    step: int
    layers: dict[str, int]
    dropped: int
    cost: StepCost


class SeriesRecorder:
    """The sawtooth of a report. It keeps each span's fullest and emptiest step, which taking every nth would miss."""

    def __init__(self, session: str, steps: int, most_points: int) -> None:
        self._session = session
        self._width = -(-steps // (most_points // 2))
        self._span: list[_PricedStep] = []
        self._points: list[_ChartPoint] = []

    def add(self, step: int, position: int, prompt: Prompt, cost: StepCost) -> None:
        by_size = sorted([*self._span, _PricedStep(step, position, prompt, cost)], key=lambda one: one.prompt.tokens)
        self._span = by_size[:1] + by_size[1:][-1:]
        if step % self._width == 0:
            self._close_span()

    def _close_span(self) -> None:
        for step, position, prompt, cost in sorted(self._span, key=lambda one: one.step):
            self._points.append(_ChartPoint(step, prompt.tokens_by_layer(), prompt.dropped(position), cost))
        self._span = []

    def series(self) -> Series:
        self._close_span()
        points = self._points
        layers = dict.fromkeys(layer for point in points for layer in point.layers)
        return Series(
            session=self._session,
            step=[point.step for point in points],
            layers={layer: [point.layers.get(layer, 0) for point in points] for layer in layers},
            dropped=[point.dropped for point in points],
            cache_read=[point.cost.cache_read for point in points],
            cache_write=[point.cost.cache_write for point in points],
            cost_usd=[total_usd(point.cost) for point in points],
        )


def total_usd(cost: StepCost) -> float | None:
    return None if cost.agent_usd is None else round(cost.agent_usd + (cost.writer_usd or 0), 6)
