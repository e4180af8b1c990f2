"""A list of the paths, symbols and ids that have left the view."""

from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism
from ppe_eval.context.view import Group
from ppe_eval.context.writers.notable_lines import name_tokens, names_of
from ppe_eval.trace.events import Event

HEADING = "[Names seen earlier in this session, in messages and in tool output]"
FRAME_TOKENS = 24
INDEX_SHARE = 0.15  # of the room
SPOKEN_WEIGHT = 4.0  # a name that a person or the agent used, against one in tool output
RECENCY_POWER = 2
HEAD_START = 20  # events: so that a session's first names do not count for nothing
CROWD = 30  # each name in a message of this many counts half


class NameIndex(Mechanism):
    def __init__(self) -> None:
        self._scores: dict[str, float] = {}

    def observe(self, context: Context, event: Event, ref: int) -> None:
        names, scores = event.derived(names_of), self._scores
        weight = (SPOKEN_WEIGHT if event.role == "assistant" or event.is_human else 1.0) / (1 + len(names) / CROWD)
        weight *= (ref + HEAD_START) ** RECENCY_POWER
        for name in names:
            scores[name] = scores.get(name, 0.0) + weight

    def checkpoint(self) -> Any:
        return self._scores

    def restore(self, data: Any) -> None:
        self._scores = data

    def show(self, context: Context, may_overflow: bool) -> None:
        """Write the list anew just after an edit, where the prompt cache is lost in any case."""
        view, anchor = context.view, context.view.anchor
        old = next((n for n, group in enumerate(view.groups) if group.layer == "index"), None)
        if old is not None:
            anchor = view.groups[old - 1] if old and anchor is view.groups[old] else anchor
            view.splice(old, old + 1)
        room = int(context.room * INDEX_SHARE)
        names = self._absent_names(context, room if may_overflow else min(room, context.room - view.tokens))
        if names:
            earlier = [n for n, group in enumerate(view.groups[:-1]) if group is anchor or group.kind == "note"]
            place = earlier[-1] + 1 if earlier else 0
            view.splice(place, place, [Group.note(f"{HEADING}\n{' '.join(names)}", "index", pinned=True)])
        view.anchor = anchor

    def _absent_names(self, context: Context, room: int) -> list[str]:
        present: set[str] = set()
        for message in context.view.messages:
            present.update(message.event.derived(names_of))
        ranked = sorted(self._scores, key=self._scores.__getitem__, reverse=True)
        if len(ranked) > (most := context.room // 2):  # several times what the view and the list can hold
            self._scores = {name: self._scores[name] for name in ranked[: most * 3 // 4]}
            del ranked[len(self._scores) :]
        room -= FRAME_TOKENS
        names = []
        for name in ranked:
            if name not in present:
                room -= name_tokens(name)
                if room < 0:
                    break
                names.append(name)
                present.add(name.rpartition("/")[2])
        return names
