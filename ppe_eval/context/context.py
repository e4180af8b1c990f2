"""A strategy, and the context that it works on: a session's log, its view, and the budget that binds it."""

import json
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.context import backstop
from ppe_eval.context.cuts import shorten
from ppe_eval.context.intake import Intake
from ppe_eval.context.pins import Pin, Pins
from ppe_eval.context.protocols import EventLog, SideCall, Writer
from ppe_eval.context.view import Group, View
from ppe_eval.trace.events import CALL_TOKENS, Event
from ppe_eval.trace.prompt import Message, Prompt
from ppe_eval.trace.session import Compaction
from ppe_eval.trace.tokens import count_each, count_tokens

FRAME_TOKENS = 24  # for the lines that a wire format adds to open or close a history
SMALLEST_ROOM = 256
PIN_SHARE = 0.25  # of the room: the same for every strategy that pins
_SAVED_AS_THEY_ARE = ("turn", "request_ref", "token_ratio", "caller_lifetime", "_anchors", "_has_thinking")


class Strategy:
    """Chooses what stays in one session's view. The context then enforces the budget, whatever it chose."""

    bounded = True  # False for a reference line that ignores the budget
    recall = False  # whether the model gets the recall tool
    tool_search = False  # whether a large tool catalogue waits behind a search tool
    shows_detected_pins = True  # False if it keeps the user's words itself, so the pins' note holds only the host's
    follows_harness = False  # whether it does as the logged harness did, and so cannot be scored on planted probes

    def observe(self, context: "Context", event: Event, ref: int) -> None:
        """Called for each event, once it is in the log and the view."""

    def prepare(self, context: "Context") -> None:
        """Called before a request, if anything has changed since the last one. Edit `context.view` here."""

    def files_changed(self, context: "Context", paths: tuple[str, ...]) -> None:
        """Called when the host reports that these files have changed."""

    def cached_messages(self, context: "Context") -> int:
        """How many leading messages of the request are marked for the prompt cache."""
        return len(context.view.messages)

    def cache_lifetime(self, context: "Context") -> float | None:
        """Seconds that this request's cache should last. None leaves it to the caller's marks, or to the provider."""
        return None

    def checkpoint(self) -> Any:
        """Its state as JSON data, asked for now and then just after a request. With None, resuming replays it all."""
        return None

    def restore(self, context: "Context", data: Any) -> None:
        """Take up a checkpoint, in a fresh strategy. The context is back already, with new objects for its groups."""

    def handover(self, context: "Context") -> str:
        """Notes for a new session that starts `after` this one."""
        return "\n\n".join(message.event.text for message in context.view.messages if message.layer == "summary")

    def harness_compacted(self, context: "Context", compaction: Compaction) -> None:
        """Called in a replay where the real harness compacted, if the strategy `follows_harness`."""


@dataclass
class Tally:
    """What has been done to the view so far."""

    rounds: int = 0  # requests that changed something already sent
    backstops: int = 0
    oversized: int = 0
    side_calls: list[SideCall] = field(default_factory=list)  # those made for the latest request


class Context:
    """The part of a session that the engine lends to its strategy."""

    def __init__(self, strategy: Strategy, budget: int, log: EventLog, writer: Writer) -> None:
        self.strategy = strategy
        self.budget = budget
        self.log = log
        self.writer = writer
        self.view = View()
        self.pins = Pins()
        self.tally = Tally()
        self.turn = 0  # how many requests a person has made
        self.request_ref: int | None = None  # the current one
        self.system = ""
        self.system_parts: tuple[Message, ...] = ()  # `system` as it was given
        self.caller_lifetime: float | None = None  # the longest that the cache marks in the caller's messages ask for
        self._prefix_lifetime: float | None = None  # the same, in its system prompt and tools
        self.tools: tuple[dict[str, Any], ...] = ()
        self.prefix_tokens = FRAME_TOKENS
        self.token_ratio = 1.0  # the provider's tokens for each of ours
        self.read_tools: frozenset[str] = frozenset()  # the names of those that the host says show a file's text
        self.write_tools: frozenset[str] = frozenset()  # and of those that change a file
        self.recall_hint = ""  # a sentence that tells the model how to recall a ref; empty if it cannot
        self._intake = Intake(self.view)
        self._anchors: list[int] = []  # counts of leading groups that earlier requests cached
        self._anchor_messages: tuple[int, ...] = ()
        self._has_thinking = False
        self._pins_note: list[Group] = []
        self._pins_changed = False
        self._prompt: Prompt | None = None

    @property
    def room(self) -> int:
        """The tokens left for history, after the system prompt and the tools."""
        return int(self.budget / self.token_ratio) - self.prefix_tokens

    @property
    def pin_room(self) -> int:
        return int(self.room * PIN_SHARE)

    def set_prefix(self, system: str, tools: tuple[dict[str, Any], ...], parts: tuple[Message, ...] = ()) -> None:
        system_tokens = count_tokens(system) + sum(block.tokens for part in parts for block in part.event.blocks)
        tool_tokens = definition_tokens(tools)
        self._require_room(system_tokens, tool_tokens, self.pins.host_tokens)
        self.system, self.tools, self.system_parts = system, tools, parts
        originals = [part.event.original for part in parts if part.event.original]
        self._prefix_lifetime = wire.marked_lifetime([*tools, *(item for each in originals for item in each.items)])
        self.prefix_tokens = FRAME_TOKENS + system_tokens + tool_tokens
        if self.view.sent:
            self.view.edited, self.view.first_changed = True, 0
        self._prompt = None

    def require_room_for(self, pin: Pin) -> None:
        host_pins = Pins([*self.pins.from_host, pin])
        self._require_room(count_tokens(self.system), definition_tokens(self.tools), host_pins.host_tokens)

    def _require_room(self, system_tokens: int, tool_tokens: int, pin_tokens: int) -> None:
        """Raise unless a request with these fixed parts leaves room for a conversation."""
        needed = FRAME_TOKENS + system_tokens + tool_tokens + pin_tokens + SMALLEST_ROOM
        if self.strategy.bounded and needed * self.token_ratio > self.budget:
            raise BudgetError(
                f"a budget of {self.budget:,} tokens is too small: the system prompt takes {system_tokens:,}, "
                f"the tools {tool_tokens:,} and the pinned rules {pin_tokens:,}, so a request needs at least "
                f"{round(needed * self.token_ratio):,}"
            )

    def add(self, event: Event) -> int:
        ref = len(self.log)
        self.log.append(event)
        if event.opens_turn and (event.blocks or event.text.strip()):
            self.turn += 1
            self.request_ref = ref
        if event.blocks and any(map(wire.is_bound_to_prefix, event.blocks)):
            self._has_thinking = True
        if event.original and event.original.cache_lifetime:
            self.caller_lifetime = max(self.caller_lifetime or 0, event.original.cache_lifetime)
        self._intake.admit(event, ref, self.turn)
        self.strategy.observe(self, event, ref)
        self._prompt = None
        return ref

    def files_changed(self, paths: tuple[str, ...]) -> None:
        self.strategy.files_changed(self, paths)
        self._prompt = None

    def pins_changed(self) -> None:
        """Have the next request show the pins anew, after the host has changed them."""
        self._pins_changed = True
        self._prompt = None

    def show_pins(self, room: int | None = None) -> None:
        """Show the pins whose message is no longer in the view word for word: where their note is, or else first."""
        view = self.view
        detected = self.strategy.shows_detected_pins
        shown: set[int | None] = set()
        if detected and (sources := {ref for pin in self.pins.all for ref in (pin.ref, pin.proposal_ref)}):
            shown = {group.ref for group in view.groups if group.ref in sources and self.is_whole(group)}
        text = self.pins.note(self.pin_room if room is None else room, shown, detected)
        old = [group for group in view.groups if group.kind == "note" and group.layer == "pins"][:1]
        if text != (old[0].messages[0].event.text if old else ""):
            anchor = view.anchor
            at = view.groups.index(old[0]) if old else 0
            self._pins_note = [Group.note(text, "pins", pinned=True)] if text else []
            view.splice(at, at + len(old), self._pins_note)
            view.anchor = anchor or view.anchor
        self._pins_changed = False

    def is_whole(self, group: Group) -> bool:
        """Whether a user message stands in the view as it was typed."""
        return group.ref is not None and group.messages[0].event.text == self.log[group.ref].text

    def essential_groups(self) -> set[Group]:
        """What every request holds: the pins, the current request, the newest step and the newest message."""
        groups = self.view.groups
        essential = {*groups[-1:], *self._pins_note}
        step_found = False
        for group in reversed(groups):
            if group.kind == "step" and not step_found:
                step_found = True
                essential.add(group)
            elif group.kind == "human" and group.ref == self.request_ref:
                essential.add(group)
            elif step_found and 0 < group.turn < self.turn:
                break
        return essential

    def cut_oversized_arrivals(self) -> None:
        """Cut each new step or injected message that alone takes over half the room."""
        view, limit = self.view, self.room // 2
        for index in range(view.sent, len(view.groups)):
            group = view.groups[index]
            if group.tokens > limit and group.kind in ("step", "injected"):
                view.replace(index, shorten(group, limit))
                self.tally.oversized += 1

    def drop_oldest(self, tokens: float) -> None:
        """Drop the oldest groups until the view is within `tokens`. Pinned and essential groups stay."""
        if self.view.tokens > tokens:
            backstop.drop_oldest(self.view, tokens, self.essential_groups())

    def backstop(self) -> None:
        """Make the view fit, whatever that takes."""
        self.tally.backstops += 1
        self.tally.oversized += backstop.force_fit(self.view, self.room, self.essential_groups())
        if self.view.tokens > self.room:
            raise BudgetError(
                f"the current request, the newest step and the pinned rules need {self.view.tokens:,} tokens even when "
                f"cut, and the budget of {self.budget:,} leaves {self.room:,} after the system prompt and tools"
            )

    @property
    def is_ready(self) -> bool:
        """Whether nothing has changed since the last request."""
        return self._prompt is not None

    def prompt(self, after_strategy: Callable[["Context"], None] | None = None) -> Prompt:
        """The request as it stands. Asking again changes nothing."""
        if self._prompt is None:
            self.tally.side_calls = []
            self.strategy.prepare(self)
            if after_strategy:
                after_strategy(self)
            self._enforce_budget()
            self._mark_sent()
            view = self.view
            last = min(self.strategy.cached_messages(self), len(view.messages)) - 1
            breakpoints = (*[index for index in self._anchor_messages if index < last], last) if last >= 0 else ()
            self._prompt = self._view_as_prompt(breakpoints, self.strategy.cache_lifetime(self))
        return self._prompt

    def _view_as_prompt(self, breakpoints: tuple[int, ...], cache_lifetime: float | None) -> Prompt:
        return Prompt(
            self.system,
            self.tools,
            self.view.messages[:],
            self.prefix_tokens,
            self.prefix_tokens + self.view.tokens,
            breakpoints,
            cache_lifetime,
            self.caller_lifetime or self._prefix_lifetime,
            self.system_parts,
        )

    def checkpoint(self) -> dict[str, Any] | None:
        """The context and its strategy as JSON data, just after a request. None if the strategy has no checkpoints."""
        if self._prompt is None or (strategy := self.strategy.checkpoint()) is None:
            return None
        groups = self.view.groups
        return {
            "strategy": strategy,
            "groups": [group.to_data() for group in groups],
            "pins": self.pins.checkpoint(),
            "pins_note": [index for index, group in enumerate(groups) if group in self._pins_note],
            "intake": self._intake.checkpoint(),
            "tally": astuple(self.tally),
            "cache": [self._anchor_messages, self._prompt.breakpoints, self._prompt.cache_lifetime],
            **{name: getattr(self, name) for name in _SAVED_AS_THEY_ARE},
        }

    def restore(self, data: dict[str, Any]) -> None:
        """Take up a checkpoint, in a context that has its prefix and no history."""
        view = self.view
        for group in data["groups"]:
            view.append(Group.from_data(group))
        view.sent = len(view.groups)
        self.pins.restore(data["pins"])
        self._pins_note = [view.groups[index] for index in data["pins_note"]]
        self._intake.restore(data["intake"])
        rounds, backstops, oversized, side_calls = data["tally"]
        self.tally = Tally(rounds, backstops, oversized, [SideCall(*call) for call in side_calls])
        for name in _SAVED_AS_THEY_ARE:
            setattr(self, name, data[name])
        anchor_messages, breakpoints, cache_lifetime = data["cache"]
        self._anchor_messages = tuple(anchor_messages)
        self._prompt = self._view_as_prompt(tuple(breakpoints), cache_lifetime)
        self.strategy.restore(self, data["strategy"])

    def _enforce_budget(self) -> None:
        view = self.view
        if self._pins_changed:
            self.show_pins()
        if not self.strategy.bounded:
            return
        self.cut_oversized_arrivals()
        if view.tokens <= self.room:
            return
        # A cut can take a pinned rule's message, and showing that rule takes room in turn.
        for pin_room in (self.pin_room, self.pin_room, 0):
            self.backstop()
            self.show_pins(pin_room)
            if view.tokens <= self.room:
                return
        self.backstop()

    def _mark_sent(self) -> None:
        view = self.view
        if self._has_thinking and view.first_changed is not None:
            self._strip_thinking(view.first_changed)
        if view.edited:
            self.tally.rounds += 1
            anchor = view.groups.index(view.anchor) + 1 if view.anchor in view.groups else 0
            # One breakpoint reads the newest cached prefix that this edit spared; one writes the next.
            spared = [count for count in self._anchors if count <= view.sent][-1:]
            self._anchors = sorted({*spared, anchor} - {0})
            self._anchor_messages = tuple(view.message_offset(count) - 1 for count in self._anchors)
        view.sent, view.edited, view.anchor, view.first_changed = len(view.groups), False, None, None

    def _strip_thinking(self, start: int) -> None:
        """A thinking block is signed for all that precedes it, so those from message `start` on are void for good."""
        view, anchor = self.view, self.view.anchor
        position = len(view.messages)
        for index in reversed(range(len(view.groups))):
            group = view.groups[index]
            position -= len(group.messages)
            if position < start:
                break
            first = group.messages[0]
            blocks = tuple(block for block in first.event.blocks if not wire.is_bound_to_prefix(block))
            if len(blocks) < len(first.event.blocks):
                stripped = Message(replace(first.event, blocks=blocks), first.layer, first.ref)
                view.replace(index, group.with_messages([stripped, *group.messages[1:]]))
                anchor = view.groups[index] if anchor is group else anchor
        view.anchor = anchor


def definition_tokens(tools: tuple[dict[str, Any], ...]) -> int:
    """What tool definitions add to a request."""
    texts = [json.dumps(tool, ensure_ascii=False) for tool in tools]
    return sum(count_each(texts)) + 2 * CALL_TOKENS * len(tools) if tools else 0
