"""The recall tool: its definition, its answers, and how long they stay in the view."""

import re
from dataclasses import dataclass
from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.context.cuts import fenced
from ppe_eval.context.view import Group
from ppe_eval.store.hits import Hit
from ppe_eval.trace.events import Event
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


@dataclass
class _Stay:
    last_turn: int
    held: bool  # asked for several turns, so it outlasts compactions too
    note: Group | None = None  # what shows it once its step has gone


class RecallResults:
    """Follows a session's recall calls: searches pass over them, and their results stay for the turns asked."""

    def __init__(self) -> None:
        self._echoes: dict[int, int] = {}  # where recall's own calls and results start, by ref
        self.live: dict[int, _Stay] = {}  # by the result's ref
        self._asked: dict[str | None, int] = {}  # turns, by call id

    def observe(self, event: Event, ref: int, turn: int, tool: str) -> None:
        if event.role == "tool" and event.call_id in self._asked:
            turns = self._asked.pop(event.call_id)
            self._echoes[ref] = 0
            self.live[ref] = _Stay(turn + turns - 1, held=turns > 1)
        for call in event.calls:
            self._asked.pop(call.id, None)
            if call.name == tool:
                self._asked[call.id] = min(whole_number(call.arguments_object.get("turns")), MAX_TURNS)
                self._echoes[ref] = len(event.text)

    def is_original(self, ref: int, offset: int) -> bool:
        """Whether a search should find this place. It must not find earlier searches and their results."""
        return offset < self._echoes.get(ref, offset + 1)

    def expire(self, context: Context) -> None:
        """Take out the results whose turns are over, once the model has replied to them."""
        view = context.view
        newest = next((group for group in reversed(view.groups) if group.kind == "step"), None)
        unread = {message.ref for message in newest.messages} if newest else set()
        due = {ref for ref, stay in self.live.items() if stay.last_turn < context.turn and ref not in unread}
        notes = [self.live.pop(ref).note for ref in due]
        for index in reversed(range(len(view.groups)) if due else ()):
            group = view.groups[index]
            if group in notes:
                view.splice(index, index + 1)
            elif any(message.ref in due for message in group.messages):
                view.replace(index, group.with_messages(_expired(message, due) for message in group.messages))

    def hold(self, context: Context) -> None:
        """Put back the held results that a compaction has just taken, newest first, within their share of the room."""
        view, left = context.view, result_tokens(context) + RESULT_FRAME_TOKENS
        for ref, stay in reversed(self.live.items()):
            if not stay.held or (left := left - context.log[ref].tokens) < 0:
                continue
            text = context.log[ref].text
            if not any(message.event.text.endswith(text) for message in view.messages):
                heading = "[Output of the recall tool, kept as asked. It is not from the user.]"
                stay.note = Group.note(f"{heading}\n{text}", "recalled", context.turn)
                view.splice(len(view.groups) - 1, len(view.groups) - 1, [stay.note])


def _expired(message: Message, due: set[int]) -> Message:
    if message.ref is None or message.ref not in due:
        return message
    return Message(message.event.with_text(_EXPIRED.format(ref_tag(message.ref))), "masked", message.ref)
