"""What is done to a view that is still over the budget, in the same way whatever its strategy chose."""

from ppe_eval.context.cuts import shorten
from ppe_eval.context.view import Group, View

BACKSTOP_LEVEL = 0.75  # of the room: falling this far makes the next cut, and the next cache loss, rare
SMALLEST_GROUP = 64


def drop_oldest(view: View, tokens: float, essential: set[Group], pinned_too: bool = False) -> None:
    excess = view.tokens - tokens
    kept: list[Group] = []
    end = 0
    for group in view.groups:
        if excess <= 0:
            break
        end += 1
        if group in essential or (group.pinned and not pinned_too):
            kept.append(group)
        else:
            excess -= group.tokens
    view.splice(0, end, kept)


def force_fit(view: View, room: int, essential: set[Group]) -> int:
    """Drop old groups, then old pinned ones, then shorten what must stay. Returns how many times it shortened one."""
    drop_oldest(view, room * BACKSTOP_LEVEL, essential)
    drop_oldest(view, room, essential, pinned_too=True)
    cuts = 0
    for group in sorted(view.groups, key=lambda group: (group.kind == "human", -group.tokens)):
        # A long request gives way only once the step beside it is down to a quarter of the room.
        cuts += _shorten(view, room, group, SMALLEST_GROUP if group.kind == "human" else room // 4)
    for group in sorted(view.groups, key=lambda group: -group.tokens):
        cuts += _shorten(view, room, group, SMALLEST_GROUP)
    return cuts + _flatten_steps(view, room)


def _shorten(view: View, room: int, group: Group, floor: int) -> bool:
    excess = view.tokens - room
    if excess <= 0 or group.tokens <= floor or group.layer == "pins":
        return False
    view.replace(view.groups.index(group), shorten(group, max(group.tokens - excess, floor)))
    return True


def _flatten_steps(view: View, room: int) -> int:
    """A step of very many calls has framing that no cut removes, so it is retold as one text."""
    cuts = 0
    for index, group in enumerate(view.groups):
        if view.tokens > room and group.kind == "step":
            text = "\n".join(message.event.plain_text for message in group.messages)
            note = Group.note(f"[The newest step's tool calls and their output, cut]\n{text}", "masked", group.turn)
            view.replace(index, note)
            cuts += _shorten(view, room, note, SMALLEST_GROUP // 2)
    return cuts
