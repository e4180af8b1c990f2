"""The seams of the engine: strategies, summary writers and the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message

if TYPE_CHECKING:
    from ppe_eval.context.context import Context


class Strategy:
    """Chooses what stays in one session's view. The context then enforces the budget, whatever it chose."""

    bounded = True  # False for a reference line that ignores the budget
    recall = False  # whether the model gets the recall tool
    tool_search = False  # whether a large tool catalogue waits behind a search tool

    def observe(self, context: "Context", event: Event, ref: int) -> None:
        """Called for each event, once it is in the log and the view."""

    def prepare(self, context: "Context") -> None:
        """Called before a request, if anything has changed since the last one. Edit `context.view` here."""

    def cached_messages(self, context: "Context") -> int:
        """How many leading messages of the request are marked for the prompt cache."""
        return len(context.view.messages)

    def cache_lifetime(self, context: "Context") -> float | None:
        """Seconds that this request's cache should last. None leaves it to the caller's marks, or to the provider."""
        return None


@dataclass(frozen=True)
class SummaryJob:
    messages: Sequence[Message]  # the span as the writer sees it, with any earlier summary that it replaces
    sections: tuple[str, ...]  # what the summary is asked to hold
    max_tokens: int
    warm: bool = False  # whether the call is the agent's own request plus an instruction, and so reads its cache
    background: Sequence[Message] = ()  # shown to the writer first, but staying in the view: not to be retold


class Writer(Protocol):
    def write(self, job: SummaryJob) -> str:
        """Return a summary, or raise."""


@dataclass(frozen=True)
class SideCall:
    """A model call that a strategy makes besides the agent's own. Sizes are in o200k tokens."""

    input: int
    output: int
    warm: bool = False
    failed: bool = False


class Log(Protocol):
    """Every event of the session, by ref. A list will do."""

    def append(self, event: Event, /) -> None: ...
    def __getitem__(self, ref: int, /) -> Event: ...
    def __len__(self) -> int: ...
