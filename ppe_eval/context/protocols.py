"""What a context is given: a summary writer, and the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message


@dataclass(frozen=True)
class SummaryJob:
    messages: Sequence[Message]  # the span as the writer sees it, with any earlier summary that it replaces
    sections: tuple[str, ...]  # what the summary is asked to hold
    max_tokens: int
    warm: bool = False  # whether the call is the agent's own request plus an instruction, and so reads its cache
    background: Sequence[Message] = ()  # shown to the writer first, but staying in the view: not to be retold


class Writer(Protocol):
    """What writes summaries: a model, or the stand-in."""

    def write(self, job: SummaryJob) -> str:
        """Return a summary, or raise."""


@dataclass(frozen=True)
class SideCall:
    """A model call that a strategy makes besides the agent's own. Sizes are in o200k tokens."""

    input: int
    output: int
    warm: bool = False
    failed: bool = False


class EventLog(Protocol):
    """Every event of the session, by ref. A list will do."""

    def append(self, event: Event, /) -> None: ...
    def __getitem__(self, ref: int, /) -> Event: ...
    def __len__(self) -> int: ...
