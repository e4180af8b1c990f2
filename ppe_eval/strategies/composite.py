"""A strategy made of mechanisms, and the modifiers that any such strategy takes."""

from ppe_eval.context.context import Context, Strategy
from ppe_eval.context.mechanisms.base import Mechanism
from ppe_eval.context.mechanisms.index import NameIndex
from ppe_eval.context.mechanisms.mask import MaskOnArrival
from ppe_eval.context.mechanisms.pin import PinRules
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Compaction

MODIFIERS = {
    "pin": "Rules found in the user's messages stay word for word, in up to a quarter of the room.",
    "triage": "Like +pin, and likely procedures and preferences fill the room that the rules leave.",
    "recall": "The model gets the recall tool, and stubs and summaries say what to ask it for.",
    "index": "A list of the names that have left the context, in up to 15% of the room.",
    "search": "Tools that would take over a quarter of the budget wait behind a search tool.",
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

    def modify(self, modifiers: frozenset[str]) -> None:
        self.recall |= "recall" in modifiers
        self.tool_search |= "search" in modifiers
        if modifiers & {"pin", "triage"}:
            self._pins = PinRules(TRIAGE_THRESHOLD) if "triage" in modifiers else PinRules()
        if "index" in modifiers:
            self._index = NameIndex()

    def observe(self, context: Context, event: Event, ref: int) -> None:
        for part in (*self._by_age, self._pins, self._index):
            if part:
                part.observe(context, event, ref)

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
        changed = sum(mechanism.apply(context) for mechanism in self._by_age) > 0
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
        return self._guest.cache_lifetime(context)

    def handover(self, context: Context) -> str:
        return self._guest.handover(context)

    def harness_compacted(self, context: Context, compaction: Compaction) -> None:
        self._guest.harness_compacted(context, compaction)


class _Guest(Mechanism):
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
