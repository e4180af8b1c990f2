"""A LOG whose spans are the explorations that an agent could have left to a sub-agent."""

from dataclasses import dataclass

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism, Size, tokens_of
from ppe_eval.context.mechanisms.condense import WriterSetup, condense
from ppe_eval.context.mechanisms.log import EntrySize, span_between
from ppe_eval.context.protocols import SideCall
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event

TASK_TOKENS = 200  # the message that a child starts from


def only_reads(event: Event) -> bool:
    return bool(event.calls) and all(action_of(call).kind in ("read", "search") for call in event.calls)


@dataclass
class Delegate(Mechanism):
    """A run of read-only steps is a child, whose report replaces it when the run ends or its room is full.

    Parent and child share the one budget, the child's own system prompt and tools included.
    """

    setup: WriterSetup
    report: EntrySize
    least_steps: int
    child: Size  # the most that a child may hold
    total: Size  # and the most for parent and child together

    def __post_init__(self) -> None:
        self._run: list[int] = []  # the refs of its steps
        self._run_tokens = 0
        self._ended: list[tuple[int, int]] = []

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if only_reads(event):
            self._run.append(ref)
        elif event.role == "assistant" or event.is_human:
            self._end_run(ref)
        self._run_tokens += event.tokens if self._run else 0

    def _end_run(self, end: int) -> None:
        if len(self._run) >= self.least_steps and self._run:
            self._ended.append((self._run[0], end))
        self._run, self._run_tokens = [], 0

    def apply(self, context: Context) -> bool:
        overhead = context.prefix_tokens + TASK_TOKENS
        if len(self._run) > self.least_steps and (
            self._run_tokens + overhead > tokens_of(self.child, context)
            or context.view.tokens + overhead > tokens_of(self.total, context)
        ):
            newest = self._run.pop()
            self._end_run(newest)
            self._run, self._run_tokens = [newest], context.view.groups[-1].tokens
        ended, self._ended = self._ended, []
        reports = 0
        for refs in ended:
            start, end = span_between(context.view.groups, *refs)
            cap = self.report.for_span(context.view.groups[start:end], context)
            if condense(context, start, end, self.setup, cap):
                context.tally.side_calls.append(SideCall(context.prefix_tokens + TASK_TOKENS, TASK_TOKENS))
                reports += 1
        return reports > 0
