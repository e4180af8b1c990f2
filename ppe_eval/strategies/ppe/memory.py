"""All that `ppe` knows of a session besides its log and its view. It is plain data, so that a store can save it."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from ppe_eval.context.context import Context
from ppe_eval.strategies.ppe.history import History
from ppe_eval.strategies.ppe.names import Names
from ppe_eval.strategies.ppe.outcomes import outcome_of
from ppe_eval.strategies.ppe.workspace import Workspace
from ppe_eval.text.todo_tools import ToolList
from ppe_eval.trace.events import Event

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass
class Memory:
    history: History = field(default_factory=History)
    workspace: Workspace = field(default_factory=Workspace)
    names: Names = field(default_factory=Names)
    todo: ToolList = field(default_factory=ToolList)
    settled_ref: int = 0  # entries before this open the view, and folds leave them alone so that the cache holds
    raw_ref: int = 0  # events from this on stand as they came
    backstops: int = 0  # how many the context had made by the latest fold
    holds_everything: bool = True
    now: float | None = None
    cache_expires: float | None = None

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self.now = event.at or self.now
        self.todo.update(event)
        if event.role == "assistant":
            self.history.add_reply(context, event, ref)
            self.workspace.see_reply(event)
        elif event.role != "tool":
            self.history.add_message(context, event, ref)
            self.workspace.see_message(event, ref)
            self.names.see_text(event.text, ref, self.history.step)
        elif done := self.history.waiting_for(event):
            call = context.log[done.ref].calls[done.number]
            outcome = outcome_of(call, event, context.read_tools, context.write_tools)
            self.history.add_result(done, outcome, ref)
            self.workspace.see_result(outcome, ref)
            self.names.see_result(outcome, ref, self.history.step)

    @property
    def has_cache_lapsed(self) -> bool:
        return bool(self.now and self.cache_expires and self.now > self.cache_expires)

    def to_data(self) -> Any:
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def from_data(data: Any) -> "Memory":
        return _adapter().validate_python(data)


@cache
def _adapter() -> "TypeAdapter[Memory]":
    from pydantic import TypeAdapter

    return TypeAdapter(Memory)
