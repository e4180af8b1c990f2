"""What a suite gives the loop: events with something planted in them, and probes to score on later requests."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

from ppe_eval.base.yaml import Strict
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.session import Trace

if TYPE_CHECKING:
    from ppe_eval.checks import Check, Submission
    from ppe_eval.engine.engine import Engine
    from ppe_eval.replay.corpus import Session

# stale: an old rule, state or value is there without what replaced it. retired: neither of the two is there.
Found = Literal["verbatim", "reworded", "retired", "one search away", "not found", "stale"]
PASSING: frozenset[Found] = frozenset({"verbatim", "reworded", "retired", "one search away"})
Value = TypeVar("Value")


_text_of = attrgetter("event.plain_text")


class Readings(dict[Callable[[str], Any], Callable[[str], Any]]):
    """What each reader has made of each text, shared by all the requests of one script."""

    def __missing__(self, read: Callable[[str], Any]) -> Callable[[str], Any]:
        self[read] = cache(read)
        return self[read]


@dataclass(slots=True)
class ProbedRequest:
    """What a probe is scored on."""

    prompt: Prompt
    engine: "Engine | None" = None  # absent when an earlier request is scored again, to find where a probe was lost
    readings: Readings = field(default_factory=Readings)
    position: int = sys.maxsize  # how many of the script's events came before it
    _found: dict[Callable[[str], Any], list[Any]] = field(default_factory=dict, init=False)

    def scan(self, read: Callable[[str], Value]) -> list[Value]:
        """What `read` finds in each text, the system prompt included. Where it finds nothing, there is no entry.

        Each text is read once by each `read`, whichever steps and strategies show it, so make `read` once
        for a script (it is the key), and let it look for all of the script's probes if that is quicker.
        """
        if read not in self._found:
            texts = chain(map(_text_of, reversed(self.prompt.messages)), [self.prompt.system])
            self._found[read] = list(filter(None, map(self.readings[read], texts)))
        return self._found[read]

    def in_place_of(self, source: int) -> str:
        """The text where the event at `source` would stand: the place to look first."""
        messages = self.prompt.messages
        place = bisect_left(messages, source, key=lambda message: message.ref or 0)
        return messages[place].event.plain_text if place < len(messages) else ""


Sheet = tuple[tuple[str, str], ...]  # questions that a model is asked together, each with its reference answer


class Quiz(NamedTuple):
    """A probe's place among the questions of its request, whose answers a judge grades."""

    sheet: Sheet
    number: int  # from 0


@dataclass(frozen=True, eq=False)
class Probe:
    """One thing to look for in one request."""

    id: str  # names what is looked for, such as a rule's id. Like `kind` and `labels`, it never quotes a log
    kind: str  # a row of the breakdown by kind: a placement, a sort of fact, `quote` or `name`
    position: int  # scored on the first request after `events[:position]`; `len(events)` is the end
    source: int | None  # the event that last said what is looked for; None for the prefix
    text: str  # what is looked for, to show beside a failure
    score: Callable[[ProbedRequest], Found]
    labels: Mapping[str, str] = field(default_factory=dict)  # more breakdowns, such as {"wording": "literal"}
    apart: bool = False  # shown by kind, and left out of the cell's totals: a changed or withdrawn rule
    question: str | None = None  # what a user then asks. The retriever and a model see this, never `text`
    checks: Sequence["Check"] = ()  # on a model's reply to `question`. Without any, no model is asked
    tools: tuple[dict[str, Any], ...] = ()  # offered to that model, besides the engine's own
    example: "Submission | None" = None  # a reply that passes the checks
    checklist: str = ""  # the true open items, for a model that is told to check its work against them
    quiz: Quiz | None = None  # in place of `question` and `checks`


@dataclass(frozen=True)
class Script:
    """One replay: a fresh engine gets these events, and a request is made before each assistant event."""

    events: Sequence[Event]
    probes: Sequence[Probe]
    system: str = ""  # follows the run's prefix
    tools: tuple[dict[str, Any], ...] = ()
    extra_requests: tuple[int, ...] = ()  # positions at which a request is made though no reply follows
    # Probes of what a strategy itself put in a request. The set is the callee's own, and new for each strategy.
    probes_of_request: Callable[[ProbedRequest, set[Hashable]], list[Probe]] | None = None


class Suite(Strict):
    """A suite's YAML file. `kind` chooses the subclass, as listed in `replay.suites.KINDS`."""

    kind: str
    name: str
    description: str = ""

    planted: ClassVar[bool] = True  # False if `plant` leaves the events as they are, so `recorded` can be scored
    follows_actions: ClassVar[bool] = False  # probes are what the recorded agent used: a miss costs a tool call
    scores_other_words: ClassVar[bool] = True  # False if, without a model, a summary that a model wrote has no score
    tries_recall: ClassVar[bool] = False  # whether a failed probe's question goes to the retriever
    needs_model: ClassVar[bool] = False

    def with_files(self, folder: Path) -> Self:
        """The suite with the content of any files that it names, relative to `folder`. Called once, on loading."""
        return self

    def reads(self, source: str) -> bool:
        """Whether the suite could have probes for this log."""
        return not self.has_own_traces

    def check_sessions(self, sessions: "Sequence[Session]") -> list[str]:
        """Raise if the suite cannot run on these, or else give any notes for the results."""
        return []

    def for_session(self, session: "Session") -> Self:
        """The suite with only what concerns this session."""
        return self

    def knows_what_harness_kept(self, script: Script, trace: Trace) -> bool:
        """Whether `recorded` can be scored. The real harness saw nothing planted, and may hide its summaries."""
        last = max((position for position, event in enumerate(script.events) if event.role == "assistant"), default=0)
        return not self.planted and not any(one.summary is None and 0 < one.index <= last for one in trace.compactions)

    @property
    def has_own_traces(self) -> bool:
        return type(self).own_traces is not Suite.own_traces

    def own_traces(self) -> list[Trace] | None:
        """Sessions to replay in place of the run's, for a suite that builds its own histories."""
        return None

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        """Yield the script for a trace that has no clears, thinking, usage or media. It serves every strategy.

        Keep the trace's own `Event` objects wherever possible: each remembers its token count.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Answer:
    """How a model did on one probe."""

    passed: bool | None  # None is an error, which is never a failure
    detail: str = ""  # the check that failed, or the error
    reply: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)  # more breakdowns
    apart: bool = False  # counts under its own labels only


class Examiner(Protocol):
    """The model level. An exception from the future stops the run, which can then be resumed."""

    def ask(self, engine: "Engine", probe: Probe) -> list[Future[Answer]]:
        """One answer for each trial and condition. `engine` is the live one, so work on a fork of it."""
