"""The sentences that a person typed in a session, each with how much it reads like a lasting instruction."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ppe_eval.base.redact import redact_all
from ppe_eval.text.rules import THRESHOLD, approved_proposal, proposal_confidence, rank_sentences
from ppe_eval.text.stance import withdraws
from ppe_eval.text.terms import terms
from ppe_eval.trace.session import Trace

LOOK_AHEAD = 10  # later uses of each word that a sentence is compared with, which keeps the time linear
LIKELY_PROPOSAL = 0.97  # most proposals that get a "yes" are single steps
LONG_MESSAGE = 1_000  # characters; a longer one is mostly pasted, or a template
IN_A_LONG_MESSAGE = 0.6  # what is left of a sentence's score there
FEWEST_TERMS = 2  # "ok" and "go on" say nothing that a summary could keep


@dataclass(frozen=True)
class Sentence:
    """Typed by the user, or proposed by the agent and approved."""

    text: str
    position: int
    turn: int
    confidence: float
    until: int | None = None  # the position at which it was plainly withdrawn, or said again


def redacted(trace: Trace) -> Trace:
    """The trace without secrets in what people and the model said, so that any piece of that is safe to quote."""
    folds = trace.compactions
    events = [*trace.events, *(event for fold in folds for event in fold.kept)]
    texts = [event.text for event in events if event.is_human or event.role == "assistant"]
    texts += [fold.summary for fold in folds if fold.summary]
    changed = {raw: clean for raw, clean in zip(texts, redact_all(texts), strict=True) if raw != clean}
    if not changed:
        return trace
    safe = {id(event): replace(event, text=changed[event.text]) for event in events if event.text in changed}
    folds = tuple(
        replace(
            fold,
            summary=fold.summary and changed.get(fold.summary, fold.summary),
            kept=tuple(safe.get(id(event), event) for event in fold.kept),
        )
        for fold in folds
    )
    return replace(trace, events=tuple(safe.get(id(event), event) for event in trace.events), compactions=folds)


def typed_sentences(trace: Trace) -> list[Sentence]:
    said_at: dict[str, int] = {}
    likely_by_term: dict[str, list[Sentence]] = defaultdict(list)  # the nearest last
    ended = []
    for sentence in reversed(list(_found(trace))):
        ends = [said_at[sentence.text.lower()]] if sentence.text.lower() in said_at else []
        said_at[sentence.text.lower()] = sentence.position
        if sentence.confidence >= THRESHOLD:
            words = sorted(set(terms(sentence.text)), key=lambda term: (len(likely_by_term[term]), term))
            # A sentence that withdraws this one has at least half of its words, so one of the rarer half.
            near = {one for term in words[: len(words) // 2 + 1] for one in likely_by_term[term][-LOOK_AHEAD:]}
            ends += [
                one.position for one in near if one.position > sentence.position and withdraws(one.text, sentence.text)
            ]
            for term in words:
                likely_by_term[term].append(sentence)
        ended.append(replace(sentence, until=min(ends, default=None)))
    return ended[::-1]


def _found(trace: Trace) -> Iterator[Sentence]:
    turn, reply = 0, ""
    for position, event in enumerate(trace.events):
        if event.role == "assistant" and event.text:
            reply = event.text
        elif event.is_human:
            turn += event.opens_turn
            proposal = approved_proposal(event.text, reply) or ""
            if (confidence := proposal_confidence(proposal)) >= LIKELY_PROPOSAL:
                yield Sentence(proposal, position, turn, confidence)
            weight = IN_A_LONG_MESSAGE if len(event.text) > LONG_MESSAGE else 1
            for one in rank_sentences(event.text):
                if len(terms(one.text)) >= FEWEST_TERMS or one.confidence >= THRESHOLD:
                    yield Sentence(one.text, position, turn, round(weight * one.confidence, 3))
            reply = ""
