"""The results.json of `ppe-eval run`. Its size is bounded, however many sessions were replayed."""

import re
from hashlib import sha256
from shlex import quote
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeFloat

FORMAT_VERSION = 1
BUNDLED = "bundled:"  # opens the source of a sample session
MAX_SESSIONS_LISTED = 500
MAX_FAILURES_LISTED = 12  # for each cell; probes.jsonl.gz has them all
MAX_SERIES_POINTS = 240
CELLS_IN_FULL = 100  # a run with more lists less of each, down to a quarter, so that its files stay small

Share = Annotated[float, Field(ge=0, le=1)]
Interval = tuple[float, float]  # 95%
Evidence = Literal["in-context", "model"]
GuardOutcome = Literal["pass", "fail", "inconclusive"]
SkipReason = Literal["unreadable", "not a log", "fork", "sub-agent", "no steps", "does not fit"]
Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
Standing = Verdict | Literal["slightly better", "slightly worse", "tied", "mixed"]


class Settings(BaseModel):
    """All that decides the figures."""

    suites: list[str]  # names or paths, as typed
    traces: list[str]  # empty for the bundled sessions
    strategies: list[str]
    budgets: list[int]
    reference: str  # the strategy that each other one is compared with
    prefix: str | None = None  # None is "history only"
    price_model: str
    model: str | None = None
    judge: str | None = None  # writes and grades hand-over questions; None is `model`
    questions: str | None = None  # the file of hand-over questions
    writer: str | None = None  # None is the stand-in writer
    base_url: str | None = None
    trials: int = 1  # model calls for each probe
    seed: int = 0
    margin: Share = 0.05  # a smaller difference counts as equivalent
    target: Share = 0.95  # the score for which the smallest budget is reported
    no_text: bool = False
    steps: bool = False  # whether steps.jsonl.gz is written


class SuiteInfo(BaseModel):
    name: str
    kind: str
    description: str
    sha256: str


class StrategyInfo(BaseModel):
    name: str  # as typed
    description: str
    source: str
    label: str
    ranked: bool  # False for the lines that bound a table


class Score(BaseModel):
    """Errors count in none of the four totals. An interval treats the session as the unit."""

    sessions: int = 0
    sessions_passed: int = 0  # in which every probe passed
    probes: int = 0
    probes_passed: int = 0
    errors: int = 0
    rate: Share | None = None  # probes_passed / probes; None without probes
    interval: Interval | None = None
    sessions_interval: Interval | None = None


class Slice(BaseModel):
    """The probes of a cell that share a kind, an age, a round or a label."""

    key: str
    probes: int
    probes_passed: int
    rate: Share
    interval: Interval
    recallable: int = 0
    apart: bool = False  # not in the cell's totals
    steps_missing: Share | None = None  # by kind, in next-action: the share of all steps that lack at least one


class Misleading(BaseModel):
    """Passages of files that a strategy brought back, and that the session's next real read could check."""

    checked: int = 0
    contradicted: int = 0
    share: Share | None = None  # None where nothing was checked
    interval: Interval | None = None


class Costs(BaseModel):
    """Totals over the cell's sessions. None is unknown."""

    agent_usd: NonNegativeFloat | None = None
    writer_usd: NonNegativeFloat | None = None
    refetch_usd: NonNegativeFloat | None = None  # estimated, where the suite knows the needs; not in `cost_usd`
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    uncached_tokens: int = 0
    writer_calls: int = 0


class Series(BaseModel):
    """One session, step by step, in columns. A long one is thinned to each stretch's fullest and emptiest step."""

    session: str  # its source
    step: list[int]
    layers: dict[str, list[int]]  # resident tokens: `prefix`, and each layer of a prompt that occurs
    dropped: list[int]  # messages that have left the request so far
    cache_read: list[int]
    cache_write: list[int]
    cost_usd: list[NonNegativeFloat | None]


class Failure(BaseModel):
    """One failed probe."""

    session: str  # its source
    probe: str
    kind: str
    found: str  # `not found` or `stale`; with a model, also where the text stood when the model failed
    step: int  # where it was scored
    lost_at_step: int | None  # the first request that lacked it; None if it was in context
    age_tokens: int
    round: int
    recallable: bool
    show: str  # the command that displays the step that lost it
    text: str | None  # QUOTED: what was looked for
    detail: str | None = None  # QUOTED: a model's failed check and its reply
    slices: dict[str, str] = {}  # its key in each of the cell's breakdowns


class Cell(Score):
    """One suite, strategy and budget."""

    suite: str
    strategy: str
    budget: int
    evidence: Evidence = "in-context"  # next-action asks no model, even in a run that names one
    resident_tokens: NonNegativeFloat | None = None  # the mean request
    peak_tokens: int = 0
    cost_usd: NonNegativeFloat | None = None  # agent and writer, for the mean session
    costs: Costs = Costs()
    sessions_replayed: int = 0  # those without a probe too
    steps: int = 0
    rounds: int = 0  # requests that changed something already sent
    backstops: int = 0
    oversized: int = 0  # messages cut for their size
    unknown_sessions: int = 0  # left out because `recorded` cannot know what the harness kept
    found: dict[str, int] = {}  # probes by how they stood in context: verbatim, reworded, stale ...
    recallable: int | None = None  # failed, yet one recall call away; None without recall. Never added in
    lost_on_arrival: int = 0  # failed probes whose text was in no request at all
    outgrown: Score = Score()  # only the sessions that outgrew the budget
    single_turn: Score = Score()  # only the sessions with one request from a person
    by: dict[str, list[Slice]] = {}  # `kind`, `age`, `round`, then the suite's own labels; slices are in order
    without_each_repository: Interval | None = None  # the lowest and highest rate; None under two repositories
    session_scores: list[tuple[int, int] | None] = []  # (passed, probes) for each of RunResults.sessions
    session_scores_by_kind: dict[str, list[tuple[int, int] | None]] = {}
    session_usd: list[NonNegativeFloat | None] = []  # with refetches, for each of RunResults.sessions
    misleading: Misleading | None = None  # in next-action
    failures: list[Failure] = []
    series: Series | None = None  # of the same session in every cell of a suite and budget

    @property
    def weakest_kind(self) -> Slice | None:
        """The kind of probe with the lowest score, of those that count in the totals."""
        return min((one for one in self.by.get("kind", ()) if not one.apart), key=lambda one: one.rate, default=None)

    @property
    def total_usd(self) -> float | None:
        """The mean session's cost, with refetches where the suite estimates them."""
        return None if self.cost_usd is None else self.cost_usd + (self.per_session(self.costs.refetch_usd) or 0.0)

    def per_session(self, total: float | None) -> float | None:
        """One of `costs`, for the mean session."""
        return total / self.sessions_replayed if total is not None and self.sessions_replayed else None


class Difference(BaseModel):
    """The mean over sessions of `strategy`'s score minus that of `versus`."""

    sessions: int
    effect: float
    interval: Interval
    paired_p: float
    holm_p: float
    verdict: Verdict
    sessions_needed: int | None = None

    def standing(self, margin: float) -> Standing:
        """The verdict, with a significant difference under `margin` called slight, and none at all a tie."""
        if self.verdict in ("better", "worse") and abs(self.effect) < margin:
            return "slightly better" if self.verdict == "better" else "slightly worse"
        return "tied" if self.sessions and self.effect == 0 and self.paired_p == 1 else self.verdict


class Comparison(Difference):
    """The reference strategy against one rival, in one suite at one budget."""

    suite: str
    strategy: str  # the reference
    versus: str
    budget: int
    fisher_p: float
    fisher_informative: bool  # False when nobody or everybody passed
    demo: bool  # on synthetic sessions
    without_each_repository: Interval | None = None  # the lowest and highest effect
    by_kind: dict[str, Difference] = {}  # in next-action: quotes and names apart


class Headline(BaseModel):
    """The reference against its strongest rival, in one suite at one budget."""

    suite: str
    budget: int
    strategy: str
    versus: str | None
    sentence: str
    standings: list[Standing] = []  # one for each claim of the sentence


class SmallestBudget(BaseModel):
    suite: str
    strategy: str
    budget: int | None  # the smallest one tried at which every kind of probe reaches Settings.target


class SessionInfo(BaseModel):
    source: str
    id: str
    fingerprint: str  # of its content
    format: str
    repository: str | None
    steps: int
    human_turns: int
    tokens: int  # its longest history, without a prefix
    synthetic: bool
    damaged: bool = False  # some of its lines could not be read
    damage: str = ""  # QUOTED: which


class Skipped(BaseModel):
    """A log that was not replayed, and why."""

    source: str
    reason: SkipReason
    detail: str = ""
    suite: str | None = None  # these two: where it does not fit. It is then left out for every strategy
    budget: int | None = None


class Guard(BaseModel):
    """One outcome of `--fail-under` or `--baseline`."""

    option: Literal["fail-under", "baseline"]
    suite: str
    strategy: str
    budget: int
    outcome: GuardOutcome
    sentence: str


class RunResults(BaseModel):
    kind: Literal["run"] = "run"
    format_version: int = FORMAT_VERSION
    run_id: str = ""  # a digest of the settings, the suites and the sessions
    evidence: Evidence
    demo: bool  # some sessions are synthetic
    headlines: list[Headline]
    notes: list[str]  # what this result does not show, in plain sentences
    command: str  # repeats the run
    settings: Settings
    versions: dict[str, str]  # ppe-eval, the tokenizer and the price table
    prices: dict[str, Any] = {}  # the price model's rates and cache rules
    suites: list[SuiteInfo]
    strategies: list[StrategyInfo]
    cells: list[Cell]
    comparisons: list[Comparison]
    smallest_budgets: list[SmallestBudget] = []  # only over several budgets
    guards: list[Guard] = []
    model_usage: dict[str, int] | None = None  # tokens that the probes' own model calls took
    model_cost_usd: NonNegativeFloat | None = None
    session_count: int
    sessions: list[SessionInfo]  # the first MAX_SESSIONS_LISTED
    skipped_counts: dict[str, int] = {}  # by reason
    skipped: list[Skipped] = []  # the first MAX_SESSIONS_LISTED

    def without_text(self) -> "RunResults":
        """A copy to share: it quotes no log and no model, and names no log's path."""
        bare = self.model_copy(deep=True)
        settings = bare.settings
        for path in settings.traces:
            bare.command = bare.command.replace(f"--traces {quote(path)} ", "--traces LOGS ")
        if settings.questions:
            bare.command = bare.command.replace(f"--questions {quote(settings.questions)}", "--questions QUESTIONS")
            settings.questions = "QUESTIONS"
        settings.no_text, settings.traces = True, ["LOGS"] * len(settings.traces)
        for cell in bare.cells:
            if cell.series:
                cell.series.session = alias(cell.series.session)
            for failure in cell.failures:
                failure.show = failure.show.replace(f"show {quote(failure.session)}", f"show {alias(failure.session)}")
                failure.session, failure.text, failure.detail = alias(failure.session), None, None
        for skipped in bare.skipped:
            skipped.source, skipped.detail = alias(skipped.source), ""
        for session in bare.sessions:
            session.source, session.id, session.repository = alias(session.source), session.fingerprint, None
            session.damage = ""
        return bare


def alias(source: str) -> str:
    """A name for a log that does not give its path away."""
    if source.startswith(BUNDLED) or re.fullmatch("log-[0-9a-f]{8}", source):
        return source
    return f"log-{sha256(source.encode(errors='replace')).hexdigest()[:8]}"
