"""When `ppe` folds, and what a fold leaves in the view."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ppe_eval.context.context import Context, Strategy
from ppe_eval.context.cuts import shorten
from ppe_eval.context.mechanisms.base import Size, tokens_of
from ppe_eval.context.mechanisms.pin import PinRules
from ppe_eval.context.pauses import Pauses
from ppe_eval.context.view import Group
from ppe_eval.strategies.ppe import dialogue, excerpts, layout
from ppe_eval.strategies.ppe.entries import Done, size_of
from ppe_eval.strategies.ppe.memory import Memory
from ppe_eval.strategies.registry import register
from ppe_eval.trace.events import Event
from ppe_eval.trace.tokens import count_tokens, head
from ppe_eval.wire.anthropic import SHORT_LIFETIME

# Shares of the room.
FOLDED_LEVEL = 0.7  # the most that a fold fills with file text, so that the next is far off
IDLE_LEVEL = 0.5  # a smaller view gains too little from folding on a cold cache
WITHDRAWAL_TAIL = 0.4  # a fold that only takes back changed file text has less need to free room
TODO_SHARE = 0.08
HANDOVER_SHARE = 0.15

TUNED_ROOM = 32_000  # the room at which the figures below hold as they stand
ALLOWANCE, LEAST_ALLOWANCE = 300, 80  # characters that a faded call keeps
# What must be expected of a thousand tokens of file text before they are spent: passages that are quoted soon.
KEEP_WORTH = 0.015
FETCH_WORTH = 0.07
FETCH_CHANCE = 0.04  # of a whole batch; fewer, larger batches read better
FOLD_CHANCE = 0.99  # what does not fit must be this likely before a fold is made to let it in


@register("this project: docs/ppe.md", takes_modifiers=False)
@dataclass(kw_only=True)
class Ppe(Strategy):
    """Keeps the dialogue and the standing context, fades tool traffic, and brings back the file text that is needed."""

    tail: Size = 0.03  # the newest messages that a fold keeps as they came; the newest step always stays
    detail: float = 1.0  # scales how much of its arguments and output a faded call keeps
    names: Size = 0.04
    files: Size = 0.4
    prefetch: bool = True  # bring file text back between folds, when the agent looks about to edit there
    thrift: float = 1.0  # above 1, less file text is thought worth its cost
    idle: float | None = None  # the cache's lifetime in seconds, or 0 for no end. None picks the cheapest

    recall = True
    tool_search = True
    shows_detected_pins = False

    def __post_init__(self) -> None:
        self._memory = Memory()
        self._rules = PinRules()  # only for `Engine.pins`: the words themselves stay where they were typed
        self._pauses = Pauses()

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self._rules.observe(context, event, ref)
        self._pauses.observe(event)
        self._memory.observe(context, event, ref)

    def files_changed(self, context: Context, paths: tuple[str, ...]) -> None:
        self._memory.workspace.forget(paths)

    def prepare(self, context: Context) -> None:
        view, tokens = context.view, context.view.tokens
        context.cut_oversized_arrivals()
        if view.tokens < tokens:
            self._hide_what_was_cut(view.groups[view.sent :])
        level = IDLE_LEVEL if self._memory.has_cache_lapsed else 1.0
        if view.tokens > level * context.room:
            self._fold(context, tokens_of(self.tail, context))
        elif any([file.misleads for file in self._memory.workspace.files.values()]):  # noqa: C419  # quicker as a list
            self._fold(context, int(WITHDRAWAL_TAIL * context.room))
        elif not self._fetch(context):
            self._fold(context, tokens_of(self.tail, context))

    def cache_lifetime(self, context: Context) -> float | None:
        memory = self._memory
        lifetime = self._pauses.cheapest_lifetime(context) if self.idle is None else self.idle
        memory.cache_expires = (
            memory.now + max(lifetime, context.caller_lifetime or 0) if memory.now and lifetime else None
        )
        return lifetime if lifetime > SHORT_LIFETIME else None

    def checkpoint(self) -> Any:
        return [self._memory.to_data(), self._rules.checkpoint(), self._pauses.checkpoint()]

    def restore(self, context: Context, data: Any) -> None:
        self._memory = Memory.from_data(data[0])
        self._rules.restore(data[1])
        self._pauses.restore(data[2])

    def handover(self, context: Context) -> str:
        """The dialogue and the to-do list. Tool output is left out, as the new session gets this as one message."""
        history = deepcopy(self._memory.history)
        dialogue.condense(context, history.entries, HANDOVER_SHARE * context.room, history.step)
        return "\n".join([*dialogue.transcript(context, history.entries), self._memory.todo.written()]).strip()

    def _fetch(self, context: Context) -> bool:
        """Bring back the file text that has become worth showing. False if it matters and does not fit."""
        if self._memory.holds_everything or not (self.prefetch and self.files):
            return True
        price = self._price(context)
        wanted = excerpts.worth_showing(self._memory.workspace, FETCH_WORTH * price)
        wanted = excerpts.within(wanted, tokens_of(self.files, context))
        if excerpts.total_chance(wanted) < min(FETCH_CHANCE * price, FOLD_CHANCE):
            return True
        chosen, text = excerpts.written_within(wanted, _free_room(context))
        if excerpts.total_chance(wanted) - excerpts.total_chance(chosen) > FOLD_CHANCE:
            return False
        self._bring_back(context, chosen, text, len(context.view.groups))
        return True

    def _fold(self, context: Context, tail_tokens: int) -> None:
        """Lay the view out anew: the faded history, what is brought back, and the tail."""
        memory, view = self._memory, context.view
        tail = self._tail(context, tail_tokens)
        memory.raw_ref = next((group.ref for group in tail if group.ref is not None), len(context.log))
        memory.holds_everything = False
        for file in memory.workspace.files.values():
            file.misleads = False
            for passage in file.passages:
                passage.shown = passage.shown and not passage.is_brought_back and passage.ref >= memory.raw_ref
                passage.is_brought_back = False
        history = self._faded_history(context, tail)
        faded = [*layout.notes(context, memory.history.has_lost_typed), *history]
        if (excess := _size(faded) + _size(tail) - context.room) > 0:
            # The agent can fetch the rest of a long result again, but not what was said.
            room = context.room // 4
            tail = [shorten(one, max(one.tokens - excess, room)) if one.kind == "step" else one for one in tail]
            self._hide_what_was_cut(tail)
        view.splice(0, len(view.groups), faded + tail)

        free = _free_room(context)
        todo = head(memory.todo.written(), min(int(TODO_SHARE * context.room), free))
        names_room = min(tokens_of(self.names, context), (free - count_tokens(todo)) // 4)
        free -= count_tokens(todo) + names_room
        files_room = min(tokens_of(self.files, context), max(free - int((1 - FOLDED_LEVEL) * context.room), free // 3))
        wanted = excerpts.worth_showing(memory.workspace, KEEP_WORTH * self._price(context)) if files_room else []
        chosen, files = excerpts.written_within(wanted, files_room)
        names = memory.names.written(view.messages, files, names_room)
        # Text with an edit applied would confuse if it stood before that edit.
        is_ahead = any((one.file.edit_ref or 0) >= memory.raw_ref for one in chosen)
        text = "\n".join(filter(None, [todo, names, files]))
        self._bring_back(context, chosen, text, len(view.groups) if is_ahead else len(faded))

    def _tail(self, context: Context, tokens: int) -> list[Group]:
        """The newest messages, back to the newest step if the model has yet to read its results."""
        view, raw_ref = context.view, self._memory.raw_ref
        start = view.tail_start(tokens)
        unread = [place for place in range(view.sent, len(view.groups)) if view.groups[place].kind == "step"]
        newest = view.groups[min([start, *unread[-1:]]) :]
        return [layout.without_addition(one) for one in newest if one.ref is not None and one.ref >= raw_ref]

    def _faded_history(self, context: Context, tail: list[Group]) -> list[Group]:
        """The groups that earlier folds settled stay as they are, unless the history had to shrink."""
        memory, history = self._memory, self._memory.history
        allowance = max(ALLOWANCE * self.detail * context.room / TUNED_ROOM, LEAST_ALLOWANCE)
        groups = [group for group in context.view.groups if group.ref is not None and group.ref < memory.settled_ref]
        arriving = history.between(memory.settled_ref, memory.raw_ref)
        history.fade(arriving, allowance)
        tokens = _size(groups) + size_of(arriving)
        changed_ref = history.shrink(context, memory.raw_ref, tokens, allowance, memory.has_cache_lapsed)
        earlier = layout.EarlierLayout(groups)
        if changed_ref < memory.settled_ref or memory.backstops != context.tally.backstops:
            groups, memory.settled_ref, memory.backstops = [], 0, context.tally.backstops

        paths = {entry.path for entry in history.between(0, memory.settled_ref) if isinstance(entry, Done)}
        call_ids = {call.id for group in (*groups, *tail) for call in group.messages[0].event.calls}
        unsettled = history.between(memory.settled_ref, memory.raw_ref)
        added = layout.groups_of(context, unsettled, paths, call_ids, earlier)
        # The last step with a result does not settle, since it carries what is brought back.
        carriers = [group.ref for group in added if layout.can_carry(group) and group.ref is not None]
        memory.settled_ref = carriers[-1] if carriers else memory.raw_ref
        return groups + added

    def _bring_back(self, context: Context, chosen: list[excerpts.Candidate], text: str, before: int) -> None:
        """Add `text` to the last tool result before this place in the view, or failing that to the first after it."""
        view, settled_ref = context.view, self._memory.settled_ref
        settled = len(view.groups)
        while settled and ((ref := view.groups[settled - 1].ref) is None or ref >= settled_ref):
            settled -= 1
        places = [*range(before - 1, settled - 1, -1), *range(before, len(view.groups))]
        place = next((place for place in places if layout.can_carry(view.groups[place])), None)
        if text and place is not None:
            view.replace(place, layout.with_addition(view.groups[place], text))
            for candidate in chosen:
                candidate.passage.shown = candidate.passage.is_brought_back = True
        view.anchor = view.groups[settled - 1] if settled else None

    def _hide_what_was_cut(self, groups: list[Group]) -> None:
        self._memory.holds_everything = False
        texts = {message.ref: message.event.plain_text for group in groups for message in group.messages}
        for file in self._memory.workspace.files.values():
            for passage in file.passages:
                if passage.ref in texts:
                    passage.shown = all(line in texts[passage.ref] for line in passage.lines[:2] + passage.lines[-2:])

    def _price(self, context: Context) -> float:
        """Tokens are dearer in a smaller room."""
        return self.thrift * TUNED_ROOM / context.room


def _size(groups: list[Group]) -> int:
    return sum([group.tokens for group in groups])


def _free_room(context: Context) -> int:
    return context.room - context.view.tokens - layout.ADDITION_TOKENS
