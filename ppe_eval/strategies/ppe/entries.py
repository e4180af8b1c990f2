"""The journal's entries, as they are drawn from messages. Each has a weight: how much it deserves its room."""

from collections.abc import Iterator
from typing import NamedTuple

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.pin import ranked_sentences
from ppe_eval.context.mechanisms.writing import write_summary
from ppe_eval.context.protocols import SummaryJob
from ppe_eval.context.view import Group
from ppe_eval.context.writers.notes import ACTION, AGENT, OUTPUT, USER, notable_lines
from ppe_eval.text.actions import action_of
from ppe_eval.text.phrases import phrases
from ppe_eval.text.prose import sentences
from ppe_eval.text.rules import approved_proposal, proposal_confidence
from ppe_eval.trace.events import Event
from ppe_eval.trace.tokens import count_each, count_tokens, head_and_tail

ANSWERED, SUMMARY = "Agent, just before", "Summary"
TYPED_KINDS = (USER, ANSWERED)
GAP = "[…]"
SECTIONS = ("decisions, with reasons", "approaches ruled out", "files changed", "errors met", "what is still open")
PASTED_TOKENS = 70
SHORT_ANSWER = 80  # characters; so short a message means little without what it answers
_LABEL_TOKENS = 10
_LEAD_INS = ("Let me ", "Now let ", "Let's ", "Now I ")
_DECISION = phrases(
    r"""decid\w+|decision|cho(?:se|sen)|settled on|opt(?:ed|ing)|go(?:ing)? with|we(?:'ll| will)|rather than|instead
    |rul(?:ed|ing) out|reject\w+|abandon\w+|revert\w+|dead end|gave up|tried|(?:won't|didn't|doesn't) (?:work|help)
    |root cause|turn(?:s|ed) out|because"""
)


class Entry(NamedTuple):
    ref: int
    turn: int
    kind: str
    part: int  # its place among the entries of one event
    text: str
    weight: float
    tokens: int


def of_typed(context: Context, group: Group) -> Iterator[Entry]:
    """A person's message in parts that join up to it, but for the middle of pasted output."""
    ref = group.ref or 0
    event = context.log[ref]
    if ref and len(event.text) < SHORT_ANSWER and (reply := context.log[ref - 1]).role == "assistant":
        closing = [" ".join(sentence.split()) for sentence in sentences(reply.text[-600:])[-2:]]
        text = " ".join(closing if len(reply.text) < 300 else closing[-1:])
        if len(reply.text) < 300 or "?" in text:
            proposal = approved_proposal(event.text, reply.text)
            weight = 0.1 + (0.05 + proposal_confidence(proposal) if proposal else 0)
            yield Entry(ref, group.turn, ANSWERED, 0, text, weight, count_tokens(text) + _LABEL_TOKENS)
    for part, (text, weight, tokens) in enumerate(event.derived(_typed_parts)):
        yield Entry(ref, group.turn, USER, part, text, weight, tokens + (1 if part else _LABEL_TOKENS))


def of_work(group: Group) -> Iterator[Entry]:
    """What the agent said and did in a step, and the errors that it met."""
    if group.kind != "step":
        return
    lookups = {call.id for call in group.messages[0].event.calls if action_of(call).kind in ("read", "search")}
    for message in group.messages:
        if message.ref is not None and message.event.call_id not in lookups:
            for part, line in enumerate(message.event.derived(notable_lines)):
                text = line.text.removeprefix(f"{line.kind}: ")
                if line.kind == ACTION and text.startswith("set the plan"):
                    continue  # the to-do list has a note of its own, which stays current
                weight = line.weight / 4 + _lasting_value(line.kind, text, part)
                yield Entry(message.ref, group.turn, line.kind, part, text, weight, line.tokens + 4)


def _lasting_value(kind: str, text: str, part: int) -> float:
    """Decisions, dead ends and errors cannot be read off the files again, as actions can."""
    if kind != AGENT:
        return 0.5 if kind == OUTPUT else 0.0
    # A reply opens with its point, unless that is only a lead-in.
    is_lead_in = len(text) < 40 or text.endswith(":") or text.startswith(_LEAD_INS)
    return (-0.2 if is_lead_in else 0.2 + 0.2 / (1 + part)) + 0.6 * bool(_DECISION.search(text.lower()))


def summarised(context: Context, groups: list[Group], tokens: int) -> list[Entry]:
    """The writer's account of the groups, a line an entry. Nothing, if it failed."""
    messages = [message for group in groups for message in group.messages]
    text = write_summary(context, SummaryJob(messages, SECTIONS, tokens)) or ""
    lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
    return [
        Entry(groups[-1].ref or 0, groups[-1].turn, SUMMARY, part, line, 0.7, size + 2)
        for part, (line, size) in enumerate(zip(lines, count_each(lines), strict=True))
    ]


def _typed_parts(event: Event) -> list[tuple[str, float, int]]:
    text = event.text
    parts: list[tuple[str, float]] = []
    position = 0
    for sentence in event.derived(ranked_sentences):
        between = text[position : sentence.start]
        if len(between.strip()) > 8:  # more than a list marker
            parts.append((head_and_tail(between, PASTED_TOKENS, GAP), -0.1))
            position = sentence.start
        end = sentence.start + len(sentence.text)
        # A short message is all to the point, and a long one opens with its point.
        parts.append((text[position:end], sentence.confidence + 0.1 * (len(text) < 300) + 0.05 * (not parts)))
        position = end
    if text[position:].strip():
        parts.append((head_and_tail(text[position:], PASTED_TOKENS, GAP), -0.1))
    return [(*part, size) for part, size in zip(parts, count_each([part for part, _ in parts]), strict=True)]
