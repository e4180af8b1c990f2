"""The recall tool: its definition, its answers, and how long they stay in the view."""

import re
from typing import Any, NamedTuple

from ppe_eval.context.context import Context
from ppe_eval.context.cuts import fenced
from ppe_eval.context.view import Group, View
from ppe_eval.store.hits import Hit
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Message, ref_tag

MAX_TURNS = 5
MIN_RESULT_TOKENS, MAX_RESULT_TOKENS = 100, 2000
RESULT_FRAME_TOKENS = 80  # what a result may take beyond its hits
RESULT_SHARE = 1 / 6  # of the room
_EXPIRED = "[Recalled text, no longer shown. It is {}.]"


def recall_definition(name: str) -> dict[str, Any]:
    text, number = {"type": "string"}, {"type": "integer"}
    return {
        "name": name,
        "description": "Get back earlier text of this session. Give `query` (words, or a ref like e12) or `pattern` "
        "(a regex). The result stays for this turn, or for `turns`.",
        "input_schema": {
            "type": "object",
            "properties": {"query": text, "pattern": text, "page": number, "turns": number},
        },
    }


def recall_hint(name: str) -> str:
    return f"The {name} tool returns the whole of a ref such as e12, or searches all earlier text."


def result_tokens(context: Context) -> int:
    return max(min(MAX_RESULT_TOKENS, int(context.room * RESULT_SHARE)), MIN_RESULT_TOKENS)


def whole_number(value: Any) -> int:
    """A count that a model gave, in whatever type; 1 if it is none."""
    return max(int(str(value)), 1) if re.fullmatch("[0-9]{1,9}", str(value)) else 1


def show_hits(hits: list[Hit]) -> str:
    """Each hit under its source, in a fence that its text cannot close."""
    shown = []
    for hit in hits:
        more = f"; read on at {hit.next}" if hit.next else ""
        shown.append(f"[{hit.ref}, {hit.source}{hit.file_note}{more}]\n{fenced(hit.text)}")
    return "\n".join(shown) or "Nothing found. Try other words, or a pattern."


class _Stay(NamedTuple):
    """How long a result stays in the view."""

    last_turn: int
    held: bool  # asked for several turns, so it outlasts compactions too
    tool: str
    arguments: dict[str, Any]


class RecallResults:
    """Follows a session's recall calls: searches pass over them, and their results stay for the turns asked."""

    def __init__(self) -> None:
        self.live: dict[int, _Stay] = {}  # by the result's ref
        self._echoes: dict[int, int] = {}  # where recall's own calls and results start, by ref
        self._asked: dict[str | None, dict[str, Any]] = {}  # the arguments, by call id

    def observe(self, event: Event, ref: int, turn: int, tool: str) -> None:
        if event.role == "tool" and event.call_id in self._asked:
            arguments = self._asked.pop(event.call_id)
            turns = min(whole_number(arguments.get("turns")), MAX_TURNS)
            self._echoes[ref] = 0
            self.live[ref] = _Stay(turn + turns - 1, turns > 1, tool, arguments)
        for call in event.calls:
            self._asked.pop(call.id, None)
            if call.name == tool:
                self._asked[call.id] = call.arguments_object
                self._echoes[ref] = len(event.text)

    def is_original(self, ref: int, offset: int) -> bool:
        """Whether a search should find this place. It must not find earlier searches and their results."""
        return offset < self._echoes.get(ref, offset + 1)

    def expire(self, context: Context) -> None:
        """Take out the results whose turns are over, once the model has replied to them."""
        due = {ref for ref, stay in self.live.items() if stay.last_turn < context.turn}
        view = context.view
        if due and (newest := _newest_step(view)) is not None:
            due -= {message.ref for message in view.groups[newest].messages}
        if not due:
            return
        self.live = {ref: stay for ref, stay in self.live.items() if ref not in due}
        for ref in due:
            _remove_step(view, _repeat_id(ref))
        for index, group in enumerate(view.groups):
            if any(message.layer == "tool" and message.ref in due for message in group.messages):
                view.replace(index, group.with_messages(_expired(message, due) for message in group.messages))

    def hold(self, context: Context) -> None:
        """Put back the held results that a compaction has just taken, newest first, within their share of the room.

        Each comes back as a call and its result, so that tool output never speaks as the user.
        """
        view, left = context.view, result_tokens(context) + RESULT_FRAME_TOKENS
        for ref, stay in reversed(self.live.items()):
            if not stay.held or (left := left - context.log[ref].tokens) < 0:
                continue
            text = context.log[ref].text
            if not any(message.event.text.endswith(text) for message in view.messages):
                call = ToolCall(_repeat_id(ref), stay.tool, stay.arguments)
                events = Event("assistant", calls=(call,)), Event("tool", text, call_id=call.id)
                _remove_step(view, call.id)  # a strategy may have masked an earlier repeat
                at = _newest_step(view)
                at = len(view.groups) - 1 if at is None else at
                view.splice(at, at, [Group("step", [Message(event, "recalled") for event in events], context.turn)])

    def checkpoint(self) -> list[Any]:
        return [list(table.items()) for table in (self.live, self._echoes, self._asked)]

    def restore(self, data: list[Any]) -> None:
        live, self._echoes, self._asked = map(dict, data)
        self.live = {ref: _Stay(*stay) for ref, stay in live.items()}


def _repeat_id(ref: int) -> str:
    return f"recalled_{ref_tag(ref)}"


def _newest_step(view: View) -> int | None:
    return next((index for index in reversed(range(len(view.groups))) if view.groups[index].kind == "step"), None)


def _remove_step(view: View, call_id: str) -> None:
    for index, group in reversed(list(enumerate(view.groups))):
        if group.kind == "step" and group.messages[-1].event.call_id == call_id:
            view.splice(index, index + 1)


def _expired(message: Message, due: set[int]) -> Message:
    if message.layer != "tool" or message.ref is None or message.ref not in due:
        return message
    return Message(message.event.with_text(_EXPIRED.format(ref_tag(message.ref))), "masked", message.ref)
