"""What an audit found: the schema of its results.json. An amount of None is unknown, never zero."""

from typing import Literal, Self

from pydantic import AliasChoices, BaseModel, Field

from ppe_eval.audit.sharing import shareable

LOGS_TRACED = 100  # of more, an even sample shows what actions used of their windows
STEPS_COMPARED = 20  # on each side of a compaction
NO_RULE, NO_ANSWER = "the model saw no rule in it", "the model gave no answer"

Fate = Literal["verbatim", "reworded", "in an instruction file", "not found", "unknown"]
Basis = Literal["measured", "estimated"]  # read from the log, or worked out with our own token counts


class Carried(BaseModel):
    """A typed sentence or an open to-do item, and what one compaction made of it."""

    text: str = ""
    turn: int
    fate: Fate
    match: str = ""  # the sentence that rewords it
    doubt: str = ""  # why a sentence is not called a rule; empty if it is one
    confidence: float | None = None  # how much it reads like a lasting instruction
    said_again: int | None = None  # the turn in which it was typed again, after it was lost
    instruction_file: str = ""  # the one that holds it or, if it was not found, one that was edited in its turn

    @property
    def has_survived(self) -> bool:
        return self.fate not in ("not found", "unknown")


class Steps(BaseModel):
    """How the agent fared in the steps on one side of a compaction."""

    steps: int
    tool_calls: int
    errors: int
    repeats: int  # calls identical to an earlier one


class CompactionAudit(BaseModel):
    number: int  # within its session, from 1
    turn: int
    step: int  # the first after it
    trigger: str | None
    tokens_before: int | None
    tokens_after: int | None
    summary_readable: bool
    had_hook: bool = False  # `ppe-eval rules` put the user's words back
    typed: list[Carried] = Field(validation_alias=AliasChoices("typed", "rules"))  # format 1 had only `rules`
    unchecked: int = 0  # typed sentences beyond the most that are checked
    todos: list[Carried]
    reread_files: list[str]
    reread_tokens: int
    reread_usd: float | None = None
    before: Steps
    after: Steps


class Finding(BaseModel):
    """Something lost or wasted in real sessions, with its evidence and its fix."""

    kind: str
    title: str = ""
    source: str
    session: str = ""  # its id
    sentence: str  # never quotes the log
    evidence: list[str] = []  # may quote it
    basis: Basis
    tokens: int | None = None  # summed over the calls that sent them
    usd: float | None = None
    confidence: float | None = None  # how much its text reads like a lasting instruction
    fix: str


class AdvisedAction(BaseModel):
    """Something worth doing. Only `change` and `evidence` may quote a log."""

    kind: str
    title: str
    saving_usd: float | None = None  # simulated, after the actions before it
    why: str
    where: str
    change: str = ""  # the exact setting, line or command
    loses: str
    evidence: list[str] = []
    instead: "AdvisedAction | None" = None  # another way to much the same saving


class LoggedSeries(BaseModel):
    """A session step by step. In a long one, each point is the largest of a few steps."""

    step: list[int]
    tokens: list[int]
    usd: list[float | None]
    cache_breaks: list[int]  # steps


class SimulatedSession(BaseModel):
    """A session simulated under one strategy. Each pair is (in context, of how many), or None if unknown."""

    usd: float | None
    mean_tokens: int
    rules: tuple[int, int] | None = None  # only in format 1
    quotes: tuple[int, int] | None
    names: tuple[int, int] | None


class WhatIf(BaseModel):
    """A session replayed as it was logged, and under `ppe`."""

    basis: Literal["simulated"] = "simulated"
    budget: int  # of the whole request; in format 1, of its history
    as_logged: SimulatedSession
    ppe: SimulatedSession


class Mention(BaseModel):
    """One place where `--find` saw its text."""

    turn: int
    step: int
    by: str
    excerpt: str = ""


class TextSearch(BaseModel):
    """Where `--find` saw its text in one session."""

    total: int
    mentions: list[Mention]
    fates: dict[int, Carried]  # at each later compaction, by its number; `turn` is the compaction's


class SessionSummary(BaseModel):
    source: str
    format: str
    id: str = ""
    harness_version: str | None = None
    parent: str | None = None
    is_subagent: bool
    human_turns: int
    model_calls: int
    tool_calls: int
    recorded_compactions: int
    usage: dict[str, int]
    calls_without_usage: int = 0
    side_calls: int = 0  # billed calls that are no step, such as a compaction's
    subagent_usage: dict[str, int] = {}
    skipped: dict[str, int]
    warnings: list[str] = []
    started: float | None
    model: str | None = None  # the one that made most calls
    cost_usd: float | None  # without history that another session's log holds too
    unpriced_calls: int  # with any, `cost_usd` is only a lower bound
    output_is_partial: bool  # some harness versions log a reply's usage before it has finished
    first_call_tokens: int | None
    peak_tokens: int | None
    rules: int | None = None  # how many a model saw among the sentences that met a compaction
    series: LoggedSeries | None = None
    compactions: list[CompactionAudit]
    search: TextSearch | None = None
    what_if: WhatIf | None = None


class CostShare(BaseModel):
    """The part of the cost that one layer of the context, or one tool, accounts for."""

    name: str
    tokens: int = 0  # summed over the calls that sent them
    usd: float | None = None


class SizeBand(BaseModel):
    """The calls whose prompt had from `start` to twice as many tokens."""

    start: int
    calls: int = 0
    tokens: int = 0
    priced_calls: int = 0
    usd: float = 0.0
    actions: int = 0  # calls that took a quote or a name from their window
    used_tokens: int = 0  # the messages that they took them from


class SkippedLog(BaseModel):
    source: str
    reason: Literal["not a log", "unreadable"]
    detail: str = ""


class AuditResults(BaseModel):
    kind: Literal["audit"] = "audit"
    format_version: int = 2
    run_id: str = ""
    has_text: bool = True
    query: str | None = None
    totals: dict[str, int | dict[str, int]]
    cost_usd: float | None
    cost_per_doubling: float | None  # how many times dearer a call is at twice the size
    actions: list[AdvisedAction] = []
    findings: list[Finding]  # what was lost, then the rest by cost
    by_layer: list[CostShare]
    by_tool: list[CostShare]
    by_size: list[SizeBand]
    sessions: list[SessionSummary]
    skipped: list[SkippedLog]

    def without_text(self) -> Self:
        """A copy with nothing quoted from a log."""
        return self.model_validate(shareable(self))
