"""The reference lines, which bound a table and are not ranked."""

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.drop import DropEarlierTurns
from ppe_eval.context.view import Group
from ppe_eval.strategies.composite import Composite
from ppe_eval.strategies.registry import register
from ppe_eval.trace.prompt import Message
from ppe_eval.trace.session import Compaction

UNKNOWN_SUMMARY = "[The harness compacted here. Its summary is encrypted or was not logged.]"


class Recorded(Composite):
    """Holds what the real harness held."""

    follows_harness = True

    def harness_compacted(self, context: Context, compaction: Compaction) -> None:
        """Replace the view with what the real harness kept."""
        kept = [
            Group("human", [Message(event, "user")], context.turn)
            if event.is_human
            else Group.note(event.plain_text, "injected", context.turn)
            for event in compaction.kept
            if event.plain_text.strip()
        ]
        summary = Group.note(compaction.summary or UNKNOWN_SUMMARY, "summary", context.turn)
        context.view.splice(0, len(context.view.groups), [*kept, summary])
        context.pins_changed()


@register("by definition", ranked=False)
def full() -> Composite:
    """The whole history, whatever the budget."""
    return Composite(bounded=False)


@register("by definition", ranked=False)
def none() -> Composite:
    """The current turn only."""
    return Composite(DropEarlierTurns())


@register("the log itself", ranked=False)
def recorded() -> Composite:
    """What the real harness kept, whatever the budget. Unknown after a summary that the log encrypts."""
    return Recorded(bounded=False)
