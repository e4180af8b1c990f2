"""The to-do list that an agent keeps through its harness's tools."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event, ToolCall

State = Literal["open", "in progress", "done", "dropped"]

CLOSED_ITEMS = 8
CHECKBOX = re.compile(r"^[ \t]{0,12}(?:[-*+]|\d{1,3}[.)])? ?\[([ xX~-])\] +(\S.*)", re.MULTILINE)
_LIST_KEYS = ("todos", "plan", "task_list", "tasks")
_TEXT_KEYS = ("content", "step", "subject", "title", "description", "text", "task", "item", "name")
_STATE_KEYS = ("status", "state", "done", "completed")
_ASSIGNED_ID = re.compile(r"Task #?(\w+) created")
_STATES: dict[str, State] = {
    **dict.fromkeys(("in_progress", "in-progress", "-", "~"), "in progress"),
    **dict.fromkeys(("completed", "complete", "done", "true", "x"), "done"),
    **dict.fromkeys(("cancelled", "canceled", "deleted", "skipped"), "dropped"),
}


@dataclass(frozen=True)
class TodoItem:
    text: str
    state: State = "open"

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "in progress")


def state_named(status: object) -> State:
    return _STATES.get(str(status).lower(), "open")


@dataclass
class ToolList:
    """A call takes effect at once, and is undone if its result is an error."""

    items: dict[str, TodoItem] = field(default_factory=dict)  # by the harness's id
    _unanswered: dict[str, dict[str, TodoItem]] = field(default_factory=dict)  # by call id: the list before the call

    def written(self) -> str:
        """Open items come first, so that they are the last to be cut."""
        rows = [
            (item.is_open, f"- [{' ' if item.is_open else 'x'}] {item.text} ({item.state}, #{key})")
            for key, item in self.items.items()
        ]
        closed = [line for is_open, line in rows if not is_open]
        lines = [line for is_open, line in rows if is_open] + closed[-CLOSED_ITEMS:]
        return "\n".join(["[Your to-do list, as you last set it]", *lines]) if lines else ""

    def update(self, event: Event) -> None:
        if event.role == "assistant":
            self._unanswered = {}
            for call in event.calls:
                if action_of(call).kind == "plan" or (
                    action_of(call).kind == "other" and _rows_with_states(call.arguments_object)
                ):
                    self._unanswered[call.id] = self.items
                    self.items = self._after(call)
        elif event.call_id in self._unanswered:
            before = self._unanswered.pop(event.call_id)
            if event.is_error and not self._unanswered:
                self.items = before
            elif event.call_id in self.items:
                assigned = _ASSIGNED_ID.search(event.text[:200])
                number = assigned[1] if assigned else str(list(self.items).index(event.call_id) + 1)
                self.items = {number if key == event.call_id else key: item for key, item in self.items.items()}

    def _after(self, call: ToolCall) -> dict[str, TodoItem]:
        arguments = call.arguments_object
        rows = next((arguments[key] for key in _LIST_KEYS if key in arguments), None)
        rows = _rows_with_states(arguments) if rows is None else rows
        if isinstance(rows, str) and (boxes := CHECKBOX.findall(rows)):
            rows = [{"text": text, "status": mark} for mark, text in boxes]
        if isinstance(rows, list):
            listed = {str(row.get("id", n)): _item_of(row) for n, row in enumerate(rows) if isinstance(row, dict)}
            if arguments.get("merge"):  # the rows may leave out what stays the same
                listed = self.items | {key: self._changed(key, item) for key, item in listed.items()}
            return {key: item for key, item in listed.items() if item.text}
        if "create" in call.name.lower() and (item := _item_of(arguments)).text:
            return self.items | {call.id: item}  # until the result gives it an id
        key = str(arguments.get("taskId", arguments.get("id")))
        if key in self.items and "update" in call.name.lower():
            state = state_named(arguments["status"]) if "status" in arguments else self.items[key].state
            return self.items | {key: self._changed(key, TodoItem(str(arguments.get("subject") or ""), state))}
        return self.items

    def _changed(self, key: str, item: TodoItem) -> TodoItem:
        return item if item.text or key not in self.items else replace(self.items[key], state=item.state)


def _rows_with_states(arguments: dict[str, Any]) -> list[Any] | None:
    """A to-do list under any name: rows that each have a text and a state, and a state that we know among them."""
    for rows in arguments.values():
        if isinstance(rows, list) and rows and all(isinstance(row, dict) and _item_of(row).text for row in rows):
            states = {str(_state_in(row)).lower() for row in rows}
            if "none" not in states and not states.isdisjoint([*_STATES, "pending", "todo", "open", "false"]):
                return rows
    return None


def _state_in(row: dict[str, Any]) -> object:
    return next((row[key] for key in _STATE_KEYS if key in row), None)


def _item_of(row: dict[str, Any]) -> TodoItem:
    text = next((value for key in _TEXT_KEYS if isinstance(value := row.get(key), str)), "")
    return TodoItem(text.strip(), state_named(_state_in(row)))
