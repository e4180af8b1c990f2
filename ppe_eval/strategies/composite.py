"""A strategy made of mechanisms, and the modifiers that any such strategy takes."""

from typing import Any

from ppe_eval.context.context import Context, Strategy
from ppe_eval.context.mechanisms.base import Mechanism, Stateless, checkpoint_all, restore_all
from ppe_eval.context.mechanisms.index import NameIndex
from ppe_eval.context.mechanisms.mask import MaskOnArrival
from ppe_eval.context.mechanisms.pin import PinRules
from ppe_eval.context.pauses import Pauses
from ppe_eval.text.rules import KEEP_THRESHOLD
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Compaction
from ppe_eval.wire.anthropic import LONG_LIFETIME

MODIFIERS = {
    "pin": "Typed sentences that look like rules stay word for word, in up to a quarter of the room.",
    "triage": "Like +pin, and likely procedures and preferences fill the room that the rules leave.",
    "recall": "The model gets the recall tool, and stubs and summaries say what to ask it for.",
    "index": "A list of the names that have left the context, in up to 15% of the room.",
    "search": "A catalogue that leaves under a quarter of the budget waits behind a search tool.",
    "long-cache": "The prompt cache lasts an hour.",
    "cheapest-cache": "The prompt cache lasts an hour while the session's pauses make that cheaper.",
}
TRIAGE_THRESHOLD = 0.15
MOST_EDITS = 3  # before one request


class Composite(Strategy):
    """Applies its mechanisms in order before each request."""

    def __init__(self, *mechanisms: Mechanism, recall: bool = False, bounded: bool = True) -> None:
        self.recall, self.bounded = recall, bounded
        self.mechanisms = mechanisms
        self._on_arrival = [mechanism for mechanism in mechanisms if isinstance(mechanism, MaskOnArrival)]
        self._by_age = [mechanism for mechanism in mechanisms if not isinstance(mechanism, MaskOnArrival)]
        self._pins: PinRules | None = None
        self._index: NameIndex | None = None
        self._lifetime: float | None = None
        self._pauses: Pauses | None = None
        self._observers: list[Mechanism] = self._by_age

    def modify(self, modifiers: frozenset[str]) -> None:
        self.recall |= "recall" in modifiers
        self.tool_search |= "search" in modifiers
        if modifiers & {"pin", "triage"}:
            self._pins = PinRules(TRIAGE_THRESHOLD if "triage" in modifiers else KEEP_THRESHOLD)
        if "index" in modifiers:
            self._index = NameIndex()
        if "long-cache" in modifiers:
            self._lifetime = LONG_LIFETIME
        if "cheapest-cache" in modifiers:
            self._pauses = Pauses()
        self._observers = [*self._by_age, *filter(None, [self._pins, self._index])]

    def observe(self, context: Context, event: Event, ref: int) -> None:
        for mechanism in self._observers:
            mechanism.observe(context, event, ref)
        if self._pauses:
            self._pauses.observe(event)

    def cache_lifetime(self, context: Context) -> float | None:
        return self._pauses.cheapest_lifetime(context) if self._pauses else self._lifetime

    def checkpoint(self) -> Any:
        states = checkpoint_all(self._observers) if self.bounded else None  # else the view is the whole log
        return None if states is None else [states, self._pauses and self._pauses.checkpoint()]

    def restore(self, context: Context, data: Any) -> None:
        restore_all(self._observers, data[0])
        if self._pauses:
            self._pauses.restore(data[1])

    def prepare(self, context: Context) -> None:
        for mechanism in self._on_arrival:
            mechanism.apply(context)
        if self.bounded:
            context.cut_oversized_arrivals()
        # The pins and the index grow by what an edit took, which can call for a further edit.
        for attempt in range(MOST_EDITS):
            if not self._edit(context):
                break
            context.show_pins()
            if self._index:
                self._index.show(context, may_overflow=attempt == 0)
            if context.view.tokens <= context.room:
                break

    def _edit(self, context: Context) -> bool:
        changed = False
        for mechanism in self._by_age:
            changed |= mechanism.apply(context)
        if self._index and self.bounded and context.view.tokens > context.room:
            context.backstop()  # now rather than later, so that the index lists what it drops
            return True
        return changed


class _Hosted(Composite):
    """A plug-in's own Strategy inside a Composite, so that it takes modifiers."""

    def __init__(self, guest: Strategy) -> None:
        super().__init__(_Guest(guest), recall=guest.recall, bounded=guest.bounded)
        self.tool_search, self.follows_harness, self._guest = guest.tool_search, guest.follows_harness, guest

    def cached_messages(self, context: Context) -> int:
        return self._guest.cached_messages(context)

    def cache_lifetime(self, context: Context) -> float | None:
        return super().cache_lifetime(context) or self._guest.cache_lifetime(context)

    def files_changed(self, context: Context, paths: tuple[str, ...]) -> None:
        self._guest.files_changed(context, paths)

    def checkpoint(self) -> Any:
        guest = self._guest.checkpoint()
        own = None if guest is None else super().checkpoint()
        return None if own is None else [own, guest]

    def restore(self, context: Context, data: Any) -> None:
        super().restore(context, data[0])
        self._guest.restore(context, data[1])

    def handover(self, context: Context) -> str:
        return self._guest.handover(context)

    def harness_compacted(self, context: Context, compaction: Compaction) -> None:
        self._guest.harness_compacted(context, compaction)


class _Guest(Stateless):
    """A plug-in's strategy, made to act as a mechanism."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self._strategy.observe(context, event, ref)

    def apply(self, context: Context) -> bool:
        before = context.view.groups[:]
        self._strategy.prepare(context)
        return context.view.groups != before


def modified(strategy: Strategy, modifiers: frozenset[str]) -> Strategy:
    if not modifiers:
        return strategy
    composite = strategy if isinstance(strategy, Composite) else _Hosted(strategy)
    composite.modify(modifiers)
    return composite
