"""LOG: each span gets a summary of its own, and summaries merge when they outgrow their room."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Amount, Mechanism, Size, tokens_of
from ppe_eval.context.mechanisms.condense import Summary, WriterSetup, condense, must_stay
from ppe_eval.context.mechanisms.pin import newest_user_text
from ppe_eval.context.view import Group
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event


@dataclass(frozen=True)
class EntrySize:
    """How long the summary of one span may be."""

    most: Amount
    ratio: float = 0.35  # of the span
    least: int = 96

    def for_span(self, span: list[Group], context: Context) -> int:
        raw = sum(group.tokens for group in span)
        return max(self.least, min(tokens_of(self.most, context), int(raw * self.ratio)))


def raw_start(groups: list[Group]) -> int:
    """Where the history that no entry covers begins."""
    return next((n + 1 for n in range(len(groups) - 1, -1, -1) if groups[n].layer == "summary"), 0)


def span_between(groups: list[Group], first: int, end: int) -> tuple[int, int]:
    """The start and end of the groups that hold the events from `first` up to `end`."""
    start = stop = 0
    for index in range(len(groups) - 1, -1, -1):
        group = groups[index]
        ref = group.first if isinstance(group, Summary) else group.ref
        if ref is not None and ref < first:
            break
        if ref is not None and ref < end:
            start, stop = index, stop or index + 1
    return start, stop


@dataclass
class LogSpans(Mechanism):
    """Writes an entry for each step, turn or task once the next begins. A change of to-do list starts a task."""

    span: Literal["step", "turn", "task"]
    setup: WriterSetup
    entry: EntrySize
    keep_user: bool = False
    merge: bool = False  # whether the entries already written for the span go into its own

    def __post_init__(self) -> None:
        self._open = 0  # the first event of the span
        self._ends: list[int] = []
        self._replied = False  # whether the span holds any of the agent's work

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if self._replied and self._starts_span(event):
            self._ends.append(ref)
            self._replied = False
        self._replied |= event.role == "assistant"

    def _starts_span(self, event: Event) -> bool:
        if event.opens_turn or self.span == "turn":
            return event.opens_turn
        if self.span == "step":
            return event.role == "assistant"
        return any(action_of(call).kind == "plan" for call in event.calls)

    def apply(self, context: Context) -> bool:
        ends, self._ends = self._ends, []
        return sum(self._close(context, end) for end in ends) > 0

    def _close(self, context: Context, end_ref: int) -> bool:
        start, end = span_between(context.view.groups, self._open, end_ref)
        span = context.view.groups[start:end]
        keep = {group for group in span if self._keeps(group)}
        cap = self.entry.for_span(span, context)
        if not condense(context, start, end, self.setup, cap, keep):
            return False  # too small, or the writer failed: it joins the next span
        self._open = end_ref
        return True

    def _keeps(self, group: Group) -> bool:
        return (self.keep_user and group.kind == "human") or (not self.merge and group.layer == "summary")


@dataclass
class LogChunks(Mechanism):
    """Once the raw history is over `raw`, writes an entry for each `chunk` of it before the `tail`."""

    setup: WriterSetup
    entry: EntrySize
    chunk: Amount = 1.0
    tail: Amount = 0.0
    tail_messages: int | None = None
    raw: Size = 0.0
    least_chunk: Size = 0.05  # while the view fits, a last chunk smaller than this waits
    spare_turn: bool = False  # whether the current turn stays raw, while the view fits
    sees_log: bool = False  # whether the writer is shown the earlier entries
    keep_user: bool = False

    def __post_init__(self) -> None:
        self._most_raw = 0  # the raw history is no larger than this

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self._most_raw += event.tokens

    def apply(self, context: Context) -> bool:
        view, trigger = context.view, tokens_of(self.raw, context)
        fits = view.tokens <= context.room
        if fits and self._most_raw > trigger:
            self._most_raw = sum(group.tokens for group in view.groups[raw_start(view.groups) :] if not group.pinned)
        if fits and self._most_raw <= trigger:
            return False
        tail = len(view.groups) - self._tail_start(context, fits)
        written = 0
        while self._write_chunk(context, len(view.groups) - tail, fits):
            written += 1
        return written > 0

    def _tail_start(self, context: Context, fits: bool) -> int:
        view = context.view
        start = view.tail_start(tokens_of(self.tail, context))
        if self.tail_messages is not None:
            messages = len(view.messages) - view.message_offset(start)
            while messages > self.tail_messages and start < len(view.groups) - 1:
                messages -= len(view.groups[start].messages)
                start += 1
        if self.spare_turn:
            turn = next((n for n, group in enumerate(view.groups) if group.ref == context.request_ref), 0)
            if fits or sum(group.tokens for group in view.groups[turn:]) <= context.room // 2:
                return min(start, turn)
        return start

    def _write_chunk(self, context: Context, tail_start: int, fits: bool) -> bool:
        groups, chunk = context.view.groups, tokens_of(self.chunk, context)
        start = end = raw_start(groups)
        keep = {group for group in groups[start:tail_start] if self.keep_user and group.kind == "human"}
        staying, size = keep | must_stay(context), 0
        least = tokens_of(self.least_chunk, context)
        while end < tail_start and (size < least or size + groups[end].tokens <= chunk):
            size += 0 if groups[end] in staying else groups[end].tokens
            end += 1
        if fits and size < least:
            return False
        log = [group for group in groups[:start] if group.layer == "summary"] if self.sees_log else []
        cap = self.entry.for_span([group for group in groups[start:end] if group not in staying], context)
        return condense(context, start, end, self.setup, cap, keep, log) is not None


@dataclass
class RollUp(Mechanism):
    """Merges entries while they take more than `room`: all at once, or `fan_in` of one depth at a time."""

    setup: WriterSetup
    room: Amount
    merged: Amount
    fan_in: int = 0
    older: float = 1.0  # without a fan-in, the share of the log that is merged, from its start
    keep_user: bool = False  # whether the newest user messages stay, in the room for pins

    def apply(self, context: Context) -> bool:
        view, merges = context.view, 0
        if view.sent == 0 or view.edited or view.tokens > context.room:  # else no entry is new
            keep = set(newest_user_text(context, raw_start(view.groups), context.pin_room * self.keep_user)[0])
            cap = tokens_of(self.merged, context)
            while (span := self._next_span(context, keep)) and condense(context, *span, self.setup, cap, keep):
                merges += 1
        return merges > 0

    def _next_span(self, context: Context, keep: set[Group]) -> tuple[int, int] | None:
        view, room = context.view, tokens_of(self.room, context)
        stay = must_stay(context)
        kept = min(sum(group.tokens for group in keep - stay), room // 2)
        stay |= keep
        log = [(n, group) for n, group in enumerate(view.groups[: raw_start(view.groups)]) if group not in stay]
        size = sum(group.tokens for _, group in log)
        if len(log) < 2 or size + kept <= room:
            return None
        if self.fan_in:
            by_depth = groupby(log, key=lambda item: item[1].depth if isinstance(item[1], Summary) else 1)
            runs = [(depth, run) for depth, items in by_depth if len(run := list(items)) >= self.fan_in]
            chosen = min(runs, key=lambda run: run[0], default=(0, log))[1][: max(self.fan_in, 2)]
            return chosen[0][0], chosen[-1][0] + 1
        left = size * self.older - log[0][1].tokens
        for index, group in log[1:]:
            end, left = index + 1, left - group.tokens
            if left <= 0:
                break
        return 0, end
