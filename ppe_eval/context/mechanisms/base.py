"""What the mechanisms share: sizes, and the triggers that set them off."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from ppe_eval.context.context import Context
from ppe_eval.trace.events import Event

Size = Annotated[float, "size"]  # up to 1, a share of the room for history; above 1, tokens
Trigger = Size | Literal["turn"]


class Bounded(NamedTuple):
    """A size whose tokens, if it is a share, are held between `least` and `most`."""

    size: Size
    least: int
    most: int


Amount = Size | Bounded


def tokens_of(size: Amount, context: Context) -> int:
    if isinstance(size, Bounded):
        tokens = tokens_of(size.size, context)
        return tokens if size.size > 1 else max(size.least, min(tokens, size.most))
    return min(int(size if size > 1 else size * context.room), context.room)


class Mechanism:
    """One way of editing the view. A `Composite` strategy applies several in order."""

    def observe(self, context: Context, event: Event, ref: int) -> None:
        """Called for each event, once it is in the log and the view."""

    def apply(self, context: Context) -> bool:
        """Edit the view if it is time to. Return whether anything changed."""
        return False

    def checkpoint(self) -> Any:
        """Its state as JSON data. With None, a session that uses it resumes by replaying its whole history."""
        return None

    def restore(self, data: Any) -> None:
        """Take up the state that `checkpoint` gave."""


class Stateless(Mechanism):
    """A mechanism with nothing to save in a checkpoint."""

    def checkpoint(self) -> Any:
        return []


def checkpoint_all(mechanisms: Sequence[Mechanism]) -> list[Any] | None:
    states = [mechanism.checkpoint() for mechanism in mechanisms]
    return None if None in states else states


def restore_all(mechanisms: Sequence[Mechanism], states: list[Any]) -> None:
    for mechanism, state in zip(mechanisms, states, strict=True):
        mechanism.restore(state)


class When(Mechanism):
    """Runs its mechanisms in order once the view is over `trigger`, or when a turn opens if that is "turn".

    `between_turns` is a lower trigger for the first request of a turn. `events` and `steps` are counts that
    the view may not pass.
    """

    def __init__(
        self,
        trigger: Trigger,
        *mechanisms: Mechanism,
        between_turns: Size | None = None,
        events: int | None = None,
        steps: int | None = None,
    ) -> None:
        self._trigger, self._between_turns = (1.0, 0.0) if isinstance(trigger, str) else (trigger, between_turns)
        self._mechanisms = mechanisms
        self._events, self._steps = events, steps
        self._turn = 1
        self._most_steps = 0  # the view holds no more than this

    def observe(self, context: Context, event: Event, ref: int) -> None:
        self._most_steps += event.role == "assistant"
        for mechanism in self._mechanisms:
            mechanism.observe(context, event, ref)

    def apply(self, context: Context) -> bool:
        due = self._is_due(context)
        self._turn = max(context.turn, 1)
        return due and sum(mechanism.apply(context) for mechanism in self._mechanisms) > 0

    def checkpoint(self) -> Any:
        states = checkpoint_all(self._mechanisms)
        return None if states is None else [self._turn, self._most_steps, states]

    def restore(self, data: Any) -> None:
        self._turn, self._most_steps, states = data
        restore_all(self._mechanisms, states)

    def _is_due(self, context: Context) -> bool:
        view = context.view
        if view.tokens > tokens_of(self._trigger, context):
            return True
        if self._between_turns is not None and context.turn > self._turn:
            return view.tokens > tokens_of(self._between_turns, context)
        if self._steps is not None and self._most_steps >= self._steps:
            self._most_steps = sum(group.kind == "step" for group in view.groups)
            return self._most_steps >= self._steps
        return self._events is not None and len(view.messages) > self._events
