"""The view: what a model sees of the log, held as groups between which any cut is legal."""

from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import is_not
from typing import Any, Literal, Self

from ppe_eval.trace.events import Event
from ppe_eval.trace.native import from_event, to_event
from ppe_eval.trace.prompt import Layer, Message

Kind = Literal["human", "injected", "step", "note"]


def message_to_data(message: Message) -> list[Any]:
    return [to_event(message.event), message.layer, message.ref, message.tokens]


def message_from_data(data: list[Any]) -> Message:
    record, layer, ref, tokens = data
    event = from_event(record)
    object.__setattr__(event, "tokens", tokens)  # as it was counted, which for a placeholder is a bound
    return Message(event, layer, ref)


class Group:
    """Messages that stay or go together: one user message, one note, or a reply with all its results."""

    __slots__ = ("kind", "messages", "pinned", "tokens", "turn")

    def __init__(self, kind: Kind, messages: Iterable[Message], turn: int = 0, pinned: bool = False) -> None:
        self.kind = kind
        self.messages = tuple(messages)
        self.turn = turn
        self.pinned = pinned  # the backstop takes a pinned group last
        self.tokens = sum([message.tokens for message in self.messages])

    @classmethod
    def note(cls, text: str, layer: Layer, turn: int = 0, pinned: bool = False) -> "Group":
        """Text that a strategy wrote."""
        return cls("note", [Message(Event("user", text, origin="injected"), layer)], turn, pinned)

    @property
    def ref(self) -> int | None:
        return self.messages[0].ref

    @property
    def layer(self) -> Layer:
        return self.messages[0].layer

    def with_messages(self, messages: Iterable[Message]) -> "Group":
        return Group(self.kind, messages, self.turn, self.pinned)

    def as_pinned(self) -> "Group":
        return Group(self.kind, self.messages, self.turn, pinned=True)

    def to_data(self) -> list[Any]:
        """The group as JSON data, for a checkpoint."""
        return [self.kind, [message_to_data(message) for message in self.messages], self.turn, self.pinned]

    @staticmethod
    def from_data(data: list[Any]) -> "Group":
        kind, messages, turn, pinned = data
        return Group(kind, map(message_from_data, messages), turn, pinned)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class View:
    """An ordered list of groups that keeps its own size and remembers what changed since it was last sent."""

    def __init__(self) -> None:
        self.groups: list[Group] = []  # read freely; change only through the methods below
        self.messages: list[Message] = []
        self.tokens = 0
        self.sent = 0  # leading groups that are still as the last request had them
        self.edited = False  # whether something already sent has changed
        self.anchor: Group | None = None  # the last group expected to outlast the next edit
        self.first_changed: int | None = None  # the first message, sent or not, edited since the last request

    def append(self, group: Group) -> None:
        self.groups.append(group)
        self.messages += group.messages
        self.tokens += group.tokens

    def splice(self, start: int, end: int, groups: Sequence[Group] = ()) -> None:
        """Put `groups` in place of `self.groups[start:end]`. Leading groups that stay the same are no edit."""
        old = self.groups[start:end]
        same = next((n for n, (a, b) in enumerate(zip(old, groups, strict=False)) if a is not b), None)
        if same is None:
            same = min(len(old), len(groups))
            if len(old) == len(groups):
                return
        first = self.message_offset(start)
        last = first + sum([len(group.messages) for group in old])
        before, after = self.messages[first:last], [message for group in groups for message in group.messages]
        self._replace_messages(first, before, after)
        self.tokens += sum([group.tokens for group in groups]) - sum([group.tokens for group in old])
        self.groups[start:end] = groups
        if start + same < self.sent:
            self.sent, self.edited = start + same, True
            self.anchor = groups[-1] if groups else None

    def replace(self, index: int, group: Group) -> None:
        if index < self.sent or index != len(self.groups) - 1:
            self.splice(index, index + 1, [group])
            return
        old, self.groups[index] = self.groups[index], group  # the newest, not yet sent: every result comes this way
        self._replace_messages(len(self.messages) - len(old.messages), old.messages, group.messages)
        self.tokens += group.tokens - old.tokens

    def _replace_messages(self, first: int, before: Sequence[Message], after: Sequence[Message]) -> None:
        if before != after:
            changed = next(compress(count(first), map(is_not, before, after)), first + min(len(before), len(after)))
            self.first_changed = changed if self.first_changed is None else min(self.first_changed, changed)
            self.messages[first : first + len(before)] = after

    def message_offset(self, index: int) -> int:
        """How many messages stand before the group at `index`."""
        if index * 2 < len(self.groups):
            return sum([len(group.messages) for group in self.groups[:index]])
        return len(self.messages) - sum([len(group.messages) for group in self.groups[index:]])

    def tail_start(self, tokens: float) -> int:
        """Where the longest run of newest groups within `tokens` starts. The newest group is always in it."""
        start = len(self.groups)
        while start and (self.groups[start - 1].tokens <= tokens or start == len(self.groups)):
            start -= 1
            tokens -= self.groups[start].tokens
        return start
