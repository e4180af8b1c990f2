"""Puts a summary in place of a span of the view. SUMMARISE and LOG differ only in the spans they choose."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.variants import clipped
from ppe_eval.context.mechanisms.writing import write_summary
from ppe_eval.context.protocols import SummaryJob
from ppe_eval.context.view import Group
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, ref_tag
from ppe_eval.trace.tokens import head_and_tail

HEADING_TOKENS = 20
SMALLEST_SPAN = 96  # tokens; a summary of less would save nothing


@dataclass(frozen=True)
class WriterSetup:
    """What a system asks of the writer, and what it shows it."""

    sections: tuple[str, ...]
    warm: bool = False
    passes: int = 1
    clip_results: int = 0  # the characters shown of each tool result; 0 for all
    clip_events: int = 0  # the same for every event, and then no call's arguments are shown
    unmasked: bool = False  # whether the writer sees masked results as they arrived
    fallback_cut: int = 0  # when the writer fails, the span's own text is cut to this many tokens


class Summary(Group):
    """A note that stands for the events `first` to `last`. Its depth is 1 if it was written from raw events."""

    __slots__ = ("depth", "first", "last")

    def __init__(self, text: str, replaced: Sequence[Group], tagged: bool) -> None:
        refs = [message.ref for group in replaced for message in group.messages if message.ref is not None]
        earlier = [group for group in replaced if isinstance(group, Summary)]
        self.first: int = min([*refs, *(summary.first for summary in earlier)], default=0)
        self.last: int = max([*refs, *(summary.last for summary in earlier)], default=0)
        self.depth: int = 1 + max((summary.depth for summary in earlier), default=0)
        what = f"{ref_tag(self.first)} to {ref_tag(self.last)}, which recall can fetch" if tagged else "earlier work"
        event = Event("user", f"[Summary of {what}]\n{text}", origin="injected")
        super().__init__("note", [Message(event, "summary")], pinned=True)


def must_stay(context: Context) -> set[Group]:
    """The current request, what the model has yet to answer, and the notes that modifiers keep."""
    groups = context.view.groups
    essential = {group for group in context.essential_groups() if group.kind != "step" or group.turn == context.turn}
    return essential | {*groups[-1:], *(group for group in groups if group.layer == "index")}


def condense(
    context: Context,
    start: int,
    end: int,
    setup: WriterSetup,
    cap: int,
    keep: Container[Group] = (),
    background: Sequence[Group] = (),
) -> Summary | None:
    """Summarise `groups[start:end]` in `cap` tokens. Those in `keep` go before it; those that must stay, after."""
    view, stay = context.view, must_stay(context)
    before: list[Group] = []
    replaced: list[Group] = []
    after: list[Group] = []
    for group in view.groups[start:end]:
        (before if group in keep or group.layer == "pins" else after if group in stay else replaced).append(group)
    size = sum(group.tokens for group in replaced)
    if size < SMALLEST_SPAN:
        return None
    shown = [message for group in (*background, *before, *after) for message in group.messages]
    messages = [_as_shown(message, setup, context) for group in replaced for message in group.messages]
    job = SummaryJob(messages, setup.sections, cap - HEADING_TOKENS, setup.warm, shown)
    text = _write(context, job, setup, size - HEADING_TOKENS)
    if text is None:
        return None
    summary = Summary(text, replaced, bool(context.recall_hint))
    view.splice(start, end, [*before, summary, *after])
    view.anchor = summary
    return summary


def _write(context: Context, job: SummaryJob, setup: WriterSetup, replaces: int) -> str | None:
    text = write_summary(context, job, replaces)
    for _ in range(setup.passes - 1):
        if not text:
            break
        draft = Group.note(f"[A first draft of the summary, to check and revise]\n{text}", "summary")
        text = write_summary(context, replace(job, messages=[*job.messages, *draft.messages]), replaces) or text
    if text is None and setup.fallback_cut:
        whole = "\n".join(f"({one.layer}) {' '.join(one.event.plain_text.split())}" for one in job.messages)
        return head_and_tail(whole, min(setup.fallback_cut, replaces // 2), "[... cut, as no summary was written ...]")
    return text


def _as_shown(message: Message, setup: WriterSetup, context: Context) -> Message:
    event = message.event
    if setup.unmasked and message.layer == "masked" and event.role == "tool" and message.ref is not None:
        original = Message(context.log[message.ref], "tool", message.ref)
        return original if original.tokens <= context.room // 2 else message
    limit = setup.clip_events or (setup.clip_results if event.role == "tool" else 0)
    if not limit or message.layer == "summary" or (len(event.text) <= limit and not event.calls):
        return message
    return Message(clipped(event, limit), message.layer, message.ref)
