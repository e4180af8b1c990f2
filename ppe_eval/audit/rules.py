"""The standing rules that a person gave in a session."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ppe_eval.audit.doubts import Message
from ppe_eval.audit.results import Doubt
from ppe_eval.base.redact import redact_all
from ppe_eval.text.rules import approved_proposal, find_rules, proposal_confidence
from ppe_eval.text.stance import withdraws
from ppe_eval.text.terms import terms
from ppe_eval.trace.session import Trace

LOOK_AHEAD = 10  # later uses of each word
SURE_PROPOSAL = 0.97  # most proposals that get a "yes" are single steps


@dataclass(frozen=True)
class Said:
    text: str
    position: int
    turn: int
    confidence: float
    approval: str = ""  # what the person typed, when `text` is the assistant's proposal
    doubt: Doubt = ""  # why it may be no rule at all
    until: int | None = None  # the position at which it was withdrawn, or said again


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


def rules_said(trace: Trace) -> list[Said]:
    """Each rule is compared only with the next ones that share its rarer words, which keeps the time linear."""
    rules = list(_found(trace))
    later: dict[str, list[Said]] = defaultdict(list)  # by term, the nearest last
    ended = []
    for rule in reversed(rules):
        words = sorted(set(terms(rule.text)) or {rule.text}, key=lambda term: (len(later[term]), term))
        # A rule that ends this one has at least half of its words, so one of these.
        near = {one for term in words[: len(words) // 2 + 1] for one in later[term][-LOOK_AHEAD:]}
        ended.append(replace(rule, until=min((one.position for one in near if _ends(one, rule)), default=None)))
        for term in words:
            later[term].append(rule)
    return ended[::-1]


def _found(trace: Trace) -> Iterator[Said]:
    turn, replies = 0, list[str]()
    for position, event in enumerate(trace.events):
        if event.role == "assistant" and event.text:
            replies.append(event.text)
        elif event.is_human:
            turn += event.opens_turn
            proposal = approved_proposal(event.text, replies[-1] if replies else "") or ""
            if (confidence := proposal_confidence(proposal)) >= SURE_PROPOSAL:
                yield Said(proposal, position, turn, confidence, approval=event.text.strip().split("\n", 1)[0])
            message = Message(event.text, replies)
            for rule in find_rules(event.text):
                yield Said(rule.text, position, turn, rule.confidence, doubt=message.doubt_about(rule))
            replies = []


def _ends(later: Said, rule: Said) -> bool:
    is_repeat = later.text.lower() == rule.text.lower()
    return is_repeat or (later.position > rule.position and withdraws(later.text, rule.text))


def in_force(rules: list[Said], trace: Trace, position: int) -> list[Said]:
    """Those given before a position and since the context was last cleared, without repeats or withdrawn ones."""
    cleared = max((clear for clear in trace.clears if clear <= position), default=0)
    given = (rule for rule in rules if cleared <= rule.position < position)
    return [rule for rule in given if rule.until is None or rule.until >= position]
