"""PIN: what a person typed outlasts the other mechanisms."""

from dataclasses import dataclass
from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.context.cuts import SMALLEST_PART, shorten
from ppe_eval.context.mechanisms.base import Mechanism
from ppe_eval.context.pins import Pin
from ppe_eval.context.view import Group
from ppe_eval.text.rules import THRESHOLD, RankedSentence, approved_proposal, proposal_confidence, rank_sentences
from ppe_eval.trace.events import Event
from ppe_eval.trace.tokens import head

LIKELY_PROPOSAL = 0.15  # most proposals that get a "yes" are single steps, and score far below this
LIKELY_SETTING = 0.25  # the detector scores a rule's neighbour above this, unless it is a one-off request
LONGEST_SETTING = 600  # characters
LONGEST_REPLY = 60  # tokens of an approval that are pinned with its proposal
LONGEST_RULE = 400  # tokens; more is pasted text with no full stop


@dataclass
class PinRules(Mechanism):
    """Fills `context.pins` from each typed message. Call `context.show_pins()` after each compaction."""

    threshold: float = THRESHOLD  # a lower one pins likely procedures and preferences too, as room allows

    def __post_init__(self) -> None:
        self._reply: tuple[str, int] | None = None  # the assistant's latest words, which a person may now approve

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if event.role == "assistant" and event.text.strip():
            self._reply = event.text, ref
        elif event.is_human:
            self._pin_approval(context, event, ref)
            sentences = event.derived(ranked_sentences)
            for place, rule in enumerate(sentences):
                if rule.confidence >= self.threshold:
                    text, setting = head(rule.text, LONGEST_RULE), self._in_setting(event.text, sentences, place)
                    context.pins.add(Pin(text, ref, context.turn, confidence=rule.confidence, in_setting=setting))
            self._reply = None

    def checkpoint(self) -> Any:
        return list(self._reply or ())

    def restore(self, data: Any) -> None:
        self._reply = (data[0], data[1]) if data else None

    def _in_setting(self, text: str, sentences: list[RankedSentence], place: int) -> str:
        """A rule with those of its neighbours on the same line that may belong to it. Empty if there are none."""
        rule = sentences[place]
        start, end = rule.start, rule.start + len(rule.text)
        for other in sentences[max(place - 1, 0) : place + 2]:
            other_end = other.start + len(other.text)
            between = text[min(end, other_end) : max(start, other.start)]
            if LIKELY_SETTING <= other.confidence < self.threshold and not between.strip(" "):
                start, end = min(start, other.start), max(end, other_end)
        return text[start:end] if len(rule.text) < end - start <= LONGEST_SETTING else ""

    def _pin_approval(self, context: Context, event: Event, ref: int) -> None:
        proposal = self._reply and approved_proposal(event.text, self._reply[0])
        if self._reply and proposal and (confidence := proposal_confidence(proposal)) >= LIKELY_PROPOSAL:
            words = head(event.text.strip().split("\n", 1)[0], LONGEST_REPLY)
            context.pins.add(Pin(words, ref, context.turn, proposal, confidence, self._reply[1]))


def ranked_sentences(event: Event) -> list[RankedSentence]:
    return rank_sentences(event.text)


def first_events(context: Context, count: int) -> list[Group]:
    """The groups that hold the session's first `count` events, as far as they fit the room for pins."""
    room, kept = context.pin_room, []
    for group in context.view.groups[: count + 2]:  # the pins and the index may stand among them
        if group.ref is not None and group.ref < count and group.tokens <= room:
            kept.append(group)
            room -= group.tokens
    return kept


def newest_user_text(context: Context, end: int, room: int) -> tuple[list[Group], Group | None]:
    """The newest typed messages before `end` that fit `room`, and the next one cut to what room is left."""
    if not room:
        return [], None
    kept: list[Group] = []
    for group in reversed(context.view.groups[:end]):
        if group.kind != "human":
            continue
        if group.tokens > room and group.ref != context.request_ref:
            return kept, shorten(group, room) if room >= SMALLEST_PART else None
        kept.append(group)
        room -= group.tokens
    return kept, None
