"""A whole recorded session."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from ppe_eval.trace.events import Event, Usage

Purpose = Literal["compaction", "advisor", "sub-agent", "other"]
PartKind = Literal["instructions", "skill", "agent", "server", "deferred tool"]

FAST_MODE = ":fast"  # ends the model's name in a call that was billed at the price of fast mode
_NO_USAGE = Usage()


@dataclass(frozen=True)
class Compaction:
    """A compaction that the real harness made just before `events[index]`."""

    index: int
    summary: str | None  # None where the log's summary is encrypted or absent
    kept: tuple[Event, ...] = ()  # earlier messages that the harness carried over as they were
    trigger: str | None = None
    tokens_before: int | None = None


@dataclass(frozen=True)
class LoggedSideCall:
    """A billed model call that is no step of the conversation, made just before `events[index]`."""

    index: int
    purpose: Purpose
    model: str | None = None
    usage: Usage | None = None  # None where the log shows that it was billed, but not for what


@dataclass(frozen=True)
class PrefixPart:
    """An instruction file, or an entry of a listing, by name. Its text is also in the events or the system prompt."""

    kind: PartKind
    name: str
    text: str = ""


@dataclass(frozen=True)
class Counts:
    """A session's own totals, by the definitions in docs/formats.md."""

    human_turns: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    recorded_compactions: int = 0
    usage: Usage = field(default_factory=Usage)  # of the calls whose usage is known, sub-agents' aside
    calls_without_usage: int = 0  # with any, the usage and the cost are known only to be at least so much
    side_calls: int = 0
    subagent_usage: Usage = _NO_USAGE  # of sub-agents that have no log of their own


USAGE_FIELDS = tuple(each.name for each in fields(Usage))
COUNT_FIELDS = tuple(each.name for each in fields(Counts) if each.type is int)


def side_call_counts(calls: Sequence[LoggedSideCall]) -> Counts:
    own = (call.usage for call in calls if call.usage and call.purpose != "sub-agent")
    delegated = (call.usage for call in calls if call.usage and call.purpose == "sub-agent")
    return Counts(
        usage=sum(own, Usage()),
        calls_without_usage=sum(call.usage is None for call in calls),
        side_calls=len(calls),
        subagent_usage=sum(delegated, Usage()),
    )


@dataclass(frozen=True)
class Trace:
    """One session of a log, in no harness's format."""

    id: str
    source: str  # the log's path
    format: str  # the format of the original log
    events: tuple[Event, ...]
    counts: Counts = field(default_factory=Counts)
    compactions: tuple[Compaction, ...] = ()
    clears: tuple[int, ...] = ()  # events before which the harness emptied the context
    system: str | None = None
    tools: tuple[dict[str, Any], ...] = ()
    cwd: str | None = None
    harness_version: str | None = None
    parent: str | None = None  # the id of the session that this one was forked or delegated from
    is_subagent: bool = False
    synthetic: bool = False
    skipped: dict[str, int] = field(default_factory=dict)  # what could not be read, by kind
    warnings: tuple[str, ...] = ()
    side_calls: tuple[LoggedSideCall, ...] = ()
    prefix_parts: tuple[PrefixPart, ...] = ()
