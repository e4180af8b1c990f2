"""Events: the frozen, provider-neutral records that a session is made of."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from ppe_eval.trace.tokens import count_tokens, well_formed

Role = Literal["user", "assistant", "tool", "system"]
Origin = Literal["human", "injected"]
T = TypeVar("T")

MESSAGE_TOKENS = 4  # the role and its delimiters
CALL_TOKENS = 8  # the framing of one call or result
MEDIA_TOKENS = 1600  # for a medium whose size cannot be read
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class _Frozen:
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class _Remembering(_Frozen):
    """Keeps what has been worked out from it, which stays true as it never changes."""

    def derived(self, derive: Callable[[Self], T]) -> T:
        """`derive(self)`, worked out once however many strategies ask. `derive` is a module-level function."""
        known = self._derived
        if derive not in known:
            known[derive] = derive(self)
        value: T = known[derive]
        return value

    @cached_property
    def _derived(self) -> dict[Any, Any]:
        return {}


@dataclass(frozen=True)
class ToolCall(_Remembering):
    id: str
    name: str
    arguments: dict[str, Any] | str  # a string is free text, such as a patch

    @cached_property
    def arguments_text(self) -> str:
        """The arguments as a request carries them: a JSON object, with free text under `input`."""
        return well_formed(_to_json(self.arguments_object))

    @property
    def arguments_object(self) -> dict[str, Any]:
        return {"input": self.arguments} if isinstance(self.arguments, str) else self.arguments

    @property
    def plain_text(self) -> str:
        """The argument values as a reader sees them, one after another and without JSON escapes."""
        return "\n".join(_values(self.arguments))


def _values(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _values(item)]
    return [value if isinstance(value, str) else json.dumps(value, default=str)]


@dataclass(frozen=True)
class Block(_Frozen):
    """Content that passes through untouched: media, signed thinking, or a block we do not know."""

    kind: Literal["media", "thinking", "other"]
    format: str  # the wire format that `data` is written in
    data: dict[str, Any]
    tokens: int = MEDIA_TOKENS
    text: str = ""  # what can be read in a document


@dataclass(frozen=True)
class Original(_Frozen):
    """An event as its caller wrote it. It is what goes back, less whatever has been edited in the event since."""

    formats: tuple[str, ...]  # the wire formats that it may be written in: a plain message fits all three
    items: tuple[dict[str, Any], ...]  # messages or Responses items. Never changed
    continues: bool = False  # it is a further part of the message that the event before it came from
    may_end_request: bool = False  # a reply that the provider will go on from, with no user message after it
    cache_lifetime: int | None = None  # in seconds: the longest that its cache marks ask for


@dataclass(frozen=True)
class Usage(_Frozen):
    """One model call's tokens as its provider counted them. `input` leaves out cache reads and writes."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_long: int = 0  # the part of `cache_write` with the longer lifetime

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.cache_write_long + other.cache_write_long,
        )


@dataclass(frozen=True)
class Event(_Remembering):
    """A user message, one whole model reply, one tool result, or system text."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None  # the call that a tool event answers
    is_error: bool = False
    origin: Origin = "human"  # who wrote a user event; other roles ignore it
    aside: bool = False  # typed in answer to a tool call (a refusal's reason), so it opens no turn
    thinking: str = ""  # readable reasoning from a log; never sent
    blocks: tuple[Block, ...] = ()
    at: float | None = None  # seconds since the epoch
    usage: Usage | None = None
    model: str | None = None
    id: str | None = None  # the log's own id, which forks of a session share
    original: Original | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.text.isascii():
            object.__setattr__(self, "text", well_formed(self.text))

    @property
    def is_human(self) -> bool:
        return self.role == "user" and self.origin == "human"

    @property
    def opens_turn(self) -> bool:
        return self.is_human and not self.aside

    @cached_property
    def tokens(self) -> int:
        """What the event adds to a request. Counted once, however many strategies replay it."""
        tokens = MESSAGE_TOKENS + CALL_TOKENS * (self.role == "tool") + count_tokens(self.text)
        for call in self.calls:
            tokens += CALL_TOKENS + count_tokens(f"{call.name} {call.arguments_text}")
        for block in self.blocks:
            tokens += block.tokens
        return tokens

    @cached_property
    def plain_text(self) -> str:
        """All that a model can read in the event: its text, each call's name and arguments, then its documents."""
        if not (self.calls or self.blocks):
            return self.text
        calls = (f"{call.name}\n{call.plain_text}" for call in self.calls)
        return well_formed("\n".join([self.text, *calls, *(block.text for block in self.blocks if block.text)]))

    def with_text(self, text: str) -> "Event":
        """The same event saying something else, without its media and documents. `replace` would keep those."""
        return replace(self, text=text, blocks=tuple([block for block in self.blocks if block.kind == "thinking"]))
