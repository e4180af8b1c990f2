"""Pins: rules that the host sets, or spans of what a person typed, and the note that carries them past a compaction."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any

from ppe_eval.trace.tokens import count_tokens

HEADING = "Standing rules, word for word, oldest first. A later rule outranks an earlier one."
# Wording cannot tell a rule from a one-off request, so what a detector found is never called a rule.
WORDS_HEADING = "Earlier words of the user, oldest first. Some may have been meant only for then; later words outrank."
_NOTICE = "({} more did not fit here. Ask the user, or search the history, before assuming there is no rule.)"
NOTE_TOKENS = 8  # the note's own message, and its line ends


@dataclass(frozen=True)
class Pin:
    """Words that stay in the request through every compaction."""

    text: str
    ref: int | None  # the message it was typed in; None when the host pinned it, or it is from an earlier session
    turn: int
    proposal: str = ""  # what the assistant had proposed, when `text` is a person's approval of it
    confidence: float = 1.0  # when room runs out, the least certain go first
    proposal_ref: int | None = None
    in_setting: str = ""  # `text` with the sentences beside it, which often give its subject or its reason
    carried_over: bool = False  # found in an earlier session

    @property
    def is_rule(self) -> bool:
        """Whether the host pinned it."""
        return self.ref is None and not self.carried_over

    def is_among(self, shown: Container[int | None]) -> bool:
        """Whether the messages that make up the rule are all `shown`. A "yes" needs its proposal."""
        return self.ref is not None and self.ref in shown and (not self.proposal or self.proposal_ref in shown)

    @property
    def line(self) -> str:
        return self._line(self.text)

    @property
    def full_line(self) -> str:
        return self._line(self.in_setting or self.text)

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.line) + 1

    @cached_property
    def setting_tokens(self) -> int:
        """What `full_line` adds to those."""
        return count_tokens(self.full_line) + 1 - self.tokens if self.in_setting else 0

    def _line(self, text: str) -> str:
        place = "" if self.ref is None else f"(turn {self.turn}) "
        approved = f"\n  [in reply to the assistant's: {self.proposal}]" if self.proposal else ""
        return f"- {place}{text}{approved}"


pin_fields = attrgetter(*(field.name for field in fields(Pin)))  # `Pin(*pin_fields(pin))` equals `pin`


class Pins:
    """A session's pins, and the note that shows them."""

    def __init__(self, pins: Iterable[Pin] = ()) -> None:
        self._pins: dict[tuple[str, str], Pin] = {}  # by their words, oldest first
        self.left_out: list[Pin] = []  # what the latest note had no room for
        for pin in pins:
            self.add(pin)

    @property
    def all(self) -> list[Pin]:
        return list(self._pins.values())

    @property
    def from_host(self) -> list[Pin]:
        """Those that no message of this session holds. They are never left out."""
        return [pin for pin in self._pins.values() if pin.ref is None]

    def add(self, pin: Pin) -> None:
        """One that is said again moves to the end, where it outranks what came between."""
        words = pin.text, pin.proposal
        old = self._pins.get(words)
        if old is None or old.ref is not None or (pin.is_rule and not old.is_rule):
            self._pins.pop(words, None)
            self._pins[words] = pin

    def remove(self, text: str) -> bool:
        before = len(self._pins)
        self._pins = {words: pin for words, pin in self._pins.items() if pin.text != text}
        return len(self._pins) < before

    @property
    def host_tokens(self) -> int:
        pins = self.from_host
        return sum(pin.tokens for pin in pins) + _frame_tokens(pins) if pins else 0

    def checkpoint(self) -> list[Any]:
        return [[pin_fields(pin) for pin in pins] for pins in (self.all, self.left_out)]

    def restore(self, data: list[Any]) -> None:
        pins, self.left_out = ([Pin(*values) for values in some] for some in data)
        self._pins = Pins(pins)._pins

    def note(self, room: int, shown: Container[int | None] = (), detected: bool = True) -> str:
        """The note of at most `room` tokens, without the pins whose message (by ref) is `shown` elsewhere."""
        due = [pin for pin in self.all if not pin.is_among(shown)] if detected else self.from_host
        self.left_out = []
        if not due:
            return ""
        room -= _frame_tokens(due)
        kept: dict[Pin, str] = {}
        for pin in sorted(due, key=lambda pin: (pin.ref is not None, -pin.confidence, -(pin.ref or 0))):
            if pin.ref is None or pin.tokens <= room:
                kept[pin] = pin.line
                room -= pin.tokens
        for pin in sorted(kept, key=lambda pin: pin.setting_tokens):
            if 0 < pin.setting_tokens <= room:
                kept[pin] = pin.full_line
                room -= pin.setting_tokens
        self.left_out = [pin for pin in due if pin not in kept]
        lines = []
        for heading, pins in _sections([pin for pin in due if pin in kept]).items():
            lines += [heading, *(kept[pin] for pin in pins)]
        if self.left_out:
            lines.append(_NOTICE.format(len(self.left_out)))
        return "\n".join(lines)


def _sections(pins: list[Pin]) -> dict[str, list[Pin]]:
    rules, words = [pin for pin in pins if pin.is_rule], [pin for pin in pins if not pin.is_rule]
    return {heading: some for heading, some in ((HEADING, rules), (WORDS_HEADING, words)) if some}


def _frame_tokens(pins: list[Pin]) -> int:
    return count_tokens("".join([*_sections(pins), _NOTICE])) + NOTE_TOKENS
