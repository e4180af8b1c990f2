"""A request in provider-neutral form: what wire formats render, caches price and probes read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from ppe_eval.trace.events import Event
from ppe_eval.trace.tokens import count_tokens

# The first four hold events as they arrived; the others hold what a strategy wrote.
Layer = Literal["user", "injected", "assistant", "tool", "masked", "pins", "summary", "index", "files", "recalled"]


class Message:
    """One event as it stands in a request. Never changed, so the same object means the same bytes."""

    __slots__ = ("event", "layer", "memo", "ref", "tokens")

    def __init__(self, event: Event, layer: Layer, ref: int | None = None) -> None:
        self.event = event
        self.layer = layer
        self.ref = ref  # the original's position in the log; None for text that a strategy wrote
        self.tokens = event.tokens
        self.memo: dict[Any, Any] = {}  # values derived from the message, such as its rendering

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def ref_tag(ref: int) -> str:
    """How a log position is written for a model, which can hand it to the recall tool."""
    return f"e{ref}"


def system_text(parts: Iterable[Message]) -> str:
    return "\n\n".join(part.event.text for part in parts if part.event.text)


@dataclass(frozen=True)
class Prompt:
    """Each reply in `messages` is followed at once by the results of its calls, and call ids are unique."""

    system: str
    tools: tuple[dict[str, Any], ...]  # definitions as they were given, in any provider's shape
    messages: list[Message]
    prefix_tokens: int  # the system prompt, the tools and the request's own framing
    tokens: int  # the whole request
    breakpoints: tuple[int, ...] = ()  # messages to cache up to: at most three, as the prefix takes the fourth
    cache_lifetime: float | None = None  # seconds that the strategy wants; None for the caller's or the provider's
    caller_lifetime: float | None = None  # seconds that the caller's own cache marks asked for
    system_parts: tuple[Message, ...] = ()  # `system` as it was given: the argument (no ref), then opening messages

    @classmethod
    def of_text(cls, text: str, system: str = "", frame_tokens: int = 0) -> Self:
        """One user message, with no history and no tools."""
        message, prefix_tokens = Message(Event("user", text), "user"), frame_tokens + count_tokens(system)
        return cls(system, (), [message], prefix_tokens, prefix_tokens + message.tokens)

    @property
    def asked_lifetime(self) -> float:
        """The least time that the request asks its cache to last, in seconds. 0 leaves it to the provider."""
        return max(self.cache_lifetime or 0, self.caller_lifetime or 0)

    def tokens_by_layer(self) -> dict[str, int]:
        layers = defaultdict(int, prefix=self.prefix_tokens)
        for message in self.messages:
            layers[message.layer] += message.tokens
        return dict(layers)

    def dropped(self, events: int) -> int:
        """How many of the session's `events` so far have no message of their own here."""
        return events - len({message.ref for message in self.messages} - {None})
