"""Condenses the dialogue when it outgrows its room: narration first, then old replies, and the user's words last."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.pin import ranked_sentences
from ppe_eval.context.mechanisms.writing import write_summary
from ppe_eval.context.protocols import SummaryJob
from ppe_eval.context.writers.extractive import ExtractiveWriter
from ppe_eval.strategies.ppe.entries import (
    CUT_TOKENS,
    SHORTEST_PROSE,
    Done,
    Entry,
    Said,
    Span,
    ends_of,
    shrink_to_fit,
    size_of,
)
from ppe_eval.text.prose import sentence_spans
from ppe_eval.text.rules import approved_proposal, proposal_confidence
from ppe_eval.text.terms import terms
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message
from ppe_eval.trace.tokens import count_tokens

KINDS = ("typed", "reply", "narration", "summary")
TYPED_SHARE = 0.9  # of the room: the rest is for the agent's latest words
REMARKS_SHARE = 0.1
SUMMARY_SHARE = 0.25
NEWEST_STEPS = 6  # their narration says what is being done right now
REPLY_HALF_LIFE = 40  # steps
TYPED_HALF_LIFE = 20
HINT_WORTH = 0.3  # of each hint that a sentence matters, where a sure instruction is worth 1
SURENESS = 3  # a power: the detector scores much plain talk as middling, so only a high score may count for much
PASTED_WORTH, LONG_PASTE_WORTH = -0.1, -0.3
LIST_MARKER = 8  # characters
LONGEST_REPLY = 50_000  # characters, as are the next four
SHORT_ANSWER = 140  # so short a message means little without the question that it answers
BARE_ANSWER = 40  # and one this short, without whatever was said before it
QUESTION, QUESTION_WITH_OPTIONS = 600, 1500
PASTED = 280  # kept of pasted output
MOST_ITEMS = 60
REMARKS_PER_ITEM = 2
SECTIONS = ("decisions, with reasons", "approaches ruled out", "findings", "what is done", "what is still open")
_CHOICE = re.compile(r"^\W*[b-eA-E1-9]\b|^a\W*$|\b[Oo]ption [a-eA-E1-9]\b|\bwith [a-eA-E1-9]\W*$")
_OPTION = re.compile(r"^\W*(?:Option )?[bB2][.):]", re.MULTILINE)
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)]) +(\S.*)", re.MULTILINE)


class _Part(NamedTuple):
    """A sentence or a pasted block that the user typed."""

    worth: float
    tokens: float
    entry: Said
    span: Span


def spoken(entries: list[Entry], context: Context) -> list[Said]:
    """The dialogue, but for the open request, which always stays whole."""
    return [one for one in entries if isinstance(one, Said) and one.kind in KINDS and one.ref != context.request_ref]


def condense(context: Context, entries: list[Entry], tokens: float, step: int) -> None:
    dialogue = spoken(entries, context)
    typed = [one for one in dialogue if one.kind == "typed"]
    agent = [one for one in dialogue if one.kind != "typed"]
    questions = dict(_questions(context, entries))
    items = _listed_items(context, entries)
    _rank_typed(context, typed, questions, items, tokens * TYPED_SHARE, step)

    remarks = _remarks(context, agent, items, tokens * REMARKS_SHARE)
    for one in agent:
        one.spans = remarks.get(one, [])
    for answer, (asker, span) in questions.items():
        if not answer.is_gone:
            asker.spans.append(span)

    excess = size_of(dialogue) - tokens
    for one, after in pairwise(dialogue):
        # A short reply that the user did not answer, such as "Waiting for the review", is narration too.
        is_passing = one.kind == "reply" and one.length < SHORTEST_PROSE and after.kind != "typed"
        if excess > 0 and (one.kind == "narration" or is_passing) and step - one.step > NEWEST_STEPS:
            excess -= size_of([one])
            one.allowance = 0
            excess += size_of([one])
    if excess > 0 and not isinstance(context.writer, ExtractiveWriter):
        _summarise(context, entries, agent, excess, int(tokens * SUMMARY_SHARE))
        agent = [one for one in spoken(entries, context) if one.kind != "typed"]
    replies = [one for one in agent if one.kind != "summary" and one.allowance]
    room = tokens - size_of(spoken(entries, context)) + size_of(replies)
    shrink_to_fit(replies, room, lambda one: REPLY_HALF_LIFE / (REPLY_HALF_LIFE + step - one.step), LONGEST_REPLY)


def transcript(context: Context, entries: list[Entry]) -> Iterator[str]:
    """Later lines are indented, so that no text can pass for another speaker."""
    for one in entries:
        if isinstance(one, Said) and one.kind in KINDS and not one.is_gone:
            text = one.shown(_text_of(context, one)).replace("\n", "\n  ")
            yield f"{'User' if one.kind == 'typed' else 'Agent'}: {text}"


def _text_of(context: Context, said: Said) -> str:
    return said.summary or context.log[said.ref].text


def _questions(context: Context, entries: list[Entry]) -> Iterator[tuple[Said, tuple[Said, Span]]]:
    """For each short message, the agent's words that it answers."""
    asker = None
    for entry in entries:
        if isinstance(entry, Done):
            continue
        if entry.kind in ("reply", "narration"):
            asker = entry
        elif entry.kind == "typed":
            if asker and entry.length < SHORT_ANSWER and not entry.is_aside:
                answer, text = context.log[entry.ref].text, context.log[asker.ref].text
                if _CHOICE.search(answer) and _OPTION.search(text):
                    yield entry, (asker, _closing(text, QUESTION_WITH_OPTIONS))
                elif "?" in text[-QUESTION:] or approved_proposal(answer, text):
                    yield entry, (asker, _closing(text, QUESTION))
                elif entry.length < BARE_ANSWER:
                    yield entry, (asker, _closing(text, QUESTION // 2))
            asker = None


def _closing(text: str, characters: int) -> Span:
    """The last paragraphs that fit, or failing that the last lines, sentences or words."""
    start = len(text) - characters
    for boundary in ("\n\n", "\n", ". ", " "):
        if start > 0 and (found := text.find(boundary, start, len(text) - characters // 4)) > 0:
            return found + len(boundary), len(text)
    return max(start, 0), len(text)


def _rank_typed(
    context: Context,
    typed: list[Said],
    questions: dict[Said, tuple[Said, Span]],
    items: dict[tuple[str, str], int],
    room: float,
    step: int,
) -> None:
    """If the user's words do not all fit, keep the sentences likeliest to last. Each brings its question with it."""
    overheads = dict.fromkeys(typed, 0.0)
    for answer, (asker, (start, end)) in questions.items():
        overheads[answer] = asker.tokens * (end - start) / asker.length + CUT_TOKENS
    if size_of(typed) + sum(overheads.values()) <= room:
        return
    parts = [part for one in typed for part in _parts_of(context, one, questions.get(one), items, step)]
    kept: dict[Said, list[_Part]] = {one: [] for one in typed}
    for part in sorted(parts, key=lambda part: -part.worth):
        cost = part.tokens + (0 if kept[part.entry] else overheads[part.entry] + CUT_TOKENS)
        if cost <= room:
            room -= cost
            kept[part.entry].append(part)
    for part in parts:
        if part not in kept[part.entry]:
            part.entry.allowance = 0
    for one, chosen in kept.items():
        one.spans = [part.span for part in chosen] if not one.allowance else []


def _parts_of(
    context: Context, said: Said, question: tuple[Said, Span] | None, items: dict[tuple[str, str], int], step: int
) -> Iterator[_Part]:
    event = context.log[said.ref]
    text, kept = event.text, said.kept_spans(event.text)
    # A short message is all to the point, and a recent one may still be under way.
    shortness = SHORT_ANSWER / (SHORT_ANSWER + len(text))
    worth = HINT_WORTH * (shortness + TYPED_HALF_LIFE / (TYPED_HALF_LIFE + step - said.step))
    if question and (proposal := approved_proposal(text, context.log[question[0].ref].text)):
        worth += proposal_confidence(proposal)
    for (start, end), own_worth in event.derived(_ranked_spans):
        if any(first <= start and end <= last for first, last in kept):
            is_listed = bool(items) and not items.keys().isdisjoint(_pairs_in(text[start:end]))
            tokens = said.tokens * (end - start) / said.length + 2
            yield _Part(worth + own_worth + HINT_WORTH * is_listed, tokens, said, (start, end))


def _ranked_spans(event: Event) -> list[tuple[Span, float]]:
    """Each sentence by the detector's score, and below them all, the two ends of whatever was pasted between."""
    text, position = event.text, 0
    spans: list[tuple[Span, float]] = []
    sentences = [((one.start, one.start + len(one.text)), one.confidence) for one in event.derived(ranked_sentences)]
    for (start, end), confidence in [*sentences, ((len(text), len(text)), 0.0)]:
        if start - position > 2 * PASTED:
            spans += [((position + a, position + b), PASTED_WORTH) for a, b in ends_of(text[position:start], PASTED)]
            spans.append(((position, start), LONG_PASTE_WORTH))
        elif len(text[position:start].strip()) > LIST_MARKER:
            spans.append(((position, start), PASTED_WORTH))
        if end > start:
            spans.append(((start, end), confidence**SURENESS))
        position = end
    return spans


def _listed_items(context: Context, entries: list[Entry]) -> dict[tuple[str, str], int]:
    """The items of the user's lists, by the pairs of neighbouring words that only one of them has."""
    typed = [one for one in entries if isinstance(one, Said) and one.kind == "typed"]
    lists = [_LIST_ITEM.findall(one.shown(context.log[one.ref].text)) for one in typed]
    owners: dict[tuple[str, str], int] = {}
    for number, item in enumerate([item for items in lists if len(items) > 1 for item in items][:MOST_ITEMS]):
        for pair in _pairs_in(item):
            owners[pair] = -1 if pair in owners else number
    return {pair: number for pair, number in owners.items() if number >= 0}


def _pairs_in(text: str) -> set[tuple[str, str]]:
    return set(pairwise(terms(text)))


def _remarks(
    context: Context, agent: list[Said], items: dict[tuple[str, str], int], room: float
) -> dict[Said, list[Span]]:
    """The last things that the agent said of each listed item. Without them, a finished item would look open."""
    remarks: dict[Said, list[Span]] = {}
    counts = Counter[int]()
    wanted = set(items)  # the pairs of the items that lack remarks
    for one in reversed(agent):
        if not wanted or room < CUT_TOKENS:
            break
        text = _text_of(context, one)
        kept = one.kept_spans(text)
        if one.summary or all(wanted.isdisjoint(_pairs_in(text[first:last])) for first, last in kept):
            continue
        for start, end in reversed(list(sentence_spans(text))):
            cost = one.tokens * (end - start) / one.length + CUT_TOKENS
            is_there = any(first <= start and end <= last for first, last in kept)
            if is_there and cost <= room and not wanted.isdisjoint(pairs := _pairs_in(text[start:end])):
                room -= cost
                remarks.setdefault(one, []).append((start, end))
                counts.update({items[pair] for pair in pairs if pair in items})
                wanted = {pair for pair in wanted if counts[items[pair]] < REMARKS_PER_ITEM}
    return remarks


def _summarise(context: Context, entries: list[Entry], agent: list[Said], excess: float, tokens: int) -> None:
    """Have the writer retell the agent's oldest words. It is shown no tool output, since it writes as the agent."""
    old = []
    for one in agent[:-1]:
        if excess + tokens > 0 and one.allowance:
            old.append(one)
            excess -= one.size(one.allowance)
    if not old:
        return
    asked = [one for one in spoken(entries, context) if one.kind == "typed" and one.ref < old[-1].ref]
    words = [Message(Event("assistant", one.shown(_text_of(context, one))), "assistant", one.ref) for one in old]
    requests = [Message(Event("user", one.shown(_text_of(context, one))), "user", one.ref) for one in asked]
    if text := write_summary(context, SummaryJob(words, SECTIONS, tokens, background=requests)):
        text = f"[A summary of what I said up to here]\n{text}"
        last = old[-1]
        summary = Said("summary", last.ref, last.step, len(text), count_tokens(text), len(text), summary=text)
        entries.insert(entries.index(last), summary)
        for one in old:
            one.allowance = 0
