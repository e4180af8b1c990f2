"""Puts arriving events into the view so that it is a valid history at every moment."""

from dataclasses import replace
from typing import Any

from ppe_eval.context.cuts import fenced
from ppe_eval.context.view import Group, View
from ppe_eval.trace.events import Event, Original, ToolCall
from ppe_eval.trace.prompt import Message
from ppe_eval.wire.common import CLOSING

NO_RESULT = "[No result was recorded for this call.]"
_PLACEHOLDER_TOKENS = 24  # more than its true size, which is not worth counting for every call
_SPARE_IDS = 64  # call ids that are remembered after their messages have gone


class Intake:
    """Pairs calls with results. A call has a placeholder until its result comes; a stray result becomes text."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._ids: set[str] = set()
        self._waiting: list[tuple[str, str]] = []  # unanswered calls: the id as given, and as used in the view

    def admit(self, event: Event, ref: int, turn: int) -> None:
        first_changed = self._view.first_changed
        self._admit(event, ref, turn)
        self._view.first_changed = first_changed  # an arrival is no edit

    def checkpoint(self) -> list[Any]:
        return [sorted(self._ids), self._waiting]

    def restore(self, data: list[Any]) -> None:
        self._ids, self._waiting = set(data[0]), [(given, used) for given, used in data[1]]

    def _admit(self, event: Event, ref: int, turn: int) -> None:
        if event.role == "tool":
            self._admit_result(event, ref, turn)
        elif _is_empty(event):
            return
        elif event.blocks and self._is_amid_results(event):
            self._attach_to_latest_result(event)
        elif event.role == "assistant":
            self._admit_reply(event, ref, turn)
        elif event.is_human:
            self._view.append(Group("human", [Message(event, "user", ref)], turn))
        else:
            self._admit_injected(event, ref, turn)

    def _admit_injected(self, event: Event, ref: int, turn: int) -> None:
        if event.role != "user":
            event = replace(event, role="user", origin="injected", call_id=None)
        self._view.append(Group("injected", [Message(event, "injected", ref)], turn))

    def _admit_reply(self, event: Event, ref: int, turn: int) -> None:
        view = self._view
        if len(self._ids) > 2 * len(view.messages) + _SPARE_IDS:
            self._ids = {call.id for message in view.messages for call in message.event.calls}
        calls = tuple(self._with_unique_id(call, f"{ref}_{n}") for n, call in enumerate(event.calls))
        waiting = [(given.id, used.id) for given, used in zip(event.calls, calls, strict=True)]
        if any(given != used for given, used in waiting):
            event = replace(event, calls=calls)
        blanks = [_placeholder(call.id) for call in calls]
        if event.original and self._answers_closing_line(event.original):
            view.append(Group.note(CLOSING, "injected", turn))
        if self._continues_reply():
            first, *earlier_blanks = view.groups[-1].messages
            merged = Message(joined_events(first.event, event), "assistant", first.ref)
            view.replace(len(view.groups) - 1, view.groups[-1].with_messages([merged, *earlier_blanks, *blanks]))
            self._waiting += waiting
        else:
            view.append(Group("step", [Message(event, "assistant", ref), *blanks], turn))
            self._waiting = waiting

    def _answers_closing_line(self, reply: Original) -> bool:
        """Whether the request that this reply answers ended in the line that the wire formats add after a reply."""
        view = self._view
        if not view.groups or view.sent < len(view.groups):
            return False
        last = view.messages[-1].event
        if last.original and last.original.may_end_request and set(last.original.formats) & set(reply.formats):
            return False
        return last.role == "assistant"

    def _is_amid_results(self, event: Event) -> bool:
        """Whether this is an item of unknown kind that stands between two results of the newest step."""
        groups = self._view.groups
        if not (self._waiting and event.original and len(groups) > self._view.sent and groups[-1].kind == "step"):
            return False
        originals = [result.event.original for result in groups[-1].messages[1:] if result.ref is not None]
        is_unknown = [block.data for block in event.blocks if block.kind == "other"] == list(event.original.items)
        return is_unknown and bool(originals) and all(originals)

    def _attach_to_latest_result(self, event: Event) -> None:
        index, group = len(self._view.groups) - 1, self._view.groups[-1]
        latest = max(group.messages[1:], key=lambda result: result.ref or 0)
        merged = Message(joined_events(latest.event, event), latest.layer, latest.ref)
        self._view.replace(index, group.with_messages(merged if old is latest else old for old in group.messages))

    def _continues_reply(self) -> bool:
        """Whether a reply is arriving in pieces, as the items of an OpenAI response do."""
        groups = self._view.groups
        if len(groups) <= self._view.sent or groups[-1].kind != "step":
            return False
        return all(result.ref is None for result in groups[-1].messages[1:])

    def _with_unique_id(self, call: ToolCall, place: str) -> ToolCall:
        while not call.id or call.id in self._ids:
            call = replace(call, id=f"{call.id or 'call'}_{place}")
        self._ids.add(call.id)
        return call

    def _admit_result(self, event: Event, ref: int, turn: int) -> None:
        groups = self._view.groups
        pair = next((pair for pair in self._waiting if pair[0] == (event.call_id or "")), None)
        index = next((n for n in range(len(groups) - 1, -1, -1) if groups[n].kind == "step"), None)
        if pair and index is not None:
            self._waiting.remove(pair)
            messages = list(groups[index].messages)
            for position, message in enumerate(messages):
                if message.event.call_id == pair[1]:
                    result = event if event.call_id == pair[1] else replace(event, call_id=pair[1])
                    messages[position] = Message(result, "tool", ref)
                    self._view.replace(index, groups[index].with_messages(messages))
                    return
        stray = replace(event, text=f"[Output of an earlier tool call]\n{fenced(event.text)}", original=None)
        self._admit_injected(stray, ref, turn)


def _is_empty(event: Event) -> bool:
    """A system message with no content can still carry settings."""
    return not (event.text.strip() or event.calls or event.blocks or (event.role == "system" and event.original))


def _placeholder(call_id: str) -> Message:
    event = Event("tool", NO_RESULT, call_id=call_id, is_error=True)
    object.__setattr__(event, "tokens", _PLACEHOLDER_TOKENS)
    return Message(event, "tool")


def joined_events(first: Event, second: Event) -> Event:
    text = "\n\n".join(filter(None, [first.text, second.text]))
    original = None
    if first.original and second.original:
        formats = tuple(format for format in first.original.formats if format in second.original.formats)
        original = replace(second.original, formats=formats, items=first.original.items + second.original.items)
    calls, blocks = first.calls + second.calls, first.blocks + second.blocks
    return replace(first, text=text, calls=calls, blocks=blocks, original=original)
