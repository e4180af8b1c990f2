"""When `ppe` folds, and how it shares the room among what it keeps."""

from dataclasses import dataclass

from ppe_eval.context.context import Context, Strategy
from ppe_eval.context.mechanisms.base import Size, tokens_of
from ppe_eval.context.view import Group
from ppe_eval.strategies.ppe import excerpts
from ppe_eval.strategies.ppe.index import NameIndex
from ppe_eval.strategies.ppe.notes import Notes
from ppe_eval.strategies.ppe.workspace import Workspace
from ppe_eval.strategies.registry import register
from ppe_eval.trace.events import Event

# Shares of the room.
FOLDED_LEVEL = 0.7  # the most that a fold fills, so that the next is far off
IDLE_LEVEL = 0.6  # a smaller view gains too little from folding on a cold cache
TURN_LEVEL = 0.9  # a fold that is this near is better made between two turns than inside the next
CROWDED_LEVEL = 0.75  # past this, what a fold must keep leaves no room for the old index

# Shares of the room for names.
INDEX_FRESH = 0.72  # a new index leaves space to grow behind a cached prefix
INDEX_FULL = 0.92

# What must be expected of a thousand tokens before they are spent: passages quoted, or names used, soon.
TUNED_ROOM = 32_000  # the room at which these hold as they stand
KEEP_WORTH = 0.01
FETCH_WORTH = 0.04
NAME_WORTH = 0.5
LATE_NAME_WORTH = 0.7  # higher, as each addition brings the index nearer to being written anew
FETCH_CHANCE = 0.02  # of a whole batch; fewer, larger batches read better
FOLD_CHANCE = 0.5  # what does not fit must be this likely before a fold is made to let it in


@register("this project: docs/ppe.md", takes_modifiers=False)
@dataclass(kw_only=True)
class Ppe(Strategy):
    """Appends until the budget is reached, then folds into notes, an index of names and excerpts of files."""

    tail: Size = 0.03  # the newest messages that a fold keeps raw; the newest step always stays
    typed: bool = True  # keep the user's words and rules
    notes: Size = 0.09  # findings, decisions, actions and errors
    names: Size = 0.15
    files: Size = 0.4
    prefetch: bool = True  # bring an excerpt back between folds, when the agent looks about to edit there
    thrift: float = 1.0  # above 1, fewer excerpts and names are thought worth their cost
    idle: float = 300  # seconds after which the prompt cache has lapsed, so that a fold is free; 0 for never

    recall = True
    tool_search = True

    def __post_init__(self) -> None:
        self._notes = Notes(self.notes, self.typed)
        self._workspace = Workspace()
        self._index = NameIndex()
        self._stable: list[Group] = []  # the head of the view, which folds only add to
        self._now: float | None = None
        self._last_request_at: float | None = None
        self._holds_everything = True

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self._now = event.at or self._now
        self._notes.observe(context, event, ref)
        self._workspace.observe(event, ref)
        self._index.observe(event, self._workspace)

    def prepare(self, context: Context) -> None:
        context.cut_oversized_arrivals()
        self._hide_what_was_cut(context)
        if context.view.tokens > self._fold_level(context) * context.room or not self._fetch(context):
            self._fold(context)
        self._last_request_at = self._now

    def cache_lifetime(self, context: Context) -> float | None:
        return self.idle if self.idle > Ppe.idle else None

    def handover(self, context: Context) -> str:
        """Tier 2 as it would stand if everything were folded now, for a new session to start from."""
        return self._notes.handover(context)

    def _fold_level(self, context: Context) -> float:
        if self.idle and self._now and self._last_request_at and self._now - self._last_request_at > self.idle:
            return IDLE_LEVEL
        groups = context.view.groups
        return TURN_LEVEL if groups and groups[-1].kind == "human" else 1.0

    def _hide_what_was_cut(self, context: Context) -> None:
        for group in context.view.groups[context.view.sent :]:
            for message in group.messages if group.tokens > context.room // 4 else ():
                if message.ref is not None and message.event.plain_text != context.log[message.ref].plain_text:
                    self._workspace.hide_unless_in(message.ref, message.event.plain_text)
                    self._holds_everything = False

    def _price(self, context: Context) -> float:
        """Tokens are dearer in a smaller room."""
        return self.thrift * TUNED_ROOM / context.room

    def _fetch(self, context: Context) -> bool:
        """Append the excerpts that have become worth showing. False if they matter and do not fit."""
        if self._holds_everything or not (self.prefetch and self.files):
            return True
        view, price = context.view, self._price(context)
        wanted = excerpts.worth_showing(self._workspace, FETCH_WORTH * price)
        wanted = excerpts.within(wanted, tokens_of(self.files, context))
        if excerpts.total_chance(wanted) < FETCH_CHANCE * price:
            return True
        chosen, notes = excerpts.fitted(wanted, context.room - view.tokens)
        if excerpts.total_chance(wanted) - excerpts.total_chance(chosen) > FOLD_CHANCE:
            return False
        # After the newest step, whose thinking is signed for what precedes it, but before a new request.
        at = len(view.groups)
        while at > view.sent and view.groups[at - 1].kind != "step":
            at -= 1
        view.splice(at, at, notes)
        excerpts.mark_shown(chosen)
        return True

    def _fold(self, context: Context) -> None:
        """Lay the view out anew: the stable head, the pins, the open request, the to-do list, files, and the tail."""
        view = context.view
        gone, request, tail = _split(context, tokens_of(self.tail, context))
        self._workspace.hide_all_but({message.ref for group in request + tail for message in group.messages})
        self._holds_everything = False
        self._record(context, gone, request + tail)
        view.splice(0, len(view.groups), [*self._stable, *request, *self._notes.todo_note(context), *tail])
        context.show_pins(at=len(self._stable))

        free = max(int(FOLDED_LEVEL * context.room) - view.tokens, (context.room - view.tokens) // 3)
        names_room = min(self._names_room(context), free // 2)
        self._show_files(context, len(view.groups) - len(tail), free - names_room)
        self._show_names(context, names_room)
        view.anchor = self._stable[-1] if self._stable else None

    def _record(self, context: Context, gone: list[Group], kept: list[Group]) -> None:
        """The journal and the index grow at the end, behind a cached prefix. They start afresh together."""
        crowded = _size([*self._stable, *kept]) > CROWDED_LEVEL * context.room
        index_is_full = _size(self._index.parts) > tokens_of(self.names, context) * INDEX_FULL
        if self._notes.record(context, gone, roll_up=index_is_full) or crowded:
            self._index.parts = []
        current = [*self._notes.lasting, *self._index.parts]
        self._stable = [group for group in dict.fromkeys([*self._stable, *current]) if group in current]

    def _names_room(self, context: Context) -> int:
        whole = tokens_of(self.names, context)
        return whole - _size(self._index.parts) if self._index.parts else int(whole * INDEX_FRESH)

    def _show_files(self, context: Context, at: int, room: int) -> None:
        wanted = excerpts.worth_showing(self._workspace, KEEP_WORTH * self._price(context)) if self.files else []
        chosen, notes = excerpts.fitted(wanted, min(tokens_of(self.files, context), room))
        excerpts.mark_shown(chosen)
        context.view.splice(at, at, notes)

    def _show_names(self, context: Context, room: int) -> None:
        least_worth = (LATE_NAME_WORTH if self._index.parts else NAME_WORTH) * self._price(context)
        names = self._index.extend(self._workspace, room, least_worth, context.view.groups)
        context.view.splice(len(self._stable), len(self._stable), names)
        self._stable += names


def _size(groups: list[Group]) -> int:
    return sum([group.tokens for group in groups])


def _split(context: Context, tail_tokens: int) -> tuple[list[Group], list[Group], list[Group]]:
    """The session's own messages in the view: those to fold, the older ones that must stay, and the raw tail."""
    raw = [group for group in context.view.groups if group.kind != "note" and not group.pinned]
    essential = context.essential_groups()
    start = len(raw)
    while start and (raw[start - 1].tokens <= tail_tokens or start == len(raw)):
        start -= 1
        tail_tokens -= raw[start].tokens
    older = raw[:start]
    return [one for one in older if one not in essential], [one for one in older if one in essential], raw[start:]
