"""SUMMARISE: one text takes the place of the older history, and of the summary before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism, Size, tokens_of
from ppe_eval.context.mechanisms.condense import WriterSetup, condense, must_stay
from ppe_eval.context.mechanisms.pin import first_events, newest_user_text
from ppe_eval.context.mechanisms.reload import FileNote, Reload
from ppe_eval.context.view import Group
from ppe_eval.trace.events import Event

LEAST_NEW = 0.05  # of the room: while the view fits, less new history than this is not worth a call
Cut = Literal["step", "next-user", "last-user"]  # where the tail starts, from where its size would put it


@dataclass
class Summarise(Mechanism):
    """Replaces the older history with one summary."""

    setup: WriterSetup
    cap: Size = 0.1
    tail: Size = 0.0  # the newest history that stays raw
    tail_steps: int | None = None  # and the most steps in it
    cut: Cut = "step"
    head_events: int = 0  # the session's first events, which stay
    user_text: Size = 0.0  # the newest user messages that stay
    files: FileNote | None = None
    reloads: Sequence[Reload] = ()

    def __post_init__(self) -> None:
        self._failed_at: int | None = None  # the view's size when the writer last failed

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if self.files:
            self.files.observe(context, event, ref)
        for reload in self.reloads:
            reload.observe(event, ref)

    def apply(self, context: Context) -> bool:
        view, least = context.view, context.room * LEAST_NEW
        fits = view.tokens <= context.room
        if fits and self._failed_at is not None and 0 <= view.tokens - self._failed_at < least:
            return False
        head = first_events(context, self.head_events)
        end = self._tail_start(context, sum(group.tokens for group in head))
        users, straddler = newest_user_text(context, end, tokens_of(self.user_text, context))
        keep = {*head, *users}
        staying = keep | must_stay(context)
        new = sum(group.tokens for group in view.groups[:end] if group.kind != "note" and group not in staying)
        if not new or (fits and new < least):
            return False
        summary = condense(context, 0, end, self.setup, tokens_of(self.cap, context), keep)
        self._failed_at = None if summary else view.tokens
        if not summary:
            return False
        reloaded = [group for reload in self.reloads for group in reload.write(context)]
        start = next(n for n, group in enumerate(view.groups) if group.layer != "pins")
        view.splice(start, start, [*reloaded, straddler] if straddler else reloaded)
        if self.files:
            after = view.groups.index(summary) + 1
            view.splice(after, after, self.files.write(context))
        view.anchor = head[-1] if head else summary
        return True

    def _tail_start(self, context: Context, head_tokens: int) -> int:
        view = context.view
        start = view.tail_start(tokens_of(self.tail, context) - head_tokens)
        if self.tail_steps is not None:
            steps = [n for n in range(start, len(view.groups)) if view.groups[n].kind == "step"]
            if len(steps) > self.tail_steps:
                start = steps[-self.tail_steps - 1] + 1
        if self.cut == "step":
            return start
        at_user = self._user_message_near(view.groups, start)
        turn_is_too_long = sum(group.tokens for group in view.groups[at_user:]) > context.room // 2
        return start if turn_is_too_long and view.tokens > context.room else at_user

    def _user_message_near(self, groups: Sequence[Group], start: int) -> int:
        users = [n for n, group in enumerate(groups) if group.kind == "human"]
        later = [n for n in users if n >= start]
        if later and self.cut == "next-user":
            return later[0]
        return max((n for n in users if n <= start), default=0)
