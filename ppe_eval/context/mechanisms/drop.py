"""DROP: whole steps leave the view."""

from dataclasses import dataclass

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism, Size, Stateless, tokens_of


@dataclass
class Drop(Stateless):
    """Drops the oldest groups until the view is down to `level`."""

    level: Size
    whole_turns: bool = False  # go on to the next user message, unless the cut is inside the current turn

    def apply(self, context: Context) -> bool:
        view = context.view
        before = view.tokens
        context.drop_oldest(tokens_of(self.level, context))
        if self.whole_turns and view.tokens < before:
            end = next((n for n, group in enumerate(view.groups) if group.kind == "human"), 0)
            view.splice(0, end, [group for group in view.groups[:end] if group.pinned])
        return view.tokens < before


class DropEarlierTurns(Mechanism):
    def __init__(self) -> None:
        self._turn = 0  # work can start before anyone has typed, as after a slash command

    def apply(self, context: Context) -> bool:
        if context.turn <= self._turn:
            return False
        self._turn, view = context.turn, context.view
        view.splice(0, len(view.groups), [group for group in view.groups if group.pinned or group.turn == self._turn])
        return True
